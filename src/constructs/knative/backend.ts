import { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { bindDelivery } from './delivery';
import { checkFailuresAreKept } from './failures';
import { GITOPS_KEEP } from './gitops-keep';
import { brokerAt, channelAt, channelUrl, traitsOf } from './hubs';
import { Kind } from '../../contract/kinds';
import { Checker } from '../core/checks/checker';
import { bindDestination } from '../core/destination';
import { BrokerClass } from '../core/events/broker-class';
import { ChannelClass } from '../core/events/channel-class';
import { EventBackend, SequenceHub, Steps, SubscribableHub } from '../core/events/event-backend';
import { checkDeadLetterReply } from '../core/events/replies';
import { namespaceOf } from '../core/objects/references';
import { ObjectReference } from '../core/target';

const CHANNEL_FIX = 'For production, set `channelClass` to ChannelClass.jetStream() or ChannelClass.kafka().';
const BROKER_FIX = 'For production, set `brokerClass` to BrokerClass.jetStream() or BrokerClass.kafka().';

/** A class that is not set stands for the cluster's default. */
export interface KnativeClasses {
  /** For channels and sequences. */
  readonly channelClass?: ChannelClass;
  readonly brokerClass?: BrokerClass;
}

/** Makes each hub an object of Knative Eventing. */
export class KnativeBackend implements EventBackend {
  constructor(private readonly classes: KnativeClasses) {}

  public createChannel(scope: Construct, name: string): SubscribableHub {
    const { channelClass } = this.classes;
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

  public createBroker(scope: Construct, name: string, url: string | undefined): SubscribableHub {
    const { brokerClass } = this.classes;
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

  public createSequence(scope: Construct, name: string, given: Steps): SequenceHub {
    const { channelClass } = this.classes;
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
}

/** Only a warning, as synth cannot read the cluster's default, which an administrator may have made durable. */
function warnOfDefault(scope: Construct, { kind, name }: ObjectReference, fix: string): void {
  new Checker(scope).warn(
    'in-memory',
    `The ${kind.toLowerCase()} "${name}" may, by the cluster's default, keep events only in memory, where a restart loses them. ${fix}`,
  );
}
