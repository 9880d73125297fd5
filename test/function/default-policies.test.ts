import { Chart } from 'cdk8s';
import { Secret } from 'cdk8s-plus-27';
import {
  Auth,
  Channel,
  ChannelClass,
  Cluster,
  Function,
  JetStream,
  NetworkPeer,
  Scaling,
  Source,
  Target,
  Trigger,
} from '../../src';
import { networkOf } from '../support/network';
import { Define, fn, IMAGE, job, refuses, synth } from '../support/synth';

const [INTERNAL, PUBLIC, METRICS] = [8080, 8081, 8083];
const network = (define: Define, ...namespaces: string[]) => networkOf(synth(define).objects, ...namespaces);
const farChart = (chart: Chart) => new Chart(chart.node.root, 'far', { namespace: 'far' });

function guard(chart: Chart, target: Function | Channel) {
  const auth = Auth.apiKey(Secret.fromSecretName(chart, 'keys', 'keys'));
  new Trigger(chart, 'web', { source: Source.http({ host: 'shop.localhost', auth }), target });
  return target as Function;
}

const channelOn = (server: JetStream, id: string) =>
  new Channel(Chart.of(server), id, { channelClass: ChannelClass.jetStream(server) });

describe('a function', () => {
  test('admits its namespace and its triggers, and no other namespace', () => {
    const { callersOf } = network((chart) => {
      const far = farChart(chart);
      fn(chart, 'neighbour');
      fn(far, 'distant');
      new Trigger(far, 'tick', { source: Source.schedule('@daily'), target: fn(chart) });
    });
    expect(callersOf('fn', INTERNAL)).toEqual(['neighbour', 'stranger in ns', 'tick']);
  });

  test('with a guarded route admits only its triggers and the callers that the app names', () => {
    const { callersOf } = network((chart) => {
      const far = farChart(chart);
      const target = guard(chart, fn(chart));
      fn(chart, 'neighbour');
      target.grantInvoke(fn(chart, 'granted'));
      target.grantInvoke(fn(far, 'granted-far'));
      fn(far, 'has-url', { env: { API: `${target.url}/v1` } });
      new Trigger(chart, 'tick', { source: Source.schedule('@daily'), target });
      new Trigger(chart, 'by-url', { source: Source.schedule('@daily'), target: Target.fromUrl(`${target.url}/a`) });
      new Trigger(chart, 'by-name', { source: Source.schedule('@daily'), target: Target.fromService('fn') });
      new Trigger(chart, 'sub', { source: Source.channel(channelOn(new JetStream(chart, 'events'), 'c')), target });
    });
    expect(callersOf('fn', INTERNAL)).toEqual(
      ['by-name', 'by-url', 'events-dispatcher', 'granted', 'granted-far', 'has-url', 'tick'].sort(),
    );
    for (const port of [PUBLIC, METRICS]) expect(callersOf('fn', port)).toContain('stranger in elsewhere');
  });

  test.each([
    ['http://fn', true],
    ['http://fn:80/a', true],
    ['a=http://other,b=http://fn.ns/', true],
    ['http://fn.ns.svc.corp.internal', true],
    ['http://fn2', false],
    ['http://fn-2.ns', false],
    ['http://fn.other', false],
    ['http://fn.ns.example.com', false],
    ['http://api.fn', false],
  ])('takes the variable %s for its own address: %s', (value, isAdmitted) => {
    const { callersOf } = network((chart) => {
      fn(chart, 'caller', { env: { URL: value } });
      guard(chart, fn(chart));
    });
    expect(callersOf('fn', INTERNAL)).toEqual(isAdmitted ? ['caller'] : []);
  });

  test('with allowFrom still admits its grants, in a chart with no namespace too', () => {
    const define: Define = (chart) => {
      const migrate = job(chart);
      new Trigger(chart, 'nightly', { source: Source.schedule('@daily'), target: migrate });
      fn(chart, 'fn', { allowFrom: [] }).grantInvoke(migrate);
    };
    for (const namespace of ['ns', undefined]) {
      expect(networkOf(synth(define, { namespace }).objects).callersOf('fn', INTERNAL)).toEqual(['nightly']);
    }
  });

  test('takes requests only from the ingress namespace, if that is known', () => {
    const { callersOf } = network((chart) => {
      Cluster.configure(chart, { ingressNamespace: 'edge' });
      guard(chart, fn(chart));
    }, 'edge');
    expect(callersOf('fn', PUBLIC)).toEqual(['stranger in edge']);
  });

  test('that is an image is open beyond its namespace only once it has a route', () => {
    const { callersOf } = network((chart) => {
      fn(chart, 'inner', IMAGE);
      new Trigger(chart, 'web', { source: Source.http({ host: 'a.test' }), target: fn(chart, 'outer', IMAGE) });
    });
    expect(callersOf('inner', INTERNAL)).toEqual(['outer', 'stranger in ns']);
    expect(callersOf('outer', INTERNAL)).toContain('stranger in elsewhere');
  });

  test('under Serving refuses calls from the cluster once a route is guarded', () => {
    const configOf = (define: (chart: Chart, target: Function) => unknown) => {
      const { one, all } = synth((chart) => define(chart, fn(chart, 'fn', { scaling: Scaling.knative() })));
      expect(all('NetworkPolicy')).toEqual([]);
      const { env } = one('Service').spec.template.spec.containers[0];
      return JSON.parse(env.find(({ name }: any) => name === 'CDK8S_FN_CONFIG').value);
    };
    expect(configOf(guard).refusesClusterCalls).toBe(true);
    expect(configOf(() => {}).refusesClusterCalls).toBeUndefined();
  });
});

