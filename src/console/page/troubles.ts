import type { AppIndex } from './app-index';
import { count, duration, percent, plural, relative } from './format';
import { hrefOf, to } from './route';
import type { Health, QueueSummary } from '../../runner';
import type { FunctionView } from '../model';

export type Tone = 'good' | 'idle' | 'busy' | 'warn' | 'bad';

/** Something that a person should look at. */
export interface Trouble {
  readonly tone: 'warn' | 'bad';
  readonly subject: string;
  readonly text: string;
  /** Where its cause can be read. */
  readonly href: string;
}

export interface State {
  readonly tone: Tone;
  readonly word: string;
}

/** Below this share of errors a function is worth a look, and from it on it is failing. */
const FAILING_SHARE = 0.05;
const LATE_SECONDS = 60;
const RECENT_RESTART_MS = 3_600_000;

/** The worst first. */
export function troublesOf(app: AppIndex): Trouble[] {
  const { functions, hubs, triggers, queues } = app.overview;
  const all = [
    ...functions.flatMap((one) => troublesOfFunction(app, one)),
    ...queues.flatMap((one) => troublesOfQueue(app, one)),
    ...hubs.flatMap((one) => unready(one, app.labelOf(one), to.hub(one))),
    ...triggers.flatMap((one) => unready(one, app.labelOf(one), to.trigger(one))),
  ];
  return all.sort((a, b) => Number(b.tone === 'bad') - Number(a.tone === 'bad'));
}

export function troublesOfFunction(app: AppIndex, view: FunctionView): Trouble[] {
  const subject = app.labelOf(view);
  const troubles = unready(view, subject, to.function(view));
  const { errors = 0, calls = 0 } = view.traffic?.recent ?? {};
  if (errors > 0) {
    troubles.push({
      subject,
      tone: errors >= FAILING_SHARE * calls ? 'bad' : 'warn',
      text: `${count(errors)} of ${plural(calls, 'call')} failed in the last minute (${percent(errors, calls)}).`,
      href: to.function(view, { level: 'error' }),
    });
  }
  const workflow = app.workflow(view);
  if (workflow?.runs?.paused) {
    const text = `${plural(workflow.runs.paused, 'run')} paused, until retried or cancelled.`;
    troubles.push({ subject, text, tone: 'bad', href: hrefOf(['runs'], { workflow: subject, status: 'paused' }) });
  }
  if (workflow) troubles.push(...unready(workflow, subject, to.function(view)));
  const { time, reason, exitCode, advice = '' } = view.lastRestart ?? {};
  if (time !== undefined && Date.now() - Date.parse(time) < RECENT_RESTART_MS) {
    const text = `A pod ended ${relative(time)} with exit code ${exitCode} (${reason}). ${advice}`;
    troubles.push({ subject, tone: 'warn', text, href: to.function(view, { previous: '1' }) });
  }
  return troubles;
}

export function troublesOfQueue(app: AppIndex, queue: QueueSummary): Trouble[] {
  const { deadLetters, problem, blocked, oldestEventAgeSeconds: age = 0, isDeclared, isRateLimited } = queue;
  const troubles: Trouble[] = [];
  const add = (tone: Trouble['tone'], text: string, state?: string): void =>
    void troubles.push({ tone, text, subject: app.labelOf(queue), href: to.queue(queue, { state }) });
  if (deadLetters > 0) add('bad', `${plural(deadLetters, 'dead letter')} to redrive or delete.`, 'dead');
  if (problem) add('bad', `Its source cannot be read: ${problem}`);
  if (blocked) add('warn', `${plural(blocked.count, 'key')} blocked by a failed event.`, 'delayed');
  if (!isDeclared) {
    add('warn', 'Its trigger has left the app, so nothing delivers its events.');
  } else if (age >= LATE_SECONDS && !isRateLimited) {
    add('warn', `Its oldest event has been due for ${duration(age * 1000)}.`, 'due');
  }
  return troubles;
}

export function toneOf(troubles: readonly Trouble[]): Trouble['tone'] | undefined {
  return troubles.find(({ tone }) => tone === 'bad')?.tone ?? troubles[0]?.tone;
}

export function stateOf(app: AppIndex, view: FunctionView): State {
  if (!view.ready) return { tone: 'bad', word: view.lastRun?.status === 'failed' ? 'Failed' : 'Not ready' };
  const tone = toneOf(troublesOfFunction(app, view));
  if (tone === 'bad') return { tone, word: app.workflow(view)?.runs?.paused ? 'Paused runs' : 'Failing' };
  if (app.queuesOf(view).some(({ deadLetters }) => deadLetters > 0)) return { tone: 'bad', word: 'Dead letters' };
  if (tone) return { tone, word: view.traffic?.recent?.errors ? 'Some errors' : 'Restarted' };
  if (view.asleep) return { tone: 'idle', word: 'Asleep' };
  if (view.replicas?.wanted === 0) return { tone: 'idle', word: 'No pods' };
  if (view.kind !== 'job') return { tone: 'good', word: 'Ready' };
  return view.lastRun?.status === 'running' ? { tone: 'busy', word: 'Running' } : { tone: 'idle', word: 'Idle' };
}

export function readinessOf({ ready }: Health): State {
  return ready ? { tone: 'good', word: 'Ready' } : { tone: 'bad', word: 'Not ready' };
}

export function unready({ ready, problems }: Health, subject: string, href: string): Trouble[] {
  return ready ? [] : [{ tone: 'bad', subject, href, text: problems.join('\n') }];
}
