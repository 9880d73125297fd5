import { Diagnosis, PodWatch, hasPods } from './pod-watch';
import { Kind, isKind } from '../../contract/kinds';
import type { Api, Selector } from '../../kube/client/api';
import { denialOf } from '../../kube/client/denial';
import { Informer } from '../../kube/client/informer';
import { Address, byCollection } from '../../kube/client/resources';
import { sleep } from '../../kube/concurrency';
import { Context, stoppable } from '../../kube/context';
import { RunnerError, errorOf } from '../../kube/errors';
import { LiveObject, at, describe, listAt } from '../../kube/objects/object';
import { LogGuard } from '../../kube/pods/log-guard';
import { hasOwnRule, verdictOn, withoutStaleProgress } from '../../kube/readiness/rules';
import { Verdict } from '../../kube/readiness/verdict';
import { NO_COLORS, readableLine } from '../../rules/format-log';
import { ReleaseContext } from '../context';
import { membersOf } from '../store/membership';

export interface Awaited {
  readonly address: Address;
  /** As it was last seen. */
  readonly live: LiveObject;
  /** How many replicas its autoscaler wants at least. */
  readonly minimum?: number;
  /** What blocked it before its spec was written. While its status says only that, the status may be the old one. */
  readonly formerReason?: string;
}

interface PendingObject {
  readonly object: LiveObject;
  readonly reason: string;
  readonly hasFailed: boolean;
  /** Set if it is blocked. */
  readonly graceMs?: number;
  readonly diagnosis?: Diagnosis;
}

const TICK_MS = 100;
/** Long enough for the kubelet to try again once, after ten seconds. */
export const GRACE_MS = 15_000;
/** By then the kubelet has tried again, which takes up to 15 s, and has reported how that went. */
const RETRY_MS = 25_000;
/** A container with no probe is ready the moment it starts, even if it is about to crash. */
const SETTLE_MS = 3000;
const MAX_LOGS = 3;

/** The time ran out with nothing clearly broken. */
export class WaitTimeout extends RunnerError {}

/** Waits until all objects are ready, and throws as soon as one of them clearly never will be. */
export function waitUntilReady(context: ReleaseContext, objects: readonly Awaited[]): Promise<void> {
  return waitAmong(context, membersOf(context.release), objects);
}

/** Likewise, for objects that need not be of a release. The selector must match them all. */
export async function waitAmong(context: Context, selector: Selector, objects: readonly Awaited[]): Promise<void> {
  const unready = objects.filter(({ live, minimum }) => verdictOn(live, minimum).state !== 'ready');
  if (unready.length === 0) return;
  const [api, stop] = stoppable(context.api);
  try {
    await new Wait(context, api, selector, unready).run(objects.length);
  } finally {
    stop();
  }
}

class Wait {
  /** What is not ready yet, and the informer that follows it. An object that has been ready once is done. */
  private readonly remaining = new Map<Awaited, Informer>();
  private readonly podWatches = new Map<string, PodWatch>();
  private readonly readySince = new Map<Awaited, number>();
  private readonly guard: LogGuard;
  private watchFailure?: unknown;
  private readonly startedAt = performance.now();
  private blockedSince?: number;
  /** Until then, a pod may not have noticed a Secret that was written for it. */
  private configurableUntil = this.startedAt + RETRY_MS;

  public constructor(
    private readonly context: Context,
    private readonly api: Api,
    selector: Selector,
    objects: readonly Awaited[],
  ) {
    this.guard = new LogGuard(context);
    for (const { collection, items } of byCollection(objects, ({ address }) => address)) {
      const informer = new Informer(api, collection, selector);
      informer.run().catch((error: unknown) => (this.watchFailure ??= error));
      items.forEach((item) => this.remaining.set(item, informer));
    }
  }

  public async run(total: number): Promise<void> {
    const deadline = this.startedAt + this.context.timeoutMs;
    let reported = '';
    for (;;) {
      if (this.watchFailure) throw this.watchFailure;
      const pendingObjects = [...this.remaining].flatMap(([item, informer]) => this.examine(item, informer) ?? []);
      await this.guard.coverLastWords(pendingObjects.flatMap(({ diagnosis }) => diagnosis?.pod ?? []));
      const shown = pendingObjects.find(({ diagnosis }) => diagnosis) ?? pendingObjects[0];
      const progress = { done: total - pendingObjects.length, total, detail: shown && summaryOf(shown) };
      if (reported !== (reported = JSON.stringify(progress))) {
        this.context.report({ type: 'progress', phase: 'wait', ...progress });
      }
      if (pendingObjects.length === 0) return;

      if (pendingObjects.some(mayConfigure)) this.configurableUntil = performance.now() + RETRY_MS;
      const mayBeConfigured = performance.now() < this.configurableUntil;
      const failures = pendingObjects.filter(
        (pendingObject) => pendingObject.hasFailed || cannotRecover(pendingObject, mayBeConfigured),
      );
      if (failures.length > 0) throw await this.failure(failures, 'failed');
      const deadEnds = this.deadEndsAmong(pendingObjects);
      if (deadEnds.length > 0) throw await this.failure(deadEnds, 'cannot become ready');
      if (performance.now() >= deadline) {
        const { code, message } = await this.failure(
          pendingObjects,
          `was not ready after ${this.context.timeoutMs / 1000} s`,
        );
        throw new WaitTimeout(code, message);
      }
      // Each round looks at every object, so many of them get longer rounds.
      await sleep(TICK_MS + pendingObjects.length / 2, this.api.signal);
    }
  }

