import { unescape } from 'node:querystring';

/** S3 encodes a key as a form does, with `+` for a space. */
export function decodeKey(encoded: string): string {
  return unescape(encoded.replaceAll('+', ' '));
}

/** A listing has an ETag in quotes, and a notification has it bare. */
export function unquoted(etag: string = ''): string {
  return etag.replace(/^"|"$/g, '');
}
