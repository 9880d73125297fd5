import { type OpenLeg, now } from './journey';
import { remember } from './remember';
import { callIdOf } from '../../engine/workflows/outbox';
import type { RunReport } from '../../local';

type Begin = (facts: Pick<OpenLeg, 'role' | 'from' | 'what' | 'run'>, cause: OpenLeg | undefined) => OpenLeg;

/** A run that has rested for so long goes on in a journey of its own, so that a wait of days flattens no other. */
const REST_MS = 1000;
const WAKINGS: Readonly<Record<string, string>> = { signal: 'signalled', cancel: 'cancelled', retry: 'retried' };

/** Shows each stretch of a run's work as a leg, with its steps below it. */
export class RunLegs {
  private readonly byRun = new Map<string, OpenLeg>();
  private readonly runsByEvent = new Map<string, string>();
  private readonly steps = new WeakMap<OpenLeg, Map<string, OpenLeg>>();

  constructor(private readonly begin: Begin) {}

  public of(workflow: string, id: string): OpenLeg | undefined {
    return this.byRun.get(`${workflow} ${id}`);
  }

  /** That of the run whose turn or call has this id. */
  public ofEvent(id: string): OpenLeg | undefined {
    return this.byRun.get(this.runsByEvent.get(id) ?? '');
  }

  /** @param starter What has started the run, if the entry is its start. */
  public add({ workflow, id, uid, entry }: RunReport, starter: OpenLeg | undefined): void {
    const last = this.of(workflow, id);
    const isWaitOver = entry.type === 'done' && (entry.kind === 'sleep' || entry.kind === 'signal');
    const waking = entry.type === 'start' ? 'started' : isWaitOver ? 'woken' : WAKINGS[entry.type];
    const isNew = !last || entry.type === 'start' || (waking && now() - last.tries[0].endedAt > REST_MS);
    const what = `run ${id} ${waking ?? 'goes on'}`;
    const leg = isNew ? this.begin({ role: 'run', what, run: { workflow, id } }, starter) : last;
    const problem = entry.type === 'paused' || entry.type === 'end' ? entry.error?.message : undefined;
    const isFailed = entry.type === 'paused' || (entry.type === 'end' && entry.status === 'failed');
    leg.to = workflow;
    leg.outcome = isFailed ? 'failed' : 'succeeded';
    leg.tries[0] = { startedAt: leg.startedAt, endedAt: now(), isFailed, problem };
    remember(this.byRun, `${workflow} ${id}`, leg);
    remember(this.runsByEvent, entry.type === 'asked' ? callIdOf(uid, entry.name) : uid, `${workflow} ${id}`);
    this.addStep(leg, entry);
  }

  /** A call is no step here, as it is reported as a hop. */
  private addStep(run: OpenLeg, entry: RunReport['entry']): void {
    if (entry.type !== 'done' && entry.type !== 'tried' && entry.type !== 'failed') return;
    if (entry.kind !== 'step' && entry.kind !== 'undo') return;
    const steps = this.steps.get(run) ?? new Map<string, OpenLeg>();
    const step = steps.get(entry.name) ?? this.begin({ role: 'step', from: run.to, what: entry.name }, run);
    this.steps.set(run, steps.set(entry.name, step));
    const endedAt = now();
    const startedAt = Math.max(run.startedAt, endedAt - (entry.ms ?? 0));
    const problem = entry.type === 'done' ? undefined : entry.error.message;
    step.to = run.to;
    step.startedAt = Math.min(step.startedAt, startedAt);
    step.outcome = problem === undefined ? 'succeeded' : 'failed';
    step.tries.push({ startedAt, endedAt, isFailed: problem !== undefined, problem });
  }
}
