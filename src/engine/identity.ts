import { createHash } from 'node:crypto';
import type { CloudEvent } from '../runtime/shared/cloud-event';

/** What a sender may fill in anew when it sends one event again. */
const OF_ONE_SENDING = ['time', 'traceparent', 'tracestate'];

/**
 * What makes an event a repeat of another: the same attributes, data and delay, at the same place. CloudEvents asks
 * only for `source` and `id`, but senders use one order's number for its many events, and each of those must arrive.
 */
export function identityOf(place: string, { attributes, body }: CloudEvent, delayMs: number = 0): string {
  const names = Object.keys(attributes).filter((name) => !OF_ONE_SENDING.includes(name));
  const head = JSON.stringify([place, delayMs, ...names.sort().map((name) => [name, attributes[name]])]);
  return createHash('sha256').update(head).update(body).digest('hex').slice(0, 32);
}
