import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { validateHeaderName, validateHeaderValue } from 'node:http';
import { attributeHeader } from '../../contract/event-attributes';
import type { HttpHeaders } from '../../kube/client/pod-request';
import { RunnerError } from '../../kube/errors';
import { INVOKE_EVENT } from '../../rules/job-event';
import { hasByteOrderMark, textOrNothing } from '../../rules/text';
import type { InvokeOptions } from '../options';
import { isText } from '../replay/body';

/** What an invocation sends, checked, whatever it goes to. */
export interface Message {
  /** By lower-case name. An event's attributes are not among them. */
  readonly headers: HttpHeaders;
  readonly body: Buffer;
  /** Set if the body is to be sent as an event. */
  readonly event?: { readonly type: string; readonly source: string; readonly id: string };
}

export function messageOf({ headers: given = {}, body: content = '', event }: InvokeOptions): Message {
  const headers: Record<string, string | string[]> = Object.create(null);
  for (const [name, value] of Object.entries(given)) {
    const values = [...[headers[name.toLowerCase()] ?? []].flat(), ...[value].flat()];
    checkHeader(name, values);
    headers[name.toLowerCase()] = values.length === 1 ? values[0] : values;
  }
  const body = asUtf8(Buffer.from(content), headers['content-type']?.toString());
  if (body.length > 0) headers['content-type'] ??= contentTypeOf(body);
  if (!event) return { headers, body };

  const { type, source = headers['ce-source'] ?? INVOKE_EVENT.source, id = headers['ce-id'] ?? randomUUID() } = event;
  return {
    headers,
    body,
    event: { type: attribute('type', type), source: attribute('source', source), id: attribute('id', id) },
  };
}

function attribute(name: string, value: unknown): string {
  if (typeof value === 'string' && value !== '') return value;
  throw new RunnerError('input', `The ${name} of an event must be one text, and cannot be empty.`);
}

/** The headers as they go on the wire, with those of an event in binary mode. */
export function wireHeadersOf({ headers, event }: Message): HttpHeaders {
  const attributes = Object.entries(event ? { specversion: '1.0', ...event } : {});
  return Object.fromEntries([
    ...Object.entries(headers).map(([name, value]) => [
      name,
      typeof value === 'string' ? asBytes(value) : value.map(asBytes),
    ]),
    ...attributes.map(([name, value]) => attributeHeader(name, value)),
  ]);
}

/** Whether it is an event, be it by headers of the user's own. */
export function isEvent({ headers, event }: Message): boolean {
  return (
    event !== undefined || 'ce-type' in headers || /^application\/cloudevents/i.test(String(headers['content-type']))
  );
}

export function isJson(body: Buffer): boolean {
  try {
    JSON.parse(body.toString());
    return isUtf8(body);
  } catch {
    return false;
  }
}

/**
 * Windows saves text with a byte order mark, often as UTF-16, and JSON may have neither (RFC 8259, 8.1). Such a file is sent
 * as plain UTF-8. Other bytes stay as they are, and so does a body whose given type is not JSON or names a charset.
 */
export function asUtf8(body: Buffer, contentType: string | undefined): Buffer {
  if (!hasByteOrderMark(body) || (contentType !== undefined && !/[/+]json$/i.test(contentType))) return body;
  const text = Buffer.from(textOrNothing(body) ?? body);
  return isText(text) ? text : body;
}

function contentTypeOf(body: Buffer): string {
  if (!isUtf8(body) || body.includes(0)) return 'application/octet-stream';
  return isJson(body) ? 'application/json' : 'text/plain; charset=utf-8';
}

/** Node writes each character of a header as one byte. */
export function asBytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}

/** The value is not repeated, as it may be a credential. */
function checkHeader(name: string, values: readonly string[]): void {
  try {
    validateHeaderName(name);
  } catch {
    throw new RunnerError('input', `"${name}" cannot be the name of a header: use letters, digits and hyphens.`);
  }
  try {
    values.forEach((value) => validateHeaderValue(name, asBytes(value)));
  } catch {
    throw new RunnerError('input', `The header "${name}" must be text with no line break or control character.`);
  }
}
