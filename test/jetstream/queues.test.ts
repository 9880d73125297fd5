import { Chart } from 'cdk8s';
import {
  Broker,
  Channel,
  Cluster,
  Eventing,
  Filter,
  JetStream,
  Sequence,
  Source,
  Target,
  Trigger,
  TriggerProps,
} from '../../src';
import { ROUTING_KEY } from '../../src/contract/dispatcher';
import { heirOf } from '../../src/rules/queues';
import { dispatcherConfigOf } from '../support/dispatcher-config';
import { fn, synth } from '../support/synth';

type Define = (chart: Chart, events: JetStream) => unknown;

const durably = (define: Define) =>
  synth((chart) => {
    const events = new JetStream(chart, 'events');
    Cluster.configure(chart, { eventing: Eventing.jetStream(events) });
    define(chart, events);
  });
const queuesOf = (define: Define) => dispatcherConfigOf(durably(define).objects).queues;
const service = (name: string) => Target.fromService(name);

test('each address and input says what kind it is', () => {
  const queues = queuesOf((chart, events) => {
    const steps = new Sequence(chart, 'steps', { steps: [service('a'), Target.fromUrl('https://example.com/b')] });
    const source = Source.nats(events, { stream: 'SCANS', subjects: ['scan.>'], fromBeginning: true });
    new Trigger(chart, 'scan', { source, target: steps, delivery: { deadLetter: fn(chart, 'parked') } });
    new Trigger(chart, 'on-any', { source: Source.broker(new Broker(chart, 'bus')), target: service('c') });
  });
  expect(queues).toMatchObject([
    { name: 'on-any', hub: '/cdk8s-fn/Broker/ns/bus', replyTo: { kind: 'hub', hub: '/cdk8s-fn/Broker/ns/bus' } },
    {
      input: { kind: 'nats', stream: 'SCANS', subjects: ['scan.>'], fromBeginning: true },
      target: { kind: 'hub', hub: '/cdk8s-fn/Sequence/ns/steps' },
      deadLetter: { kind: 'url', isService: true },
    },
    { hub: '/cdk8s-fn/Sequence/ns/steps', target: { kind: 'url' }, replyTo: { kind: 'queue', queue: queues[3].name } },
    { target: { kind: 'url', url: 'https://example.com/b' } },
  ]);
  expect(queues[3].target).not.toHaveProperty('isService');
  expect(queues.map(({ hub }) => hub !== undefined)).toEqual([true, false, true, false]);
});

describe("a trigger's events", () => {
  interface Edit extends Partial<TriggerProps> {
    readonly bus?: string;
    readonly type?: string;
  }
  const queuesAfter = ({ bus = 'bus', type = 'paid', ...props }: Edit) =>
    queuesOf((chart) => {
      const source = Source.broker(new Broker(chart, bus), { filter: Filter.type(type) });
      new Trigger(chart, 'bill', { source, target: service('billing'), ...props });
    });
  const heirAfter = (edit: Edit) => heirOf(queuesAfter({})[0], queuesAfter({ ...edit, name: 'charge' }))?.name;

  test.each<[string, Edit]>([
    ['a new name', {}],
    ['a new name and other retries', { delivery: { retries: 1, maxConcurrency: 2, deadLetter: service('parked') } }],
  ])('follow it to %s', (_, edit) => {
    expect(heirAfter(edit)).toBe('charge');
  });

  test.each<[string, Edit]>([
    ['target', { target: service('refunds') }],
    ['filter', { type: 'cancelled' }],
    ['hub', { bus: 'other' }],
  ])('go to no trigger with another name and another %s', (_, edit) => {
    expect(heirAfter(edit)).toBeUndefined();
  });

  test('stay in its queue when only its name stays', () => {
    expect(queuesAfter({ bus: 'other', type: 'x', target: service('y') })).toMatchObject([{ name: 'bill' }]);
  });
});

describe("a step's events", () => {
  /** In the order of the steps. */
  const stepsOf = (targets: string, name = 'order') =>
    [...queuesOf((chart) => new Sequence(chart, name, { steps: targets.split(' ').map(service) }))].sort((a, b) =>
      a.label!.localeCompare(b.label!),
    );
  const namesOf = (targets: string) => stepsOf(targets).map(({ name }) => name);

  test.each(['check charge ship', 'charge check ship', 'charge ship check'])(
    'keep their queue when the steps become: %s',
    (targets) => {
      const steps = stepsOf(targets);
      expect(steps.map(({ name }) => name).filter((name) => name !== 'order/check')).toEqual(namesOf('charge ship'));
      expect(steps.map(({ label }) => label)).toEqual(['order/1', 'order/2', 'order/3']);
      expect(steps.map(({ replyTo }) => replyTo)).toEqual([
        ...steps.slice(1).map(({ name }) => ({ kind: 'queue', queue: name })),
        undefined,
      ]);
    },
  );

  test('follow it into a renamed sequence', () => {
    const renamed = stepsOf('charge ship', 'sale');
    expect(stepsOf('charge ship').map((step) => heirOf(step, renamed)?.name)).toEqual(['sale/charge', 'sale/ship']);
  });

  test('go to no other step when theirs is removed', () => {
    expect(heirOf(stepsOf('charge ship')[0], stepsOf('ship'))).toBeUndefined();
  });

  test('are never mistaken for those of another step with the same target', () => {
    const [before, after] = [namesOf('log charge log'), namesOf('log log charge log')];
    expect(new Set(after).size).toBe(4);
    expect(after.filter((name) => before.includes(name))).toEqual(['order/charge']);
  });
});

describe('the routing that a running dispatcher watches', () => {
  const app = (props: Partial<TriggerProps> = {}) =>
    durably((chart) => {
      const source = Source.broker(new Broker(chart, 'bus'), { filter: Filter.type('paid') });
      new Trigger(chart, 'bill', { source, target: service('billing'), ...props });
      new Trigger(chart, 'log', { source: Source.channel(new Channel(chart, 'orders')), target: service('log') });
    });
  const routingIn = ({ one }: ReturnType<typeof app>) =>
    JSON.parse(one('ConfigMap', 'events-routing').data[ROUTING_KEY]);

  test('has what decides where an event is stored, and nothing of its delivery', () => {
    const [bill, log] = dispatcherConfigOf(app().objects).queues;
    expect(routingIn(app())).toEqual({
      hubs: [bill.hub, log.hub],
      queues: [
        { name: 'bill', purpose: bill.purpose, hub: bill.hub, filter: { exact: { type: 'paid' } } },
        { name: 'log', purpose: log.purpose, hub: log.hub },
      ],
    });
    expect(routingIn(app({ delivery: { retries: 1 } }))).toEqual(routingIn(app()));
  });

  test("may be watched with the token in the dispatcher's pod", () => {
    const { one, pod } = app();
    const { serviceAccountName, automountServiceAccountToken } = pod('events-dispatcher');
    const { roleRef, subjects } = one('RoleBinding', 'events-routing');
    expect(automountServiceAccountToken).toBe(true);
    expect(subjects).toEqual([{ kind: 'ServiceAccount', name: serviceAccountName, namespace: 'ns' }]);
    expect(one(roleRef.kind, roleRef.name).rules).toMatchObject([{ resourceNames: ['events-routing'] }]);
  });
});
