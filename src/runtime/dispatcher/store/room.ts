import type { Census } from './census';
import type { Disks, Share } from './disks';
import { MARKS_BYTES, storedBytesOf } from './message';
import type { Admission, Entry, Origin } from '../../../engine/ports';
import { Serial } from '../../../engine/serial';
import { Refusal } from '../../shared/refusal';

/** Longer than the pause between two tries of a refused reply. */
const WAITING_MS = 5000;

export function noRoomFor(what: string): Refusal {
  const fix = "Let the backlog drain, purge dead letters, or raise the JetStream's `size`.";
  return new Refusal(507, `The store has no room for ${what}. ${fix}`);
}

/**
 * Decides what the store has room for. Queues share one budget and reserve nothing, so a new trigger never shrinks
 * another's room. A queue may hold twice what is still free, so one that is stuck always leaves a third for the others.
 */
export class Room {
  private readonly squeezes = new Serial();
  /** For each queue, the full one that last refused what follows from its events. */
  private readonly waits = new Map<string, { readonly on: string; readonly at: number }>();

  /** @param dueIn Reads how many events of a queue are due. */
  constructor(
    public readonly maxBytes: number,
    private readonly census: Census,
    private readonly disks: Disks,
    private readonly dueIn: (queue: string) => Promise<number>,
  ) {}

  /** Runs `write` if the entries may be stored, and otherwise rejects with 507. */
  public async admit<T>(entries: readonly Entry[], admission: Admission, write: () => Promise<T>): Promise<T> {
    const { census, disks } = this;
    const bytes = entries.reduce((sum, { event }) => sum + storedBytesOf(event), 0);
    const counted = admission === 'move' ? [] : entries.filter(({ shelf }) => shelf !== 'unrouted');
    const isDueAgain = admission === 'move' && entries[0].shelf === 'due';
    const share = admission === 'new' ? 'new' : isDueAgain ? 'due' : 'stored';
    const store = async (): Promise<T> => {
      // Others may have been let in while this one waited.
      while (!disks.fits(bytes, share)) await this.waitForDisk(bytes, share);
      for (const { queue, event } of counted) census.add(queue, storedBytesOf(event) + MARKS_BYTES);
      return disks.during(bytes, write());
    };
    if (admission === 'move' || this.overfull(counted, bytes).length === 0) return store();

    await census.recheck().catch(() => undefined);
    const overfull = this.overfull(counted, bytes);
    if (overfull.length === 0) return store();
    if (admission === 'new') throw noRoomFor(`"${overfull[0]}"`);
    const isNoLarger = entries.reduce((sum, { event }) => sum + event.body.length, 0) <= admission.bytes;
    return isNoLarger ? store() : this.squeezeIn(overfull, admission, store);
  }

  /** A run that has started may grow past the budget, as only its end frees its room. Only the disk stops it. */
  public async admitToRuns<T>(workflow: string, bytes: number, write: () => Promise<T>): Promise<T> {
    const { census, disks } = this;
    while (!disks.fits(bytes, 'stored')) await this.waitForDisk(bytes, 'stored');
    census.add(census.accountOf(workflow), bytes);
    // Each byte is written again when it is filed.
    return disks.during(2 * bytes, write());
  }

  private async waitForDisk(bytes: number, share: Share): Promise<void> {
    if (await this.disks.waitUntilFits(bytes, share)) return;
    throw noRoomFor("more events, as the server's disk is nearly full");
  }

  private overfull(entries: readonly Entry[], bytes: number): string[] {
    const free = this.maxBytes - this.census.totalBytes - bytes - entries.length * MARKS_BYTES;
    const each = bytes / entries.length;
    return entries.filter(({ queue }) => this.census.bytesOf(queue) + each > 2 * free).map(({ queue }) => queue);
  }

  /**
   * A queue with nothing due takes one more event. So the last step of any chain moves on, and then the one before it.
   * A loop of replies has no last step, so a queue that waits for the event's own takes one too.
   */
  private squeezeIn<T>(queues: readonly string[], origin: Origin, store: () => Promise<T>): Promise<T> {
    return this.squeezes.run(async () => {
      for (const queue of queues) {
        if (this.waitsFor(queue, origin.queue) || (await this.dueIn(queue).catch(() => 1)) === 0) continue;
        this.waits.set(origin.queue, { on: queue, at: performance.now() });
        throw noRoomFor(`"${queue}"`);
      }
      return store();
    });
  }

  private waitsFor(queue: string, other: string): boolean {
    for (const seen = new Set<string>(); queue !== other;) {
      const wait = this.waits.get(queue);
      if (wait === undefined || seen.has(queue) || performance.now() - wait.at > WAITING_MS) return false;
      seen.add(queue);
      queue = wait.on;
    }
    return true;
  }
}
