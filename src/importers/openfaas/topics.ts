import { Connector } from './connectors';
import { groupBy } from '../../rules/grouping';
import { Field } from '../input/field';
import { dropResource } from '../input/resource';
import { FunctionModel, Source, Target } from '../model';
import { Project } from '../project';
import { toName } from '../settings/names';

/** A function's `topic` annotation names this topic. */
export interface Subscription {
  readonly fn: FunctionModel;
  readonly topic: string;
  readonly field: Field;
}

/** Gives each subscription a trigger for each connector that reads its topic. With none, it gets a channel. */
export function connectTopics(
  project: Project,
  subscriptions: readonly Subscription[],
  connectors: readonly Connector[],
): void {
  const add = (name: string, field: Field, source: Source, target: Target): void =>
    project.addTrigger({ name, origin: field, inputs: [field], source, target });
  const subscribe = ({ fn, topic, field }: Subscription, source: Source): void =>
    add(`${fn.name}-on-${toName(topic, 'topic')}`, field, source, { kind: 'function', fn });
  const subscribeToChannel = (subscription: Subscription): void =>
    subscribe(subscription, { kind: 'channel', channel: { name: toName(subscription.topic, 'topic') } });

  const fed = new Set<Subscription>();
  for (const connector of connectors) {
    const own = subscriptions.filter(({ topic }) => connector.reads(topic));
    if (own.length === 0) dropResource(connector.resource, 'reads no topic that a function names, so it was left out.');
    for (const [topic, readers] of groupBy(own, (subscription) => subscription.topic)) {
      const sourceFor = ({ field, fn }: Subscription): Source =>
        connector.sourceOf(field, topic, fn.namespace, own.length === 1);
      if (!connector.isQueue || readers.length === 1) {
        for (const reader of readers) {
          subscribe(reader, sourceFor(reader));
          fed.add(reader);
        }
        continue;
      }
      // The connector called each function with every message. Triggers on one queue would share them out.
      const [first] = readers;
      const { namespace } = first.fn;
      const channel = { name: toName(topic, 'topic') };
      add(`read-${channel.name}`, first.field, sourceFor(first), { kind: 'channel', channel, namespace });
      for (const reader of readers.filter(({ fn }) => fn.namespace === namespace)) {
        subscribeToChannel(reader);
        fed.add(reader);
      }
    }
  }

  for (const [field, unfed] of groupBy(
    subscriptions.filter((subscription) => !fed.has(subscription)),
    (subscription) => subscription.field,
  )) {
    const byChannel = new Map(unfed.map((subscription) => [toName(subscription.topic, 'topic'), subscription]));
    byChannel.forEach(subscribeToChannel);
    field.supply(
      `No connector feeds the channel "${[...byChannel.keys()].join('" or "')}". ` +
        "Import again with the connector's Deployment in the folder, or publish to the channel.",
      'source',
    );
  }
}
