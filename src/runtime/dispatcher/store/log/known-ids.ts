/* eslint-disable no-bitwise -- Ids and their times are packed into 32-bit words. */

/** Of an id's hex digits, so many are kept. */
export const ID_LENGTH = 24;

/** A table that grows is copied, so there are many small ones. */
const TABLES = 64;
const WORDS = 3;
const FULL_SHARE = 0.85;
const GROWN_SHARE = 0.6;
const MAX_STAMP = 0xffff;

/** Open addressing. A slot has 80 bits of an id, and in 16 bits the second in which it expires, counted from `base`. */
class Table {
  private slots = new Uint32Array(8 * WORDS);
  private used = 0;
  private base = 0;

  public has(a: number, b: number, c: number, now: number): boolean {
    const stamp = this.slots[this.find(a, b, c) + 2] & MAX_STAMP;
    return stamp > 0 && this.base + stamp > now;
  }

  public add(a: number, b: number, c: number, expiry: number, now: number): void {
    if (expiry - this.base > MAX_STAMP || this.used >= (this.slots.length / WORDS) * FULL_SHARE - 1) this.sweep(now);
    this.put(a, b, c, Math.min(expiry - this.base, MAX_STAMP));
  }

  /** Drops what has expired, and fits the table to the rest. */
  public sweep(now: number): void {
    const { slots, base } = this;
    const leftAt = (at: number): number => {
      const stamp = slots[at + 2] & MAX_STAMP;
      return stamp === 0 ? 0 : Math.min(base + stamp - now, MAX_STAMP);
    };
    let live = 0;
    for (let at = 0; at < slots.length; at += WORDS) if (leftAt(at) > 0) live++;
    [this.slots, this.used, this.base] = [new Uint32Array(Math.ceil(8 + live / GROWN_SHARE) * WORDS), 0, now];
    for (let at = 0; at < slots.length; at += WORDS) {
      if (leftAt(at) > 0) this.put(slots[at], slots[at + 1], slots[at + 2] >>> 16, leftAt(at));
    }
  }

  private put(a: number, b: number, c: number, stamp: number): void {
    const { slots } = this;
    const at = this.find(a, b, c);
    if (stamp <= (slots[at + 2] & MAX_STAMP)) return;
    if (slots[at + 2] === 0) this.used++;
    slots[at] = a;
    slots[at + 1] = b;
    slots[at + 2] = (c << 16) | stamp;
  }

  /** The id's slot, or the free one where it would go. */
  private find(a: number, b: number, c: number): number {
    const { slots } = this;
    let at = (a % (slots.length / WORDS)) * WORDS;
    while (slots[at + 2] !== 0 && !(slots[at] === a && slots[at + 1] === b && slots[at + 2] >>> 16 === c)) {
      at = (at + WORDS) % slots.length;
    }
    return at;
  }
}

/**
 * The ids of the events that were stored lately, in about 17 bytes each, as there may be millions. Two ids count as one if
 * 86 of their bits are the same. Each log has a `salt` of 32 bits, and so ids of its own.
 */
export class KnownIds {
  private readonly tables = Array.from({ length: TABLES }, () => new Table());

  /** @param now Gives milliseconds since 1970. */
  constructor(private readonly now: () => number) {}

  public has(salt: number, id: string): boolean {
    return this.tableOf(id).has((digits(id, 0, 8) ^ salt) >>> 0, digits(id, 8, 16), digits(id, 16, 20), this.second);
  }

  public add(salt: number, ids: readonly string[], expiresAt: number): void {
    const [expiry, now] = [Math.ceil(expiresAt / 1000), this.second];
    if (expiry <= now) return;
    for (const id of ids) {
      this.tableOf(id).add((digits(id, 0, 8) ^ salt) >>> 0, digits(id, 8, 16), digits(id, 16, 20), expiry, now);
    }
  }

  /** Gives back the memory of the ids that have expired. */
  public sweep(): void {
    for (const table of this.tables) table.sweep(this.second);
  }

  private get second(): number {
    return Math.floor(this.now() / 1000);
  }

  private tableOf(id: string): Table {
    return this.tables[digits(id, 20, 22) % TABLES];
  }
}

/** With no string for each part, as `parseInt` would need. */
function digits(hex: string, from: number, to: number): number {
  let value = 0;
  for (let index = from; index < to; index++) {
    const code = hex.charCodeAt(index);
    value = value * 16 + (code > 57 ? code - 87 : code - 48);
  }
  return value;
}
