import { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { bindDelivery } from './delivery';
import { checkFailuresAreKept } from './failures';
import { HubTraits, subscribe } from './subscribe';
import { Kind } from '../../contract/kinds';
import { BrokerClass } from '../core/events/broker-class';
import { ChannelClass } from '../core/events/channel-class';
import { Checker } from '../core/checks/checker';
import { eventingUrl, serviceUrl } from '../core/cluster';
import { bindDestination } from '../core/destination';
import { SequenceHub, Steps, SubscribableHub } from '../core/events/event-backend';
import { GITOPS_KEEP } from './gitops-keep';
import { namespaceOf } from '../core/objects/references';
import { ObjectReference } from '../core/target';
import { MAX_NAME_LENGTH } from '../../rules/names';
import { checkDeadLetterReply } from '../core/events/replies';

// The Knative backend. A class that is not set stands for the cluster's default.

const CHANNEL_FIX = 'For production, set `channelClass` to ChannelClass.jetStream() or ChannelClass.kafka().';
const BROKER_FIX = 'For production, set `brokerClass` to BrokerClass.jetStream() or BrokerClass.kafka().';

export function createChannel(scope: Construct, name: string, channelClass?: ChannelClass): SubscribableHub {
  const ref = { ...Kind.CHANNEL, name, namespace: namespaceOf(scope) };
  const kafka = channelClass?._dispatcher;
  new ApiObject(scope, 'Resource', {
    ...Kind.CHANNEL,
    metadata: { name, annotations: kafka && GITOPS_KEEP },
    spec: { channelTemplate: channelClass?._template(new Checker(scope)) },
  });
  if (channelClass === undefined) warnOfDefault(scope, ref, CHANNEL_FIX);
  return channelAt(scope, ref, { kafka, isInMemory: channelClass === ChannelClass.IN_MEMORY });
}

export function channelAt(scope: Construct, ref: ObjectReference, traits: HubTraits, url?: string): SubscribableHub {
  return {
    ref,
    subscribe: (subscription) => subscribe(ref, subscription, traits),
    url: (check) => {
      if (url !== undefined || ref.name.length <= MAX_NAME_LENGTH) {
        return url ?? channelUrl(scope, ref.name, ref.namespace);
      }
      check.fail(
        `Knative shortens the address of the ${ref.kind.toLowerCase()} "${ref.name}". Give Channel.fromName() its \`url\`.`,
      );
      return undefined;
    },
  };
}

export function createBroker(scope: Construct, name: string, brokerClass?: BrokerClass, url?: string): SubscribableHub {
  const namespace = namespaceOf(scope);
  const ref = { ...Kind.BROKER, name, namespace };
  const implementation = brokerClass?._implementation;
  const { kafka, isInMemory } = traitsOf(brokerClass);
  const keep = kafka ? GITOPS_KEEP : undefined;
  const data = implementation?.config?.(new Checker(scope), namespace);
  const config =
    data &&
    new ApiObject(scope, 'Config', {
      ...Kind.CONFIG_MAP,
      metadata: { name: `${name}-broker`, annotations: keep },
      data,
    });
  new ApiObject(scope, 'Resource', {
    ...Kind.BROKER,
    metadata: {
      name,
      annotations: implementation && { 'eventing.knative.dev/broker.class': implementation.className, ...keep },
    },
    spec: { config: config && { ...Kind.CONFIG_MAP, name: config.name, namespace } },
  });
  if (!kafka && !isInMemory) warnOfDefault(scope, ref, BROKER_FIX);
  return brokerAt(scope, ref, brokerClass, url);
}

export function brokerAt(
  scope: Construct,
  ref: ObjectReference,
  brokerClass?: BrokerClass,
  url?: string,
): SubscribableHub {
  return {
    ref,
    subscribe: (subscription) => subscribe(ref, subscription, traitsOf(brokerClass)),
    url: (check) => {
      if (url !== undefined) return url;
      if (brokerClass) return eventingUrl(scope, brokerClass._implementation.ingress, ref.name, ref.namespace);
      check.fail(
        `The address of the broker "${ref.name}" depends on its class, which is not known. Give the broker a \`brokerClass\` ` +
          "(Knative's default is BrokerClass.CHANNEL_BASED) or a `url`.",
      );
      return undefined;
    },
  };
}

export function createSequence(scope: Construct, name: string, given: Steps, channelClass?: ChannelClass): SequenceHub {
  const ref = { ...Kind.SEQUENCE, name, namespace: namespaceOf(scope) };
  const sender = { scope, namespace: ref.namespace };
  const check = new Checker(scope);
  const kafka = channelClass?._dispatcher;
  const targets = given.steps.map((step) => bindDestination(sender, 'steps', step));
  const last = given.replyTo === undefined ? undefined : bindDestination(sender, 'replyTo', given.replyTo);
  const steps = targets.map((target, index) => {
    const { spec, deadLetter } = bindDelivery(sender, given.delivery, kafka);
    if (channelClass !== ChannelClass.IN_MEMORY) checkFailuresAreKept(check, given.delivery, { target, deadLetter });
    const reply = index === targets.length - 1 ? last : targets[index + 1];
    if (kafka && reply) checkDeadLetterReply(scope, deadLetter, reply.description);
    return { target, reply, deadLetter, spec: { ...target?.spec, delivery: spec } };
  });
  new ApiObject(scope, 'Resource', {
    ...Kind.SEQUENCE,
    metadata: { name, annotations: kafka && GITOPS_KEEP },
    spec: {
      channelTemplate: channelClass?._template(check),
      steps: steps.map(({ spec }) => spec),
      reply: last?.spec,
    },
  });
  if (channelClass === undefined) warnOfDefault(scope, ref, CHANNEL_FIX);
  return { ref, steps, url: () => channelUrl(scope, `${name}-kn-sequence-0`, ref.namespace) };
}

function channelUrl(scope: Construct, name: string, namespace: string | undefined): string {
  return serviceUrl(scope, `${name}-kn-channel`, namespace);
}

function traitsOf(brokerClass: BrokerClass | undefined): HubTraits {
  return {
    kafka: brokerClass && brokerClass._implementation.className === 'Kafka' && {},
    isInMemory: brokerClass === BrokerClass.IN_MEMORY,
  };
}

/** Only a warning, as synth cannot read the cluster's default, which an administrator may have made durable. */
function warnOfDefault(scope: Construct, { kind, name }: ObjectReference, fix: string): void {
  new Checker(scope).warn(
    'in-memory',
    `The ${kind.toLowerCase()} "${name}" may, by the cluster's default, keep events only in memory, where a restart loses them. ${fix}`,
  );
}
