import { type CloudEvent, createEvent, eventIn, type Message } from '../runtime/shared/cloud-event';
import { MAX_EVENT_BYTES } from '../contract/dispatcher';
import { DELAY_HEADER, MAX_DELAY_SECONDS, type RouteConfig } from '../contract/runtime-config';
import { Redaction } from '../rules/redaction';
import { Refusal } from '../runtime/shared/refusal';

// What a hub on JetStream accepts. The dispatcher and local runs both ask here.

const HTTP_EVENT_TYPE = 'cdk8s-fn.http';
/** So that the attributes still fit in the head of a request once a dead letter's are added. */
const MAX_ATTRIBUTE_BYTES = 8 * 1024;

/** The event that a request to an HTTP trigger becomes. It is stored and passed on, so it gets no credential of the URL. */
export function eventOfRequest(route: RouteConfig, path: string, query: string, message: Message): CloudEvent {
  const { 'content-type': datacontenttype, 'idempotency-key': key } = message.headers;
  const redaction = new Redaction({ routes: [route], keepsData: true });
  const attributes = {
    type: HTTP_EVENT_TYPE,
    source: `/cdk8s-fn/http/${route.trigger}`,
    subject: redaction.ofPath(path),
    query: redaction.ofQuery(query) || undefined,
  };
  return (
    (route.events ? eventIn(message) : undefined) ??
    createEvent({ ...attributes, id: key || undefined, datacontenttype }, message.body)
  );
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
