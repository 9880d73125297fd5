import { Rules, judge } from './judge';
import { Meter } from './meter';
import { Preflight, assertSettled, preflight } from './preflight';
import { weightsOf } from './split';
import { Counts, since } from './tally';
import { TrafficRouter } from './traffic-router';
import type { CanaryFailure, CanaryOptions, CanaryOutcome, CanaryStep } from './types';
import { Label } from '../../contract/labels';
import { tolerate } from '../../kube/client/api-error';
import type { Cluster } from '../../kube/client/connect';
import { denialOf, explainDenial } from '../../kube/client/denial';
import { Builtin } from '../../kube/client/resources';
import { sleep } from '../../kube/concurrency';
import { RunnerError, messageOf } from '../../kube/errors';
import { digestOf } from '../../kube/objects/digest';
import { ReleaseContext, inRelease } from '../../release/context';
import { withLock } from '../../release/store/lock';
import { isGood } from '../../release/store/release-record';
import { wakerOf } from '../../topology';
import { isServing, listPods } from '../pods';

const POLL_MS = 1000;
/** How long to wait, after backing out, for the gateway to say that it has. */
const SETTLE_MS = 10_000;

/**
 * Moves a split's traffic to the new function in steps.
 *
 * If a step fails or `signal` is aborted, it moves all the traffic back, and returns the status `reverted`. It throws
 * only if it cannot start, or cannot move the traffic back.
 */
export function canary(cluster: Cluster, options: CanaryOptions): Promise<CanaryOutcome> {
  const { confirm, ...common } = options;
  return inRelease(cluster, common, (context) => planAndRun(context, options).catch(explainDenial));
}

async function planAndRun(context: ReleaseContext, options: CanaryOptions): Promise<CanaryOutcome> {
  const isConfirmed = async ({ plan }: Preflight): Promise<boolean> => (await options.confirm?.(plan)) ?? true;
  const isNeedless = ({ plan, record }: Preflight): boolean => plan.steps.length === 0 && isGood(record.latest!);
  const first = await preflight(context, options);
  if (isNeedless(first)) return untouched(first, 'unchanged');
  if (!(await isConfirmed(first))) return untouched(first, 'declined');

  let run: Run | undefined;
  try {
    return await withLock(context, async (locked) => {
      const current = (await first.record.isCurrent(locked)) ? first : await preflight(locked, options);
      if (isNeedless(current)) return untouched(current, 'unchanged');
      assertSettled(locked, current);
      const isNew = digestOf(current.plan) !== digestOf(first.plan);
      if (isNew && !(await isConfirmed(current))) return untouched(current, 'declined');

      const { plan, route } = current;
      await checkWayBack(locked, route.metadata.namespace!, plan.from);
      const meter = await Meter.start(locked, route.metadata.namespace!, plan.to, plan.trigger);
      const router = await TrafficRouter.prepare(locked, current);
      await router.begin(locked);
      run = new Run(current, router, meter);
      return run.toEnd(locked);
    });
  } catch (error) {
    if (!run || !(error instanceof RunnerError)) throw error;
    return run.rescue(context, error);
  }
}

/** No refusal, as a broken old version may be the very reason for the canary. A plain Service has no pods that we know. */
async function checkWayBack({ api, report }: ReleaseContext, namespace: string, name: string): Promise<void> {
  const [deployment, pods] = await Promise.all([
    api.get({ resource: Builtin.DEPLOYMENT, namespace, name }).catch(tolerate(403)),
    listPods(api, { namespace, labelSelector: `${Label.FUNCTION}=${name}` }),
  ]);
  if (deployment?.metadata.labels?.[Label.FUNCTION] !== name || pods.some(isServing) || wakerOf(deployment)) return;
  report({ type: 'warning', message: `"${name}" has no ready pod, so backing out would leave nothing to answer.` });
}

function untouched({ plan, route, record }: Preflight, status: CanaryOutcome['status']): CanaryOutcome {
  return { status, plan, steps: [], weights: weightsOf(route), revision: record.latest!.number };
}

/** A canary whose revision has begun. */
class Run {
  private readonly steps: CanaryStep[] = [];
  private counted: Counts = { requests: 0, errors: 0 };
  private failure?: CanaryFailure;

  public constructor(
    private readonly surveyed: Preflight,
    private readonly router: TrafficRouter,
    private readonly meter: Meter,
  ) {}

