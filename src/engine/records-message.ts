import type { InputBatch, InputRecord } from './ports';
import type { Attributes } from '../contract/topology';

// How records travel from a connector to the dispatcher: a line of JSON, and then the bytes that it describes. The
// JSON format of CloudEvents would parse all data twice, and would not keep it byte for byte.

export interface RecordsMessage {
  readonly records: readonly InputRecord[];
  readonly changes?: InputBatch['changes'];
}

interface Head {
  readonly records: readonly (Omit<InputRecord, 'event'> & {
    readonly attributes: Attributes;
    readonly bytes: number;
  })[];
  readonly changes: readonly (readonly [key: string, bytes: number | null])[];
}

export function encodeRecords({ records, changes = new Map() }: RecordsMessage): Buffer {
  const head: Head = {
    records: records.map(({ event: { attributes, body }, place, problem }) => ({
      attributes,
      bytes: body.length,
      place,
      problem,
    })),
    changes: [...changes].map(([key, value]) => [key, value && value.length]),
  };
  const values = [...changes.values()].filter((value) => value !== null);
  return Buffer.concat([
    Buffer.from(`${JSON.stringify(head)}\n`),
    ...records.map(({ event }) => event.body),
    ...values,
  ]);
}

export function decodeRecords(message: Buffer): Required<RecordsMessage> {
  let at = message.indexOf('\n') + 1;
  const head: Head = JSON.parse(message.toString('utf8', 0, at));
  const take = (bytes: number): Buffer => message.subarray(at, (at += bytes));
  const records = head.records.map(({ attributes, bytes, place, problem }) => ({
    event: { attributes, body: take(bytes) },
    place,
    problem,
  }));
  const changes = new Map(head.changes.map(([key, bytes]) => [key, bytes === null ? null : take(bytes)]));
  if (at !== message.length) throw new Error('The message is not as long as its first line says.');
  return { records, changes };
}
