import type { HeaderList } from './refusal';

/** The `ce-` headers of a binary-mode CloudEvent that happens now. */
export function eventHeaders(attributes: Readonly<Record<string, string | number | boolean | undefined>>): HeaderList {
  return Object.entries({ specversion: '1.0', time: new Date().toISOString(), ...attributes })
    .filter(([, value]) => value != null)
    .map(([name, value]) => [`ce-${name}`, encodeHeader(String(value))]);
}

/** The `source` of the events that a function sends. */
export function functionSource(name: string): string {
  return `/functions/${name}`;
}

/** The HTTP binding percent-encodes space, `"`, `%` and all but printable ASCII. */
function encodeHeader(value: string): string {
  return value.replace(/[^!#$&-~]+/g, (text) => Buffer.from(text).toString('hex').toUpperCase().replace(/../g, '%$&'));
}
