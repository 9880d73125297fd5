import { isAscii, isUtf8 } from 'node:buffer';
import { FORM_TYPE, isJsonType, isTextType, mediaType } from '../shared/payload';

// What V8 spends on each part of a parsed value, in bytes, rounded up.
const CONTAINER = 64;
const KEY = 96;
const STRING = 24;
const ELEMENT = 24;
/** JSON.parse keeps a stack of what is open, and doubles it as it grows. */
const LEVEL = 192;
const FIELD = 256;
/** A native search is quicker than a loop only for a string that is longer than this. */
const SHORT_STRING_BYTES = 64;
const WORTH_A_LOOK_BYTES = 1024;

const [QUOTE, BACKSLASH, COLON, COMMA, AMPERSAND, OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] =
  Buffer.from('"\\:,&{}[]');

/** About the most memory that parsing a body can take. JSON may take from 2 to over 20 times its size. */
export function parsingCost(body: Buffer, contentType: string | undefined): number {
  if (body.length === 0) return 0;
  if (!contentType) return isUtf8(body) ? jsonCost(body) : 0;
  const type = mediaType(contentType);
  if (isJsonType(type)) return jsonCost(body);
  if (type === FORM_TYPE) return formCost(body);
  return isTextType(type) ? textCost(body) : 0;
}

/** Of a request's head, with its headers and its query parsed. */
export function headCost(rawHeaders: readonly string[], url: string): number {
  let cost = url.length * (url.includes('?') ? 32 : 2);
  for (const text of rawHeaders) cost += KEY + 2 * text.length;
  return cost;
}

function textCost(body: Buffer): number {
  return body.length * (body.length > WORTH_A_LOOK_BYTES && isAscii(body) ? 1 : 2);
}

function formCost(body: Buffer): number {
  let fields = 1;
  for (let index = 0; index < body.length; index++) if (body[index] === AMPERSAND) fields++;
  return 4 * body.length + fields * FIELD;
}

function jsonCost(body: Buffer): number {
  // The whole text, and then the strings that are copied out of it. One escape can double a string's size.
  let cost = textCost(body) + 2 * body.length;
  let depth = 0;
  let deepest = 0;
  for (let index = 0; index < body.length; index++) {
    const byte = body[index];
    if (byte === QUOTE) {
      cost += STRING;
      index = closingQuote(body, index);
    } else if (byte === COMMA) {
      cost += ELEMENT;
    } else if (byte === COLON) {
      cost += KEY;
    } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
      cost += CONTAINER;
      if (++depth > deepest) deepest = depth;
    } else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) {
      depth--;
    }
  }
  return cost + deepest * LEVEL;
}

function closingQuote(body: Buffer, opening: number): number {
  let index = opening + 1;
  while (index < body.length) {
    const end = Math.min(index + SHORT_STRING_BYTES, body.length);
    for (; index < end; index += body[index] === BACKSLASH ? 2 : 1) if (body[index] === QUOTE) return index;
    const from = index;
    index = body.indexOf(QUOTE, from);
    if (index < 0) break;
    // The loop tells whether the backslashes before it escape it.
    while (index > from && body[index - 1] === BACKSLASH) index--;
  }
  return body.length;
}
