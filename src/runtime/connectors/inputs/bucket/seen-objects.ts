import { OBJECT_DIGEST_BYTES as DIGEST_BYTES } from '../../../shared/object-event';

/** This bounds the connector's memory, and its 24 MB of state fit in a JetStream of the default size. */
export const MAX_OBJECTS = 2_000_000;

const SEGMENT_DIGESTS = 4096;
const SEGMENT_KEY = /^seen-(\d+)$/;

interface Segment {
  readonly digests: Buffer;
  /** For each digest, the last listing that had it. It is not stored. */
  readonly listings: Uint32Array;
  count: number;
}

/**
 * The digests of the objects that a trigger has dealt with. It assumes nothing of dates or of the order of a listing.
 *
 * They are stored in segments, each of which can be written alone. A `Set` would take five times the memory.
 */
export class SeenObjects {
  public size = 0;

  private readonly segments: Segment[] = [];
  private readonly unsaved = new Set<number>();
  /** A hash table with linear probing. An entry is a digest's place over all segments, plus one. */
  private table = new Int32Array(0);
  /** No earlier segment has room. */
  private firstOpen = 0;

  /** @param listing What is loaded counts as seen in this listing. */
  constructor(
    state: ReadonlyMap<string, Buffer>,
    listing: number,
    private readonly capacity: number = MAX_OBJECTS,
  ) {
    for (const [key, digests] of state) {
      const [, number] = SEGMENT_KEY.exec(key) ?? [];
      if (number === undefined) continue;
      const segment = this.segmentAt(Number(number));
      segment.count = digests.copy(segment.digests) / DIGEST_BYTES;
      segment.listings.fill(listing);
      this.size += segment.count;
    }
    this.index();
  }

  public get isFull(): boolean {
    return this.size >= this.capacity;
  }

  /** Whether it has the digest. If so, it notes that this listing had it too. */
  public touch(digest: Buffer, listing: number): boolean {
    const { length } = this.table;
    for (let slot = digest.readUInt32LE(0) % length; this.table[slot] !== 0; slot = (slot + 1) % length) {
      const place = this.table[slot] - 1;
      const { digests, listings } = this.segments[Math.floor(place / SEGMENT_DIGESTS)];
      const at = place % SEGMENT_DIGESTS;
      if (digest.compare(digests, at * DIGEST_BYTES, (at + 1) * DIGEST_BYTES) !== 0) continue;
      listings[at] = listing;
      return true;
    }
    return false;
  }

  /** The digest must be new. */
  public add(digest: Buffer, listing: number): void {
    while (this.segmentAt(this.firstOpen).count === SEGMENT_DIGESTS) this.firstOpen++;
    const segment = this.segments[this.firstOpen];
    const at = segment.count++;
    digest.copy(segment.digests, at * DIGEST_BYTES);
    segment.listings[at] = listing;
    this.unsaved.add(this.firstOpen);
    if (++this.size * 2 > this.table.length) this.index();
    else this.enter(this.firstOpen, at);
  }

  /** Forgets the objects that no listing has had since this one. */
  public forgetBefore(listing: number): void {
    const before = this.size;
    this.segments.forEach((segment, number) => {
      const { digests, listings, count } = segment;
      let kept = 0;
      for (let at = 0; at < count; at++) {
        if (listings[at] < listing) continue;
        if (kept < at) digests.copyWithin(kept * DIGEST_BYTES, at * DIGEST_BYTES, (at + 1) * DIGEST_BYTES);
        listings[kept++] = listings[at];
      }
      if (kept < count) this.unsaved.add(number);
      this.size -= count - kept;
      segment.count = kept;
    });
    if (this.size < before) this.index();
  }

  /** Takes up to `limit` of the segments that have changed, by their keys. One that is empty is `null`. */
  public takeChanges(limit: number = Infinity): Map<string, Buffer | null> {
    const numbers = [...this.unsaved].slice(0, limit);
    return new Map(
      numbers.map((number) => {
        const { digests, count } = this.segments[number];
        this.unsaved.delete(number);
        return [`seen-${number}`, count === 0 ? null : Buffer.from(digests.subarray(0, count * DIGEST_BYTES))];
      }),
    );
  }

  private segmentAt(number: number): Segment {
    while (this.segments.length <= number) {
      const digests = Buffer.alloc(SEGMENT_DIGESTS * DIGEST_BYTES);
      this.segments.push({ digests, listings: new Uint32Array(SEGMENT_DIGESTS), count: 0 });
    }
    return this.segments[number];
  }

  private index(): void {
    const length = 2 ** Math.ceil(Math.log2(this.size * 2 + SEGMENT_DIGESTS));
    this.table = length === this.table.length ? this.table.fill(0) : new Int32Array(length);
    this.firstOpen = 0;
    this.segments.forEach(({ count }, number) => {
      for (let at = 0; at < count; at++) this.enter(number, at);
    });
  }

  private enter(number: number, at: number): void {
    const { length } = this.table;
    let slot = this.segments[number].digests.readUInt32LE(at * DIGEST_BYTES) % length;
    while (this.table[slot] !== 0) slot = (slot + 1) % length;
    this.table[slot] = number * SEGMENT_DIGESTS + at + 1;
  }
}
