import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Code, Runtime, Source, Trigger } from '../../src';
import { fluxRewrites } from '../../src/constructs/core/objects/flux';
import { expandVariables } from '../../src/topology';
import { envOf, folderWith, job, synth } from '../support/synth';

/** Starts a scheduled script's command line as the kubelet would. */
function start(shell: string, script: string, PATH = process.env.PATH) {
  const { one, all } = synth((chart) => {
    const target = job(chart, 'job', { code: Code.fromInline(script), runtime: Runtime.shell({ image: 'a', shell }) });
    new Trigger(chart, 'nightly', { source: Source.schedule('@daily'), target });
  });
  const [container] = one('CronJob').spec.jobTemplate.spec.template.spec.containers;
  const folder = folderWith(all('ConfigMap')[0].data);
  const env = { ...envOf(container), PATH };
  const [program, ...words] = (container.command as string[]).map((word) =>
    expandVariables(word, envOf(container)).replace('/var/cdk8s-fn/code', folder),
  );
  expect(container.command.filter(fluxRewrites)).toEqual([]);
  const child = spawn(program, words, { env });
  let [stdout, stderr] = ['', ''];
  child.stdout.on('data', (text) => (stdout += text));
  child.stderr.on('data', (text) => (stderr += text));
  return { child, ended: once(child, 'close').then(([code]) => ({ code, stdout, stderr })) };
}

describe.each(['sh', 'bash'])('%s', (shell) => {
  test.each([
    ['a failed command', '(exit 3); echo migrated', 3, ''],
    ['a failure early in a pipeline', '(exit 4) | cat; echo migrated', 4, ''],
    ['a failure in a substitution', 'rows=$(exit 5); echo migrated', 5, ''],
    ['an exit code over 128', 'exit 200', 200, ''],
    ['a failure that is expected', 'false || true; echo a | cat', 0, 'a\n'],
    ['a script that opts out', 'set +e; false; echo on', 0, 'on\n'],
  ])('%s', async (_, script, code, stdout) => {
    expect(await start(shell, script).ended).toEqual({ code, stdout, stderr: '' });
  });

  test.each(['SIGTERM', 'SIGINT'] as const)('%s runs its trap, which cannot make it a success', async (signal) => {
    const script = `trap 'sleep 0.1; echo cleaned; exit 0' TERM; echo working; while :; do sleep 0.02; done`;
    const { child, ended } = start(shell, script);
    await once(child.stdout, 'data');
    child.kill(signal);
    expect(await ended).toEqual({
      code: 143,
      stdout: 'working\ncleaned\n',
      stderr: expect.stringMatching(/told to stop/),
    });
  });

  test('a script with a pipeline prints as that shell does', async () => {
    const script = 'echo "a\\tb" | cat';
    expect((await start(shell, script).ended).stdout).toBe(execFileSync(shell, ['-c', script], { encoding: 'utf8' }));
  });
});

test('bash stops inside a substitution too', async () => {
  expect(await start('bash', 'rows=$(false; echo 0); echo migrated').ended).toMatchObject({ code: 1, stdout: '' });
});

test('with no bash, a failed pipeline is still no success, and a script with none runs', async () => {
  const bin = folderWith({});
  symlinkSync('/bin/sh', join(bin, 'sh'));
  expect(await start('sh', 'false | true; echo on', bin).ended).toMatchObject({ code: 1, stdout: '' });
  expect(await start('sh', 'false || echo on', bin).ended).toMatchObject({ code: 0, stdout: 'on\n' });
});
