import { unescape } from 'node:querystring';
import type { PlatformCall } from './platform';

/** A request in variables, as OpenFaaS's classic watchdog gives it. Each name starts with `Http_`. */
export function requestVariables({
  method,
  path,
  rawQuery,
  headers,
  body,
}: Pick<PlatformCall, 'method' | 'path' | 'rawQuery' | 'headers' | 'body'>): NodeJS.ProcessEnv {
  const variables: NodeJS.ProcessEnv = {};
  for (const [name, value] of Object.entries(headers)) {
    // HTTP clients would take Http_Proxy for their own setting.
    if (name === 'proxy') continue;
    const words = name.replace(/(^|-)./g, (start) => start.toUpperCase());
    variables[`Http_${words.replaceAll('-', '_')}`] = value?.replaceAll('\0', '');
  }
  return {
    ...variables,
    Http_Method: method,
    Http_Path: unescape(path).replaceAll('\0', ''),
    Http_Query: rawQuery || undefined,
    Http_ContentLength: String(body.length),
    Http_Content_Length: String(body.length),
  };
}
