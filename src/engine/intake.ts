import { describeWebhook } from './webhooks';
import { MAX_EVENT_BYTES } from '../contract/dispatcher';
import { DELAY_HEADER, MAX_DELAY_SECONDS, type RouteConfig } from '../contract/runtime-config';
import { Redaction } from '../rules/redaction';
import { attributesFrom, type CloudEvent, createEvent, eventIn, type Message } from '../runtime/shared/cloud-event';
import type { Caller } from '../runtime/shared/handler';
import { mediaType } from '../runtime/shared/payload';
import { Refusal } from '../runtime/shared/refusal';

// What a hub on JetStream accepts.

const HTTP_EVENT_TYPE = 'cdk8s-fn.http';
/** So that the attributes still fit in the head of a request once a dead letter's are added. */
const MAX_ATTRIBUTE_BYTES = 8 * 1024;

/** A request to an HTTP trigger, once its route's guard has passed it. */
export interface RoutedRequest extends Message {
  readonly path: string;
  readonly query: string;
  readonly caller?: Caller;
}

/** The event that a request becomes. It is stored and passed on, so it gets no credential of the URL. */
export function eventOfRequest(route: RouteConfig, request: RoutedRequest): CloudEvent {
  const { path, query, headers, body, caller } = request;
  // The names are those of CloudEvents' extension "Auth Context". A sender's own claim to them never counts.
  const who = route.auth && { authtype: route.auth.kind, authid: caller?.subject };
  const given = route.events ? eventIn(request) : undefined;
  if (given !== undefined) {
    const { authtype, authid, ...attributes } = given.attributes;
    // Delivered in binary mode, its data would be read as the event, with any attributes.
    if (mediaType(attributes.datacontenttype ?? '').startsWith('application/cloudevents')) {
      throw new Refusal(
        415,
        "An event's data cannot be a CloudEvent. Send the inner event, or call it application/json.",
      );
    }
    return { ...given, attributes: { ...attributes, ...attributesFrom(who ?? {}) } };
  }
  const redaction = new Redaction({ routes: [route], keepsData: true });
  const webhook = route.auth?.kind === 'webhook' ? describeWebhook(route.auth.scheme, request) : undefined;
  const attributes = {
    id: webhook?.id ?? (headers['idempotency-key'] || undefined),
    type: HTTP_EVENT_TYPE,
    source: `/cdk8s-fn/http/${route.trigger}`,
    subject: redaction.ofPath(path),
    query: redaction.ofQuery(query) || undefined,
    datacontenttype: headers['content-type'],
    webhookevent: webhook?.name,
  };
  return createEvent({ ...attributes, ...who }, body);
}

/** Why an event may not be stored, if it may not. */
export function sizeRefusal({ attributes, body }: CloudEvent): Refusal | undefined {
  if (body.length > MAX_EVENT_BYTES) {
    return new Refusal(
      413,
      `The event's data is larger than ${MAX_EVENT_BYTES} bytes. Store it elsewhere, and send its address.`,
    );
  }
  let bytes = 0;
  for (const name in attributes) bytes += name.length + Buffer.byteLength(attributes[name]);
  return bytes > MAX_ATTRIBUTE_BYTES
    ? new Refusal(
        413,
        `The event's attributes are larger than ${MAX_ATTRIBUTE_BYTES} bytes. Move the long ones into its data.`,
      )
    : undefined;
}

/** For how long the sender of an event asks that it be held back. */
export function delayMsOf(headers: Message['headers']): number {
  const seconds = Number(headers[DELAY_HEADER] ?? 0);
  if (seconds >= 0 && seconds <= MAX_DELAY_SECONDS) return Math.ceil(seconds * 1000);
  throw new Refusal(400, `The header ${DELAY_HEADER} must be a number from 0 to ${MAX_DELAY_SECONDS}.`);
}
