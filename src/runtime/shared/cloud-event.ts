import { isUtf8 } from 'node:buffer';
import type { JobEvent } from './handler';
import { randomId } from './ids';
import { readEvent, readStructuredEvent } from './incoming-event';
import { isJsonType, JSON_TYPE, mediaType } from './payload';
import { Refusal } from './refusal';
import { attributeHeader, attributeText } from '../../contract/event-attributes';
import type { Attributes } from '../../contract/topology';
import { memberText } from '../../rules/json-member';

export interface Message {
  readonly headers: Readonly<Record<string, string | undefined>>;
  readonly body: Buffer;
}

export interface Answer extends Message {
  readonly status: number;
  /** The one header whose values cannot be joined. */
  readonly cookies?: readonly string[];
}

/** An event on its way. As in Knative, its data is never parsed. */
export interface CloudEvent {
  readonly attributes: Attributes;
  readonly body: Buffer;
  /** How many more times a reply to it may enter a broker. Only a dead letter sees it. */
  readonly hopsLeft?: number;
}

const STRUCTURED_TYPE = 'application/cloudevents+json';
/** Needs no encoding in any header. */
const PLAIN_TEXT = /^[\w.:/-]*$/;
const UTF8_TEXT_TYPE = /^text\/[^;]*(; *charset=utf-8)?$/i;

/** An event that happens now. */
export function createEvent(attributes: Readonly<Record<string, string | undefined>>, body: Buffer): CloudEvent {
  const own = { specversion: '1.0', id: randomId(), time: new Date().toISOString() };
  return { attributes: { ...own, ...attributesFrom(attributes) }, body };
}

/** Those of the values that are set, as text that a header can carry. */
export function attributesFrom(values: Readonly<Record<string, string | undefined>>): Attributes {
  return Object.fromEntries(Object.entries(defined(values)).map(([name, value]) => [name, attributeText(name, value)]));
}

/** The bytes of data that is given as in a structured event. */
export function bodyOf(data: unknown, contentType: string = JSON_TYPE): Buffer {
  if (data === undefined) return Buffer.alloc(0);
  return Buffer.from(typeof data === 'string' && !isJsonType(mediaType(contentType)) ? data : JSON.stringify(data));
}

/** The event that a message carries in either mode, or nothing. Throws a `Refusal` for a malformed one. `known` saves reading it again. */
export function eventIn({ headers, body }: Message, known?: JobEvent): CloudEvent | undefined {
  const isStructured = mediaType(headers['content-type'] ?? '').startsWith('application/cloudevents');
  const parsed = known ?? readEvent(headers, isStructured ? body : Buffer.alloc(0));
  if (parsed === undefined) return undefined;
  if (!isStructured) return { attributes: attributesIn(parsed), body };
  const text = new TextDecoder().decode(body);
  return fromEnvelope(JSON.parse(text), () => Buffer.from(memberText(text, 'data')!), parsed);
}

/**
 * The event of a parsed text in the JSON format. Throws a `Refusal` for a malformed one.
 *
 * @param writtenData Gives `data` as it was written, since parsing rounds large numbers.
 */
export function fromEnvelope(
  envelope: { readonly data?: unknown; readonly data_base64?: string },
  writtenData: () => Buffer,
  parsed: JobEvent = readStructuredEvent(envelope),
): CloudEvent {
  const attributes = attributesIn(parsed);
  const { data, data_base64: base64 } = envelope;
  if (base64) return { attributes, body: Buffer.from(base64, 'base64') };
  if (data == null) return { attributes, body: Buffer.alloc(0) };
  const isText = typeof data === 'string' && !isJsonType(mediaType(parsed.dataContentType ?? JSON_TYPE));
  return { attributes, body: isText ? Buffer.from(data) : writtenData() };
}

function attributesIn({
  id,
  type,
  source,
  subject,
  time,
  dataContentType,
  dataSchema,
  extensions,
}: JobEvent): Attributes {
  const misnamed = Object.keys(extensions).find((name) => !/^[a-z0-9]+$/.test(name));
  if (misnamed !== undefined) {
    throw new Refusal(400, `"${misnamed}" cannot name an attribute. Use lower-case letters and digits.`);
  }
  const [datacontenttype, dataschema] = [dataContentType, dataSchema];
  return defined({ specversion: '1.0', id, type, source, subject, time, datacontenttype, dataschema, ...extensions });
}

/** The event of a text in the JSON format. Throws a `Refusal` for a malformed one. */
export function parseEvent(json: string): CloudEvent {
  return eventIn({ headers: { 'content-type': STRUCTURED_TYPE }, body: Buffer.from(json) })!;
}

export function toBinaryMessage({ attributes, body }: CloudEvent): Message {
  const headers: Record<string, string> = { 'ce-specversion': '1.0' };
  for (const name in attributes) {
    const value = attributes[name];
    if (name === 'datacontenttype') headers['content-type'] = value;
    else headers[`ce-${name}`] = PLAIN_TEXT.test(value) ? value : attributeHeader(name, value)[1];
  }
  return { headers, body };
}

export function toStructuredMessage(event: CloudEvent): Message {
  return { headers: { 'content-type': STRUCTURED_TYPE }, body: Buffer.from(envelopeOf(event).join('')) };
}

/** An event in the JSON format, in pieces, so that large data is not copied. */
export function envelopeOf({ attributes, body }: CloudEvent): (string | Buffer)[] {
  const head = JSON.stringify(attributes).slice(0, -1);
  if (body.length === 0) return [`${head}}`];
  const { datacontenttype: contentType = JSON_TYPE } = attributes;
  if (isJsonType(mediaType(contentType))) {
    // As it is, since parsing would round large numbers. Latin-1 is quicker to read, and gives the same verdict.
    if (isUtf8(body) && isJson(body.toString('latin1'))) return [`${head},"data":`, body, '}'];
  } else if (UTF8_TEXT_TYPE.test(contentType) && isUtf8(body)) {
    return [`${head},"data":${JSON.stringify(body.toString())}}`];
  }
  return [`${head},"data_base64":"${body.toString('base64')}"}`];
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function defined(values: Readonly<Record<string, string | undefined>>): Record<string, string> {
  const result: Record<string, string> = {};
  for (const name in values) {
    const value = values[name];
    if (value !== undefined) result[name] = value;
  }
  return result;
}
