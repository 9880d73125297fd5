import { Chart, Duration, Size } from 'cdk8s';
import { Secret } from 'cdk8s-plus-27';
import { call, eventually, useNamespace } from './cluster';
import { Channel, ChannelClass, Code, JetStream, Runtime, Scaling, Source, Trigger } from '../../src';
import { fn, job } from '../support/synth';

const { namespace, kubectl, cli, apply } = useNamespace('events');
const host = `${namespace}.localhost`;

/** Passes each order on, a second later. */
const INTAKE = `
def handler(event, context):
    context.publish("work", type="work", data=event.data, id=event.id, delay_seconds=1)
`;
const WORKER = `exports.handler = ({ data }) => data === process.env.REFUSES ? new Response('no', { status: 500 }) : console.log('did ' + data);`;
const REPORT = `exports.handler = ({ data }) => { if (data === 'bad') throw new Error('no'); console.log('reported ' + data); };`;

const shop =
  ({ refuses = 'bad', replicas = 1, trigger = 'on-work' } = {}) =>
  (chart: Chart) => {
    const credentials = Secret.fromSecretName(chart, 'password', 'nats');
    const channelClass = ChannelClass.jetStream(
      new JetStream(chart, 'events', { size: Size.mebibytes(64), credentials, image: process.env.E2E_NATS_IMAGE }),
    );
    const [orders, work] = ['orders', 'work'].map((id) => new Channel(chart, id, { channelClass }));
    const intake = fn(chart, 'intake', {
      code: Code.fromInline(INTAKE),
      runtime: Runtime.PYTHON_3_13,
      scaling: Scaling.fixed(1),
    });
    const worker = fn(chart, 'worker', {
      code: Code.fromInline(WORKER),
      env: { REFUSES: refuses },
      scaling: Scaling.fixed(replicas),
    });
    const report = job(chart, 'report', { code: Code.fromInline(REPORT), retries: 0 });
    work.grantPublish(intake);
    new Trigger(chart, 'api', { source: Source.http({ host }), target: orders });
    new Trigger(chart, 'on-order', { source: Source.channel(orders), target: intake });
    new Trigger(chart, 'on-report', {
      source: Source.channel(orders),
      target: report,
      delivery: { maxConcurrency: 1 },
    });
    const delivery = { retries: 1, backoffDelay: Duration.millis(100) };
    new Trigger(chart, trigger, { source: Source.channel(work), target: worker, delivery });
  };

async function json(...args: string[]) {
  const { status, stdout, stderr } = await cli([...args, '-o', 'json']);
  expect({ status, stderr }).toMatchObject({ status: 0 });
  return JSON.parse(stdout);
}

const order = (body: string) =>
  call(host, '/', { method: 'POST', headers: { 'content-type': 'text/plain', 'idempotency-key': body }, body });
const logs = (label: string) => kubectl('logs', '-l', `cdk8s-fn/${label}`, '--tail=-1');
const queue = async (name: string) => (await json('status')).triggers.find((trigger: any) => trigger.name === name);

test('events outlive the server, wait for a pod, run Jobs, and come back from the dead letters', async () => {
  await kubectl('create', 'secret', 'generic', 'nats', "--from-literal=password=1k,$x'");
  await apply(shop({ replicas: 0 }));
  await eventually(async () => expect(await order('good')).toMatchObject({ status: 202, body: '{"id":"good"}' }));
  expect((await order('bad')).status).toBe(202);
  await eventually(async () =>
    expect(await queue('on-work')).toMatchObject({ ready: true, backlog: 2, deadLetters: 0 }),
  );

  await apply(shop({ replicas: 0, trigger: 'renamed' }));
  await eventually(async () => expect(await queue('renamed')).toMatchObject({ backlog: 2 }));
  await kubectl('delete', 'pod', 'events-nats-0');
  await apply(shop());
  await eventually(async () => expect(await logs('function=worker')).toContain('did good'), 60);

  const letters = await eventually(async () => {
    const { deadLetters } = await json('dead-letters', 'list');
    expect(deadLetters).toHaveLength(2);
    return deadLetters.sort((a: any, b: any) => a.trigger.localeCompare(b.trigger));
  }, 60);
  expect(letters).toMatchObject([
    { trigger: 'on-report', attempts: 1, reason: expect.stringMatching(/^Job .* failed/), event: { id: 'bad' } },
    { trigger: 'on-work', attempts: 2, status: 500, event: { id: 'bad', type: 'work', data: 'bad' } },
  ]);
  expect(await logs('job=report')).toContain('reported good');
  // Each Job's event is in a Secret, which goes when the Job does.
  const eventSecrets = async () => (await kubectl('get', 'secrets', '-o', 'name')).match(/on-report-job/g) ?? [];
  expect(await eventSecrets()).toHaveLength(2);
  await kubectl('delete', 'jobs', '-l', 'cdk8s-fn/job=report');
  await eventually(async () => expect(await eventSecrets()).toEqual([]));
  expect((await cli(['dead-letters', 'show', letters[1].id])).stdout).toContain('answered 500 no');
  expect(await cli(['dead-letters', 'purge', '--yes', letters[0].id, 'events-99'])).toMatchObject({ status: 1 });
  expect(await json('dead-letters', 'purge', '--yes', letters[0].id)).toEqual({ status: 'changed', count: 1 });

  // The claim outlives the release, and a new one finds the dead letter in it.
  expect(await cli(['destroy', '--yes', '--release', 'events'])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('Its claims are kept'),
  });
  await apply(shop({ refuses: 'nothing' }));
  expect(await json('dead-letters', 'redrive', '--yes', '--trigger', 'on-work')).toEqual({
    status: 'changed',
    count: 1,
  });
  await eventually(async () => expect(await logs('function=worker')).toContain('did bad'));

  expect(await cli(['invoke', 'work', '--type', 'work', '-f', '-'], { input: 'by hand' })).toMatchObject({ status: 0 });
  await eventually(async () => expect(await logs('function=worker')).toContain('did by hand'));
}, 420_000);
