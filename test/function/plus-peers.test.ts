import { Chart } from 'cdk8s';
import * as kplus from 'cdk8s-plus-27';
import { Channel, JetStream, Scaling, ServiceTargetOptions, Source, Target, Trigger } from '../../src';
import { networkOf } from '../support/network';
import { fn, job, refuses, synth } from '../support/synth';

const tcp = (port: number) => [{ port, protocol: 'TCP' }];
const inNamespace = (name: string) => ({ namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } } });
const DNS = { ports: expect.arrayContaining([{ port: 53, protocol: 'UDP' }]) };
const FUNCTION = { podSelector: { matchLabels: { 'cdk8s-fn/function': 'fn' } } };

const database = (chart: Chart) =>
  new kplus.Deployment(chart, 'db', { metadata: { name: 'db' }, containers: [{ image: 'db', portNumber: 5432 }] });
const podsOf = (deployment: any) => ({ podSelector: deployment.spec.selector });

describe('a function takes the peers of cdk8s-plus', () => {
  test('a workload, on the ports of its containers, even those added later', () => {
    const { one } = synth((chart) => {
      const db = database(chart);
      fn(chart, 'fn', { allowTo: [db] }).allowFrom(db);
      db.addContainer({ image: 'stats', name: 'stats', ports: [{ number: 8125, protocol: kplus.Protocol.UDP }] });
    });
    const db = podsOf(one('Deployment', 'db'));
    expect(one('NetworkPolicy').spec).toMatchObject({
      ingress: expect.arrayContaining([{ from: [db], ports: tcp(8080) }]),
      egress: [DNS, { to: [db], ports: [...tcp(5432), { port: 8125, protocol: 'UDP' }] }],
    });
  });

  const tier = [kplus.LabelExpression.in('tier', ['a', 'b'])];
  test.each<[string, (chart: Chart) => kplus.INetworkPolicyPeer]>([
    ['a workload of another namespace', (chart) => database(new Chart(chart.node.root, 'far', { namespace: 'far' }))],
    ['pods by expression', (chart) => kplus.Pods.select(chart, 'p', { expressions: tier })],
    ['every namespace', (chart) => kplus.Namespaces.all(chart, 'n')],
    [
      'namespaces by name and label',
      (chart) => kplus.Namespaces.select(chart, 'n', { names: ['a', 'ns'], labels: { x: 'y' } }),
    ],
    ['a range with a hole', (chart) => kplus.NetworkPolicyIpBlock.ipv4(chart, 'b', '10.0.0.0/8', ['10.1.0.0/16'])],
  ])('%s, which it selects as cdk8s-plus does', (_, peerIn) => {
    const { one } = synth((chart) => {
      const peer = peerIn(chart);
      fn(chart).allowFrom(peer);
      new kplus.NetworkPolicy(chart, 'theirs', { metadata: { name: 'theirs' }, ingress: { rules: [{ peer }] } });
    });
    expect(one('NetworkPolicy', 'fn').spec.ingress[0].from).toEqual(
      one('NetworkPolicy', 'theirs').spec.ingress[0].from,
    );
  });

  test('so does a JetStream', () => {
    const { one, all } = synth((chart) => {
      const credentials = kplus.Secret.fromSecretName(chart, 'nats', 'nats');
      new JetStream(chart, 'events', { allowFrom: [database(chart)], credentials });
    });
    const callers = all('NetworkPolicy').flatMap(({ spec }) => spec.ingress.flatMap(({ from }: any) => from));
    expect(callers).toContainEqual(podsOf(one('Deployment', 'db')));
  });
});

