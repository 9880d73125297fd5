import { Chart } from 'cdk8s';
import {
  Broker,
  BrokerClass,
  Channel,
  ChannelClass,
  DeliveryOptions,
  Filter,
  JetStream,
  JetStreamProps,
  Sequence,
  Source,
  Trigger,
} from '../../../src';
import { fn } from '../../support/synth';

export const PREFIX = 'cdk8s-fn_ns_events';

/** A channel for each name, with a trigger of that name to the function `fn`. */
export const app =
  (triggers: Record<string, DeliveryOptions>, props: JetStreamProps = {}) =>
  (chart: Chart) => {
    const events = new JetStream(chart, 'events', { syncWrites: false, ...props });
    const target = fn(chart);
    for (const [name, delivery] of Object.entries(triggers)) {
      const channel = new Channel(chart, `${name}-in`, { channelClass: ChannelClass.jetStream(events) });
      new Trigger(chart, name, { source: Source.channel(channel), target, delivery });
    }
    return { events, target };
  };

/** The broker `orders`, with a trigger of each name that takes one type to the function `fn`. */
export const orders = (types: Record<string, string>, delivery?: DeliveryOptions) => (chart: Chart) => {
  const { events, target } = app({})(chart);
  const broker = new Broker(chart, 'orders', { brokerClass: BrokerClass.jetStream(events) });
  for (const [name, type] of Object.entries(types)) {
    new Trigger(chart, name, { source: Source.broker(broker, { filter: Filter.exact({ type }) }), target, delivery });
  }
};

/** The broker `orders`, whose functions each take the type of their name. */
export const loop = (names: string[], props?: JetStreamProps) => (chart: Chart) => {
  const broker = new Broker(chart, 'orders', { brokerClass: BrokerClass.jetStream(app({}, props)(chart).events) });
  for (const name of names) {
    new Trigger(chart, `on-${name}`, {
      source: Source.broker(broker, { filter: Filter.type(name) }),
      target: fn(chart, name),
    });
  }
};

/** The sequence `steps`, with a function of each name. */
export const sequence = (names: string[], props?: JetStreamProps) => (chart: Chart) => {
  const { events } = app({}, props)(chart);
  const steps = names.map((name) => fn(chart, name, name === names.at(-1) ? {} : { replyType: name }));
  new Sequence(chart, 'steps', { channelClass: ChannelClass.jetStream(events), steps });
};
