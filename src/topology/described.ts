import { fullName, hubKindOf, inNamespace } from './endpoints';
import type { BrokerTrigger, ChannelTrigger, DeliveryPolicy, FeedTrigger, HubNode, Named } from './model';
import { type Objects, topologyOf, triggerName } from './objects';
import { Kind } from '../contract/kinds';
import { Label } from '../contract/labels';
import { NAMESPACE_PLACEHOLDER } from '../contract/runtime-config';
import type { DeliveryTopology, DispatcherRef, HubTopology, TriggerTopology } from '../contract/topology';

type DescribedTrigger = ChannelTrigger | BrokerTrigger | FeedTrigger;

/** The triggers that say what they are in an annotation, less those that were read from their other objects. */
export function readDescribedTriggers(objects: Objects, known: readonly Named[]): DescribedTrigger[] {
  const names = new Set(known.map(fullName));
  return objects.of(Kind.CONFIG_MAP).flatMap((object): DescribedTrigger[] => {
    const { namespace, labels } = object.metadata;
    const topology = labels?.[Label.TRIGGER] && topologyOf<TriggerTopology>(object, object.metadata);
    if (!topology || names.has(fullName(triggerName(object)))) return [];
    const { source, from, filter, replyTo, input, bucket, objects: own } = topology;
    const trigger = {
      ...triggerName(object),
      target: inNamespace(topology.target, namespace),
      replyTo: replyTo && inNamespace(replyTo, namespace),
      delivery: policyOf(topology.delivery, namespace),
    };
    if (from === undefined) {
      const kind = input?.kind ?? (trigger.delivery.queue ? 'nats' : 'custom');
      return [{ kind, ...trigger, subjects: [source], objects: own, sample: input?.sample, bucket }];
    }
    const subscriber = { ...trigger, from: inNamespace(from, namespace) };
    return hubKindOf(from) === 'broker'
      ? [{ kind: 'broker', ...subscriber, filters: filter ? [filter] : [], attributes: {} }]
      : [{ kind: 'channel', ...subscriber }];
  });
}

/** The channels, brokers and sequences on JetStream. */
export function readDescribedHubs(objects: Objects): HubNode[] {
  return objects.of(Kind.CONFIG_MAP).flatMap((object) => {
    const { namespace, labels } = object.metadata;
    const name = labels?.[Label.HUB];
    const topology = name && topologyOf<HubTopology>(object, object.metadata);
    if (!topology) return [];
    const { kind, dispatcher, steps = [], replyTo, routes = [] } = topology;
    const endpoint = { kind, name, namespace };
    const url = topology.url.replaceAll(NAMESPACE_PLACEHOLDER, namespace ?? 'default');
    return {
      kind: hubKindOf(endpoint)!,
      name,
      namespace,
      endpoint,
      isDeclared: true,
      steps: steps.map(({ target, delivery }) => ({
        target: inNamespace(target, namespace),
        delivery: policyOf(delivery, namespace),
      })),
      replyTo: replyTo && inNamespace(replyTo, namespace),
      durable: { dispatcher: dispatcherIn(dispatcher, namespace), url, routes },
    };
  });
}

function policyOf(delivery: DeliveryTopology = { retries: 0 }, home: string | undefined): DeliveryPolicy {
  const { deadLetter, queue } = delivery;
  return {
    ...delivery,
    deadLetter: deadLetter && inNamespace(deadLetter, home),
    queue: queue && { ...queue, dispatcher: dispatcherIn(queue.dispatcher, home) },
  };
}

function dispatcherIn({ name, namespace }: DispatcherRef, home: string | undefined): DispatcherRef {
  return { name, namespace: namespace ?? home };
}