describe('cdk8s-plus takes a function as a peer', () => {
  test('and one that it restricts keeps DNS and what it publishes to', () => {
    const { one, all } = synth((chart) => {
      const caller = fn(chart);
      database(chart).connections.allowFrom(caller);
      Channel.fromName(chart, 'c', 'c').grantPublish(caller);
    });
    expect(all('NetworkPolicy').map(({ spec }) => spec.ingress)).toContainEqual([
      { from: [{ ...FUNCTION, ...inNamespace('ns') }], ports: tcp(5432) },
    ]);
    expect(one('NetworkPolicy', 'fn').spec).toMatchObject({
      ...FUNCTION,
      policyTypes: ['Ingress', 'Egress'],
      egress: [DNS, { to: [{ ...inNamespace('knative-eventing'), podSelector: {} }] }],
    });
  });

  test('and its triggers', () => {
    const { objects } = synth((chart) => {
      const target = fn(chart);
      database(chart).connections.allowTo(target);
      new Trigger(chart, 'web', { source: Source.http({ host: 'a.test' }), target });
    });
    const { callersOf } = networkOf(objects);
    expect(callersOf('fn', 8080)).toEqual(['db']);
    expect(callersOf('fn', 8081)).toContain('stranger in elsewhere');
  });

  test('a job too, in a chart with no namespace', () => {
    const { one } = synth((chart) => database(chart).connections.allowFrom(job(chart)), {});
    expect(one('NetworkPolicy', 'job').spec.egress).toEqual([DNS]);
  });

  test('a function that is only named in a rule keeps its default policy', () => {
    const { one } = synth((chart) =>
      database(chart).connections.allowFrom(fn(chart), { isolation: kplus.PodConnectionsIsolation.POD }),
    );
    expect(one('NetworkPolicy', 'fn').spec).toEqual(synth((chart) => fn(chart)).one('NetworkPolicy').spec);
  });
});

const serviceWith = (chart: Chart, ...ports: number[]) =>
  new kplus.Service(chart, 'old', {
    metadata: { name: 'old' },
    ports: ports.map((port) => ({ port, name: `p${port}` })),
  });
const routeTo = (chart: Chart, service: kplus.Service, options?: ServiceTargetOptions) =>
  new Trigger(chart, 'web', { source: Source.http({ host: 'a.test' }), target: Target.fromService(service, options) });

test.each([
  [[8000], undefined, 8000],
  [[8000, 9000], 9000, 9000],
])('Target.fromService takes a Service with the ports %j, given %s', (ports, port, expected) => {
  const { one } = synth((chart, app) =>
    routeTo(chart, serviceWith(new Chart(app, 'far', { namespace: 'far' }), ...ports), { port }),
  );
  const { metadata, spec } = one('Ingress');
  expect([metadata.namespace, spec.rules[0].http.paths[0].backend.service]).toEqual([
    'far',
    { name: 'old', port: { number: expected } },
  ]);
});

refuses({
  'a peer that selects nothing': [
    (chart) => fn(chart).allowFrom(kplus.Namespaces.select(chart, 'none', { names: [] })),
    /app\/none, which selects nothing/,
  ],
  'a Service as a peer': [(chart) => fn(chart).allowTo(serviceWith(chart, 80) as never), /workloads and other peers/],
  "a policy that would shut Serving's proxies out": [
    (chart) => database(chart).connections.allowTo(fn(chart, 'fn', { scaling: Scaling.knative() })),
    /every call comes from Serving's proxies/,
  ],
  'a Service with two ports': [(chart) => routeTo(chart, serviceWith(chart, 1, 2)), /has the ports 1, 2. Choose one/],
  'a port that the Service lacks': [
    (chart) => routeTo(chart, serviceWith(chart, 1), { port: 2 }),
    /`port` is 2, .* are: 1\./,
  ],
  "a namespace that is not the Service's": [
    (chart) => routeTo(chart, serviceWith(chart, 1), { namespace: 'far' }),
    /is in "ns". Leave it out/,
  ],
  'a Service whose namespace is not known': [
    (chart, app) => routeTo(chart, serviceWith(new Chart(app, 'nowhere'), 1)),
    /in a chart with no namespace/,
  ],
});
