import { Rules, judge } from './judge';
import { Meter } from './meter';
import { weightsOf } from './split';
import { Steering } from './steering';
import { Survey, assertSettled, survey } from './survey';
import { Counts, since } from './tally';
import type { CanaryFailure, CanaryOptions, CanaryOutcome, CanaryStep } from './types';
import { Label } from '../../contract/labels';
import { tolerate } from '../cluster/api-error';
import type { Cluster } from '../cluster/connect';
import { denialOf, explainDenial } from '../cluster/denial';
import { Builtin } from '../cluster/resources';
import { sleep } from '../concurrency';
import { RunnerError, messageOf } from '../errors';
import { isServing, listPods } from '../functions/pods';
import { digestOf } from '../kube/digest';
import { withLock } from '../record/lock';
import { isGood } from '../record/release-record';
import { Session, inSession } from '../session';

const POLL_MS = 1000;
/** How long to wait, after backing out, for the gateway to say that it has. */
const SETTLE_MS = 10_000;

/**
 * Moves a split's traffic to the new function in steps, and returns it all to the old one if a step fails or `signal`
 * is aborted. That is an outcome, not an error. It throws if it cannot start, or cannot return the traffic.
 */
export function canary(cluster: Cluster, options: CanaryOptions): Promise<CanaryOutcome> {
  const { confirm, ...common } = options;
  return inSession(cluster, common, (session) => planAndRun(session, options).catch(explainDenial));
}

async function planAndRun(session: Session, options: CanaryOptions): Promise<CanaryOutcome> {
  const isConfirmed = async ({ plan }: Survey): Promise<boolean> => (await options.confirm?.(plan)) ?? true;
  const isNeedless = ({ plan, record }: Survey): boolean => plan.steps.length === 0 && isGood(record.latest!);
  const first = await survey(session, options);
  if (isNeedless(first)) return untouched(first, 'unchanged');
  if (!(await isConfirmed(first))) return untouched(first, 'declined');

  let run: Run | undefined;
  try {
    return await withLock(session, async (locked) => {
      const current = (await first.record.isCurrent(locked)) ? first : await survey(locked, options);
      if (isNeedless(current)) return untouched(current, 'unchanged');
      assertSettled(locked, current);
      const isNew = digestOf(current.plan) !== digestOf(first.plan);
      if (isNew && !(await isConfirmed(current))) return untouched(current, 'declined');

      const { plan, route } = current;
      await checkWayBack(locked, route.metadata.namespace!, plan.from);
      const meter = await Meter.start(locked, route.metadata.namespace!, plan.to, plan.trigger);
      const steering = await Steering.prepare(locked, current);
      await steering.begin(locked);
      run = new Run(current, steering, meter);
      return run.toEnd(locked);
    });
  } catch (error) {
    if (!run || !(error instanceof RunnerError)) throw error;
    return run.rescue(session, error);
  }
}

/** No refusal, as a broken old version may be the very reason for the canary. A plain Service has no pods that we know. */
async function checkWayBack({ api, report }: Session, namespace: string, name: string): Promise<void> {
  const [deployment, pods] = await Promise.all([
    api.get({ resource: Builtin.DEPLOYMENT, namespace, name }).catch(tolerate(403)),
    listPods(api, { namespace, labelSelector: `${Label.FUNCTION}=${name}` }),
  ]);
  if (deployment?.metadata.labels?.[Label.FUNCTION] !== name || pods.some(isServing)) return;
  report({ type: 'warning', message: `"${name}" has no ready pod, so backing out would leave nothing to answer.` });
}

function untouched({ plan, route, record }: Survey, status: CanaryOutcome['status']): CanaryOutcome {
  return { status, plan, steps: [], weights: weightsOf(route), revision: record.latest!.number };
}

/** A canary whose revision has begun. */
class Run {
  private readonly steps: CanaryStep[] = [];
  private counted: Counts = { requests: 0, errors: 0 };
  private failure?: CanaryFailure;

  public constructor(
    private readonly surveyed: Survey,
    private readonly steering: Steering,
    private readonly meter: Meter,
  ) {}

