import { Chart, Duration } from 'cdk8s';
import { Secret } from 'cdk8s-plus-27';
import { fn } from './synth';
import {
  Auth,
  Broker,
  BrokerClass,
  Channel,
  ChannelClass,
  Cluster,
  DeliveryOptions,
  Filter,
  JetStream,
  Sequence,
  Source,
  Trigger,
  Warnings,
  WebhookScheme,
} from '../../src';

// The chart that the conformance suite of durable events runs.

/** The values of the chart's Secrets, by `SECRET.KEY`. */
export const SECRETS = {
  'keys.ada': 'the-long-key-of-ada',
  'keys.bob': 'the-long-key-of-bob',
  'signing.current': 'a-long-signing-secret',
};

const QUICK: DeliveryOptions = { retries: 2, backoffDelay: Duration.millis(100) };

export function define(chart: Chart) {
  Cluster.configure(chart, { tlsInFront: true });
  Warnings.of(chart).acknowledge('possible-loop');
  const events = new JetStream(chart, 'events', { syncWrites: false });
  const channelClass = ChannelClass.jetStream(events);
  const replying = (name: string) => fn(chart, name, { replyType: `${name}.done` });
  const [a, b, parked, after] = ['a', 'b', 'parked', 'after'].map((name) => fn(chart, name));
  const [first, second] = ['first', 'second'].map(replying);
  const channel = (name: string, props: object, delivery = QUICK) => {
    const hub = new Channel(chart, name, { channelClass, delivery });
    new Trigger(chart, `${name}-a`, { source: Source.channel(hub), target: a, ...props });
    return hub;
  };

  const both = channel('both', {});
  new Trigger(chart, 'both-b', { source: Source.channel(both), target: b });
  const one = channel('one', {});
  one.grantPublish(b);
  channel('guarded', { delivery: { deadLetter: parked } });
  channel('hasty', { delivery: { retries: 0, timeout: Duration.millis(300) } });
  channel('patient', { delivery: { backoffDelay: Duration.hours(1), maxConcurrency: 1 } });
  channel('answered', { target: first, replyTo: after, delivery: { deadLetter: parked } });
  channel('careless', { delivery: { discardFailed: true } }, { ...QUICK, deadLetter: parked });
  channel('lenient', { delivery: { deadLetter: parked, discardFailed: true } });
  channel('careful', { delivery: { deadLetter: parked } }, { ...QUICK, discardFailed: true });
  channel('circular', { delivery: { deadLetter: a } });
  const single = channel('single', { delivery: { maxConcurrency: 1 } });
  channel('wired', { target: fn(chart, 'raw'), delivery: { retries: 0 } });
  channel('relayed', { target: one });
  const narrow = channel('narrow', { delivery: { maxConcurrency: 2 } });
  new Trigger(chart, 'narrow-b', { source: Source.channel(narrow), target: b });
  new Sequence(chart, 'steps', { channelClass, steps: [first, second], replyTo: after, delivery: QUICK });

  const bus = new Broker(chart, 'bus', { brokerClass: BrokerClass.jetStream(events), delivery: QUICK });
  const on = (name: string, filter: Filter, target: typeof a, allowLoop = false) =>
    new Trigger(chart, name, { source: Source.broker(bus, { filter }), target, allowLoop });
  on('european', Filter.all(Filter.prefix({ type: 'order.' }), Filter.sql("city = 'Zürich 1'")), a);
  on('asked', Filter.type('ask'), first);
  on('told', Filter.type('first.done'), after);
  on('echo', Filter.type('second.done'), second, true);

  new Trigger(chart, 'hook', { source: Source.http({ anyHost: true, path: '/hook', methods: ['POST'] }), target: one });
  const auths = {
    keyed: Auth.apiKey(Secret.fromSecretName(chart, 'keys', 'keys')),
    github: Auth.webhook(WebhookScheme.GITHUB, Secret.fromSecretName(chart, 'signing', 'signing')),
  };
  for (const [id, auth] of Object.entries(auths)) {
    new Trigger(chart, id, { source: Source.http({ anyHost: true, path: `/${id}`, auth }), target: single });
  }
}
