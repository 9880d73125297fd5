import type { QueueState } from '../contract/dispatcher';

/** `2 due events, 1 delayed event and 3 dead letters`. */
export function describeEvents(counts: Pick<QueueState, 'backlog' | 'delayed' | 'deadLetters'>): string {
  const parts = [
    [counts.backlog, 'due event'],
    [counts.delayed, 'delayed event'],
    [counts.deadLetters, 'dead letter'],
  ] as const;
  const held = parts.filter(([count]) => count > 0).map(([count, noun]) => counted(count, noun));
  return held.join(', ').replace(/, (?!.*,)/, ' and ');
}

/** `1 event`, `2 events`. */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
