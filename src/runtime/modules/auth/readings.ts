import { unescape } from 'node:querystring';
import type { RequestHead } from '../../server/guard';

// The ways in which a web framework, or its usual middleware, may read one request.

const METHOD_HEADERS = ['x-http-method-override', 'x-http-method', 'x-method-override'];
const PATH_HEADERS = ['x-original-url', 'x-rewrite-url'];
const OVERRIDES = [...METHOD_HEADERS, ...PATH_HEADERS, 'forwarded'];
const UNPLAIN_PATH = /[^a-z\d_.~/-]|.\/$/;
/** Some routers end a path at one of these. Python's `$` also matches before a last line break. */
const PATH_END = /[#;]|%(?:23|3[bf]|[01][\da-f])/i;
const ORIGIN = /^[a-z]+:\/\/[^/]*/i;
const FORWARDED_HOST = /\bhost="?([^";,]*)/gi;

/** True of most requests, and cheap to tell. The others need each of their readings checked. */
export function hasOneReading({ path, rawQuery, headers }: RequestHead, routedBy: string): boolean {
  const { host = routedBy, 'x-forwarded-host': forwarded = routedBy } = headers;
  return (
    !UNPLAIN_PATH.test(path) &&
    !unescape(rawQuery).includes('method') &&
    OVERRIDES.every((name) => headers[name] === undefined) &&
    host === routedBy &&
    forwarded === routedBy
  );
}

export function methodsOf({ method, headers, rawQuery }: RequestHead): Set<string> {
  const methods = new Set([method]);
  const overrides = METHOD_HEADERS.flatMap((name) => headers[name]?.split(',') ?? []);
  if (rawQuery !== '') overrides.push(...new URLSearchParams(rawQuery).getAll('_method'));
  for (const override of overrides) methods.add(override.trim().toUpperCase());
  return methods;
}

/** The hosts that a request's headers name, beside the one that it was routed by. */
export function otherHostsOf({ headers }: RequestHead, routedBy: string): string[] {
  const { host = routedBy, 'x-forwarded-host': listed, forwarded } = headers;
  const hosts = [host, ...(listed?.split(',') ?? [])];
  if (forwarded) for (const [, name] of forwarded.matchAll(FORWARDED_HOST)) hosts.push(name);
  return hosts.map((name) => name.trim()).filter((name) => name !== routedBy);
}

/** Each in the form that `loosen` gives. `handlerPath` is the request's own path, less what a handler style takes off. */
export function pathsOf({ path, headers }: RequestHead, handlerPath: string): Set<string> {
  const overrides = PATH_HEADERS.flatMap((name) => headers[name]?.replace(ORIGIN, '').split('?', 1) ?? []);
  const paths = new Set<string>();
  for (const whole of handlerPath === path ? [path, ...overrides] : [path, handlerPath, ...overrides]) {
    const end = whole.search(PATH_END);
    paths.add(loosen(whole, false));
    if (end >= 0) paths.add(loosen(whole.slice(0, end), false));
  }
  return paths;
}

/** Express takes `/ADMIN` and `/admin/` for `/admin`, and some routers drop the `;a` of a segment. */
export function loosen(path: string, isPattern: boolean): string {
  const fold = (part: string): string => encodeURIComponent(unescape(part.split(';')[0]).toUpperCase().toLowerCase());
  const segments = path.split('/').map((part) => (isPattern && part.startsWith('{') ? part : fold(part)));
  return segments.join('/').replace(/(?<=.)\/$/, '');
}