  /** The objects that have stayed blocked with nothing at work that could free them. */
  private deadEndsAmong(pendingObjects: readonly PendingObject[]): PendingObject[] {
    const now = performance.now();
    const since = pendingObjects.every(({ graceMs }) => graceMs !== undefined) ? (this.blockedSince ?? now) : undefined;
    this.blockedSince = since;
    if (since === undefined) return [];
    // Controllers double the pause between their tries, so the next may be as far off as the first is past.
    const backoffMs = since - this.startedAt;
    return pendingObjects.filter(
      ({ graceMs = Infinity }) =>
        graceMs < Infinity && now - since >= Math.min(Math.max(graceMs, backoffMs), this.context.timeoutMs / 2),
    );
  }

  private examine(item: Awaited, informer: Informer): PendingObject | undefined {
    const current = informer.objects?.get(item.address.name);
    const object = current ?? item.live;
    const isGone = informer.objects !== undefined && !current;
    const verdict = this.settledVerdictOn(item, object);
    if (verdict.state === 'ready' || (isGone && at(object, 'spec', 'ttlSecondsAfterFinished') !== undefined)) {
      this.remaining.delete(item);
      return undefined;
    }
    if (isGone) return { object, reason: 'it was deleted', hasFailed: true };
    const diagnosis = hasPods(object) ? this.podWatchOf(object).diagnose(object) : undefined;
    return {
      object,
      reason: verdict.reason,
      hasFailed: verdict.state === 'failed' && informer.objects !== undefined,
      graceMs: verdict.state === 'blocked' && verdict.reason !== item.formerReason ? verdict.graceMs : undefined,
      diagnosis,
    };
  }

  private settledVerdictOn(item: Awaited, object: LiveObject): Verdict {
    const verdict = verdictOn(withoutStaleProgress(object, item.live), item.minimum);
    if (verdict.state !== 'ready' || !hasUnprobedContainer(object)) {
      this.readySince.delete(item);
      return verdict;
    }
    if (!this.readySince.has(item)) this.readySince.set(item, performance.now());
    const hasSettled =
      performance.now() - this.readySince.get(item)! >= Math.min(SETTLE_MS, this.context.timeoutMs / 2);
    return hasSettled ? verdict : { state: 'pending', reason: 'it has no readiness probe, and has only just started' };
  }

  private podWatchOf({ metadata: { namespace = '' } }: LiveObject): PodWatch {
    const warn = (error: Error): void =>
      this.context.report({
        type: 'warning',
        message: `A failing pod may go unnoticed until the timeout: ${denialOf(error) ?? error.message}`,
      });
    return (
      this.podWatches.get(namespace) ??
      this.podWatches.set(namespace, new PodWatch(this.api, namespace, warn)).get(namespace)!
    );
  }

  /** Secrets are hidden first, as formatting may change how a value is spelled. */
  private readable(log: string): string[] {
    return this.context.redactor
      .redact(log)
      .split('\n')
      .flatMap((line) => readableLine(NO_COLORS, line).split('\n'));
  }

  private async failure(pendingObjects: readonly PendingObject[], outcome: string): Promise<RunnerError> {
    return errorOf(
      'not-ready',
      await Promise.all(
        pendingObjects.map(async (pendingObject, index) => {
          const { object, diagnosis } = pendingObject;
          const showsLog = diagnosis?.symptom.log && index < MAX_LOGS && (await this.guard.allows(diagnosis.pod));
          const log = showsLog ? await this.podWatchOf(object).logOf(diagnosis) : '';
          const lines = log ? ['Its log ends:', ...this.readable(log).map((line) => `  ${line}`)] : [];
          return [`${describe(object)} ${outcome}: ${causeOf(pendingObject)}`, ...lines].join('\n');
        }),
      ),
    );
  }
}

function hasUnprobedContainer(object: LiveObject): boolean {
  const containers = listAt(at(object, 'spec', 'template') ?? object, 'spec', 'containers');
  const keepsRunning = hasPods(object) && !isKind(object, Kind.JOB, Kind.KNATIVE_SERVICE);
  return (
    keepsRunning && containers.some((container) => !at(container, 'readinessProbe') && !at(container, 'startupProbe'))
  );
}

/** A custom resource or a Job that is still at work, such as a Certificate, may be about to create the Secret that a pod lacks. */
function mayConfigure({ object, diagnosis }: PendingObject): boolean {
  return !hasOwnRule(object) || (isKind(object, Kind.JOB) && diagnosis?.symptom.severity !== 'unconfigured');
}

function cannotRecover({ object, diagnosis }: PendingObject, mayBeConfigured: boolean): boolean {
  if (!diagnosis) return false;
  const {
    symptom: { severity, log },
    forMs,
  } = diagnosis;
  // A Job says itself how often it may crash.
  if (log && isKind(object, Kind.JOB)) return false;
  return (
    severity === 'hopeless' ||
    (forMs >= GRACE_MS && (severity === 'stuck' || (severity === 'unconfigured' && !mayBeConfigured)))
  );
}

function causeOf({ reason, hasFailed, diagnosis }: PendingObject): string {
  if (!diagnosis) return reason;
  return `${hasFailed ? `${reason.replace(/\.$/, '')}; ` : ''}pod ${diagnosis.pod.metadata.name} ${diagnosis.symptom.description}`;
}

function summaryOf(pendingObject: PendingObject): string {
  return `${describe(pendingObject.object)}: ${causeOf(pendingObject)}`;
}
