import type { JournalEntry } from '../../contract/workflow';

/** One thing that has happened to a run, for `dev` to print. */
export interface RunLine {
  readonly step?: string;
  readonly word: string;
  readonly level: 'good' | 'info' | 'warn' | 'error';
  readonly ms?: number;
  readonly remark?: string;
}

const END_LEVELS = { succeeded: 'good', cancelled: 'warn', failed: 'error' } as const;

/** @param formatSpan Words a number of milliseconds. */
export function runLineOf(entry: JournalEntry, formatSpan: (ms: number) => string): RunLine | undefined {
  const left = 'due' in entry && entry.due !== undefined ? formatSpan(entry.due - entry.at) : undefined;
  switch (entry.type) {
    case 'start':
      return {
        word: 'started',
        level: 'info',
        remark: entry.parent && `by ${entry.parent.workflow} ${entry.parent.id}`,
      };
    case 'asked': {
      const step = entry.name;
      if (entry.kind === 'sleep') return { step, word: 'sleeps', level: 'info', remark: `for ${left}` };
      if (entry.kind !== 'signal') return undefined;
      return { step, word: 'waits', level: 'info', remark: `for "${entry.signal}"${left ? `, up to ${left}` : ''}` };
    }
    case 'done':
      return entry.kind === 'signal' && entry.signal === undefined
        ? { step: entry.name, word: 'timed out', level: 'warn' }
        : { step: entry.name, word: 'done', level: 'good', ms: entry.ms };
    case 'tried': {
      const next = left && `; try ${(entry.attempt ?? 1) + 1} in ${left}`;
      return {
        step: entry.name,
        word: 'failed',
        level: 'warn',
        ms: entry.ms,
        remark: entry.error.message + (next ?? ''),
      };
    }
    case 'failed':
      return { step: entry.name, word: 'failed', level: 'error', ms: entry.ms, remark: entry.error.message };
    case 'signal':
      return { word: 'signalled', level: 'info', remark: `"${entry.name}"` };
    case 'cancel':
      return { word: 'cancelling', level: 'warn' };
    case 'paused':
      return { word: 'paused', level: 'error', remark: entry.error.message };
    case 'retry':
      return { word: 'resumed', level: 'info' };
    case 'end':
      return { word: entry.status, level: END_LEVELS[entry.status], remark: entry.error?.message };
    case 'again':
      return undefined;
  }
}
