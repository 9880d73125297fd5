import { frame, unframe } from './framing';
import type { InputBatch, InputRecord } from './ports';
import type { Attributes } from '../contract/topology';

// How records travel from a connector to the dispatcher.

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
  return frame(head, [...records.map(({ event }) => event.body), ...values]);
}

export function decodeRecords(message: Buffer): Required<RecordsMessage> {
  const { head, take } = unframe<Head>(message);
  const records = head.records.map(({ attributes, bytes, place, problem }) => ({
    event: { attributes, body: take(bytes) },
    place,
    problem,
  }));
  const changes = new Map(head.changes.map(([key, bytes]) => [key, bytes === null ? null : take(bytes)]));
  return { records, changes };
}
