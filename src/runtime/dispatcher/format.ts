import { type MsgHdrs, MsgHdrsImpl } from './nats';
import type { DispatcherConfig } from '../../contract/dispatcher';
import { percentEncode } from '../../contract/event-attributes';
import type { CloudEvent } from '../shared/cloud-event';
import { derivedId } from '../shared/ids';

// How events are stored. Every later release must read this format: docs/durable-events.md states it.

export const FORMAT = 1;
export const Metadata = { OWNER: 'cdk8s-fn/owner', FORMAT: 'cdk8s-fn/format' } as const;
export const CONSUMER = 'dispatcher';

/** What is stored beside an event's attributes. */
export interface Marks {
  /** The tries that have failed. */
  readonly attempts?: number;
  /** When a waiting event is due, in milliseconds since 1970. */
  readonly due?: number;
  /** Of a dead letter. */
  readonly status?: number;
  readonly reason?: string;
}

/** A stream, and the subject in it that belongs to one queue. */
export interface Place {
  readonly stream: string;
  readonly subject: string;
}

interface Stored {
  readonly headers?: MsgHdrs;
  readonly data: Uint8Array;
}

/** What the NATS binding of CloudEvents has percent-encoded in a header. */
const NOT_IN_HEADER = /[^!#$&-~]+/g;
const MAX_IDENTITY_LENGTH = 96;

/** The names of one dispatcher's streams and subjects. No Kubernetes name has an underscore, so none is ambiguous. */
export class Layout {
  public readonly prefix: string;
  public readonly waitingStream: string;
  public readonly deadStream: string;

  constructor({ namespace, name }: Pick<DispatcherConfig, 'namespace' | 'name'>) {
    this.prefix = `cdk8s-fn_${namespace}_${name}`;
    this.waitingStream = `${this.prefix}_waiting`;
    this.deadStream = `${this.prefix}_dead`;
  }

  public queue(name: string): Place {
    return { stream: `${this.prefix}_queue_${tokenOf(name)}`, subject: `${this.prefix}.queue.${tokenOf(name)}` };
  }

  public waiting(queue: string): Place {
    return { stream: this.waitingStream, subject: `${this.prefix}.waiting.${tokenOf(queue)}` };
  }

  public dead(queue: string): Place {
    return { stream: this.deadStream, subject: `${this.prefix}.dead.${tokenOf(queue)}` };
  }

  /** The name of a queue's consumer on someone else's stream. */
  public sourceConsumer(queue: string): string {
    return `${this.prefix}_${tokenOf(queue)}`;
  }

  public queueOf(subject: string): string {
    return subject.split('.')[2].replace('__', '/').replace('_', '.');
  }
}

function tokenOf(queue: string): string {
  return queue.replace('/', '__').replace('.', '_');
}

/** What makes two events the same. It has no space, and is hashed only if it is long, as the server keeps each in memory. */
export function identityOf({ attributes: { source, id } }: CloudEvent): string {
  const text = `${percentEncode(source, NOT_IN_HEADER)}"${percentEncode(id, NOT_IN_HEADER)}`;
  return text.length <= MAX_IDENTITY_LENGTH ? text : derivedId([text]);
}

/** The headers of an event in binary mode. The server stores one message for each `id`. */
export function headersOf({ attributes, hopsLeft }: CloudEvent, id: string, marks?: Marks): MsgHdrs {
  const record: Record<string, string[]> = { 'Nats-Msg-Id': [id] };
  for (const name in attributes) record[`ce-${name}`] = [percentEncode(attributes[name], NOT_IN_HEADER)];
  if (hopsLeft !== undefined) record['fn-hops'] = [String(hopsLeft)];
  for (const [name, value] of marks ? Object.entries(marks) : []) {
    if (value !== undefined) record[`fn-${name}`] = [percentEncode(String(value), NOT_IN_HEADER)];
  }
  return MsgHdrsImpl.fromRecord(record);
}

/** Reads the `ce-` headers of a message in any case, as the binding asks. */
export function decode({ headers, data }: Stored): { event: CloudEvent; marks: Marks } {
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
    marks: { attempts: number('attempts'), due: number('due'), status: number('status'), reason: own.reason },
  };
}

function percentDecode(text: string): string {
  try {
    return text.includes('%') ? decodeURIComponent(text) : text;
  } catch {
    // Someone else's publisher did not encode it.
    return text;
  }
}
