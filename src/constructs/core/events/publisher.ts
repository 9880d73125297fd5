import { IConstruct } from 'constructs';
import { ObjectReference, PodSelection } from '../target';

/**
 * Something that can be given an address to publish events to.
 */
export interface IPublisher extends IConstruct {
  /**
   * Receives an address to publish to. `grantPublish` calls this.
   */
  bindPublisher(grant: PublishGrant): void;
}

/**
 * Options for `grantPublish`.
 */
export interface PublishOptions {
  /**
   * The name that the handler passes to `context.publish`.
   *
   * @default - the id of the channel, broker or sequence
   */
  readonly alias?: string;

  /**
   * The event types that the function publishes. Synth uses them to find loops, and nothing enforces them.
   *
   * @default - unknown
   */
  readonly types?: string[];
}

/**
 * An address that a publisher is given.
 */
export interface PublishGrant {
  /**
   * The name that the publisher knows the address by.
   */
  readonly alias: string;

  /**
   * The address. The text `{namespace}` in it stands for the publisher's namespace.
   */
  readonly url: string;

  /**
   * The channel, broker or sequence at the address.
   */
  readonly ref: ObjectReference;

  /**
   * The pods that answer at the address, for the publisher's NetworkPolicy.
   *
   * @default - Knative Eventing's
   */
  readonly pods?: PodSelection;

  /**
   * Whether an event may be published with a delay.
   *
   * @default false
   */
  readonly canDelay?: boolean;

  /**
   * The event types that will be sent.
   *
   * @default - unknown
   */
  readonly types?: string[];
}
