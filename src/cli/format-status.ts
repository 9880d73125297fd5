import { formatTable } from './table';
import { RUN_STATUSES } from '../contract/workflow';
import { printable } from '../rules/printable';
import type { FunctionStatus, Health, QueueStatus, Status, TriggerStatus, Versions, WorkflowStatus } from '../runner';

interface Item extends Health, Pick<FunctionStatus, 'replicas' | 'asleep'> {
  readonly name: string;
  readonly namespace: string;
}

const PRODUCTS: Readonly<Record<keyof Versions, string>> = {
  cdk8sFn: 'cdk8s-fn',
  kubernetes: 'Kubernetes',
  knativeServing: 'Knative Serving',
  knativeEventing: 'Knative Eventing',
  keda: 'KEDA',
};

export function formatStatus({ versions, functions, hubs, triggers, workflows }: Status): string {
  const hasTwoNamespaces = new Set([...functions, ...hubs, ...triggers].map(({ namespace }) => namespace)).size > 1;
  const nameOf = ({ name, namespace }: Item): string => (hasTwoNamespaces ? `${namespace}/${name}` : name);
  const table = <T extends Item>(
    items: readonly T[],
    [first, ...rest]: string[],
    cellsOf: (item: T) => string[],
  ): string =>
    items.length === 0
      ? ''
      : formatTable([
          [first, 'READY', ...rest],
          ...items.map((item) => [nameOf(item), readinessOf(item), ...cellsOf(item)]),
        ]);
  const problems = (noun: string, item: Item): string =>
    item.ready ? '' : printable([`The ${noun} ${nameOf(item)} is not ready:`, ...item.problems].join('\n  '));
  const hasRestarts = functions.some(({ restarts }) => restarts);
  const ifRestarts = (cell: string): string[] => (hasRestarts ? [cell] : []);

  return [
    table(
      functions,
      ['FUNCTION', 'PODS', ...ifRestarts('RESTARTS'), 'RUNTIME', 'IMAGE', 'RELEASE', 'ADDRESS'],
      (item) => [podsOf(item), ...ifRestarts(restartsOf(item)), ...functionCells(item)],
    ),
    table(hubs, ['HUB', 'KIND', 'ADDRESS'], ({ kind, url = '-' }) => [kind, url]),
    table(triggers, ['TRIGGER', 'KIND', 'SOURCE', 'TARGET'], triggerCells),
    queueTable([...triggers, ...hubs], nameOf),
    table(workflows, ['WORKFLOW', ...RUN_STATUSES.map((status) => status.toUpperCase())], ({ runs }) =>
      RUN_STATUSES.map((status) => String(runs?.[status] ?? '-')),
    ),
    ...workflows.map(pausedRunsOf),
    ...[...triggers, ...hubs].map((item) => describeBlocked(item, nameOf(item))),
    ...functions.map((item) => problems(item.kind === 'job' ? 'job function' : 'function', item)),
    ...functions.map((item) => printable(lastRestartOf(item, nameOf(item)))),
    ...hubs.map((item) => problems(item.kind, item)),
    ...triggers.map((item) => problems('trigger', item)),
    ...workflows.map((item) => problems('workflow', item)),
    printable(versionsLine(versions)),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function queueTable(items: readonly (Item & QueueStatus)[], nameOf: (item: Item) => string): string {
  const queues = items.filter(({ backlog }) => backlog !== undefined);
  const ifLag = (cell: unknown): unknown[] => (queues.some(({ lag }) => lag !== undefined) ? [cell] : []);
  const ifHeld = (cell: string): string[] => (queues.some((item) => holdsOn(item).length > 0) ? [cell] : []);
  const rows = queues.map((item) => [
    nameOf(item),
    item.backlog,
    ...ifLag(item.lag ?? '-'),
    ageOf(item.oldestEventAgeSeconds),
    item.delayed,
    item.deadLetters,
    ...ifHeld(holdsOn(item).join(', ')),
  ]);
  const headings = ['QUEUE', 'BACKLOG', ...ifLag('LAG'), 'OLDEST', 'DELAYED', 'DEAD LETTERS', ...ifHeld('NOTE')];
  return rows.length === 0 ? '' : formatTable([headings, ...rows].map((row) => row.map(String)));
}

function pausedRunsOf({ name, runs }: WorkflowStatus): string {
  if (!runs?.paused) return '';
  return `The workflow ${name} has paused runs. "cdk8s-fn runs list ${name} --status paused" says why.`;
}

/** What holds a queue's events back. */
export function holdsOn({ blocked, isRateLimited }: QueueStatus): string[] {
  const keys = blocked ? [`${blocked.count} blocked ${blocked.count === 1 ? 'key' : 'keys'}`] : [];
  return [...keys, ...(isRateLimited ? ['at its rate limit'] : [])];
}

/** Empty if no key of the queue is blocked. */
export function describeBlocked({ blocked }: QueueStatus, name: string): string {
  if (!blocked) return '';
  const lines = blocked.keys.map(({ key, attempts, reason, due }) => {
    const seconds = Math.ceil((Date.parse(due) - Date.now()) / 1000);
    const next = seconds > 0 ? `is tried again in ${ageOf(seconds)}` : 'is due';
    const why = reason ? `: ${reason.replace(/\s+/g, ' ')}` : '';
    return `${JSON.stringify(key)} has failed ${attempts === 1 ? 'once' : `${attempts} times`}, and ${next}${why}`;
  });
  const more = blocked.count > lines.length ? [`And ${blocked.count - lines.length} more.`] : [];
  return printable([`These keys of ${name} wait for an event that has failed:`, ...lines, ...more].join('\n  '));
}

export function ageOf(seconds: number | undefined): string {
  if (seconds === undefined) return '-';
  const units = [
    ['d', 86_400],
    ['h', 3600],
    ['m', 60],
  ] as const;
  const [unit, length] = units.find(([, size]) => seconds >= 2 * size) ?? ['s', 1];
  return `${Math.floor(seconds / length)}${unit}`;
}

/** With no pod, nothing shows whether a function's code can start. */
function readinessOf({ ready, replicas, asleep }: Item): string {
  if (!ready) return 'no';
  if (asleep) return 'asleep';
  return replicas?.wanted === 0 ? 'idle' : 'yes';
}

/** The URLs of its triggers are in their own table. */
function functionCells({ runtime, image, release, urls }: FunctionStatus): string[] {
  return [runtime, image.replace(/(@sha256:.{12}).*/, '$1'), release?.name ?? '-', urls.at(-1) ?? '-'];
}

function podsOf({ replicas, autoscaler, lastRun }: FunctionStatus): string {
  if (!replicas) return lastRun ? `job, ${lastRun.status}` : 'job';
  const range = autoscaler ? ` (${autoscaler.kind} ${autoscaler.min}-${autoscaler.max ?? ''})` : '';
  return `${replicas.ready}/${replicas.wanted}${range}`;
}

function restartsOf({ restarts, lastRestart }: FunctionStatus): string {
  return `${restarts ?? '-'}${lastRestart ? ` (${lastRestart.reason})` : ''}`;
}

function lastRestartOf({ name, namespace, restarts, lastRestart }: FunctionStatus, shownName: string): string {
  if (!lastRestart) return '';
  const { pod, time, reason, exitCode, advice } = lastRestart;
  const when = time === undefined ? '' : ` ${ageOf(Math.max(0, (Date.now() - Date.parse(time)) / 1000))} ago`;
  return [
    `The function ${shownName} has restarted ${restarts === 1 ? 'once' : `${restarts} times`}:`,
    `Pod ${pod} ended${when} with exit code ${exitCode} (${reason}).`,
    ...(advice ? [advice] : []),
    `"cdk8s-fn logs ${name} -n ${namespace} --previous" shows its last lines.`,
  ].join('\n  ');
}

function triggerCells({ kind, source, targets }: TriggerStatus): string[] {
  const total = targets.reduce((sum, { weight = 0 }) => sum + weight, 0);
  const share = (weight?: number): string =>
    weight === undefined ? '' : ` ${Math.round((100 * weight) / (total || 1))}%`;
  return [kind, source, targets.map(({ name, weight }) => name + share(weight)).join(', ')];
}

function versionsLine(versions: Versions): string {
  const products = Object.entries(PRODUCTS).map(([key, name]) => ({ name, version: versions[key as keyof Versions] }));
  const present = products.filter(({ version }) => version).map(({ name, version }) => `${name} ${version}`);
  const absent = products.filter(({ version }) => !version).map(({ name }) => name);
  return `${present.join(', ')}.${absent.length > 0 ? ` Not installed: ${absent.join(', ')}.` : ''}`;
}
