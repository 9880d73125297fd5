import { Yaml } from 'cdk8s';
import { env, eventually, useNamespace } from './cluster';
import { Code, Scaling, Source, Trigger } from '../../src';
import { run } from '../support/run';
import { fn, job, synth } from '../support/synth';

const { namespace, kubectl } = useNamespace('smoke-tests');

/** Its pod is ready only once the test lets it be. */
const api = (version: string) => `
  while (!require('fs').existsSync('/tmp/go')) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
  exports.handler = () => '${version}';`;
const SMOKE_TEST = `exports.handler = async () => console.log('tested ' + (await (await fetch(process.env.API)).text()));`;

async function kubectlApply(version: string): Promise<void> {
  const { objects } = synth(
    (chart) => {
      const { url } = fn(chart, 'api', { code: Code.fromInline(api(version)), scaling: Scaling.fixed(1) });
      const target = job(chart, 'smoke', { code: Code.fromInline(SMOKE_TEST), env: { API: url } });
      new Trigger(chart, 'verify', { source: Source.afterRollout(), target });
    },
    { namespace },
  );
  await kubectl('delete', 'jobs', '-l', 'cdk8s-fn/rollout', '--cascade=foreground');
  await run('kubectl', ['apply', '--server-side', '-f', '-'], { env, input: Yaml.stringify(...objects) });
}

const soon = (check: () => Promise<unknown>) => eventually(check, 90);

test('under kubectl, a job after the rollout waits for the new pods, however long the old ones serve', async () => {
  for (const version of ['v1', 'v2']) {
    await kubectlApply(version);
    await soon(async () => {
      expect(await kubectl('logs', '-l', 'cdk8s-fn/rollout=opener')).toContain('api has not rolled out');
      const waiting = await kubectl('get', 'pods', '-l', 'cdk8s-fn/job=smoke', '-o', 'jsonpath={..waiting.reason}');
      expect(waiting).toBe('CreateContainerConfigError');
    });
    await soon(async () => {
      const { items } = JSON.parse(await kubectl('get', 'pods', '-l', 'cdk8s-fn/function=api', '-o', 'json'));
      const { metadata } = items.find(({ status }: any) => !status.containerStatuses[0].ready);
      await kubectl('exec', metadata.name, '--', 'node', '-e', 'fs.writeFileSync("/tmp/go", "")');
    });
    await soon(async () => expect(await kubectl('logs', 'job/verify')).toContain('tested '));
    expect(await kubectl('logs', 'job/verify')).toContain(`tested ${version}`);
    // A return to the last version must wait again.
    const keys = JSON.parse(await kubectl('get', 'configmap', 'verify-gate', '-o', 'jsonpath={.data}'));
    expect(Object.keys(keys)).toHaveLength(1);
  }
}, 420_000);
