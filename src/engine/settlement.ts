import type { Outcome } from './delivery';
import type { Item, Lines } from './lines';
import type { Lead, Ports, Retry } from './ports';
import { derivedId } from '../runtime/shared/ids';

const STORE_AGAIN_MS = 1000;

/** Stores what has become of the events of a call. Their lines go on only then, so a new leader never goes back past a call. */
export class Settlement {
  constructor(
    private readonly lead: Lead,
    private readonly lines: Lines,
    private readonly ports: Pick<Ports, 'store' | 'clock'>,
  ) {}

  /**
   * @param items Those of each line stand together, oldest first.
   * @param hasSpareSlots Whether no other call needs the slot of this one.
   */
  public async settle(
    items: readonly Item[],
    outcomes: readonly Outcome[],
    hasSpareSlots: boolean = false,
  ): Promise<void> {
    const isGone = outcomes.map((outcome) => outcome === 'finished');
    const pending: Promise<unknown>[] = [];
    const blocks: (() => Promise<unknown>)[] = [];
    items.forEach((item, index) => {
      const [{ line }, outcome] = [item, outcomes[index]];
      line.state = 'settling';
      if (line.moving) pending.push(line.moving);
      if (typeof outcome !== 'object') return;
      const note = (isStored: boolean): void => {
        isGone[index] = isStored;
        if (!isStored) item.stored = { ...item.stored, marks: outcome.marks };
      };
      if (line.key === undefined) pending.push(this.postpone(item, outcome).then(note));
      else blocks.push(() => this.block(item, outcome).then(note));
    });
    if (pending.length > 0) await Promise.all(pending);
    const gone = items.filter((_, index) => isGone[index]).map(({ stored }) => stored);
    const canWait = hasSpareSlots && items.every(({ line }) => !line.hasAside && line.waiting.length === 1);
    await this.lead.finish(gone, canWait);
    // After those, as a new leader takes what is set aside before the rest of its key.
    if (blocks.length > 0) await Promise.all(blocks.map((block) => block()));

    for (let from = 0, to = 0; from < items.length; from = to) {
      const { line } = items[from];
      let left = from;
      while (items[to]?.line === line) if (isGone[to++] && left === to - 1) left++;
      // One that was set aside during the call has left `waiting` already.
      if (left > from) this.lines.drop(line, line.waiting.lastIndexOf(items[left - 1], left - from) + 1);
      line.maxBatch = outcomes[from] === 'halved' ? Math.ceil(items.length / 2) : Infinity;
      const retry =
        line.key === undefined ? undefined : outcomes.slice(from, to).find((one) => typeof one === 'object');
      // With no room to store its marks, a failed event stays in memory.
      line.loaded = line.hasAside && retry !== undefined && outcomes[left] === retry ? [items[left]] : [];
      if (outcomes[from] === 'finished') this.lines.failing.delete(line);
      if (retry === undefined) this.lines.release(line);
      else this.lines.block(line, retry.due);
    }
  }

  /** Gives false if the store has no room. */
  private async block({ line, stored }: Item, retry: Retry): Promise<boolean> {
    const isStored = (await this.lead.setAside(line.key!, stored, retry)) !== undefined;
    if (isStored) this.lines.setHasAside(line, true);
    return isStored;
  }

  /** Stores an event with no key anew, for its next try. Gives false if the store could not do that before the try was due. */
  private async postpone(item: Item, { marks, due }: Retry): Promise<boolean> {
    const { store, clock } = this.ports;
    const { queue, event, key } = item.stored;
    const entry = { queue, event, marks, id: derivedId([...key, 'retry']) };
    do {
      try {
        await store.add([due > store.now() ? { ...entry, shelf: 'delayed', due } : { ...entry, shelf: 'due' }], 'move');
        return true;
      } catch {
        await clock.sleep(STORE_AGAIN_MS, this.lead.ended).catch(() => undefined);
      }
    } while (store.now() < due && !this.lead.ended.aborted);
    return false;
  }
}
