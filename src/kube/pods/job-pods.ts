import type { LogGuard } from './log-guard';
import { PodLine, PodLog, loggedStatusOf } from './pod-log';
import { Kind, isKind } from '../../contract/kinds';
import { compareText } from '../../rules/text';
import type { Selector } from '../client/api';
import { denialOf } from '../client/denial';
import { Address, Builtin } from '../client/resources';
import type { Context } from '../context';
import { messageOf } from '../errors';
import type { LiveObject } from '../objects/object';
import { symptomOf } from '../readiness/symptoms';

const POLL_MS = { first: 100, last: 2000 };

/** How long to pause between two looks at a Job that has run for this long. */
export function pollPauseMs(elapsedMs: number): number {
  return Math.min(Math.max(POLL_MS.first, elapsedMs / 20), POLL_MS.last);
}

/** Selects the pods of a Job, or a bare Pod itself. */
export function podsOf({ resource, name }: Address): Selector {
  return isKind(resource, Kind.POD)
    ? { fieldSelector: `metadata.name=${name}` }
    : { labelSelector: `job-name=${name}` };
}

/**
 * Follows the pods of a Job, or a bare Pod. It is polled, as a read of the logs after the Job has ended is sure to have
 * their last lines.
 */
export class JobPods {
  private readonly logs = new Map<string, PodLog>();
  private readonly said = new Set<string>();

  public constructor(
    private readonly context: Pick<Context, 'api' | 'report'>,
    private readonly job: Address,
    private readonly onLine: ((line: PodLine) => void) | undefined,
    /** Leaves out the pods of an earlier Job of the same name. */
    private readonly uid?: string,
    /** Set where nobody asked for the log as it is. */
    private readonly guard?: LogGuard,
  ) {}

  /**
   * Passes on the new lines, and says once what keeps a pod from starting. Neither is worth failing for.
   * Resolves with the pods, oldest first, unless they cannot be listed.
   */
  public async look(): Promise<LiveObject[] | undefined> {
    const { api } = this.context;
    let pods: LiveObject[] | undefined;
    try {
      const { items } = await api.list({ resource: Builtin.POD, namespace: this.job.namespace }, podsOf(this.job));
      pods = items
        .filter((pod) => this.isOwn(pod))
        .sort((a, b) => compareText(a.metadata.creationTimestamp!, b.metadata.creationTimestamp!));
      await this.guard?.coverLastWords(pods);
      for (const pod of pods) await this.read(pod);
    } catch (error) {
      api.signal?.throwIfAborted();
      this.warn(`Cannot read the Job's log. ${denialOf(error) ?? messageOf(error)}`);
    }
    return pods;
  }

  private isOwn({ metadata: { uid, ownerReferences = [] } }: LiveObject): boolean {
    return this.uid === undefined || [uid, ...ownerReferences.map((owner) => owner.uid)].includes(this.uid);
  }

  private async read(pod: LiveObject): Promise<void> {
    const { name } = pod.metadata;
    const symptom = symptomOf(pod, undefined);
    if (symptom && !symptom.log) this.warn(`Pod ${name} ${symptom.description}`);
    if (!this.onLine || !loggedStatusOf(pod) || (await this.guard?.allows(pod)) === false) return;
    const log = this.logs.get(name) ?? this.logs.set(name, new PodLog(pod)).get(name)!;
    for await (const line of log.read(this.context.api, {})) this.onLine(line);
  }

  private warn(message: string): void {
    if (this.said.size < this.said.add(message).size) this.context.report({ type: 'warning', message });
  }
}
