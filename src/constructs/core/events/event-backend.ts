import { Construct, IConstruct } from 'constructs';
import { DeliveryPolicy } from './delivery';
import { PublishGrant } from './publisher';
import { Endpoint } from '../../../contract/topology';
import { Checker } from '../checks/checker';
import { SourceContext } from '../source';
import { ITarget, ObjectReference, TargetConfig, TargetContext } from '../target';

/** Something that events are sent to. */
export interface Receiver {
  readonly description: string;
  readonly endpoint: Endpoint;
}

/** Where a backend sends the events of one trigger or step. What it could not bind is not set. */
export interface Wiring {
  readonly target?: Receiver;
  readonly reply?: Receiver;
  readonly deadLetter?: Receiver;
}

export interface Subscription {
  readonly trigger: SourceContext;
  readonly delivery: DeliveryPolicy;
  /** For a broker: one entry of a Knative Trigger's `filters`. */
  readonly filter?: object;
}

export interface Steps {
  readonly steps: readonly ITarget[];
  readonly replyTo?: ITarget;
  readonly delivery: DeliveryPolicy;
}

/** A channel, broker or sequence, as the backend that its class chose has made it. */
export interface Hub {
  readonly ref: ObjectReference;
  /** What a publisher must know besides the address. Not set for Knative. */
  readonly publishing?: Pick<PublishGrant, 'pods' | 'canDelay'>;
  /** Set on JetStream, where only this app can add triggers. An event that would go nowhere is then an error. */
  readonly isLossless?: boolean;
  /** Its address. Reports why, if that cannot be known. */
  url(check: Checker): string | undefined;
  /** Not set if callers can use `ref`. */
  bindTarget?(context: TargetContext): Omit<TargetConfig, 'description'>;
}

export interface SubscribableHub extends Hub {
  subscribe(subscription: Subscription): Wiring;
}

export interface SequenceHub extends Hub {
  /** The reply of each step but the last goes to the next one. */
  readonly steps: readonly Wiring[];
}

/** What keeps the events of hubs: JetStream or Knative. */
export interface EventBackend {
  createChannel(scope: Construct, name: string): SubscribableHub;
  /** @param url The address that the user gave. */
  createBroker(scope: Construct, name: string, url: string | undefined): SubscribableHub;
  createSequence(scope: Construct, name: string, steps: Steps): SequenceHub;
}

/**
 * A NATS JetStream server that keeps events: one of this app, or an existing one.
 */
export interface IJetStream extends IConstruct {
  /**
   * The name that its Kubernetes objects and streams start from.
   */
  readonly name: string;

  /**
   * The server's address, for NATS clients of your own.
   */
  readonly url: string;
}

/** What a class or an `Eventing` holds if it chooses JetStream. */
export interface JetStreamChoice {
  /** The call that made it, for messages. */
  readonly factory: string;
  /** Not set for the default server. */
  readonly server?: IJetStream;
}

/** Stands for Knative's Kafka dispatcher, which has rules of its own. */
export interface KafkaDispatcher {
  /** Whether it is a channel with one partition, where each event waits for the one before. */
  readonly isOneQueue?: boolean;
}
