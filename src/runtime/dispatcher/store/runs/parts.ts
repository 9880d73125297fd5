import { frame, unframe } from '../../../../engine/framing';
import type { Link } from '../link';

// What may be larger than a NATS message travels in several.

export interface PartHead {
  /** From 0. */
  readonly part: number;
  readonly parts: number;
}

/** Gives at least one message, each with `head`. */
export function split(link: Link, head: object, text: string): Buffer[] {
  const data = Buffer.from(text);
  const size = Math.floor(Math.min(link.maxPayload, 2 * 1024 * 1024) / 2);
  const parts = Math.max(1, Math.ceil(data.length / size));
  return Array.from({ length: parts }, (_, part) =>
    frame({ ...head, part, parts }, [data.subarray(part * size, (part + 1) * size)]),
  );
}

/** Puts the messages of one sender together again. */
export class Joiner<Head> {
  private pieces: Buffer[] = [];

  /** Gives the whole at its last part. One that lacks a part is dropped. */
  public add(message: Uint8Array): { readonly head: Head; readonly text: string } | undefined {
    const { head, rest } = unframe<Head & PartHead>(message);
    if (head.part !== this.pieces.length) this.pieces = [];
    if (head.part !== this.pieces.length || this.pieces.push(rest()) < head.parts) return undefined;
    return { head, text: Buffer.concat(this.pieces.splice(0)).toString() };
  }
}
