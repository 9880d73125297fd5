import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { ROOT } from '../support/run';

const cleanUps: (() => void)[] = [];
afterAll(() => cleanUps.forEach((cleanUp) => cleanUp()));

export interface DevOptions {
  readonly args?: string[];
  readonly cli?: string;
  /** A program to run in place of Node and `cli`. */
  readonly program?: string;
  readonly env?: NodeJS.ProcessEnv;
}

/** Starts `cdk8s-fn dev` on a free port. */
export function startDev(
  cwd: string,
  { args = [], cli = join(ROOT, 'dist/cli/main.js'), program, env }: DevOptions = {},
) {
  const child = spawn(program ?? process.execPath, [...(program ? [] : [cli]), 'dev', '--port', '0', ...args], {
    cwd,
    env: { ...process.env, NO_COLOR: '1', ...env },
  });
  const ended = once(child, 'close');
  cleanUps.push(() => child.kill('SIGKILL'));
  let output = '';
  let onOutput = () => {};
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      output += text;
      onOutput();
    });
  }

  /** Waits for a pattern in what has been printed since `forget`. */
  const prints = (pattern: RegExp) =>
    new Promise<RegExpExecArray>((resolve, reject) => {
      const fail = () => reject(new Error(`dev never printed ${pattern}, only:\n${output}`));
      const timer = setTimeout(fail, 40_000);
      void ended.then(fail).finally(() => clearTimeout(timer));
      onOutput = () => {
        const match = pattern.exec(output);
        if (match === null) return;
        clearTimeout(timer);
        resolve(match);
      };
      onOutput();
    });
  let origin: string | undefined;
  const call = async (path: string, init?: RequestInit) => {
    origin ??= `http://127.0.0.1:${(await prints(/Serving on http:\/\/localhost:(\d+)/))[1]}`;
    const response = await fetch(origin + path, init);
    return { status: response.status, text: await response.text() };
  };
  return { child, ended, prints, call, output: () => output, forget: () => void (output = '') };
}
