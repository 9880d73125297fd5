import { Chart, Duration, Size } from 'cdk8s';
import {
  Broker,
  BrokerClass,
  Channel,
  ChannelClass,
  DeliveryOptions,
  HandlerStyle,
  ITarget,
  Sequence,
  Source,
  Target,
  Trigger,
} from '../../src';
import { readTopology, toMermaid } from '../../src/topology';
import { dispatcherConfigOf } from '../support/dispatcher-config';
import { Define, DISCARD, errorsOf, fn, IMAGE, job, refuses, synth } from '../support/synth';

const MIB = 1024 * 1024;
const ALL: DeliveryOptions = {
  orderBy: 'subject',
  batch: { maxSize: 50, maxBytes: Size.kibibytes(64), maxWait: Duration.seconds(2) },
  rateLimit: { events: 600, per: Duration.minutes(1) },
  maxBackoff: Duration.minutes(1),
};
const EACH = Object.entries(ALL).map(([name, value]): [string, DeliveryOptions] => [name, { [name]: value }]);

const channel = (chart: Chart, id = 'entries', delivery?: DeliveryOptions) =>
  new Channel(chart, id, { channelClass: ChannelClass.jetStream(), delivery });
const on =
  (delivery: object, target: (chart: Chart) => ITarget = fn, inherited?: DeliveryOptions): Define =>
  (chart) =>
    new Trigger(chart, 'work', {
      source: Source.channel(channel(chart, 'entries', inherited)),
      target: target(chart),
      delivery,
    });
const deliveryOf = (define: Define) => dispatcherConfigOf(synth(define).objects).queues[0].delivery;

test('the options reach the dispatcher, the topology and the graph', () => {
  const { objects, warnings } = synth(on({ ...ALL, retries: 1000 }));
  const expected = {
    orderBy: 'subject',
    batch: { maxSize: 50, maxBytes: 65_536, maxWaitMs: 2000 },
    rateLimit: { events: 600, perMs: 60_000 },
    backoff: { delayMs: 200, maxMs: 60_000 },
  };
  const topology = readTopology(objects);
  expect(dispatcherConfigOf(objects).queues[0].delivery).toMatchObject(expected);
  expect(topology.triggers).toMatchObject([{ delivery: expected }]);
  expect(toMermaid(topology)).toContain('|"in order by subject<br>batches of 50<br>600 every 60 s"|');
  expect(warnings).toEqual([]);
});

test('a batch waits for nothing, a rate is for a second, and no batch is larger than the rate', () => {
  expect(deliveryOf(on({ batch: { maxSize: 50 }, rateLimit: { events: 20 } }))).toMatchObject({
    batch: { maxSize: 20, maxBytes: MIB, maxWaitMs: 0 },
    rateLimit: { events: 20, perMs: 1000 },
  });
});

test('a trigger takes each option that it lacks from its channel', () => {
  expect(deliveryOf(on({ orderBy: 'tenant', batch: { maxSize: 5 } }, fn, ALL))).toMatchObject({
    orderBy: 'tenant',
    batch: { maxSize: 5, maxWaitMs: 0 },
    rateLimit: { events: 600 },
    backoff: { maxMs: 60_000 },
  });
});

test.each<[string, (chart: Chart) => ITarget, number]>([
  ['a function with a small limit', (chart) => fn(chart, 'fn', { maxBodySize: Size.kibibytes(100) }), 102_400],
  ['a job', job, MIB],
])('by default, a full batch fits %s, also as base64', (_, target, limit) => {
  const { maxBytes } = deliveryOf(on({ batch: { maxSize: 50 } }, target)).batch!;
  expect((maxBytes * 4) / 3 + 50 * 500).toBeLessThanOrEqual(limit);
  expect(maxBytes).toBeGreaterThan(limit / 2);
});

test.each<[string, (chart: Chart) => ITarget]>([
  ['a web app', (chart) => fn(chart, 'fn', { handlerStyle: HandlerStyle.FETCH })],
  ['an image', (chart) => fn(chart, 'fn', IMAGE)],
  ['a URL', () => Target.fromUrl('https://example.com/hook')],
])('%s takes batches', (_, target) => {
  expect(deliveryOf(on({ batch: { maxSize: 5 } }, target)).batch).toMatchObject({ maxSize: 5, maxBytes: MIB });
});

