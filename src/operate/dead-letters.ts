import { NamespacesContext, describeScope, inNamespaces } from './context';
import type { ChangeOptions, NamespaceOptions } from './options';
import { dispatchersOf, findQueues, queuesNamed, readOldest } from './queues/find-queues';
import type { ChangeResult } from './types';
import type { DeadLetter as ParsedDeadLetter, DeadLetterSelection, QueueState } from '../contract/dispatcher';
import type { DispatcherRef } from '../contract/topology';
import type { Cluster } from '../kube/client/connect';
import { RunnerError } from '../kube/errors';
import { askDispatcher, counted } from '../release/dispatcher-client';
import { groupBy } from '../rules/grouping';
import { toDeadLetter } from '../rules/queues';
import { compareText } from '../rules/text';

/** An event that its trigger gave up on. */
export interface DeadLetter extends ParsedDeadLetter {
  /** The text of `event`, in which no large number is rounded. */
  readonly eventJson: string;
}

/** Options for `listDeadLetters`. */
export interface ListDeadLettersOptions extends NamespaceOptions {
  /** Lists only the dead letters of this trigger. For a step of a sequence, give `NAME/N`. */
  readonly trigger?: string;
  /**
   * The most dead letters to return, starting with the oldest.
   *
   * @default 1000
   */
  readonly limit?: number;
}

/** Options for `getDeadLetter`. */
export interface GetDeadLetterOptions extends NamespaceOptions {
  readonly id: string;
}

/** Which dead letters to redrive or purge. Give exactly one of `ids`, `trigger` and `all`. */
export interface ChangeDeadLettersOptions extends NamespaceOptions, ChangeOptions {
  readonly ids?: readonly string[];
  readonly trigger?: string;
  readonly all?: boolean;
}

/** The result of `redriveDeadLetters` and `purgeDeadLetters`. */
export interface DeadLettersResult {
  readonly status: ChangeResult['status'];
  /** How many events were sent again, or deleted. */
  readonly count: number;
}

/** The part of a selection that one dispatcher has. */
interface Share {
  readonly dispatcher: DispatcherRef;
  readonly selection: DeadLetterSelection;
  readonly count: number;
  /** Events that wait for a trigger that has left the app. */
  readonly stranded: number;
}

/** Lists the events that triggers on JetStream have given up on, oldest first. */
export function listDeadLetters(cluster: Cluster, options: ListDeadLettersOptions = {}): Promise<DeadLetter[]> {
  return inNamespaces(cluster, options, async (context) => {
    const { trigger, limit = 1000 } = options;
    const shares = await sharesOfQueues(context, trigger);
    const pages = await Promise.all(
      shares.map(({ dispatcher, selection }) => read(context, dispatcher, selection, limit)),
    );
    const total = shares.reduce((sum, { count }) => sum + count, 0);
    if (total > limit) {
      context.report({ type: 'info', message: `These are the oldest ${limit} of ${total} dead letters.` });
    }
    return pages
      .flat()
      .sort((a, b) => compareText(a.time, b.time))
      .slice(0, limit);
  });
}

/** Returns one dead letter, with its event. */
export function getDeadLetter(cluster: Cluster, options: GetDeadLetterOptions): Promise<DeadLetter> {
  return inNamespaces(cluster, options, async (context) => (await findIds(context, [options.id]))[0].letters[0]);
}

/** Sends dead letters again. Each goes only to the trigger that failed, and gets all its retries again. */
export function redriveDeadLetters(cluster: Cluster, options: ChangeDeadLettersOptions): Promise<DeadLettersResult> {
  return change(cluster, options, 'redrive');
}

/** Deletes dead letters. If the `trigger` has been removed from the app, its waiting events are deleted too. */
export function purgeDeadLetters(cluster: Cluster, options: ChangeDeadLettersOptions): Promise<DeadLettersResult> {
  return change(cluster, options, 'purge');
}

