import { Chart } from 'cdk8s';
import { Channel, Cluster, Eventing, JetStream, NetworkPeer, Scaling, Source, Trigger } from '../../src';
import { dispatcherConfigOf } from '../support/dispatcher-config';
import { networkOf } from '../support/network';
import { fn, job, synth, workflow } from '../support/synth';

const DISPATCHER = 'events-dispatcher';

const { objects, one } = synth((chart, app) => {
  const events = new JetStream(chart, 'events', { publishers: [NetworkPeer.pods({ namespace: 'partner' })] });
  Cluster.configure(chart, { eventing: Eventing.jetStream(events) });
  const order = workflow(chart, 'order', { allowTo: [] });
  const refund = workflow(chart, 'refund', { scaling: Scaling.onDemand() });
  order.grantInvoke(fn(chart, 'api', { allowTo: [] }));
  order.grantInvoke(fn(new Chart(app, 'far', { namespace: 'far' }), 'remote'));
  refund.grantInvoke(job(chart, 'sweep'));
  fn(chart, 'charge', { allowFrom: [] }).grantInvoke(order);
  fn(chart, 'nosy', { env: { ORDER: 'http://order.ns.svc', RUNS: 'http://order-runs.ns.svc' } });

  const orders = new Channel(chart, 'orders');
  orders.grantPublish(fn(chart, 'publisher'));
  new Trigger(chart, 'on-order', { source: Source.channel(orders), target: order });
  new Trigger(chart, 'web', { source: Source.http({ host: 'a.test' }), target: order });
  new Trigger(chart, 'nightly', { source: Source.schedule('0 3 * * *'), target: refund });
});
const { callersOf } = networkOf(objects, 'partner', 'knative-eventing');
const ports = Object.fromEntries(dispatcherConfigOf(objects).workflows!.map(({ name, port }) => [name, port]));

test("only its own pods, its grants and its triggers reach a workflow's runs", () => {
  expect(callersOf(DISPATCHER, ports.order)).toEqual(['api', 'order', 'remote']);
  expect(callersOf(DISPATCHER, ports.refund)).toEqual(['nightly', 'refund', 'sweep-manual']);
});

test('neither a workflow nor a grant to one can publish', () => {
  expect(callersOf(DISPATCHER, 8080)).toEqual(['publisher', 'stranger in partner']);
});

test('only the dispatcher reaches its pods, with or without a waker', () => {
  expect(callersOf('order', 8080)).toEqual([DISPATCHER]);
  expect(callersOf('order', 8081)).toEqual([]);
  expect(callersOf('refund', 8080)).toEqual(['app-waker', DISPATCHER]);
  const [
    {
      ports: [{ port }],
    },
  ] = one('NetworkPolicy', 'refund.waker').spec.ingress;
  expect(callersOf('app-waker', port)).toEqual([DISPATCHER]);
});

test('a callee admits the dispatcher, which makes the calls', () => {
  expect(callersOf('charge', 8080)).toEqual([DISPATCHER, 'order']);
});

test.each(['order', 'api'])('allowTo leaves %s its way to the runs', (name) => {
  expect(one('NetworkPolicy', name).spec.egress).toContainEqual({
    to: [{ podSelector: { matchLabels: { 'cdk8s-fn/dispatcher': 'events' } } }],
    ports: [{ port: ports.order, protocol: 'TCP' }],
  });
});
