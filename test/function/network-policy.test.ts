import { Chart } from 'cdk8s';
import { Channel, Cluster, NetworkPeer, Scaling, Source, Trigger } from '../../src';
import { networkOf } from '../support/network';
import { DISCARD, fn, IMAGE, job, refuses, synth } from '../support/synth';

const tcp = (port: number) => [{ port, protocol: 'TCP' }];
const inNamespace = (name: string) => ({
  namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } },
  podSelector: {},
});
const pods = (matchLabels: object) => ({ podSelector: { matchLabels } });

test('an empty allowFrom shuts every caller out, and leaves the way out open', () => {
  const { objects, one } = synth((chart) => {
    const closed = fn(chart, 'fn', { allowFrom: [] });
    fn(chart, 'neighbour', { env: { URL: closed.url } });
  });
  expect(networkOf(objects).callersOf('fn', 8080)).toEqual([]);
  expect(one('NetworkPolicy', 'fn').spec.policyTypes).toEqual(['Ingress']);
});

test('allowFrom opens the internal port to peers and triggers, and only the public one to the world', () => {
  const { one } = synth((chart, app) => {
    const target = fn(chart);
    new Trigger(chart, 'web', { source: Source.http({ host: 'a.test' }), target });
    target.allowFrom(fn(new Chart(app, 'far', { namespace: 'far' }), 'peer'), NetworkPeer.cidr('203.0.113.0/24'));
    new Trigger(chart, 'tick', { source: Source.schedule('@daily'), target });
    new Trigger(chart, 'ping', { source: Source.ping('@daily'), target, delivery: DISCARD });
    new Trigger(chart, 'sub', { source: Source.channel(Channel.fromName(chart, 'c', 'c')), target, delivery: DISCARD });
    new Trigger(chart, 'watch', {
      source: Source.kubernetes({ resources: [{ apiVersion: 'v1', kind: 'Pod' }] }),
      target,
      delivery: DISCARD,
    });
  });
  const expected = [
    { ports: tcp(8081) },
    { ports: tcp(8083) },
    { ports: tcp(8080), from: [pods({ 'ns.granted.cdk8s-fn/fn': 'true' })] },
    { ports: tcp(8080), from: [{ ...inNamespace('far'), ...pods({ 'cdk8s-fn/function': 'peer' }) }] },
    { ports: tcp(8080), from: [{ ipBlock: { cidr: '203.0.113.0/24' } }] },
    { ports: tcp(8080), from: [pods({ 'cdk8s-fn/trigger': 'tick' })] },
    { ports: tcp(8080), from: [inNamespace('knative-eventing')] },
    { ports: tcp(8080), from: [pods({ 'eventing.knative.dev/sourceName': 'watch' })] },
  ];
  expect(new Set(one('NetworkPolicy', 'fn').spec.ingress)).toEqual(new Set(expected));
  expect(one('CronJob').spec.jobTemplate.spec.template.metadata.labels).toEqual({ 'cdk8s-fn/trigger': 'tick' });
});

test('a dead letter is let in too', () => {
  const { objects } = synth((chart) => {
    const deadLetter = fn(chart, 'dead', { allowFrom: [] });
    new Trigger(chart, 't', {
      source: Source.channel(Channel.fromName(chart, 'c', 'c')),
      target: fn(chart),
      delivery: { deadLetter },
    });
  });
  expect(networkOf(objects, 'knative-eventing').callersOf('dead', 8080)).toEqual(['stranger in knative-eventing']);
});

test("an image is open only to the ingress controller's namespace", () => {
  const { objects } = synth((chart) => {
    Cluster.configure(chart, { ingressNamespace: 'edge' });
    new Trigger(chart, 'web', {
      source: Source.http({ host: 'a.test' }),
      target: fn(chart, 'fn', { ...IMAGE, allowFrom: [] }),
    });
  });
  expect(networkOf(objects, 'edge').callersOf('fn', 8080)).toEqual(['stranger in edge']);
});

test("allowTo keeps DNS and publishing, and reaches a function on its pod's port", () => {
  const { one } = synth((chart) => {
    const caller = job(chart, 'job', { allowTo: [fn(chart, 'peer'), NetworkPeer.pods({ namespace: 'db' }, [5432])] });
    Channel.fromName(chart, 'c', 'c').grantPublish(caller);
  });
  const {
    policyTypes,
    egress: [dns, ...rest],
  } = one('NetworkPolicy', 'job').spec;
  expect(policyTypes).toEqual(['Egress']);
  expect(dns).toEqual({
    ports: expect.arrayContaining([
      { port: 53, protocol: 'UDP' },
      { port: 53, protocol: 'TCP' },
    ]),
  });
  expect(new Set(rest)).toEqual(
    new Set([
      { to: [pods({ 'cdk8s-fn/function': 'peer' })], ports: tcp(8080) },
      { to: [inNamespace('db')], ports: tcp(5432) },
      { to: [inNamespace('knative-eventing')] },
    ]),
  );
});

refuses({
  'a host name': [(chart) => fn(chart).allowTo(NetworkPeer.cidr('example.com')), /cannot name a host/],
  'no ports, which would mean all': [
    (chart) => fn(chart).allowTo(NetworkPeer.cidr('203.0.113.0/24', [])),
    /at least one port/,
  ],
  'allowFrom under Serving': [
    (chart) => fn(chart, 'fn', { scaling: Scaling.knative(), allowFrom: [] }),
    /cannot work under Scaling.knative/,
  ],
  'allowTo a function under Serving': [
    (chart) => fn(chart).allowTo(fn(chart, 'kn', { scaling: Scaling.knative() })),
    /Serving's gateway/,
  ],
  'allowFrom that would open an image to all': [
    (chart) => {
      new Trigger(chart, 'web', {
        source: Source.http({ host: 'a.test' }),
        target: fn(chart, 'fn', { ...IMAGE, allowFrom: [] }),
      });
    },
    /ingressNamespace/,
  ],
});
