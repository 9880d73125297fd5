import { ApiObject, Chart } from 'cdk8s';
import {
  Broker,
  BrokerClass,
  Channel,
  ChannelClass,
  DeliveryOptions,
  ISource,
  ITarget,
  Sequence,
  Source,
  Target,
  Trigger,
} from '../../src';
import { Define, DISCARD, errorsOf, fn, job, refuses, synth } from '../support/synth';

const [target, parked] = ['web', 'parked'].map((name) => Target.fromService(name));
const [bootstrapServers, replicationFactor] = [['kafka:9092'], 3];
const DROPS = /Knative drops an event .* `delivery: { deadLetter: target }`.* `delivery: { discardFailed: true }`/;

type Delivering = (delivery?: DeliveryOptions, to?: (chart: Chart) => ITarget) => Define;

const from =
  (source: (chart: Chart) => ISource): Delivering =>
  (delivery, to = () => target) =>
  (chart) =>
    new Trigger(chart, 't', { source: source(chart), target: to(chart), delivery });
const channel = (channelClass?: ChannelClass, delivery?: DeliveryOptions) =>
  from((chart) => Source.channel(new Channel(chart, 'hub', { channelClass, delivery })));
const broker = (brokerClass?: BrokerClass, delivery?: DeliveryOptions) =>
  from((chart) => Source.broker(new Broker(chart, 'hub', { brokerClass, delivery })));
const sequence =
  (channelClass?: ChannelClass): Delivering =>
  (delivery, to = () => target) =>
  (chart) =>
    new Sequence(chart, 't', { steps: [target, to(chart)], channelClass, delivery });
const ownSource = (supportsDelivery: boolean) =>
  from(() => ({
    bindSource(context) {
      const spec = Source.bindKnativeSink(context);
      new ApiObject(context.scope, 'Resource', { apiVersion: 'example.com/v1', kind: 'Feed', spec });
      return { description: 'A feed', supportsDelivery };
    },
  }));

/** The dead letter of the first `delivery` block, or "none" if that has none. */
function deadLetterOf(define: Define): string {
  const [block] = synth(define).objects.flatMap(({ spec }) => spec?.delivery ?? spec?.steps?.[0].delivery ?? []);
  return block.deadLetterSink?.ref.name ?? 'none';
}

describe.each<[string, Delivering]>([
  ['a channel of the default class', channel()],
  ['a Kafka channel', channel(ChannelClass.kafka({ replicationFactor }))],
  ['an existing channel', from((chart) => Source.channel(Channel.fromName(chart, 'hub', 'hub')))],
  ['a broker of the default class', broker()],
  ['a channel-based broker', broker(BrokerClass.CHANNEL_BASED)],
  ['a Kafka broker', broker(BrokerClass.kafka({ bootstrapServers, replicationFactor }))],
  ['an existing broker', from((chart) => Source.broker(Broker.fromName(chart, 'hub', 'hub')))],
  ['a sequence', sequence()],
  ['a Kafka source', from(() => Source.kafka({ bootstrapServers, topics: ['t'], consumerGroup: 'g' }))],
  ["a user's own Knative source", ownSource(true)],
])('%s', (_, delivering) => {
  refuses({
    'to drop what fails': [delivering(), DROPS],
    'retries alone': [delivering({ retries: 50, discardFailed: false }), DROPS],
    'its target as the dead letter': [
      delivering({ deadLetter: target }),
      /"web" is its own dead letter, so Knative drops/,
    ],
  });

  test('refuses a dead letter for a job, as no failed run would reach it', () => {
    expect(errorsOf(delivering({ deadLetter: parked }, job))).toEqual([
      expect.stringMatching(/once the job function "job" starts, so a failed run reaches no dead letter/),
    ]);
    expect(deadLetterOf(delivering({ deadLetter: parked, ...DISCARD }, job))).toBe('parked');
  });

  test('takes a dead letter, or leave to discard', () => {
    expect([{ deadLetter: parked }, DISCARD].map((delivery) => deadLetterOf(delivering(delivery)))).toEqual([
      'parked',
      'none',
    ]);
  });
});

test.each<[string, Delivering]>([
  ['a channel in memory', channel(ChannelClass.IN_MEMORY)],
  [
    'an existing one',
    from((chart) => Source.channel(Channel.fromName(chart, 'hub', 'hub', { kind: 'InMemoryChannel' }))),
  ],
  ['a broker in memory', broker(BrokerClass.IN_MEMORY)],
  ['a sequence in memory', sequence(ChannelClass.IN_MEMORY)],
  ["a user's own source that takes no `delivery`", ownSource(false)],
])('%s needs neither', (_, delivering) => {
  expect(deadLetterOf(delivering())).toBe('none');
});

describe.each([channel, broker])('a trigger inherits the choice of its hub: %p', (hub) => {
  test.each<[string, DeliveryOptions, DeliveryOptions, string]>([
    ['a dead letter', { deadLetter: parked }, { retries: 1 }, 'parked'],
    ['leave to discard', DISCARD, { retries: 1 }, 'none'],
    ['unless it discards', { deadLetter: parked }, DISCARD, 'none'],
    ['unless it has a dead letter', DISCARD, { deadLetter: parked }, 'parked'],
    ['and keeps a dead letter when it declines to discard', { deadLetter: parked }, { discardFailed: false }, 'parked'],
  ])('%s', (_, inherited, own, expected) => {
    expect(deadLetterOf(hub(undefined, inherited)(own))).toBe(expected);
  });

  refuses({
    'to discard when the trigger declines': [hub(undefined, DISCARD)({ discardFailed: false }), DROPS],
    'an inherited dead letter that is the target': [hub(undefined, { deadLetter: target })(), /its own dead letter/],
  });
});

describe.each([
  ['PingSource', from(() => Source.ping('@daily'))],
  ['ApiServerSource', from(() => Source.kubernetes({ resources: [{ apiVersion: 'v1', kind: 'Pod' }] }))],
])('a %s, which has no dead letter', (kind, delivering) => {
  const sinkOf = (define: Define) => synth(define).one(kind).spec.sink;

  refuses({
    'to drop what fails': [delivering(), /drops an event if the Service "web" fails.*arget a channel.*discardFailed/],
    'a dead letter': [delivering({ deadLetter: parked }), /takes no `delivery.deadLetter`.*arget a channel/],
  });

  test('may discard', () => {
    expect(sinkOf(delivering(DISCARD)).ref.name).toBe('web');
  });

  test('may hand its events to a hub, on either backend', () => {
    const into = (channelClass?: ChannelClass) =>
      delivering(undefined, (chart) => {
        const hub = new Channel(chart, 'hub', { channelClass });
        new Trigger(chart, 'reader', { source: Source.channel(hub), target: fn(chart), delivery: DISCARD });
        return hub;
      });
    expect(sinkOf(into()).ref.kind).toBe('Channel');
    expect(sinkOf(into(ChannelClass.jetStream())).uri).toMatch(/\/Channel\/ns\/hub$/);
  });
});

test('on JetStream a target may be its own dead letter, as what fails there too is kept', () => {
  expect(synth(channel(ChannelClass.jetStream())({ deadLetter: target })).warnings).toEqual([]);
});

refuses({
  '`discardFailed` on a schedule': [from(() => Source.schedule('@daily'))(DISCARD), /no `delivery.discardFailed`/],
});
