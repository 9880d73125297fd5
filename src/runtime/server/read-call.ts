import { attemptOf, IncomingBatch, isBatch } from './incoming-batch';
import type { RouteMatch } from './router';
import { ATTEMPT_HEADER } from '../../contract/batch';
import type { HandlerEvent, HttpRequest } from '../shared/handler';
import { type OnPayload, readEvent } from '../shared/incoming-event';
import { decodePayload } from '../shared/payload';

export interface ReadCall {
  readonly event: HandlerEvent;
  readonly batch?: IncomingBatch;
}

/**
 * What a request is to a handler. Throws a `Refusal` for a malformed one.
 *
 * @param match Set for a public request, which can be no batch and can name no attempt.
 * @param isAdapted Whether the code parses a body itself, that of a batch too.
 */
export function readCall(
  http: HttpRequest,
  match: RouteMatch | undefined,
  isAdapted: boolean,
  onPayload?: OnPayload,
): ReadCall {
  const { headers } = http;
  const body = http.rawBody as Buffer;
  const isInternalBatch = !match && isBatch(headers);
  if (isInternalBatch && !isAdapted) {
    const batch = IncomingBatch.ofRequest(headers, body, onPayload);
    return { event: { ...batch.event, http }, batch };
  }
  const mayBeEvent = match ? match.route.events : !isInternalBatch;
  const event = mayBeEvent ? readEvent(headers, body, onPayload) : undefined;
  if (event === undefined) {
    const data = isAdapted ? undefined : decodePayload(body, headers['content-type']);
    return { event: { data, extensions: {}, http } };
  }
  const attempt = match ? undefined : attemptOf(headers[ATTEMPT_HEADER]);
  return { event: attempt === undefined ? { ...event, http } : { ...event, attempt, http } };
}
