import { BROKER_DEFAULT, type DeliverySpec, readDelivery } from './delivery';
import { type Destination, endpointOf, hubKindOf, inNamespace, keyOf } from './endpoints';
import type { Attributes, BrokerTrigger, ChannelTrigger, FeedTrigger, FilterSpec, HubNode } from './model';
import { type KubeObject, type Objects, triggerName } from './objects';
import { SOURCE_DELIVERY } from './timers';
import type { Endpoint } from '../contract/topology';

interface Delivering {
  readonly delivery?: DeliverySpec;
}

interface SequenceSpec extends Delivering {
  readonly steps?: readonly (Destination & Delivering)[];
  readonly reply?: Destination;
}

interface SubscriptionSpec extends Delivering {
  readonly channel: { readonly kind: string; readonly name: string };
  readonly subscriber?: Destination;
  readonly reply?: Destination;
}

interface TriggerSpec extends Delivering {
  readonly broker: string;
  readonly filter?: { readonly attributes?: Attributes };
  readonly filters?: readonly FilterSpec[];
  readonly subscriber?: Destination;
}

interface SourceSpec extends Delivering {
  readonly topics?: readonly string[];
  readonly resources?: readonly { readonly kind: string }[];
  readonly sink?: Destination;
}

const MESSAGING = 'messaging.knative.dev';
const EVENTING = 'eventing.knative.dev';
const SOURCES = 'sources.knative.dev';

export function readHubs(objects: Objects): HubNode[] {
  return hubObjects(objects).map((hub) => {
    const { name, namespace } = hub.metadata;
    const endpoint = { kind: hub.kind, name, namespace };
    const steps = (hub.spec.steps ?? []).flatMap((step) => {
      const target = endpointOf(step, namespace);
      return target ? [{ target, delivery: readDelivery(namespace, step.delivery) }] : [];
    });
    const replyTo = endpointOf(hub.spec.reply, namespace);
    return { kind: hubKindOf(endpoint)!, name, namespace, endpoint, isDeclared: true, steps, replyTo };
  });
}

export function readEventTriggers(objects: Objects): (ChannelTrigger | BrokerTrigger | FeedTrigger)[] {
  const deliveries = new Map(
    hubObjects(objects).map(({ kind, metadata, spec }) => [keyOf({ kind, ...metadata }), spec.delivery]),
  );
  const parentOf = (hub: Endpoint): DeliverySpec | undefined => deliveries.get(keyOf(hub));

  const subscriptions = objects.of<SubscriptionSpec>('Subscription', MESSAGING).map((object) => {
    const { spec, metadata } = object;
    const from = inNamespace(spec.channel, metadata.namespace);
    return {
      kind: 'channel' as const,
      ...triggerName(object),
      from,
      target: endpointOf(spec.subscriber, metadata.namespace),
      replyTo: endpointOf(spec.reply, metadata.namespace),
      delivery: readDelivery(metadata.namespace, spec.delivery, parentOf(from)),
    };
  });
  const triggers = objects.of<TriggerSpec>('Trigger', EVENTING).map((object) => {
    const { spec, metadata } = object;
    const from = { kind: 'Broker', name: spec.broker, namespace: metadata.namespace };
    return {
      kind: 'broker' as const,
      ...triggerName(object),
      from,
      filters: spec.filters ?? [],
      attributes: spec.filter?.attributes ?? {},
      target: endpointOf(spec.subscriber, metadata.namespace),
      delivery: readDelivery(metadata.namespace, spec.delivery, parentOf(from) ?? BROKER_DEFAULT),
    };
  });
  const sources = [
    ...objects.of<SourceSpec>('KafkaSource', SOURCES),
    ...objects.of<SourceSpec>('ApiServerSource', SOURCES),
  ].map((object) => {
    const { kind, spec, metadata } = object;
    return {
      kind: kind === 'KafkaSource' ? ('kafka' as const) : ('kubernetes' as const),
      ...triggerName(object),
      subjects: spec.topics ?? spec.resources?.map((resource) => resource.kind) ?? [],
      target: endpointOf(spec.sink, metadata.namespace),
      delivery: kind === 'KafkaSource' ? readDelivery(metadata.namespace, spec.delivery) : SOURCE_DELIVERY,
    };
  });
  return [...subscriptions, ...triggers, ...sources].flatMap(({ target, ...trigger }) =>
    target ? [{ ...trigger, target }] : [],
  );
}

function hubObjects(objects: Objects): KubeObject<SequenceSpec>[] {
  return [
    ...['Channel', 'InMemoryChannel', 'KafkaChannel'].flatMap((kind) => objects.of<SequenceSpec>(kind, MESSAGING)),
    ...objects.of<SequenceSpec>('Broker', EVENTING),
    ...objects.of<SequenceSpec>('Sequence', 'flows.knative.dev'),
  ];
}
