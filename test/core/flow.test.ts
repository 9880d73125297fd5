import { Chart } from 'cdk8s';
import fc from 'fast-check';
import { Broker, BrokerClass, Channel, ChannelClass, Filter, Sequence, Source, Trigger, Warnings } from '../../src';
import { Define, DISCARD, errorsOf, fn, IMAGE, refuses, synth } from '../support/synth';

const broker = (chart: Chart) => Broker.fromName(chart, 'bus', 'bus', { brokerClass: BrokerClass.IN_MEMORY });
const channel = (chart: Chart, name: string) => new Channel(chart, name, { channelClass: ChannelClass.IN_MEMORY });

const replying =
  (filter: Filter | undefined, allowLoop?: boolean): Define =>
  (chart) =>
    new Trigger(chart, 't', {
      source: Source.broker(broker(chart), { filter }),
      target: fn(chart, 'fn', { replyType: 'order.paid' }),
      allowLoop,
    });

test.each([
  ['no filter', undefined],
  ['its type', Filter.type('order.created', 'order.paid')],
  ['a prefix', Filter.prefix({ type: 'order.' })],
  ['a suffix', Filter.suffix({ type: '.paid' })],
  ['a negation', Filter.not(Filter.type('order.created'))],
  ['one of several', Filter.any(Filter.exact({ source: 'x' }), Filter.type('order.paid'))],
  ['SQL', Filter.sql("type LIKE 'order.%' OR region = 'eu'")],
])('a reply that passes %s is a loop', (_, filter) => {
  expect(errorsOf(replying(filter))).toEqual([
    expect.stringMatching(/loop:\n.*function "fn", which replies "order.paid" to broker "bus" \(app\/t\)/),
  ]);
});

test.each([
  Filter.type('order.created'),
  Filter.all(Filter.prefix({ type: 'order.' }), Filter.not(Filter.suffix({ type: '.paid' }))),
  Filter.sql("type = 'order.created' AND INT(amount) > 100"),
  Filter.sql("type NOT IN ('order.paid')"),
])('a reply that is filtered out is none (%#)', (filter) => {
  expect(synth(replying(filter)).warnings).toEqual([]);
});

test('a loop that depends on other attributes is a warning', () => {
  expect(synth(replying(Filter.exact({ region: 'eu' }))).warningIds).toEqual(['possible-loop']);
});

test('allowLoop opts out', () => {
  expect(synth(replying(undefined, true)).warnings).toEqual([]);
});

test('shows a cycle through publishing, replies and two hubs', () => {
  const [error] = errorsOf((chart) => {
    const [bus, orders] = [broker(chart), channel(chart, 'orders')];
    const relay = fn(chart, 'relay');
    orders.grantPublish(relay, { types: ['a'] });
    new Trigger(chart, 'first', {
      source: Source.channel(orders),
      target: fn(chart, 'rename', { replyType: 'b' }),
      replyTo: bus,
    });
    new Trigger(chart, 'second', { source: Source.broker(bus, { filter: Filter.type('b') }), target: relay });
  });
  expect(
    error
      .split('\n')
      .map((line) => line.trim())
      .slice(1, -1),
  ).toEqual([
    'broker "bus" delivers "b" to function "relay" (app/second)',
    'function "relay" publishes "a" to channel "orders" (app/relay)',
    'channel "orders" delivers to function "rename", which replies "b" to broker "bus" (app/first)',
  ]);
});

test("publishing undeclared types to one's own channel, or dead-lettering into it, is a warning", () => {
  expect(
    synth((chart) => {
      const [a, b, target] = [channel(chart, 'a'), channel(chart, 'b'), fn(chart)];
      a.grantPublish(target);
      new Trigger(chart, 'ta', { source: Source.channel(a), target });
      new Trigger(chart, 'tb', { source: Source.channel(b), target: fn(chart, 'other'), delivery: { deadLetter: b } });
    }).warningIds,
  ).toEqual(['possible-loop', 'possible-loop']);
});

test('finds a loop in a random graph of replies exactly when there is one', () => {
  const type = fc.integer({ min: 0, max: 5 });
  fc.assert(
    fc.property(fc.array(fc.tuple(type, type), { maxLength: 7 }), (edges) => {
      const define: Define = (chart) => {
        const bus = broker(chart);
        edges.forEach(
          ([from, to], index) =>
            new Trigger(chart, `t${index}`, {
              source: Source.broker(bus, { filter: Filter.type(`e${from}`) }),
              target: fn(chart, `f${index}`, { ...IMAGE, replyType: `e${to}` }),
            }),
        );
      };
      // Edges that lead nowhere are peeled off until only cycles can be left.
      const left = edges.reduce((rest) => rest.filter(([, to]) => rest.some(([from]) => from === to)), edges);
      if (left.length > 0) {
        expect(errorsOf(define)[0]).toContain('go round in a loop');
      } else {
        expect(synth(define).warnings).toEqual([]);
      }
    }),
    { seed: 2, numRuns: 60 },
  );
});

test('a chain of 3,000 channels needs no deep stack', () => {
  const { all } = synth((chart) => {
    const channels = Array.from({ length: 3001 }, (_, index) => Channel.fromName(chart, `c${index}`, `c${index}`));
    channels
      .slice(1)
      .forEach(
        (target, index) =>
          new Trigger(chart, `t${index}`, { source: Source.channel(channels[index]), target, delivery: DISCARD }),
      );
  });
  expect(all('Subscription')).toHaveLength(3000);
});

refuses({
  'a broker that forwards to itself': [
    (chart) => {
      const bus = broker(chart);
      new Trigger(chart, 't', { source: Source.broker(bus, { filter: Filter.type('a') }), target: bus });
    },
    /delivers "a" to broker "bus"/,
  ],
  'a sequence that feeds its own channel': [
    (chart) => {
      Warnings.of(chart).acknowledge('in-memory');
      const orders = channel(chart, 'orders');
      const steps = [fn(chart, 'a', { replyType: 'a' }), fn(chart, 'b', { replyType: 'b' })];
      new Trigger(chart, 't', {
        source: Source.channel(orders),
        target: new Sequence(chart, 'seq', { steps, replyTo: orders, delivery: DISCARD }),
      });
    },
    /step 2 of the sequence "seq"/,
  ],
});
