import type { Attributes } from '../../../../contract/topology';
import { frame, unframe } from '../../../../engine/framing';
import type { Entry } from '../../../../engine/ports';

// Several events in one message, which share its write to the disk. CONTRIBUTING.md states the format.

export type PackEntry = Pick<Entry, 'id' | 'event' | 'marks' | 'key'>;

export interface Pack {
  /** The position of its first event. The others follow. */
  readonly first: number;
  /** When it was written, in milliseconds since 1970. */
  readonly at: number;
  readonly entries: readonly PackEntry[];
}

interface Head extends Omit<Pack, 'entries'> {
  readonly events: readonly (Omit<PackEntry, 'event'> & {
    readonly attributes: Attributes;
    readonly bytes: number;
    readonly hops?: number;
  })[];
}

export function encodePack({ first, at, entries }: Pack): Buffer {
  const events = entries.map(({ id, event: { attributes, body, hopsLeft }, marks, key }) => {
    return { id, attributes, bytes: body.length, hops: hopsLeft, marks, key };
  });
  const bodies = entries.map(({ event }) => event.body);
  return frame({ first, at, events } satisfies Head, bodies);
}

export function decodePack(data: Uint8Array): Pack {
  const { head, take } = unframe<Head>(data);
  const entries = head.events.map(({ id, attributes, bytes, hops, marks, key }) => {
    return { id, event: { attributes, body: take(bytes), hopsLeft: hops }, marks, key };
  });
  return { first: head.first, at: head.at, entries };
}

/** The same pack with its data in `encoded`, so that it keeps no larger request in memory. It saves parsing that. */
export function sharingMemory(pack: Pack, encoded: Buffer): Pack {
  let at = encoded.length - pack.entries.reduce((sum, { event }) => sum + event.body.length, 0);
  const entries = pack.entries.map(({ id, event: { attributes, body, hopsLeft }, marks, key }) => {
    return { id, event: { attributes, body: encoded.subarray(at, (at += body.length)), hopsLeft }, marks, key };
  });
  return { ...pack, entries };
}
