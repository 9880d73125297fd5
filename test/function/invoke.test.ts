import { Chart } from 'cdk8s';
import { Channel, ChannelClass, Function, Source, Trigger } from '../../src';
import { readTopology, toMermaid } from '../../src/topology';
import { envOf, fn, IMAGE, job, refuses, synth } from '../support/synth';

test('gives a handler the address under the id of the callee, or under an alias', () => {
  const { config } = synth((chart, app) => {
    const caller = fn(chart);
    fn(chart, 'taxRates').grantInvoke(caller);
    fn(new Chart(app, 'other', { namespace: 'far' }), 'ocr').grantInvoke(caller, { alias: 'reader' });
  });
  expect(config().invoke).toEqual({
    reader: 'http://ocr.far.svc.cluster.local',
    taxRates: 'http://tax-rates.ns.svc.cluster.local',
  });
});

test("gives an image a variable, with the pod's namespace if the chart has none", () => {
  const { container } = synth((chart) => fn(chart, 'taxRates').grantInvoke(fn(chart, 'fn', IMAGE)), {});
  expect(envOf(container(), 'prod').CDK8S_FN_INVOKE_TAX_RATES).toBe('http://tax-rates.prod.svc.cluster.local');
});

test('the order of grants, or a repeated one, changes nothing', () => {
  const granting = (...order: number[]) =>
    synth((chart) => {
      const [caller, ...callees] = ['fn', 'a', 'b'].map((id) => fn(chart, id));
      order.forEach((index) => callees[index].grantInvoke(caller));
    }).objects;
  expect(granting(1, 0, 1)).toEqual(granting(0, 1));
});

test('opens both NetworkPolicies', () => {
  const { one } = synth((chart) => fn(chart, 'ocr', { allowFrom: [] }).grantInvoke(job(chart, 'job', { allowTo: [] })));
  const pods = (label: string, name: string) => [{ podSelector: { matchLabels: { [label]: name } } }];
  const ports = [{ port: 8080, protocol: 'TCP' }];
  expect(one('NetworkPolicy', 'ocr').spec.ingress).toContainEqual({ from: pods('cdk8s-fn/job', 'job'), ports });
  expect(one('NetworkPolicy', 'job').spec.egress).toContainEqual({ to: pods('cdk8s-fn/function', 'ocr'), ports });
});

test('the graph has each call, and functions may call each other or themselves', () => {
  const { objects, warnings } = synth((chart) => {
    const [a, b] = [fn(chart, 'a'), fn(chart, 'b')];
    b.grantInvoke(a);
    a.grantInvoke(b);
    a.grantInvoke(a);
  });
  expect(warnings).toEqual([]);
  expect(toMermaid(readTopology(objects)).split('\n  ')).toEqual([
    'flowchart LR',
    'n1["a"]',
    'n2["b"]',
    'n1 -->|"invokes"| n1',
    'n1 -->|"invokes"| n2',
    'n2 -->|"invokes"| n1',
  ]);
});

refuses({
  'a caller that is no function': [
    (chart) => fn(chart).grantInvoke(chart as unknown as Function),
    /grantInvoke\(\).*must be given a Function, JobFunction or Workflow/,
  ],
  'an alias that is not ASCII': [
    (chart) => fn(chart, 'ocr').grantInvoke(fn(chart), { alias: 'lé' }),
    /^\[app\/fn\] .*Give grantInvoke\(\) an `alias`/,
  ],
  'aliases that would share a variable': [
    (chart) => {
      const caller = fn(chart);
      fn(chart, 'a').grantInvoke(caller, { alias: 'tax-rates' });
      fn(chart, 'b').grantInvoke(caller, { alias: 'taxRates' });
    },
    /"taxRates" of Function "b" clashes with "tax-rates" of Function "a". Give one grantInvoke\(\) another/,
  ],
  'a callee whose namespace is unknown': [
    (chart, app) => fn(new Chart(app, 'anywhere'), 'ocr').grantInvoke(fn(chart)),
    /function "ocr" is in a chart with no namespace/,
  ],
  'a loop of events that passes through a call': [
    (chart) => {
      const orders = new Channel(chart, 'orders', { channelClass: ChannelClass.IN_MEMORY });
      const [a, b] = [fn(chart, 'a'), fn(chart, 'b')];
      new Trigger(chart, 'on-order', { source: Source.channel(orders), target: a });
      b.grantInvoke(a);
      orders.grantPublish(b, { types: ['order.created'] });
    },
    /Events go round in a loop:[^]*function "a" invokes function "b"/,
  ],
});
