import type { Endpoint } from '../../contract/topology';
import type { Subscriber } from '../../topology';

/** Where Knative takes an event from a hub or a source. */
export interface Link extends Subscriber {
  readonly from: string;
  readonly trigger?: string;
  readonly replyTo?: Endpoint;
  /** Set for each step of a sequence but the last. */
  readonly next?: Link;
  readonly isBehindBroker?: boolean;
}
