import { bindDelivery } from './delivery';
import { checkFailuresAreKept } from './failures';
import { checkIsAscii, guardMissingAttributes } from './kafka-filter';
import { Kind } from '../../contract/kinds';
import { Checker } from '../core/checks/checker';
import { bindDestination } from '../core/destination';
import { KafkaDispatcher, Subscription, Wiring } from '../core/events/event-backend';
import { checkDeadLetterReply } from '../core/events/replies';
import { hashOf } from '../core/objects/names';
import { createTriggerObject } from '../core/objects/trigger-object';
import { ObjectReference } from '../core/target';

/** What is known of a hub's class. */
export interface HubTraits {
  /** `false` if the hub is known not to have the Kafka dispatcher. */
  readonly kafka?: KafkaDispatcher | false;
  /** Whether the user chose memory by name, and so accepts that events are lost. */
  readonly isInMemory?: boolean;
}

/** Creates a Subscription or a Knative Trigger. Either must be in the namespace of its channel or broker. */
export function subscribe(
  { namespace, ...hub }: ObjectReference,
  { trigger, filter, delivery: policy }: Subscription,
  { kafka, isInMemory }: HubTraits = {},
): Wiring {
  const { scope, replyTo } = trigger;
  const sender = { scope, namespace };
  const target = bindDestination(sender, 'target', trigger.target);
  const { spec: delivery, deadLetter } = bindDelivery(sender, policy, kafka || undefined);
  if (target === undefined) return {};
  const check = new Checker(scope);
  if (!isInMemory) checkFailuresAreKept(check, policy, { target, deadLetter });
  // Knative cannot move either object to another channel or broker, so another one must mean another name.
  const variant = hub.kind === 'Channel' || hub.kind === 'Broker' ? '' : `-${hashOf(hub.kind, 4)}`;
  const place = { suffix: hub.name.replaceAll('.', '-') + variant, namespace };

  if (hub.kind === 'Broker') {
    if (kafka && filter) checkIsAscii(check, filter);
    if (kafka) checkDeadLetterReply(scope, deadLetter, `broker "${hub.name}"`);
    const filters = filter && [kafka === false ? filter : guardMissingAttributes(filter)];
    const spec = { broker: hub.name, filters, subscriber: target.spec, delivery };
    createTriggerObject(trigger, { ...Kind.TRIGGER, ...place, spec });
    return { target, deadLetter };
  }
  const reply = replyTo === undefined ? undefined : bindDestination(sender, 'replyTo', replyTo);
  if (kafka && reply) checkDeadLetterReply(scope, deadLetter, reply.description);
  // Knative refuses a namespace on the channel, even its own.
  const spec = { channel: hub, subscriber: target.spec, reply: reply?.spec, delivery };
  createTriggerObject(trigger, { ...Kind.SUBSCRIPTION, ...place, spec });
  return { target, reply, deadLetter };
}
