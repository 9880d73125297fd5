import { Outbox } from './outbox';
import type { Writer } from './writer';
import { hasEnded, type RunHead } from '../../contract/workflow';

const HOUR_MS = 3_600_000;
/** A timer that is so late was lost. */
const OVERDUE_MS = 600_000;
const AT_ONCE = 100;

/** How often a workflow's runs are gone through. */
export function sweepEveryMs({ config }: Writer): number {
  return Math.min(HOUR_MS, config.retentionMs / 4);
}

/** Deletes the ended runs whose time is up, and wakes any whose event the store has lost, or an operator has purged. */
export async function sweep(writer: Writer): Promise<void> {
  let after: string | undefined;
  do {
    const { heads, next } = await writer.journals.heads(after);
    for (let from = 0; from < heads.length; from += AT_ONCE) {
      await Promise.all(heads.slice(from, from + AT_ONCE).map((head) => lookAfter(writer, head)));
    }
    after = next;
  } while (after !== undefined && !writer.closed.aborted);
}

async function lookAfter(writer: Writer, { id, status, updatedAt, due }: RunHead): Promise<void> {
  const now = writer.now();
  if (!hasEnded(status)) {
    const since = status === 'running' ? (due ?? updatedAt) : due;
    if (since !== undefined && since < now - OVERDUE_MS) await writer.wake(id);
    return;
  }
  const isExpired = (endedAt: number): boolean => endedAt + writer.config.retentionMs <= now;
  if (!isExpired(updatedAt)) return;
  await writer.table.use(id, async (slot) => {
    await writer.change(slot, () => {
      const { run } = slot;
      if (!run?.hasEnded || !isExpired(run.head.updatedAt) || Outbox.hasAny(run)) return undefined;
      return { wakes: false, apply: () => void (slot.run = undefined) };
    });
  });
}
