import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { Code, Runtime, Source, Trigger } from '../../src';
import { expandVariables } from '../../src/topology';
import { folderWith } from '../runner/support/cli';
import { envOf, job, synth } from '../support/synth';

/** Runs a scheduled script's command line as the kubelet would, in a Job of this name. */
function run(shell: string, jobName: string) {
  const code = Code.fromInline('echo "$CDK8S_FN_EVENT_TIME"; printf %s "$CDK8S_FN_EVENT"');
  const { one, all } = synth((chart) => {
    const target = job(chart, 'job', { code, runtime: Runtime.shell({ image: 'busybox', shell }) });
    new Trigger(chart, 'nightly', { source: Source.schedule('0 2 * * *', { payload: '$(id) `id` "$$"' }), target });
  });
  const [container] = one('CronJob').spec.jobTemplate.spec.template.spec.containers;
  const env = envOf(container, jobName);
  const folder = folderWith(all('ConfigMap')[0].data);
  const [program, ...words] = (container.command as string[]).map((word) =>
    expandVariables(word, env).replace('/var/cdk8s-fn/code/', join(folder, '/')),
  );
  const [time, event] = execFileSync(program, words, {
    env: { ...env, PATH: process.env.PATH },
    encoding: 'utf8',
  }).split('\n');
  return { time, event: JSON.parse(event) };
}

test.each(['sh', 'bash'])('a late run under %s has the time for which it was scheduled', (shell) => {
  const time = '2025-01-01T02:00:00.000Z';
  expect(run(shell, 'nightly-28928280')).toMatchObject({ time, event: { time, data: '$(id) `id` "$$"' } });
});

test.each(['nightly-run-a1b2c3', 'nightly-20250101', 'nightly-99999999'])('the run %s has the present time', (name) => {
  const start = Date.now() - 1000;
  const time = Date.parse(run('sh', name).event.time);
  expect([time >= start, time <= Date.now()]).toEqual([true, true]);
});
