import type * as Crypto from 'node:crypto';
import { createRequire } from 'node:module';

const PROCESS_ID = randomHex();
const REQUEST_ID = /^[\w.:-]{1,128}$/;

let calls = 0;
let loadedCrypto: typeof Crypto | undefined;

/** The id that a proxy gave the request, if it is fit for a log, so that one search finds the lines of both. */
export function callId(requestId?: string): string {
  return requestId !== undefined && REQUEST_ID.test(requestId) ? requestId : `${PROCESS_ID}-${++calls}`;
}

/** Twelve digits: enough to tell things apart, and no secret. */
export function randomHex(): string {
  return Math.floor(Math.random() * 2 ** 48)
    .toString(16)
    .padStart(12, '0');
}

export function randomId(): string {
  return crypto().randomUUID();
}

export function derivedId(parts: readonly unknown[]): string {
  return crypto().createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32);
}

/** It takes over a megabyte, which a function that sends no events need not pay. */
function crypto(): typeof Crypto {
  return (loadedCrypto ??= createRequire(__filename)('node:crypto'));
}
