import type { IncomingMessage } from 'node:http';
import type { Result } from '../engine/delivery-rules';
import type { CloudEvent, Message } from '../runtime/shared/cloud-event';

/** Sees what reports do not tell: which call has caused which. */
export interface Witness {
  /**
   * It may add headers to the request.
   * @param from The calling function, if it is one.
   */
  arrives(request: IncomingMessage, from: string | undefined): Visit | undefined;
  /** Makes one try to deliver an event over HTTP, by calling `post`. It may add headers to the message. */
  delivers(
    to: string,
    event: CloudEvent,
    message: Message,
    post: (message: Message) => Promise<Result>,
  ): Promise<Result>;
}

/** Hears what becomes of one request. */
export interface Visit {
  /** It is about to be passed on to the function or outsider of this name. */
  reaches(to: string): void;
  brings(event: CloudEvent): void;
  ended(status: number, problem?: string): void;
}
