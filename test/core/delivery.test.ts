import { Duration } from 'cdk8s';
import { Backoff, Channel, ChannelClass, DeliveryOptions, Source, Target, Trigger } from '../../src';
import { Define, DISCARD, fn, refuses, synth } from '../support/synth';

const delivering =
  (delivery?: DeliveryOptions, defaults?: DeliveryOptions): Define =>
  (chart) => {
    const channel = new Channel(chart, 'orders', {
      channelClass: ChannelClass.kafka({ partitions: 6, replicationFactor: 3 }),
      delivery: { ...DISCARD, ...defaults },
    });
    new Trigger(chart, 't', { source: Source.channel(channel), target: fn(chart), delivery });
  };
const blockOf = (define: Define) => synth(define).one('Subscription').spec.delivery;
const DEFAULTS = { retry: 10, backoffPolicy: 'exponential', backoffDelay: 'PT0.2S' };

test('retries are on by default, with a policy and a delay', () => {
  expect(blockOf(delivering())).toEqual(DEFAULTS);
});

test('a dead letter alone does not turn retries off', () => {
  expect(blockOf(delivering({ deadLetter: Target.fromUrl('https://example.com/dead') }))).toEqual({
    ...DEFAULTS,
    deadLetterSink: { uri: 'https://example.com/dead' },
  });
});

test("a channel's delivery is merged into its Subscriptions, and never put on the Channel, which cannot change", () => {
  const define = delivering(
    { retries: 0, timeout: undefined },
    { retries: 2, backoff: Backoff.LINEAR, timeout: Duration.seconds(9) },
  );
  expect(blockOf(define)).toEqual({ retry: 0, backoffPolicy: 'linear', backoffDelay: 'PT0.2S', timeout: 'PT9S' });
  expect(synth(define).one('Channel')).toEqual(synth(delivering()).one('Channel'));
});

test.each([
  [Duration.millis(100), 'PT0.1S'],
  [Duration.seconds(1.1), 'PT1.1S'],
  [Duration.minutes(1), 'PT1M'],
  [Duration.seconds(3725), 'PT1H2M5S'],
  [Duration.days(1), 'PT24H'],
])('a delay of %j is written %s', (backoffDelay, text) => {
  expect(blockOf(delivering({ backoffDelay, retries: 0 })).backoffDelay).toBe(text);
});

test('warns when the pauses add up to a day', () => {
  const warningsAt = (retries: number, backoff?: Backoff) =>
    synth(delivering({ retries, backoff, backoffDelay: Duration.seconds(1) })).warnings;
  expect(warningsAt(15)).toEqual([]);
  expect(warningsAt(19)).toEqual([expect.stringMatching(/add up to 12.1 days.*'long-backoff'/)]);
  expect(warningsAt(2000)).toEqual([expect.stringContaining('more than ten years')]);
  expect(warningsAt(415, Backoff.LINEAR)).toEqual([]);
  expect(warningsAt(416, Backoff.LINEAR)).toHaveLength(1);
});

refuses({
  'a delay that Knative reads as none': [
    delivering({ backoffDelay: Duration.millis(50) }),
    /`delivery.backoffDelay` is 50 ms, but must be from 100 ms/,
  ],
  'a delay that Knative rounds': [
    delivering({ backoffDelay: Duration.millis(250) }),
    /250 ms, but must be a multiple of 100 ms/,
  ],
  'a timeout of zero': [delivering({ timeout: Duration.seconds(0) }), /`delivery.timeout` is 0 ms/],
  'a duration as text': [delivering({ timeout: '5s' as any }), /`delivery.timeout` is "5s", but must be a Duration/],
  'negative retries': [delivering({ retries: -1 }), /`delivery.retries` is -1/],
  'an unknown backoff': [delivering({ backoff: 'fibonacci' as any }), /Backoff.EXPONENTIAL, Backoff.LINEAR/],
});
