import { Yaml } from 'cdk8s';
import { env, eventually, useNamespace } from './cluster';
import { Code, Scaling, Source, Trigger } from '../../src';
import { isGateVariable } from '../../src/contract/rollout-gate';
import { startCli } from '../runner/support/cli';
import { run as runProgram } from '../support/run';
import { fn, job, synth } from '../support/synth';

const { namespace, kubectl } = useNamespace('rollout-jobs');
const manual = useNamespace('manual-job');

/** It says when it starts, and goes on until the test lets it end. */
const MIGRATION = `exports.handler = async (event) => {
  console.log('migrating for', event.type);
  while (!require('fs').existsSync('/tmp/go')) await new Promise((resolve) => setTimeout(resolve, 100));
  console.log('migrated');
};`;

function startApply(smokeTest: string) {
  const { objects } = synth(
    (chart) => {
      const migrate = job(chart, 'migrate', { code: Code.fromInline(MIGRATION) });
      const smoke = job(chart, 'smoke', { code: Code.fromInline(`exports.handler = () => { ${smokeTest} };`) });
      new Trigger(chart, 'schema', { source: Source.beforeRollout(), target: migrate });
      new Trigger(chart, 'verify', { source: Source.afterRollout(), target: smoke });
    },
    { namespace },
  );
  const run = startCli(['apply', '--yes', '--release', 'app', '-f', '-'], { env, input: Yaml.stringify(...objects) });
  let said = '';
  run.child.stderr!.on('data', (chunk) => (said += chunk));
  return { ...run, says: (text: string) => eventually(async () => expect(said).toContain(text), 90) };
}

const migrations = async () => (await kubectl('get', 'pods', '-l', 'cdk8s-fn/job=migrate', '-o', 'name')).trim();
const finishMigration = async () =>
  kubectl('exec', await migrations(), '--', 'node', '-e', 'fs.writeFileSync("/tmp/go", "")');

test('a migration is streamed, outlives a killed apply and is taken up by the next, and a failed test says why', async () => {
  const killed = startApply('throw new Error("the till is empty");');
  await killed.says('migrating for cdk8s-fn.rollout.before');
  const pod = await migrations();
  killed.child.kill('SIGKILL');
  // The expiry of a lock has a test of its own.
  await kubectl('delete', 'lease', 'cdk8s-fn.app');

  const next = startApply('throw new Error("the till is empty");');
  await next.says('schema is still running from an earlier apply');
  expect(await migrations()).toBe(pod);
  await finishMigration();
  const { code, stderr } = await next.result;
  expect([code, stderr.match(/migrating for/g)]).toEqual([1, ['migrating for']]);
  expect(stderr).toMatch(
    /\[schema\] .*migrated[^]*\[verify\] [^]*the till is empty[^]*verify failed after the rollout: pod .* exited with code 1/,
  );
}, 240_000);

test('invoke runs a job function that has no trigger', async () => {
  const code = Code.fromInline('exports.handler = ({ data }) => console.log("from", data.year);');
  await manual.apply((chart) => job(chart, 'backfill', { code }));
  expect(await manual.cli(['invoke', 'backfill', '-d', '{"year":2019}'])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('from 2019'),
  });
}, 120_000);

describe('under a plain kubectl apply', () => {
  const plain = useNamespace('rollout-kubectl');

  /** The migration goes on until the test tells it how to end. */
  function manifestsOf(version: number, migration: number): any[] {
    const migrate = `exports.handler = async () => { // ${migration}
      const fs = require('fs');
      while (!fs.existsSync('/tmp/end')) await new Promise((resolve) => setTimeout(resolve, 100));
      if (fs.existsSync('/tmp/fail')) throw new Error('no such column');
    };`;
    return synth(
      (chart) => {
        const code = Code.fromInline(`exports.handler = () => 'v${version}';`);
        fn(chart, 'api', { code, scaling: Scaling.fixed(1), allowTo: [] });
        const target = job(chart, 'migrate', { code: Code.fromInline(migrate), allowTo: [] });
        new Trigger(chart, 'schema', { source: Source.beforeRollout(), target });
      },
      { namespace: plain.namespace },
    ).objects;
  }

  /** As a version of the library with no gates wrote them. */
  function withoutGates(objects: any[]): any[] {
    const kept = objects.filter(({ metadata }) => !['gate', 'opener'].includes(metadata.labels?.['cdk8s-fn/rollout']));
    return JSON.parse(JSON.stringify(kept), (key, value) => {
      if (key === 'cdk8s-fn/job-version') return undefined;
      return key === 'env' ? value.filter((variable: any) => !isGateVariable(variable)) : value;
    });
  }

  const deleteJobs = () => plain.kubectl('delete', 'jobs', '-l', 'cdk8s-fn/rollout', '--cascade=foreground');
  const kubectlApply = (objects: any[]) =>
    runProgram('kubectl', ['apply', '--server-side', '-f', '-'], { env, input: Yaml.stringify(...objects) });
  const served = async () => (await plain.cli(['invoke', 'api', '-d', ''])).stdout;
  const serves = (version: string) => eventually(async () => expect(await served()).toContain(version), 90);
  const rolledOut = () => plain.kubectl('rollout', 'status', 'deployment/api', '--timeout=90s');
  const endMigration = (...files: string[]) =>
    eventually(
      () =>
        plain.kubectl(
          'exec',
          'job/schema',
          '--',
          'node',
          '-e',
          `for (const f of ${JSON.stringify([...files, 'end'])}) fs.writeFileSync('/tmp/' + f, '')`,
        ),
      60,
    );
  const isHeldBack = (reason: string) =>
    eventually(async () => {
      expect(await plain.kubectl('logs', '-l', 'cdk8s-fn/rollout=opener')).toContain(reason);
      expect(await plain.cli(['status', 'api'])).toMatchObject({
        status: 1,
        stdout: expect.stringContaining('waits until the job before its rollout has succeeded'),
      });
    }, 60);
  async function restartServingPod(): Promise<void> {
    await plain.kubectl('delete', 'pods', '-l', 'cdk8s-fn/function=api', '--field-selector=status.phase=Running');
  }

  test('new pods wait for their migration, and the old ones serve and restart after a failed one', async () => {
    await kubectlApply(withoutGates(manifestsOf(1, 1)));
    await endMigration();
    await serves('v1');

    await deleteJobs();
    await kubectlApply(manifestsOf(2, 2));
    await isHeldBack('the Job has not ended');
    expect(await served()).toContain('v1');
    const asJson = await plain.cli(['status', 'api', '-o', 'json']);
    expect([asJson.status, JSON.parse(asJson.stdout).ready]).toEqual([0, false]);
    await endMigration();
    await rolledOut();
    await serves('v2');
    expect(await plain.cli(['status', 'api'])).toMatchObject({ status: 0 });

    // Without the deletion, the Job that has succeeded is that of the last version.
    await expect(kubectlApply(manifestsOf(3, 3))).rejects.toThrow(/immutable/);
    await isHeldBack('the Job is of another version');
    await deleteJobs();
    await kubectlApply(manifestsOf(3, 3));
    await endMigration('fail');
    await isHeldBack('the Job has failed');
    await restartServingPod();
    await serves('v2');
    await isHeldBack('the Job has failed');

    await deleteJobs();
    await kubectlApply(manifestsOf(3, 4));
    await endMigration();
    await rolledOut();
    await deleteJobs();
    await restartServingPod();
    await serves('v3');
  }, 480_000);
});
