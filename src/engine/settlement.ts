import type { Outcome } from './delivery';
import type { Item, Line, Lines } from './lines';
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

  /** @param items Those of each line stand together, oldest first. */
  public async settle(items: readonly Item[], outcomes: readonly Outcome[]): Promise<void> {
    const { lead, lines } = this;
    const pending: Promise<unknown>[] = [];
    const postponed = new Set<Item>();
    items.forEach((item, index) => {
      const [{ line }, outcome] = [item, outcomes[index]];
      line.state = 'settling';
      if (line.moving) pending.push(line.moving);
      if (typeof outcome !== 'object' || line.key !== undefined) return;
      pending.push(this.postpone(item, outcome).then((isStored) => isStored && postponed.add(item)));
    });
    if (pending.length > 0) await Promise.all(pending);

    const isGone = (item: Item, index: number): boolean => outcomes[index] === 'finished' || postponed.has(item);
    await lead.finish(items.filter(isGone).map(({ stored }) => stored));
    // After those, as a new leader takes what is set aside before the rest of its key.
    const blocks = items.flatMap((item, index) => {
      const outcome = outcomes[index];
      return typeof outcome === 'object' && item.line.key !== undefined ? this.block(item, outcome) : [];
    });
    if (blocks.length > 0) await Promise.all(blocks);

    for (let index = 0; index < items.length;) {
      const { line } = items[index];
      line.maxBatch = outcomes[index] === 'halved' ? Math.ceil(items.length / 2) : Infinity;
      let [count, retry]: [number, Retry?] = [0];
      for (; items[index]?.line === line; index++) {
        const outcome = outcomes[index];
        if (typeof outcome === 'object' && line.key !== undefined) retry = outcome;
        // One that is set aside has left `waiting` already.
        if ((isGone(items[index], index) || outcome === retry) && line.waiting[count] === items[index]) count++;
      }
      lines.drop(line, count);
      this.resume(line, retry);
    }
  }

  private resume(line: Line, retry: Retry | undefined): void {
    if (line.hasAside) line.loaded = [];
    if (retry === undefined) this.lines.release(line);
    else this.lines.block(line, retry.due);
  }

  private async block({ line, stored }: Item, retry: Retry): Promise<void> {
    await this.lead.setAside(line.key!, stored, retry);
    this.lines.setHasAside(line, true);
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
    item.stored = { ...item.stored, marks };
    return false;
  }
}
