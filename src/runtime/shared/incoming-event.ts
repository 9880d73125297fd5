import { isUtf8 } from 'node:buffer';
import type { HttpRequest, JobEvent } from './handler';
import { decodePayload, isJsonType, mediaType, parseJson } from './payload';
import { Refusal } from './refusal';

const STRUCTURED_TYPE = 'application/cloudevents+json';
const REQUIRED = ['specversion', 'id', 'source', 'type'];

/** Sees the payload of a structured event before it is parsed in its turn. It may throw. */
export type OnPayload = (payload: Buffer, contentType: string | undefined) => void;

/** The CloudEvent that a request carries in either mode, or nothing for a plain request. */
export function readEvent(headers: HttpRequest['headers'], body: Buffer, onPayload?: OnPayload): JobEvent | undefined {
  const type = mediaType(headers['content-type'] ?? '');
  if (type === STRUCTURED_TYPE) return readStructuredEvent(parseJson(body), onPayload);
  if (type.startsWith('application/cloudevents')) {
    throw new Refusal(
      415,
      `${type} is not supported. Send one event a request, in binary mode or as ${STRUCTURED_TYPE}.`,
    );
  }
  if ((headers['ce-specversion'] ?? headers['ce-id'] ?? headers['ce-source'] ?? headers['ce-type']) === undefined) {
    return undefined;
  }

  const attributes: Record<string, string | undefined> = Object.create(null);
  for (const [name, value = ''] of Object.entries(headers)) {
    if (name.startsWith('ce-')) attributes[name.slice(3)] = decodeHeader(value);
  }
  attributes.datacontenttype = headers['content-type'];
  return toEvent(attributes, decodePayload(body, attributes.datacontenttype));
}

export function readStructuredEvent(envelope: unknown, onPayload?: OnPayload): JobEvent {
  if (typeof envelope !== 'object' || envelope === null || Array.isArray(envelope)) {
    throw new Refusal(400, 'A structured CloudEvent must be a JSON object.');
  }
  const members = envelope as Record<string, unknown>;
  const attributes: Record<string, string | undefined> = {};
  for (const name in members) {
    const value = members[name];
    if (value === null || name === 'data' || name === 'data_base64') continue;
    if (typeof value === 'object') {
      throw new Refusal(400, `The CloudEvent attribute "${name}" must be a string, a number or a boolean.`);
    }
    attributes[name] = String(value);
  }
  return toEvent(attributes, structuredData(members.data, members.data_base64, attributes.datacontenttype, onPayload));
}

/** Gives the data that the same event would have in binary mode. */
function structuredData(
  data: unknown,
  base64: unknown,
  contentType: string | undefined,
  onPayload?: OnPayload,
): unknown {
  const decode = (payload: Buffer, type: string | undefined): unknown => {
    onPayload?.(payload, type);
    return decodePayload(payload, type);
  };
  if (base64 != null) {
    if (data != null) {
      throw new Refusal(400, 'A CloudEvent cannot have both "data" and "data_base64". Send one of them.');
    }
    if (typeof base64 !== 'string' || base64.length % 4 !== 0 || !/^[A-Za-z0-9+/]*={0,2}$/.test(base64)) {
      throw new Refusal(400, 'The CloudEvent\'s "data_base64" is not base64. Use the standard alphabet, with padding.');
    }
    return decode(Buffer.from(base64, 'base64'), contentType);
  }
  if (typeof data !== 'string' || !contentType || isJsonType(mediaType(contentType))) return data;
  return decode(Buffer.from(data), mediaType(contentType));
}

function toEvent(attributes: Record<string, string | undefined>, data: unknown): JobEvent {
  const missing = REQUIRED.filter((name) => !attributes[name]);
  if (missing.length > 0) {
    throw new Refusal(400, `The CloudEvent has no ${missing.join(', ')}. Every event needs ${REQUIRED.join(', ')}.`);
  }
  const { specversion, id, type, source, subject, time, datacontenttype, dataschema, ...extensions } = attributes;
  if (specversion !== '1.0') {
    throw new Refusal(400, `The CloudEvent has specversion "${specversion}". Send version 1.0.`);
  }
  return {
    data,
    id,
    type,
    source,
    subject,
    time,
    dataContentType: datacontenttype,
    dataSchema: dataschema,
    extensions,
  };
}

/**
 * Escapes and quotes stay, as Knative passes a value on as it is. The value is UTF-8, except that
 * the Kafka dispatcher writes the attributes of a Kafka record in Latin-1.
 */
function decodeHeader(value: string): string {
  if (!/[\x80-\xff]/.test(value)) return value;
  const bytes = Buffer.from(value, 'latin1');
  return isUtf8(bytes) ? bytes.toString() : value;
}
