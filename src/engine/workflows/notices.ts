// What a turn is told of its run's journal.
import type { Run } from './run';
import type { JournalEntry } from '../../contract/workflow';
import type { Notice, Turn } from '../../contract/workflow-turn';

export function turnOf(run: Run, reporting?: Turn['reporting']): Turn {
  const { id, uid, version, startedAt, isInDoubt, seen: seenEntries = 0 } = run.head;
  const notices: Notice[] = [];
  let seen = 0;
  run.entries.forEach((entry, index) => {
    // Of an operation's entries, only the last counts.
    const notice =
      'kind' in entry && run.operations.get(entry.name)!.index !== index ? undefined : noticeOf(entry, run);
    if (notice === undefined) return;
    notices.push(notice);
    if (index < seenEntries) seen++;
  });
  return { id, uid, version, startedAt, event: run.start.event, notices, seen, followsBreak: isInDoubt, reporting };
}

export function noticesFrom(run: Run, cursor: number): Notice[] {
  return run.entries.slice(cursor).flatMap((entry) => noticeOf(entry, run) ?? []);
}

function noticeOf(entry: JournalEntry, { entries }: Run): Notice | undefined {
  if (!('kind' in entry)) return entry.type === 'cancel' ? { type: 'cancel' } : undefined;
  const { name, kind } = entry;
  switch (entry.type) {
    case 'asked':
    case 'tried':
      return { type: 'open', name, kind };
    case 'again':
      return { type: 'again', name, kind, attempt: entry.attempt };
    case 'failed':
      return { type: 'failed', name, kind, error: entry.error };
    case 'done': {
      const signal = entries[entry.signal ?? -1];
      return { type: 'done', name, kind, value: signal?.type === 'signal' ? (signal.data ?? 'null') : entry.value };
    }
  }
}
