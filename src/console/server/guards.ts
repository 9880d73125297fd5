import { timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { ConsoleError } from '../backend';

/** Any port, as a tunnel may change it. A name that a stranger's DNS points at this machine is none of these. */
const LOOPBACK_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?$/i;

/** The page runs only its own files, reaches only its own server, and cannot turn text into markup. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
];

export const GUARD_HEADERS: Readonly<Record<string, string>> = {
  'content-security-policy': POLICY.join('; '),
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

export function isLoopback({ host = '' }: IncomingHttpHeaders): boolean {
  return LOOPBACK_HOST.test(host);
}

export function checkHost(headers: IncomingHttpHeaders): void {
  if (!isLoopback(headers)) throw new ConsoleError('The console answers only as localhost or 127.0.0.1.', 403);
}

/** A page on another port of this machine is a stranger too. Only a program that is no browser sends no origin. */
export function checkOrigin({ host, origin, 'sec-fetch-site': site }: IncomingHttpHeaders): void {
  if ((origin ?? `http://${host}`) !== `http://${host}` || (site ?? 'same-origin') !== 'same-origin') {
    throw new ConsoleError('Only the console’s own page may ask it.', 403);
  }
}

/** The token is no cookie, which a browser would send to every port of this machine. */
export function checkToken({ authorization = '' }: IncomingHttpHeaders, token: string): void {
  const [given, wanted] = [Buffer.from(authorization), Buffer.from(`Bearer ${token}`)];
  if (given.length !== wanted.length || !timingSafeEqual(given, wanted)) {
    throw new ConsoleError('Open the whole address that "cdk8s-fn console" has printed. It ends with a token.', 401);
  }
}
