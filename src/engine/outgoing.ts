import type { Leg } from './ports';
import { ATTEMPT_HEADER, ORDER_BY_HEADER } from '../contract/batch';
import { INPUT_HEADER, TRIGGER_HEADER } from '../contract/runtime-config';
import { labelOf } from '../rules/queues';
import { toBatchMessage } from '../runtime/shared/batch';
import { type Message, toBinaryMessage } from '../runtime/shared/cloud-event';

/** The request that delivers an event, or a batch, to an address. */
export function requestOf({ queue, role, to, event, attempt, batch }: Leg): Message {
  if (role === 'call') {
    const { id, datacontenttype, traceparent } = event.attributes;
    const headers = { 'content-type': datacontenttype, 'idempotency-key': id, ...(traceparent && { traceparent }) };
    return { headers, body: event.body };
  }
  const message = batch ? toBatchMessage(batch.map((leg) => leg.event)) : toBinaryMessage(event);
  const headers: Record<string, string | undefined> = message.headers;
  if (role === 'event') {
    headers.prefer = 'reply';
    headers[ATTEMPT_HEADER] = batch ? batch.map((leg) => leg.attempt).join() : String(attempt);
    if (queue.delivery.orderBy !== undefined) headers[ORDER_BY_HEADER] = queue.delivery.orderBy;
    if (to.kind === 'url' && to.isService) {
      const { input } = queue;
      headers[TRIGGER_HEADER] = labelOf(queue);
      if (input) headers[INPUT_HEADER] = input.kind === 'connector' ? input.reads : input.kind;
    }
  }
  if (!batch) {
    if (event.attributes.traceparent) headers.traceparent = headers['ce-traceparent'];
    if (event.attributes.tracestate) headers.tracestate = headers['ce-tracestate'];
  }
  return message;
}
