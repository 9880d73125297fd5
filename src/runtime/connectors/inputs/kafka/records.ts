import { IS_CONTROL, type KafkaRecord, type RecordsBatch } from '@platformatic/kafka';
import { MAX_BATCH_BYTES, Skip, skipOf } from './decompression';
import type { Position } from './offsets';
import {
  KAFKA_EVENT_TYPE,
  KAFKA_HEADER_PREFIX,
  kafkaEventSource,
  PARTITION_ATTRIBUTE,
} from '../../../../contract/inputs/kafka';
import type { InputRecord } from '../../../../engine/ports';
import type { InputHost } from '../../host';
import { recordOf } from '../../shared/record';

/** A batch of one partition. It may start before the offset that was asked for. */
export interface Fetched {
  readonly from: Position;
  readonly batch: RecordsBatch;
}

type Origin = Pick<InputHost, 'namespace' | 'trigger'>;

/** In a batch's attributes: the broker has stamped it, and its records' own times do not count. */
const HAS_APPEND_TIME = 0b1000;
const YEAR_10000 = 253_402_300_800_000n;
const NO_DATA = Buffer.alloc(0);

export function offsetAfter({ firstOffset, lastOffsetDelta }: RecordsBatch): bigint {
  return firstOffset + BigInt(lastOffsetDelta) + 1n;
}

/** A batch that ends a transaction has none. Nor has one of an aborted transaction, which the client empties. */
export function recordsIn(origin: Origin, { from, batch }: Fetched): InputRecord[] {
  if (has(batch, IS_CONTROL)) return [];
  if (skipOf(batch) === Skip.UNREADABLE) {
    const blank = { ...batch.records[0], key: null, offsetDelta: 0 };
    const place = `batch at offsets ${batch.firstOffset} to ${offsetAfter(batch) - 1n} of ${partitionName(from)}`;
    const problem = `it is damaged, or larger than ${MAX_BATCH_BYTES} bytes when unpacked`;
    return [{ event: toRecord(origin, from, batch, blank).event, place, problem }];
  }
  const skipped = Number(from.offset - batch.firstOffset);
  return batch.records
    .filter(({ offsetDelta }) => offsetDelta >= skipped)
    .map((record) => toRecord(origin, from, batch, record));
}

/** As Kafka's own tools write it. */
export function partitionName({ topic, partition }: Omit<Position, 'offset'>): string {
  return `${topic}-${partition}`;
}

function toRecord(
  { namespace, trigger }: Origin,
  from: Position,
  batch: RecordsBatch,
  record: KafkaRecord,
): InputRecord {
  const { topic, partition } = from;
  const offset = String(batch.firstOffset + BigInt(record.offsetDelta));
  const ms = has(batch, HAS_APPEND_TIME) ? batch.maxTimestamp : batch.firstTimestamp + record.timestampDelta;
  const key = record.key?.length ? record.key : undefined;
  const keyText = key?.toString();
  const { event, problem } = recordOf({
    body: record.value ?? NO_DATA,
    headers: record.headers.map(([name, value]) => [String(name), value?.toString() ?? '']),
    headerPrefix: KAFKA_HEADER_PREFIX,
    wrapper: {
      id: `partition:${partition}/offset:${offset}`,
      source: kafkaEventSource(namespace, trigger, topic),
      type: KAFKA_EVENT_TYPE,
      subject: `partition:${partition}#${offset}`,
      time: ms >= 0n && ms < YEAR_10000 ? new Date(Number(ms)).toISOString() : undefined,
      partitionkey: keyText,
    },
    extensions: {
      key: keyText,
      keybase64: key?.toString('base64'),
      tombstone: record.value === null ? 'true' : undefined,
      [PARTITION_ATTRIBUTE]: partitionName(from),
      knativekafkapartition: String(partition),
      knativekafkaoffset: offset,
    },
  });
  return { event, problem, place: `at offset ${offset} of ${partitionName(from)}` };
}

function has({ attributes }: RecordsBatch, flag: number): boolean {
  // eslint-disable-next-line no-bitwise
  return (attributes & flag) !== 0;
}
