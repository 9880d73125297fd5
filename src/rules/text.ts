import { isUtf8 } from 'node:buffer';

const UTF_16: Readonly<Record<string, string>> = { fffe: 'utf-16le', feff: 'utf-16be' };

/** The text of a user's file, or nothing if it is not text. It is UTF-8, unless a byte order mark says UTF-16. */
export function textOrNothing(bytes: Buffer): string | undefined {
  const { text, faultAt } = read(bytes);
  return faultAt < 0 ? text : undefined;
}

/**
 * The same, for a file that must be text.
 * @param toError Makes the caller's kind of error from a message that names the file, the line and the fix.
 */
export function decodeText(bytes: Buffer, name: string, toError: (message: string) => Error): string {
  const { text, faultAt } = read(bytes);
  if (faultAt < 0) return text;
  const line = text.slice(0, faultAt).split('\n').length;
  throw toError(`${name}:${line}: this is not valid UTF-8 text. Save the file as UTF-8.`);
}

export function hasByteOrderMark(bytes: Buffer): boolean {
  return /^(efbbbf|fffe|feff)/.test(bytes.toString('hex', 0, 3));
}

/** UTF-8, unless a byte order mark says UTF-16. */
export function encodingOf(bytes: Buffer): string {
  return UTF_16[bytes.toString('hex', 0, 2)] ?? 'utf-8';
}

/** The decoder writes U+FFFD for a bad byte. Valid UTF-8 may hold that character too. */
function read(bytes: Buffer): { text: string; faultAt: number } {
  const text = new TextDecoder(encodingOf(bytes)).decode(bytes);
  return { text, faultAt: isUtf8(bytes) ? text.indexOf('\0') : text.search(/[\0\uFFFD\p{Surrogate}]/u) };
}

/** Orders by code unit, as `localeCompare` would make the order depend on the machine. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}
