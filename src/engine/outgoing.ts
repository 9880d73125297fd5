import type { Leg } from './ports';
import { TRIGGER_HEADER } from '../contract/runtime-config';
import { labelOf } from '../rules/queues';
import { type Message, toBinaryMessage } from '../runtime/shared/cloud-event';

/** The request that delivers an event to an address. */
export function requestOf({ queue, role, to, event }: Leg): Message {
  const message = toBinaryMessage(event);
  const headers: Record<string, string | undefined> = message.headers;
  if (role === 'event') headers.prefer = 'reply';
  if (role === 'event' && to.kind === 'url' && to.isService) headers[TRIGGER_HEADER] = labelOf(queue);
  if (event.attributes.traceparent) headers.traceparent = headers['ce-traceparent'];
  if (event.attributes.tracestate) headers.tracestate = headers['ce-tracestate'];
  return message;
}
