import {
  type JournalEntry,
  type OperationKind,
  type RunError,
  type RunHead,
  type RunStatus,
  type StoredRun,
  hasEnded,
} from '../contract/workflow';

/** One run of a workflow, without its steps. Times are in ISO 8601. */
export interface RunOverview {
  readonly id: string;
  readonly status: RunStatus;
  /** The workflow's `version` when the run started. */
  readonly version: number;
  readonly startedAt: string;
  /** For an ended run, when it ended. */
  readonly updatedAt: string;
  /** The first step that it waits for. */
  readonly waitsFor?: string;
  /** When its next sleep, timeout or retry is due. */
  readonly due?: string;
  /** Why it has failed or is paused. */
  readonly error?: RunError;
}

/** One run with all that has happened to it. Values are JSON text, in which no large number is rounded. */
export interface RunTimeline extends RunOverview {
  /** The attributes of the event that started it. */
  readonly event: Readonly<Record<string, string>>;
  /** That event's data. */
  readonly dataBase64: string;
  readonly resultJson?: string;
  /** The run that started this one as its child. */
  readonly parent?: { readonly workflow: string; readonly id: string };
  /** In the order in which they began. A step is listed once its first try has ended. */
  readonly steps: readonly RunStep[];
  /** What has reached it from outside, and its pauses. */
  readonly marks: readonly RunMark[];
}

/** A step, an undo, a sleep, a wait for a signal, or a call. */
export interface RunStep {
  readonly name: string;
  readonly kind: OperationKind;
  /** `dropped` means that the run ended first. */
  readonly status: 'running' | 'waiting' | 'succeeded' | 'failed' | 'timed-out' | 'dropped';
  readonly startedAt: string;
  readonly endedAt?: string;
  /** When its time is up, or its next try is due. */
  readonly due?: string;
  /** Those that have ended. A sleep and a wait have none. */
  readonly tries: readonly RunTry[];
  readonly resultJson?: string;
  /** The id of the run that it started. */
  readonly child?: string;
  /** That run's workflow. */
  readonly childWorkflow?: string;
  /** The signal that it waits for, if that has another name than the step. */
  readonly signal?: string;
}

export interface RunTry {
  readonly startedAt: string;
  readonly endedAt: string;
  readonly error?: RunError;
}

export interface RunMark {
  readonly kind: 'signal' | 'cancel' | 'paused' | 'retry';
  readonly time: string;
  /** A signal's name, or why the run paused. */
  readonly detail?: string;
}

type StepEntry = Extract<JournalEntry, { readonly kind: OperationKind }>;

export function overviewOf({ id, status, version, startedAt, updatedAt, waitsFor, due, error }: RunHead): RunOverview {
  const times = { startedAt: iso(startedAt), updatedAt: iso(updatedAt), due: due === undefined ? undefined : iso(due) };
  return { id, status, version, ...times, waitsFor, error };
}

export function timelineOf({ head, entries }: StoredRun): RunTimeline {
  const steps = new Map<string, RunStep>();
  const marks: RunMark[] = [];
  for (const entry of entries) {
    if ('kind' in entry) {
      steps.set(entry.name, stepAfter(entry, steps.get(entry.name), entries));
    } else if (entry.type !== 'start' && entry.type !== 'end') {
      const detail = entry.type === 'signal' ? entry.name : entry.type === 'paused' ? entry.error.message : undefined;
      marks.push({ kind: entry.type, time: iso(entry.at), detail });
    }
  }
  const start = entries.find((entry) => entry.type === 'start')!;
  const end = hasEnded(head.status) ? entries.filter((entry) => entry.type === 'end').at(-1) : undefined;
  const closed = (step: RunStep): RunStep =>
    end && step.endedAt === undefined ? { ...step, status: 'dropped', endedAt: iso(end.at), due: undefined } : step;
  return {
    ...overviewOf(head),
    error: end?.error ?? head.error,
    event: start.event.attributes,
    dataBase64: start.event.base64,
    resultJson: end?.result,
    parent: start.parent && { workflow: start.parent.workflow, id: start.parent.id },
    steps: [...steps.values()].map(closed).sort((a, b) => Date.parse(a.startedAt) - Date.parse(b.startedAt)),
    marks,
  };
}

function stepAfter(entry: StepEntry, before: RunStep | undefined, entries: readonly JournalEntry[]): RunStep {
  const { name, kind, at } = entry;
  const begun = iso(at - Math.round(('ms' in entry && entry.ms) || 0));
  const { child, childWorkflow, signal: awaited } = before ?? {};
  const step = {
    name,
    kind,
    startedAt: before?.startedAt ?? begun,
    tries: before?.tries ?? [],
    child,
    childWorkflow,
    signal: awaited,
  };
  const due = 'due' in entry && entry.due !== undefined ? iso(entry.due) : undefined;
  const isWait = kind === 'sleep' || kind === 'signal';
  if (entry.type === 'again') return { ...step, status: 'running' };
  if (entry.type === 'asked') return { ...step, status: isWait ? 'waiting' : 'running', due, ...partnersOf(entry) };

  const error = entry.type === 'done' ? undefined : entry.error;
  const tries = isWait && !error ? step.tries : [...step.tries, { startedAt: begun, endedAt: iso(at), error }];
  if (entry.type === 'tried') return { ...step, tries, status: 'waiting', due };
  const ended = { ...step, tries, endedAt: iso(at) };
  if (entry.type === 'failed') return { ...ended, status: 'failed' };
  if (kind !== 'signal') return { ...ended, status: 'succeeded', resultJson: entry.value };
  const signal = entries[entry.signal ?? -1];
  return signal?.type === 'signal'
    ? { ...ended, status: 'succeeded', resultJson: signal.data }
    : { ...ended, status: 'timed-out' };
}

function partnersOf({ name, child, callee, signal }: Extract<StepEntry, { type: 'asked' }>): Partial<RunStep> {
  const childWorkflow = callee && 'workflow' in callee ? callee.workflow : undefined;
  return { child, childWorkflow, signal: signal === name ? undefined : signal };
}

function iso(ms: number): string {
  return new Date(ms).toISOString();
}
