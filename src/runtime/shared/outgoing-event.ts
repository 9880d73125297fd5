import type { HeaderList } from './refusal';
import { attributeHeader } from '../../contract/event-attributes';

/** The `ce-` headers of a binary-mode CloudEvent that happens now. */
export function eventHeaders(attributes: Readonly<Record<string, string | number | boolean | undefined>>): HeaderList {
  return Object.entries({ specversion: '1.0', time: new Date().toISOString(), ...attributes })
    .filter(([, value]) => value != null)
    .map(([name, value]) => attributeHeader(name, String(value)));
}

/** The `source` of the events that a function sends. */
export function functionSource(name: string): string {
  return `/functions/${name}`;
}