function change(
  cluster: Cluster,
  options: ChangeDeadLettersOptions,
  verb: 'redrive' | 'purge',
): Promise<DeadLettersResult> {
  return inNamespaces(cluster, options, async (context) => {
    const { ids = [], trigger, all } = options;
    if ([ids.length > 0, trigger !== undefined, all].filter(Boolean).length !== 1) {
      throw new RunnerError(
        'input',
        `Say which dead letters to ${verb}, with exactly one of: ids, --trigger or --all.`,
      );
    }
    const shares = ids.length > 0 ? await findIds(context, ids) : await sharesOfQueues(context, trigger);
    const letters = shares.reduce((sum, { count }) => sum + count, 0);
    const stranded = verb === 'purge' ? shares.reduce((sum, share) => sum + share.stranded, 0) : 0;
    if (letters + stranded === 0) return { status: 'unchanged', count: 0 };
    const what =
      counted(letters, 'dead letter') + (stranded > 0 ? ` and ${counted(stranded, 'undelivered event')}` : '');
    const question = `${verb === 'purge' ? 'Delete' : 'Redrive'} ${what} ${describeScope(context)}`;
    if (!((await options.confirm?.(question)) ?? true)) return { status: 'declined', count: 0 };

    let count = 0;
    for (const { dispatcher, selection } of shares) {
      const done = await askDispatcher(context.api, dispatcher, `/dead-letters/${verb}`, selection);
      count += done.count;
      if ('skipped' in done && done.skipped) {
        const message = `Left ${counted(done.skipped, 'dead letter')} whose trigger is no longer in the app. "cdk8s-fn queues move" gives them to another.`;
        context.report({ type: 'warning', message });
      }
    }
    return { status: count > 0 ? 'changed' : 'unchanged', count };
  });
}

async function sharesOfQueues(context: NamespacesContext, trigger: string | undefined): Promise<Share[]> {
  const all = await findQueues(context, {});
  const queues = trigger === undefined ? all : queuesNamed(context, all, trigger);
  return [...groupBy(queues, ({ dispatcher }) => dispatcher)].map(([dispatcher, chosen]) => {
    const sum = (of: (state: QueueState) => number): number => chosen.reduce((total, state) => total + of(state), 0);
    const stranded = sum(({ isDeclared, backlog, delayed }) =>
      isDeclared || trigger === undefined ? 0 : backlog + delayed,
    );
    return { dispatcher, selection: { trigger }, count: sum((state) => state.deadLetters), stranded };
  });
}

/** Fails unless every id is found, so that a misspelt one changes nothing. An id starts with its JetStream's name. */
async function findIds(
  context: NamespacesContext,
  ids: readonly string[],
): Promise<(Share & { letters: DeadLetter[] })[]> {
  const found = await Promise.all(
    (await dispatchersOf(context)).map(async (dispatcher) => {
      const selection = { ids: ids.filter((id) => /^(.+)-[1-9]\d{0,14}$/.exec(id)?.[1] === dispatcher.name) };
      const letters = selection.ids.length > 0 ? await read(context, dispatcher, selection, Infinity) : [];
      return { dispatcher, selection, letters, count: letters.length, stranded: 0 };
    }),
  );
  for (const id of ids) {
    const holders = found.filter(({ letters }) => letters.some((letter) => letter.id === id));
    if (holders.length === 1) continue;
    throw new RunnerError(
      'input',
      holders.length === 0
        ? `There is no dead letter "${id}" ${describeScope(context)}. "cdk8s-fn dead-letters list" shows those that there are.`
        : `Several namespaces have a dead letter "${id}". Choose one with -n, and leave out --release.`,
    );
  }
  return found.filter(({ count }) => count > 0);
}

async function read(
  context: NamespacesContext,
  dispatcher: DispatcherRef,
  selection: DeadLetterSelection,
  limit: number,
): Promise<DeadLetter[]> {
  const events = await readOldest(context, dispatcher, { ...selection, state: 'dead' }, limit);
  return events.map((event) => ({ ...toDeadLetter(event), eventJson: event.eventJson }));
}
