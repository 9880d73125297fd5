import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { Chart, Duration } from 'cdk8s';
import { Channel, Code, Runtime, Source, Trigger } from '../../src';
import { DISCARD, envOf, folderWith, job, refuses, synth } from '../support/synth';

const shell = Runtime.shell({ image: 'busybox:1.37' });

test("under a schedule it is the CronJob's own Job, in its own namespace, with retries, a deadline and clean-up", () => {
  const { one, all } = synth((chart, app) => {
    const target = job(new Chart(app, 'jobs', { namespace: 'jobs' }), 'job', {
      retries: 1,
      timeout: Duration.minutes(5),
      keepFinishedFor: Duration.hours(1),
    });
    new Trigger(chart, 'nightly', { source: Source.schedule('@daily', { payload: { full: true } }), target });
  });
  const {
    metadata,
    spec: { jobTemplate },
  } = one('CronJob');
  expect(metadata).toMatchObject({ name: 'nightly-ns', namespace: 'jobs' });
  expect(jobTemplate.spec).toMatchObject({
    backoffLimit: 1,
    activeDeadlineSeconds: 300,
    ttlSecondsAfterFinished: 3600,
  });
  const {
    restartPolicy,
    containers: [container],
  } = jobTemplate.spec.template.spec;
  expect([restartPolicy, container.command.at(-1)]).toEqual(['Never', 'job']);
  expect(JSON.parse(envOf(container).CDK8S_FN_EVENT).data).toEqual({ full: true });
  expect([...all('JobSink'), ...all('Deployment'), ...all('Service')]).toEqual([]);
});

test('under event sources it is one JobSink, which sees later grants', () => {
  const { one, all } = synth((chart) => {
    const target = job(chart);
    new Trigger(chart, 'a', { source: Source.channel(Channel.fromName(chart, 'in', 'in')), target, delivery: DISCARD });
    new Trigger(chart, 'b', { source: Source.ping('@daily'), target, delivery: DISCARD });
    Channel.fromName(chart, 'out', 'out').grantPublish(target);
  });
  expect(one('Subscription').spec.subscriber.ref).toEqual({
    apiVersion: 'sinks.knative.dev/v1alpha1',
    kind: 'JobSink',
    name: 'job',
    namespace: 'ns',
  });
  const [container] = one('JobSink').spec.job.spec.template.spec.containers;
  expect(JSON.parse(envOf(container).CDK8S_FN_CONFIG).publish).toEqual({
    out: 'http://out-kn-channel.ns.svc.cluster.local',
  });
  expect(all('CronJob')).toEqual([]);
});

test('a script saved on Windows runs, and finds its payload and addresses in variables', () => {
  const script = '\ufeffif true; then\r\n  echo "$CDK8S_FN_PUBLISH_AUDIT_LOG $CDK8S_FN_EVENT"\r\nfi\r\n';
  const { one, all } = synth((chart) => {
    const target = job(chart, 'job', {
      code: Code.fromAsset(join(folderWith({ 'run.sh': script }), 'run.sh')),
      runtime: shell,
    });
    Channel.fromName(chart, 'auditLog', 'audit').grantPublish(target);
    new Trigger(chart, 't', { source: Source.schedule('@daily', { payload: '$(HOME) `id`' }), target });
  }, {});
  const [container] = one('CronJob').spec.jobTemplate.spec.template.spec.containers;
  expect(container.command.at(-1)).toBe('/var/cdk8s-fn/code/run.sh');
  const env = { PATH: process.env.PATH, ...envOf(container, 'prod') };
  const { stdout } = spawnSync('sh', [join(folderWith(all('ConfigMap')[0].data), 'run.sh')], { env, encoding: 'utf8' });
  const [, address, event] = /^(\S+) (.*)\n$/.exec(stdout)!;
  expect([address, JSON.parse(event).data]).toEqual(['http://audit-kn-channel.prod.svc.cluster.local', '$(HOME) `id`']);
});

test('warns when nothing runs it', () => {
  expect(synth((chart) => job(chart)).warningIds).toEqual(['idle-job']);
});

refuses({
  'an HTTP trigger': [
    (chart) => new Trigger(chart, 't', { source: Source.http({ host: 'a.test' }), target: job(chart) }),
    /cannot reach the job function "job"/,
  ],
  'delivery under a schedule': [
    (chart) => {
      new Trigger(chart, 't', { source: Source.schedule('@daily'), target: job(chart), delivery: { retries: 1 } });
    },
    /Set the job's `retries`/,
  ],
  'a port': [
    (chart) => job(chart, 'job', { code: Code.fromImage('app', { port: 80 }), runtime: undefined }),
    /a job does not/,
  ],
  'a handler for a script': [
    (chart) => job(chart, 'job', { code: Code.fromInline('true'), runtime: shell, handler: 'main' }),
    /a shell script has none/,
  ],
  'scripts too large to mount': [
    (chart) => job(chart, 'job', { code: Code.fromInline('true\n'.repeat(30_000)), runtime: shell }),
    /cannot unpack/,
  ],
});
