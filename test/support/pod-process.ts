import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { gunzipSync } from 'node:zlib';
import { envOf, folderWith, fn, synth } from './synth';
import { FunctionProps } from '../../src';

function mountedFiles(objects: any[], volume: any): Record<string, Buffer> {
  const { data = {}, binaryData = {} } = objects.find(({ metadata }) => metadata.name === volume.configMap.name);
  const items = volume.configMap.items ?? Object.keys({ ...data, ...binaryData }).map((key) => ({ key, path: key }));
  return Object.fromEntries(
    items.map(({ key, path }: any) => [
      path,
      key in data ? Buffer.from(data[key]) : Buffer.from(binaryData[key], 'base64'),
    ]),
  );
}

/** The files that a function's code ends up as, whether or not they travel in an archive. */
export function shippedFiles(props: Partial<FunctionProps>): Record<string, Buffer> {
  const { objects, pod } = synth((chart) => fn(chart, 'fn', props));
  const files = mountedFiles(objects, pod().volumes[0]);
  const archive = files['cdk8s-fn-code.json.gz'];
  return archive === undefined
    ? files
    : Object.fromEntries(
        Object.entries<any>(JSON.parse(gunzipSync(archive).toString())).map(([path, { text, base64 }]) => [
          path,
          text === undefined ? Buffer.from(base64, 'base64') : Buffer.from(text),
        ]),
      );
}

/** Runs a function's container command as a process, with the files and variables of its manifests, and calls it once. */
export async function callOnce(props: Partial<FunctionProps>) {
  const { objects, pod, container } = synth((chart) => fn(chart, 'fn', props));
  const [code, runtime] = pod()
    .volumes.slice(0, 2)
    .map((volume: any) => folderWith(mountedFiles(objects, volume)));
  const [program, ...args] = container().command.map((word: string) => word.replace('/var/cdk8s-fn/runtime', runtime));
  const local = {
    PORT: '0',
    CDK8S_FN_PUBLIC_PORT: '0',
    CDK8S_FN_HOST: '127.0.0.1',
    CDK8S_FN_CODE_DIR: code,
    TMPDIR: folderWith({}),
  };
  const child = spawn(program, args, { env: { PATH: process.env.PATH, ...envOf(container()), ...local } });
  const closed = once(child, 'close');
  let log = '';
  child.stderr.on('data', (text) => (log += text));
  try {
    const port = await new Promise<number>((resolve, reject) => {
      createInterface(child.stdout).on('line', (line) => {
        log += `${line}\n`;
        if (line.includes('"port"')) resolve(JSON.parse(line).port);
      });
      void closed.then(() => reject(new Error(`The runtime exited:\n${log}`)));
    });
    const response = await fetch(`http://127.0.0.1:${port}/`);
    const answer = { status: response.status, body: await response.text() };
    // A second call gives the first one's log time to be written.
    await fetch(`http://127.0.0.1:${port}/_fn/live`);
    child.kill('SIGKILL');
    await closed;
    return { ...answer, log };
  } finally {
    child.kill('SIGKILL');
  }
}
