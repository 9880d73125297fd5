import zlib from 'node:zlib';
import { compressionsAlgorithms, type RecordsBatch } from '@platformatic/kafka';

// Kafka's limits count compressed bytes, and the client unpacks a whole response before it hands over any of it. One
// MiB of zstd can hold a GiB. So the codecs stop unpacking at a limit, and give the client blank records for the rest.

/** A batch that is larger when unpacked cannot be read. */
export const MAX_BATCH_BYTES = 32 * 1024 * 1024;
/** Once a response has given this much, its other batches are left for the next fetch. */
const RESPONSE_BYTES = 4 * 1024 * 1024;

/** Why a batch was not unpacked. A blank record has it in its `attributes`. */
export const Skip = { LEFT_FOR_LATER: 1, UNREADABLE: 2 } as const;
type Reason = (typeof Skip)[keyof typeof Skip];

const BLANK_RECORD_BYTES = 7;
const MAX_BLANK_RECORDS = 1_000_000;

type Unpack = (packed: Buffer, options: { maxOutputLength: number }) => Buffer;

/** Changes the client's codecs for the whole process. */
export function limitDecompression(): void {
  const { gunzipSync, zstdDecompressSync } = zlib as unknown as Record<string, Unpack | undefined>;
  if (zstdDecompressSync === undefined) {
    throw new Error("Kafka's client needs Node 22.22 or later. Give the Cluster option `nodeImage` a newer image.");
  }
  const bounded = { gzip: gunzipSync, zstd: zstdDecompressSync, snappy: undefined, lz4: undefined };
  const blanks: Partial<Record<Reason, Buffer>> = {};
  const blank = (reason: Reason): Buffer =>
    (blanks[reason] ??= Buffer.alloc(BLANK_RECORD_BYTES * MAX_BLANK_RECORDS, Buffer.of(0, reason, 0, 0, 0, 0, 0)));
  let given = 0;

  for (const name of ['gzip', 'zstd', 'snappy', 'lz4'] as const) {
    const codec = compressionsAlgorithms[name];
    const unpack: Unpack = bounded[name] ?? codec.decompressSync;
    const decompressSync: typeof codec.decompressSync = (packed) => {
      if (given >= RESPONSE_BYTES) return blank(Skip.LEFT_FOR_LATER);
      // The client parses a response without a pause.
      queueMicrotask(() => (given = 0));
      try {
        const records = unpack(packed as Buffer, { maxOutputLength: MAX_BATCH_BYTES });
        given += records.length;
        return records;
      } catch {
        given = RESPONSE_BYTES;
        return blank(Skip.UNREADABLE);
      }
    };
    Object.assign(codec, { decompressSync });
  }
}

/** No real record has a length of 0. */
export function skipOf({ records: [first] }: RecordsBatch): Reason | undefined {
  return first?.length === 0 ? (first.attributes as Reason) : undefined;
}