  /** Needs the lock. */
  public async toEnd(session: Session): Promise<CanaryOutcome> {
    try {
      for (const percent of this.surveyed.plan.steps) {
        this.failure = await this.step(session, percent);
        if (this.failure) break;
      }
    } catch (error) {
      this.failure = failureOf(error);
      if (!(error instanceof RunnerError)) {
        await this.backOut(session);
        throw error;
      }
    }
    if (this.failure) return this.backOut(session);
    await this.steering.promote(session);
    return this.outcome('promoted');
  }

  /** An API server that was away for a while has cost us the lock. The traffic must not stay unwatched for that. */
  public async rescue(session: Session, error: RunnerError): Promise<CanaryOutcome> {
    const failure = (this.failure ??= failureOf(error));
    const patient = { ...session, api: session.api.with({ signal: undefined, patienceMs: session.timeoutMs }) };
    session.report({ type: 'info', message: 'Taking the lock again, to back out.' });
    try {
      return await withLock(patient, async (locked) => {
        if (await this.steering.record.isCurrent(locked)) return this.backOut(locked);
        throw new RunnerError('locked', 'Another run has changed the release since.');
      });
    } catch (second) {
      const { from, to } = this.surveyed.plan;
      throw new RunnerError(
        error.code,
        `${failure.message}\nThe canary could not back out: ${denialOf(second) ?? messageOf(second)}\n` +
          `It left "${to}" with ${this.steering.percent}% of the traffic that it shares with "${from}". ` +
          'See "cdk8s-fn history", and then apply or roll back.',
      );
    }
  }

  private async step(session: Session, percent: number): Promise<CanaryFailure | undefined> {
    const { plan } = this.surveyed;
    const rules: Rules = { ...plan, timeoutMs: session.timeoutMs, callTimeoutMs: this.meter.callTimeoutMs };
    session.api.signal?.throwIfAborted();
    await this.steering.moveTo(session, percent);
    const [index, start, startedAt] = [this.steps.length, this.counted, performance.now()];
    this.steps[index] = { percent, requests: 0, errors: 0, durationMs: 0 };
    for (;;) {
      await sleep(Math.min(POLL_MS, plan.intervalMs), session.api.signal);
      const [{ total, ...health }, routeLag] = await Promise.all([this.meter.read(), this.steering.lag(session)]);
      this.counted = total;
      const step = { percent, ...since(start, total), durationMs: Math.round(performance.now() - startedAt) };
      this.steps[index] = step;
      const detail = `at ${percent}%, ${step.errors} of ${step.requests} requests failed in ${Math.round(step.durationMs / 1000)} s`;
      session.report({ type: 'progress', phase: 'wait', done: index, total: plan.steps.length, detail });
      const judgement = judge(step, { ...health, routeLag }, rules);
      if (judgement === 'wait') continue;
      if (judgement !== 'pass') return judgement;
      const message = `At ${percent}%, "${plan.to}" passed: ${step.errors} of ${step.requests} requests failed.`;
      session.report({ type: 'info', message });
      return undefined;
    }
  }

  private async backOut(locked: Session): Promise<CanaryOutcome> {
    const session = uninterruptible(locked);
    await this.steering.revert(session, this.failure!);
    const deadline = performance.now() + Math.min(SETTLE_MS, session.timeoutMs);
    let lag: string | undefined;
    while ((lag = await this.steering.lag(session).catch(messageOf)) && performance.now() < deadline) await sleep(200);
    if (lag) session.report({ type: 'warning', message: `The gateway may not have returned the traffic yet: ${lag}` });
    return this.outcome('reverted');
  }

  private outcome(status: CanaryOutcome['status']): CanaryOutcome {
    const { surveyed, steps, failure, steering } = this;
    const weights = surveyed.shift.weightsAt(steering.percent);
    const revision = steering.record.latest!.number;
    return { status, plan: surveyed.plan, steps, ...(failure && { failure }), weights, revision };
  }
}

function failureOf(error: unknown): CanaryFailure {
  const code = error instanceof RunnerError ? error.code : undefined;
  return { cause: code === 'interrupted' ? code : 'cluster', message: denialOf(error) ?? messageOf(error) };
}

/** Writes still stop when the lock is lost. */
function uninterruptible(session: Session): Session {
  return { ...session, api: session.api.with({ signal: undefined }) };
}
