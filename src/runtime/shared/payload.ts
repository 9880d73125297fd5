import { isUtf8 } from 'node:buffer';
import { toJson } from './json';
import { Refusal } from './refusal';

export interface Payload {
  readonly contentType: string;
  readonly body: string | Uint8Array;
}

export const TEXT_TYPE = 'text/plain; charset=utf-8';
export const BINARY_TYPE = 'application/octet-stream';
export const JSON_TYPE = 'application/json';
export const FORM_TYPE = 'application/x-www-form-urlencoded';

export function mediaType(contentType: string): string {
  if (contentType === JSON_TYPE) return JSON_TYPE;
  const end = contentType.indexOf(';');
  return (end < 0 ? contentType : contentType.slice(0, end)).trim().toLowerCase();
}

export function isJsonType(type: string): boolean {
  return type === JSON_TYPE || type.endsWith('/json') || type.endsWith('+json');
}

export function isTextType(type: string): boolean {
  return type.startsWith('text/') || type === 'application/xml' || type.endsWith('+xml');
}

export function decodePayload(body: Buffer, contentType: string | undefined): unknown {
  if (body.length === 0) return undefined;
  if (!contentType) return parseUntyped(body);
  const type = mediaType(contentType);
  if (isJsonType(type)) return parseJson(body);
  if (type === FORM_TYPE) return parseForm(body, charsetOf(contentType));
  return isTextType(type) ? decodeText(body, charsetOf(contentType)) : body;
}

export function encodePayload(value: unknown): Payload | undefined {
  if (value === undefined || value === null) return undefined;
  if (typeof value === 'string') return { contentType: TEXT_TYPE, body: value };
  if (ArrayBuffer.isView(value)) {
    return { contentType: BINARY_TYPE, body: new Uint8Array(value.buffer, value.byteOffset, value.byteLength) };
  }
  if (value instanceof ArrayBuffer) return { contentType: BINARY_TYPE, body: new Uint8Array(value) };
  const body = toJson(value);
  if (body === undefined) {
    throw new TypeError(`A ${typeof value} cannot be sent. Use a string, bytes or a value that JSON can hold.`);
  }
  return { contentType: JSON_TYPE, body };
}

export function parseJson(body: Buffer): unknown {
  const text = decodeUtf8(body);
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Refusal(
      400,
      `The body is not valid JSON (${(error as Error).message}). Correct it, or send another Content-Type.`,
    );
  }
}

/** Parses a query or a form. The result has no prototype, so that any name is just a name. */
export function parseFields(text: string): Record<string, string> {
  const fields: Record<string, string> = Object.create(null);
  if (text === '') return fields;
  // The `&` stops URLSearchParams from dropping a leading `?`.
  for (const [name, value] of new URLSearchParams(`&${text}`)) fields[name] = value;
  return fields;
}

/** A form's charset is that of the bytes which its escapes stand for. */
function parseForm(body: Buffer, charset: string): Record<string, string> {
  if (charset === 'utf-8') return parseFields(decodeUtf8(body));
  const decode = (part: string): string => {
    const bytes = part.replace(/\+|%([0-9a-f]{2})/gi, (_, hex?: string) =>
      String.fromCharCode(parseInt(hex ?? '20', 16)),
    );
    return decodeText(Buffer.from(bytes, 'latin1'), charset);
  };
  const fields: Record<string, string> = Object.create(null);
  for (const [, name, value] of body.toString('latin1').matchAll(/(?=[^&])([^&=]*)=?([^&]*)/g)) {
    fields[decode(name)] = decode(value);
  }
  return fields;
}

/** An event with no `datacontenttype` holds JSON, and a broker passes it on with no Content-Type. */
function parseUntyped(body: Buffer): unknown {
  try {
    return parseJson(body);
  } catch {
    return body;
  }
}

function decodeUtf8(body: Buffer): string {
  if (!isUtf8(body)) {
    throw new Refusal(400, `The body is not valid UTF-8. Encode it as UTF-8, or send it as ${BINARY_TYPE}.`);
  }
  const text = body.toString();
  return text.startsWith('\uFEFF') ? text.slice(1) : text;
}

function charsetOf(contentType: string): string {
  return /;\s*charset="?([^";\s]+)/i.exec(contentType)?.[1].toLowerCase() ?? 'utf-8';
}

function decodeText(body: Buffer, charset: string): string {
  if (charset === 'utf-8') return decodeUtf8(body);
  // TextDecoder takes "utf-16" for little-endian, whatever the byte order mark says.
  const encoding = charset === 'utf-16' && body[0] === 0xfe && body[1] === 0xff ? 'utf-16be' : charset;
  try {
    // Unless it streams, Node 20 and 22 read windows-1252 as Latin-1, which has no euro sign.
    const decoder = new TextDecoder(encoding, { fatal: true });
    return decoder.decode(body, { stream: true }) + decoder.decode();
  } catch (error) {
    if (error instanceof RangeError) throw new Refusal(415, `The charset "${charset}" is not supported. Send UTF-8.`);
    throw new Refusal(400, `The body is not valid ${charset}. Name its real charset in Content-Type.`);
  }
}
