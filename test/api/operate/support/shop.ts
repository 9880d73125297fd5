import { EnvValue, Secret } from 'cdk8s-plus-27';
import { FakeNode } from './fake-node';
import { Broker, BrokerClass, Channel, Mount, Scaling, Sequence, Source, Trigger } from '../../../../src';
import type { RunnerEvent } from '../../../../src/runner';
import type { Sandbox } from '../../../runner/support/sandbox';
import { DISCARD, fn, job, synth } from '../../../support/synth';
import { newSandbox } from '../../support/api-sandbox';

/** One release with a function of every form, shared by the tests of a file. */
export let box: Sandbox;
export let node: FakeNode;
export let app: ReturnType<typeof synth>;
export let events: RunnerEvent[];

export const where = () => ({ namespace: box.namespace, onEvent: (event: RunnerEvent) => void events.push(event) });
export const remarks = () => events.flatMap((event) => ('message' in event ? event.message : [])).join('\n');

beforeAll(async () => {
  box = await newSandbox();
  app = synth(
    (chart) => {
      const database = Secret.fromSecretName(chart, 'database', 'database');
      const env = { PASSWORD: EnvValue.fromSecretValue({ secret: database, key: 'password' }) };
      const plain = fn(chart, 'plain', { scaling: Scaling.fixed(1), env });
      const [warm, cold] = ['warm', 'cold'].map((id) => fn(chart, id, { scaling: Scaling.knative({ max: 4 }) }));
      const scalers = [{ type: 'kafka', metadata: { topic: 'clicks' } }];
      const [queue, orders] = [fn(chart, 'queue', { scaling: Scaling.keda({ scalers }) }), fn(chart, 'orders')];
      const archive = job(chart, 'archive', { mounts: { '/run/database': Mount.secret(database) } });
      const channel = new Channel(chart, 'order-channel', { name: 'orders', delivery: DISCARD });
      const bus = new Broker(chart, 'bus', { brokerClass: BrokerClass.CHANNEL_BASED, delivery: DISCARD });
      new Sequence(chart, 'steps', { steps: [queue], delivery: DISCARD });
      new Secret(chart, 'own', { metadata: { name: 'own' }, stringData: { key: 'in the source' } });

      new Trigger(chart, 'api', {
        source: Source.http({ host: `${box.namespace}.test`, path: '/a/{id}' }),
        target: plain,
      });
      new Trigger(chart, 'site', { source: Source.http({ host: `warm.${box.namespace}.test` }), target: warm });
      new Trigger(chart, 'on-order', { source: Source.channel(channel), target: archive });
      new Trigger(chart, 'on-bus', { source: Source.broker(bus), target: cold });
      new Trigger(chart, 'nightly', { source: Source.schedule('0 2 * * *'), target: orders });
    },
    { namespace: box.namespace },
  );
  [node] = await Promise.all([FakeNode.start(box), box.apply(app.objects)]);
  await node.run('plain-1', app.one('Deployment', 'plain').spec.template);
});

beforeEach(() => {
  events = [];
});

afterAll(async () => {
  await node.stop();
  box.cluster.close();
});
