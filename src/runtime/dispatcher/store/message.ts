import { percentEncode } from '../../../contract/event-attributes';
import type { Entry, Marks, Stored } from '../../../engine/ports';
import type { CloudEvent } from '../../shared/cloud-event';
import { derivedId } from '../../shared/ids';
import { type MsgHdrs, MsgHdrsImpl } from '../nats';

// An entry as a NATS message: a CloudEvent in binary mode, with headers of our own. CONTRIBUTING.md states the format.

export interface Decoded {
  readonly event: CloudEvent;
  readonly marks: Marks;
  readonly due?: number;
}

/** What the NATS binding of CloudEvents has percent-encoded in a header. */
const NOT_IN_ATTRIBUTE = /[^!#$&-~]+/g;
const NOT_IN_MARK = /[^ -$&-~]+/g;
const MAX_MARK_BYTES = 280;

/** The most that an entry grows by when it is delayed, or becomes a dead letter. */
export const MARKS_BYTES = MAX_MARK_BYTES + 120;

/** @param target Where the server is to put the event when it is due. */
export function headersOf({ event: { attributes, hopsLeft }, id, marks, due }: Entry, target?: string): MsgHdrs {
  const record: Record<string, string[]> = { 'Nats-Msg-Id': [id] };
  for (const name in attributes) record[`ce-${name}`] = [percentEncode(attributes[name], NOT_IN_ATTRIBUTE)];
  if (hopsLeft !== undefined) record['fn-hops'] = [String(hopsLeft)];
  for (const [name, value] of marks ? Object.entries(marks) : []) {
    if (value !== undefined) record[`fn-${name === 'isAlone' ? 'alone' : name}`] = [markText(String(value))];
  }
  if (due !== undefined) record['fn-due'] = [String(Math.ceil(due))];
  if (target !== undefined) {
    record['Nats-Schedule'] = [`@at ${new Date(Math.ceil(due!)).toISOString()}`];
    record['Nats-Schedule-Target'] = [target];
  }
  return MsgHdrsImpl.fromRecord(record);
}

/** The id under which a message of a queue's first stream goes into its log, whoever reads it and however. */
export function releaseIdOf({ queue, position, storedAt }: Pick<Stored, 'queue' | 'position' | 'storedAt'>): string {
  return derivedId([queue, position, Math.floor(storedAt), 'release']);
}

/** About what the server stores for an event. */
export function storedBytesOf({ attributes, body }: CloudEvent): number {
  let bytes = body.length + 150;
  for (const name in attributes) bytes += name.length + attributes[name].length + 8;
  return bytes;
}

/** Reads the `ce-` headers of a message in any case, as the binding asks. */
export function decode(headers: MsgHdrs | undefined, data: Uint8Array): Decoded {
  const attributes: Record<string, string> = {};
  const own: Record<string, string | undefined> = {};
  for (const entry of headers ?? []) {
    const name = entry[0].toLowerCase();
    const value = entry[1][0];
    if (name.startsWith('ce-')) attributes[name.slice(3)] = percentDecode(value);
    else if (name.startsWith('fn-')) own[name.slice(3)] = percentDecode(value);
  }
  const number = (name: string): number | undefined => (own[name] === undefined ? undefined : Number(own[name]));
  return {
    event: { attributes, body: Buffer.from(data.buffer, data.byteOffset, data.length), hopsLeft: number('hops') },
    marks: {
      attempts: number('attempts'),
      breaks: number('breaks'),
      status: number('status'),
      reason: own.reason,
      ...(own.alone && { isAlone: true }),
      ...(own.failed && { failed: number('failed') }),
    },
    due: number('due'),
  };
}

/** A long one is cut between two characters. */
function markText(value: string): string {
  let text = '';
  for (const character of value) {
    const encoded = percentEncode(character, NOT_IN_MARK);
    if (text.length + encoded.length > MAX_MARK_BYTES) break;
    text += encoded;
  }
  return text.trim();
}

function percentDecode(text: string): string {
  try {
    return text.includes('%') ? decodeURIComponent(text) : text;
  } catch {
    // Someone else's publisher did not encode it.
    return text;
  }
}
