import { Chart } from 'cdk8s';
import {
  Broker,
  Channel,
  ChannelClass,
  Cluster,
  Eventing,
  ITarget,
  JetStream,
  Sequence,
  Source,
  Target,
  Trigger,
  TriggerProps,
  Warnings,
} from '../../src';
import { Define, fn, refuses, synth } from '../support/synth';

const WEB = Target.fromService('web');

const durably =
  (define: Define): Define =>
  (chart, app) => {
    Cluster.configure(app, { eventing: Eventing.jetStream() });
    define(chart, app);
  };
const replier = (chart: Chart, id = 'pack') => fn(chart, id, { replyType: `${id}.done` });
const on = (chart: Chart, props: Partial<TriggerProps>) =>
  new Trigger(chart, 'work', { source: Source.channel(new Channel(chart, 'in')), target: WEB, ...props });

describe('a hub on JetStream that no trigger reads', () => {
  const fedBy = (feed: (chart: Chart, channel: Channel) => unknown, feeder: string): [Define, RegExp] => [
    durably((chart) => feed(chart, new Channel(chart, 'out'))),
    new RegExp(`^\\[app/out\\] No trigger reads the channel "out".* app/${feeder} sends.*Source\\.channel\\(\\)`),
  ];
  const deadLettered = (chart: Chart, deadLetter: ITarget) => on(chart, { delivery: { deadLetter } });

  refuses({
    'a publisher': fedBy((chart, out) => out.grantPublish(fn(chart)), 'fn'),
    'a trigger': fedBy((chart, target) => on(chart, { target }), 'work'),
    'a route': fedBy(
      (chart, target) => new Trigger(chart, 'web', { source: Source.http({ host: 'a.test' }), target }),
      'web',
    ),
    'a schedule': fedBy(
      (chart, target) => new Trigger(chart, 'cron', { source: Source.schedule('@daily'), target }),
      'cron',
    ),
    'a reply': fedBy((chart, replyTo) => on(chart, { target: replier(chart), replyTo }), 'work'),
    'a dead letter': fedBy(deadLettered, 'work'),
    'a step': fedBy((chart, out) => new Sequence(chart, 'steps', { steps: [out] }), 'steps'),
    'a publisher, though the warning is acknowledged': fedBy((chart, out) => {
      Warnings.of(chart).acknowledge('no-subscriber');
      out.grantPublish(fn(chart));
    }, 'fn'),
    'a publisher, once its trigger is taken out': fedBy((chart, out) => {
      out.grantPublish(fn(chart));
      new Trigger(chart, 'gone', { source: Source.channel(out), target: WEB });
      chart.node.tryRemoveChild('gone');
    }, 'fn'),
    "a broker's publisher": [
      durably((chart) => new Broker(chart, 'bus').grantPublish(fn(chart))),
      /No trigger reads the broker "bus".*Source\.broker\(\)/,
    ],
  });

  test('only warns while nothing feeds it', () => {
    const { warningIds } = synth(
      durably((chart) => {
        new Channel(chart, 'out').grantPublish(fn(chart, 'gone'));
        chart.node.tryRemoveChild('gone');
      }),
    );
    expect(warningIds).toEqual(['no-subscriber']);
  });
});

describe('a reply on JetStream that nothing takes', () => {
  const NOWHERE = /"pack" replies with "pack.done", and that goes nowhere. Set `replyTo`, or remove its `replyType`/;
  const LAST = /`replyTo` is the function "mail", which replies with "mail.done".*Sequence/;
  const fromStream = (chart: Chart, props: Omit<TriggerProps, 'source'>) =>
    new Trigger(chart, 'scan', { source: Source.nats(new JetStream(chart, 'events'), { stream: 'S' }), ...props });
  const chain = (chart: Chart) => ({ target: replier(chart), replyTo: replier(chart, 'mail') });

  refuses({
    "that of a channel's target": [durably((chart) => on(chart, { target: replier(chart) })), NOWHERE],
    "that of a stream's target": [(chart) => fromStream(chart, { target: replier(chart) }), NOWHERE],
    'that of the last step': [durably((chart) => new Sequence(chart, 's', { steps: [replier(chart)] })), NOWHERE],
    "that of a channel's `replyTo`": [durably((chart) => on(chart, chain(chart))), LAST],
    "that of a stream's `replyTo`": [(chart) => fromStream(chart, chain(chart)), LAST],
    "that of a sequence's `replyTo`": [
      durably((chart) => new Sequence(chart, 's', { steps: [replier(chart)], replyTo: replier(chart, 'mail') })),
      LAST,
    ],
  });
});

test('on Knative, where another app may subscribe, both only warn', () => {
  const { warningIds } = synth((chart) => {
    Cluster.configure(chart, { channelClass: ChannelClass.IN_MEMORY });
    new Channel(chart, 'out').grantPublish(fn(chart));
    on(chart, { target: replier(chart) });
  });
  expect(warningIds).toEqual(['no-subscriber', 'reply-dropped']);
});
