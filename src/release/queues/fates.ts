import type { Version, VersionQueue } from './version';
import { heirOf } from '../../rules/queues';

/** What an edit of the app does to the events of one queue. */
export type Fate =
  | { readonly kind: 'stays' }
  | { readonly kind: 'follows'; readonly heir: VersionQueue }
  /** No dispatcher will read them. */
  | { readonly kind: 'stranded' }
  /** They will be delivered wrongly. `wrong` ends a sentence about them. */
  | { readonly kind: 'misled'; readonly wrong: string };

/** A queue as the store has it. */
export type Stored = Pick<VersionQueue, 'name' | 'purpose'>;

/** The queue whose trigger or step gets the events that are stored in one. A dispatcher of format 1 finds no heir. */
export function readerOf(stored: Stored, { queues }: Version): VersionQueue | undefined {
  const heirs = queues.flatMap((queue) => (queue.purpose === undefined ? [] : { ...queue, purpose: queue.purpose }));
  const { name } = queues.find((queue) => queue.name === stored.name) ?? heirOf(stored, heirs) ?? {};
  return queues.find((queue) => queue.name === name);
}

/** The events of a queue that nothing reads before the edit are no worse off after it. */
export function fateOf(stored: Stored, before: Version, after: Version): Fate {
  const [old, next] = [readerOf(stored, before), readerOf(stored, after)];
  if (old === undefined) return { kind: 'stays' };
  if (next === undefined) return { kind: 'stranded' };
  const wrong = isStep(old) ? wrongTurn(stored, [old, before], [next, after]) : wrongTrigger(old, next, before, after);
  if (wrong) return { kind: 'misled', wrong };
  if (next.label === old.label || next.name === stored.name) return { kind: 'stays' };
  return old.isOrdered && next.isOrdered
    ? {
        kind: 'misled',
        wrong: `would be overtaken by the newer events of their keys, which go straight to "${next.label}"`,
      }
    : { kind: 'follows', heir: next };
}

export function isHarm({ kind }: Fate): boolean {
  return kind === 'stranded' || kind === 'misled';
}

export function isStep({ name }: Stored): boolean {
  return name.includes('/');
}

/** A name counts for more than a purpose, so the events stay behind when their trigger hands its name to another. */
function wrongTrigger(old: VersionQueue, next: VersionQueue, before: Version, after: Version): string | undefined {
  if (old.purpose === undefined || old.purpose === next.purpose) return undefined;
  const isAsBefore = ({ name, purpose }: VersionQueue): boolean =>
    before.queues.some((queue) => queue.name === name && queue.purpose === purpose);
  const renamed = after.queues.find((queue) => queue.purpose === old.purpose && !isAsBefore(queue));
  return renamed && `would go to the other trigger that takes this name, and not to "${renamed.label}"`;
}

type Place = readonly [VersionQueue, Version];

/** An event passes the old steps before its place, and then the new ones from its place on. */
function wrongTurn(stored: Stored, from: Place, to: Place): string | undefined {
  const isPositional = stored.purpose === undefined;
  if (isPositional && from[0].target !== to[0].target) return 'would go to another step, which takes this position';
  const [oldSteps, newSteps] = [stepsAround(from), stepsAround(to)];
  const run = [...oldSteps.slice(0, oldSteps.indexOf(from[0])), ...newSteps.slice(newSteps.indexOf(to[0]))];
  for (const { target, name } of oldSteps) {
    const [times, ...intended] = [run, oldSteps, newSteps].map(
      (steps) => steps.filter((step) => step.target === target).length,
    );
    if (times > Math.max(...intended)) return `would repeat the step "${name}"`;
    if (times < Math.min(...intended)) return `would skip the step "${name}"`;
  }
  return undefined;
}

/** All steps of a step's sequence, in their order. */
function stepsAround([{ name }, { queues }]: Place): VersionQueue[] {
  const sequenceOf = (step: string): string => step.replace(/\/[^.]*/, '/');
  const positionOf = ({ label }: VersionQueue): number => parseInt(label.split('/')[1], 10);
  return queues
    .filter((queue) => sequenceOf(queue.name) === sequenceOf(name))
    .sort((a, b) => positionOf(a) - positionOf(b));
}