describe('a dispatcher', () => {
  test('admits only those that may publish, and anyone to its routes and metrics', () => {
    const { callersOf } = network((chart) => {
      const far = farChart(chart);
      const events = new JetStream(chart, 'events', { publishers: [NetworkPeer.pods({ namespace: 'partner' })] });
      const [orders, audit] = ['orders', 'audit'].map((id) => channelOn(events, id));
      const distant = channelOn(new JetStream(far, 'other'), 'distant');
      orders.grantPublish(fn(chart, 'checkout'));
      orders.grantPublish(fn(far, 'importer'));
      guard(chart, orders);
      new Trigger(chart, 'tick', { source: Source.schedule('@daily'), target: orders });
      new Trigger(chart, 'copy', { source: Source.channel(orders), target: audit });
      new Trigger(chart, 'read', { source: Source.channel(audit), target: fn(chart, 'reader') });
      new Trigger(far, 'relay', { source: Source.channel(distant), target: orders });
    }, 'partner');
    expect(callersOf('events-dispatcher', INTERNAL)).toEqual([
      'checkout',
      'importer',
      'other-dispatcher',
      'stranger in partner',
      'tick',
    ]);
    expect(callersOf('other-dispatcher', INTERNAL)).toEqual([]);
    expect(callersOf('other-dispatcher', PUBLIC)).toEqual([]);
    for (const port of [PUBLIC, METRICS]) {
      expect(callersOf('events-dispatcher', port)).toContain('stranger in elsewhere');
    }
  });
});

describe('while a rollout', () => {
  const version = (isGranted: boolean) =>
    network((chart) => {
      const caller = fn(chart, 'caller');
      const target = guard(chart, fn(chart));
      const orders = channelOn(new JetStream(chart, 'events'), 'orders');
      new Trigger(chart, 'sub', { source: Source.channel(orders), target });
      if (!isGranted) return;
      target.grantInvoke(caller);
      orders.grantPublish(caller);
    });
  const [without, granted] = [version(false), version(true)];

  describe.each(['fn', 'events-dispatcher'])('changes a grant for %s', (callee) => {
    test('a removed one lasts for the old pods alone', () => {
      expect(without.admits(without.pod(callee), INTERNAL, granted.pod('caller'))).toBe(true);
      expect(without.admits(without.pod(callee), INTERNAL, without.pod('caller'))).toBe(false);
    });

    test('a new one covers the old pods too', () => {
      expect(granted.admits(granted.pod(callee), INTERNAL, without.pod('caller'))).toBe(true);
    });

    test("a pod of another namespace cannot borrow the grant's label", () => {
      expect(granted.admits(granted.pod(callee), INTERNAL, { ...granted.pod('caller'), namespace: 'far' })).toBe(false);
    });
  });
});

const servedAndGuarded = (chart: Chart) => guard(chart, fn(chart, 'fn', { scaling: Scaling.knative() }));

refuses({
  'a guarded function under Serving that a schedule calls': [
    (chart) => new Trigger(chart, 'tick', { source: Source.schedule('@daily'), target: servedAndGuarded(chart) }),
    /also called by a trigger that is no route.*any pod could/,
  ],
  'a guarded function under Serving that a function calls': [
    (chart) => servedAndGuarded(chart).grantInvoke(fn(chart, 'caller')),
    /also called by app\/caller.*Use one function for the route/,
  ],
});