  /** Needs the lock. */
  public async toEnd(context: ReleaseContext): Promise<CanaryOutcome> {
    try {
      for (const percent of this.surveyed.plan.steps) {
        this.failure = await this.step(context, percent);
        if (this.failure) break;
      }
    } catch (error) {
      this.failure = failureOf(error);
      if (!(error instanceof RunnerError)) {
        await this.backOut(context);
        throw error;
      }
    }
    if (this.failure) return this.backOut(context);
    await this.router.promote(context);
    return this.outcome('promoted');
  }

  /** An API server that was away for a while has cost us the lock. The traffic must not stay unwatched for that. */
  public async rescue(context: ReleaseContext, error: RunnerError): Promise<CanaryOutcome> {
    const failure = (this.failure ??= failureOf(error));
    const patient = { ...context, api: context.api.with({ signal: undefined, patienceMs: context.timeoutMs }) };
    context.report({ type: 'info', message: 'Taking the lock again, to back out.' });
    try {
      return await withLock(patient, async (locked) => {
        if (await this.router.writer.record.isCurrent(locked)) return this.backOut(locked);
        throw new RunnerError('locked', 'Another run has changed the release since.');
      });
    } catch (second) {
      const { from, to } = this.surveyed.plan;
      throw new RunnerError(
        error.code,
        `${failure.message}\nThe canary could not back out: ${denialOf(second) ?? messageOf(second)}\n` +
          `It left "${to}" with ${this.router.percent}% of the traffic that it shares with "${from}". ` +
          'See "cdk8s-fn history", and then apply or roll back.',
      );
    }
  }

  private async step(context: ReleaseContext, percent: number): Promise<CanaryFailure | undefined> {
    const { plan } = this.surveyed;
    const rules: Rules = { ...plan, timeoutMs: context.timeoutMs, callTimeoutMs: this.meter.callTimeoutMs };
    context.api.signal?.throwIfAborted();
    await this.router.moveTo(context, percent);
    const [index, start, startedAt] = [this.steps.length, this.counted, performance.now()];
    this.steps[index] = { percent, requests: 0, errors: 0, durationMs: 0 };
    for (;;) {
      await sleep(Math.min(POLL_MS, plan.intervalMs), context.api.signal);
      const [{ total, ...health }, routeLag] = await Promise.all([this.meter.read(), this.router.lag(context)]);
      this.counted = total;
      const step = { percent, ...since(start, total), durationMs: Math.round(performance.now() - startedAt) };
      this.steps[index] = step;
      const detail = `at ${percent}%, ${step.errors} of ${step.requests} requests failed in ${Math.round(step.durationMs / 1000)} s`;
      context.report({ type: 'progress', phase: 'wait', done: index, total: plan.steps.length, detail });
      const judgement = judge(step, { ...health, routeLag }, rules);
      if (judgement === 'wait') continue;
      if (judgement !== 'pass') return judgement;
      const message = `At ${percent}%, "${plan.to}" passed: ${step.errors} of ${step.requests} requests failed.`;
      context.report({ type: 'info', message });
      return undefined;
    }
  }

  private async backOut(locked: ReleaseContext): Promise<CanaryOutcome> {
    const context = uninterruptible(locked);
    await this.router.revert(context, this.failure!);
    const deadline = performance.now() + Math.min(SETTLE_MS, context.timeoutMs);
    let lag: string | undefined;
    while ((lag = await this.router.lag(context).catch(messageOf)) && performance.now() < deadline) await sleep(200);
    if (lag) context.report({ type: 'warning', message: `The gateway may not have returned the traffic yet: ${lag}` });
    return this.outcome('reverted');
  }

  private outcome(status: CanaryOutcome['status']): CanaryOutcome {
    const { surveyed, steps, failure, router } = this;
    const weights = surveyed.shift.weightsAt(router.percent);
    const revision = router.writer.record.latest!.number;
    return { status, plan: surveyed.plan, steps, ...(failure && { failure }), weights, revision };
  }
}

function failureOf(error: unknown): CanaryFailure {
  const code = error instanceof RunnerError ? error.code : undefined;
  return { cause: code === 'interrupted' ? code : 'cluster', message: denialOf(error) ?? messageOf(error) };
}

/** Writes still stop when the lock is lost. */
function uninterruptible(context: ReleaseContext): ReleaseContext {
  return { ...context, api: context.api.with({ signal: undefined }) };
}