const batch = { maxSize: 10 };
refuses({
  'order by a field of the data': [on({ orderBy: 'data.customer' }), /publish that field as the event's `subject`/],
  'order by the data': [on({ orderBy: 'data' }), /must be the name of an attribute/],
  'a batch that is a number': [on({ batch: 10 }), /`batch` is 10, but must be an object with/],
  'a batch with no size': [on({ batch: {} }), /`delivery.batch.maxSize` is missing/],
  'too many events': [on({ batch: { maxSize: 1001 } }), /from 1 to 1000/],
  'too long a wait': [on({ batch: { ...batch, maxWait: Duration.minutes(6) } }), /from 0 ms to 5 min/],
  'more data than a function takes': [
    on({ batch: { ...batch, maxBytes: Size.mebibytes(5) } }),
    /are sure to fit in a call of the function "fn". Lower it, or raise its `maxBodySize`/,
  ],
  'more data than a Job takes': [
    on({ batch: { ...batch, maxBytes: Size.mebibytes(1) } }, job),
    /sure to fit.*Lower it\.$/,
  ],
  'more data than any batch has': [
    on({ batch: { ...batch, maxBytes: Size.mebibytes(9) } }, (chart) => fn(chart, 'fn', IMAGE)),
    /a batch holds at most 8388608/,
  ],
  'a batch for a channel': [
    on({ batch }, (chart) => {
      const next = channel(chart, 'next');
      new Trigger(chart, 'on-next', { source: Source.channel(next), target: fn(chart) });
      return next;
    }),
    /channel "next" only passes events on/,
  ],
  'a batch for a broker of Knative': [
    on({ batch }, (chart) => new Broker(chart, 'bus', { brokerClass: BrokerClass.IN_MEMORY })),
    /broker "bus" only passes events on/,
  ],
  'a batch for a style that cannot read it': [
    on({ batch }, (chart) => fn(chart, 'fn', { handlerStyle: HandlerStyle.OPENFAAS })),
    /`handlerStyle` that takes one event a call/,
  ],
  'batches in a sequence': [
    (chart) =>
      new Sequence(chart, 'steps', { steps: [fn(chart)], channelClass: ChannelClass.jetStream(), delivery: { batch } }),
    /a batch has only one reply/,
  ],
  'a rate of nothing': [on({ rateLimit: { events: 0 } }), /`delivery.rateLimit.events` is 0/],
  'a rate in no time': [on({ rateLimit: { events: 1, per: Duration.seconds(0) } }), /`delivery.rateLimit.per` is 0 ms/],
  'a backoff that is a number': [on({ maxBackoff: 60 }), /must be a Duration/],
});

test.each(EACH)('%s is refused wherever there is no queue, with the way out', (name, delivery) => {
  const errorsOn = (source: (chart: Chart) => Source, given = delivery) =>
    errorsOf((chart) => new Trigger(chart, 'work', { source: source(chart), target: fn(chart), delivery: given }));
  const onKnative = [expect.stringMatching(`Knative cannot keep to \`delivery.${name}\`.* a channel on JetStream`)];
  const kafka = Source.kafka({ bootstrapServers: ['k:9092'], topics: ['t'], consumerGroup: 'g' });

  expect(errorsOn((chart) => Source.channel(new Channel(chart, 'c')), { ...DISCARD, ...delivery })).toEqual(onKnative);
  expect(errorsOn(() => kafka, { ...DISCARD, ...delivery })).toEqual(onKnative);
  expect(errorsOn(() => Source.schedule('0 1 * * *'))).toEqual([
    expect.stringMatching(`no \`delivery.${name}\`.*target a channel`),
  ]);
  for (const source of [Source.http({ host: 'a.example' }), Source.ping('0 1 * * *')]) {
    expect(errorsOn(() => source)).toEqual([expect.stringMatching(/takes no `delivery.*target a channel/)]);
  }
});
