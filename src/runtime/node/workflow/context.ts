import { Misuse } from './errors';
import type { Request } from './ledger';
import { storable } from './values';
import { MAX_NAME_LENGTH, UNDO_PREFIX } from '../../../contract/workflow';
import type { Logger, StepOptions, WorkflowContext } from '../../shared/handler';

/** The turn, as the handler's `workflow` sees it. */
export interface Asker {
  readonly id: string;
  readonly version: number;
  readonly log: Logger;
  readonly cancelledBy: Error | undefined;
  /** Takes a name that no operation has, so that it is not used again. */
  reserve(name: string): void;
  /** If `ask` throws a `Misuse`, the run pauses and the promise never settles. */
  guard<T>(ask: () => Promise<unknown>): Promise<T>;
  ask(request: Request): Promise<unknown>;
}

type OptionTypes = Readonly<Record<string, 'number' | 'string' | 'function'>>;

const DEFAULT_MAP_LIMIT = 10;
const RETRY: OptionTypes = { retries: 'number', backoffSeconds: 'number' };
const STEP: OptionTypes = { ...RETRY, retryIf: 'function', undo: 'function' };
const WAIT: OptionTypes = { timeoutSeconds: 'number', signal: 'string' };
const MAP: OptionTypes = { limit: 'number' };

/** Every member is the object's own, so that it can be destructured. The engine checks the ranges of numbers. */
export function createWorkflow(turn: Asker, prefix = ''): WorkflowContext {
  const named = <T>(given: unknown, ask: (name: string) => Promise<unknown>): Promise<T> =>
    turn.guard(() => ask(nameOf(given, prefix)));
  return {
    id: turn.id,
    version: turn.version,
    log: turn.log,
    step: (given, work, options) =>
      named(given, (name) => {
        check(name, 'work', work, 'function');
        return turn.ask({ ...(checked(name, options, STEP) as StepOptions), kind: 'step', name, work });
      }),
    sleep: (given, seconds) =>
      named(given, (name) => turn.ask({ kind: 'sleep', name, seconds: check(name, 'seconds', seconds, 'number') })),
    waitFor: (given, options) =>
      named(given, (name) => {
        const { signal = name, timeoutSeconds } = checked(name, options, WAIT);
        return turn.ask({ kind: 'signal', name, signal, timeoutSeconds });
      }),
    invoke: (given, alias, data, options) =>
      named(given, (name) => {
        check(name, 'alias', alias, 'string');
        const json = storable(data, `The data of "${name}"`, name);
        return turn.ask({ ...checked(name, options, RETRY), kind: 'invoke', name, alias, data: json });
      }),
    map: (given, items, work, options) =>
      named(given, (name) => {
        const { limit = DEFAULT_MAP_LIMIT } = checked(name, options, MAP);
        if (!Number.isInteger(limit) || limit < 1) {
          throw new Misuse(`The limit of "${name}" must be a whole number from 1.`, name);
        }
        if (typeof items === 'string' || typeof items?.[Symbol.iterator] !== 'function') {
          throw new Misuse(`The items of "${name}" must be a list.`, name);
        }
        check(name, 'work', work, 'function');
        turn.reserve(name);
        return mapAtMost(turn, [...items], limit, (item, index) =>
          work(item, createWorkflow(turn, `${name}/${index}/`), index),
        );
      }),
  };
}

async function mapAtMost<TItem, TResult>(
  turn: Asker,
  items: readonly TItem[],
  limit: number,
  work: (item: TItem, index: number) => Promise<TResult>,
): Promise<TResult[]> {
  const results = new Array<TResult>(items.length);
  const wasCancelled = turn.cancelledBy !== undefined;
  let next = 0;
  const lane = async (): Promise<void> => {
    try {
      while (next < items.length) {
        const index = next++;
        results[index] = await work(items[index], index);
        // An item that catches its own errors must not keep a cancelled run going.
        if (turn.cancelledBy && !wasCancelled) throw turn.cancelledBy;
      }
    } finally {
      next = items.length;
    }
  };
  await Promise.all(Array.from({ length: Math.min(limit, items.length) }, lane));
  return results;
}

function nameOf(given: unknown, prefix: string): string {
  if (typeof given !== 'string' || given === '') {
    throw new Misuse(`The first argument of a workflow's method is a name, and not ${describe(given)}.`);
  }
  const name = prefix + given;
  if (name.startsWith(UNDO_PREFIX)) throw new Misuse(`"${name}" starts with "${UNDO_PREFIX}". Rename it.`, name);
  if (name.length > MAX_NAME_LENGTH) {
    const start = name.slice(0, 40);
    throw new Misuse(`The name "${start}..." has over ${MAX_NAME_LENGTH} characters. Shorten it.`, start);
  }
  return name;
}

function checked<T extends object>(name: string, options: T | undefined, types: OptionTypes): Partial<T> {
  if (options === undefined) return {};
  if (typeof options !== 'object' || options === null) {
    throw new Misuse(`The options of "${name}" must be an object, and not ${describe(options)}.`, name);
  }
  for (const [option, value] of Object.entries(options)) {
    if (!Object.hasOwn(types, option)) {
      throw new Misuse(`"${name}" has no option "${option}". Its options: ${Object.keys(types).join(', ')}.`, name);
    }
    if (value !== undefined) check(name, option, value, types[option]);
  }
  return options;
}

function check<T>(name: string, what: string, value: T, type: OptionTypes[string]): T {
  if (typeof value === type && (type !== 'number' || Number.isFinite(value))) return value;
  throw new Misuse(`The ${what} of "${name}" must be a ${type}, and not ${describe(value)}.`, name);
}

function describe(value: unknown): string {
  if (value instanceof Promise) return 'a promise';
  if (value === '') return 'an empty string';
  if (typeof value === 'number' || value == null) return String(value);
  return typeof value === 'object' ? 'an object' : `a ${typeof value}`;
}
