import { once, setMaxListeners } from 'node:events';
import { PassThrough, Writable } from 'node:stream';
import { SelectedLog, Selection } from './selected-log';
import { inTimeOrder } from './time-order';
import type { Api } from '../../kube/client/api';
import { hasStatus } from '../../kube/client/api-error';
import { Informer } from '../../kube/client/informer';
import { Builtin } from '../../kube/client/resources';
import { backoffMs } from '../../kube/client/transport';
import { sleep } from '../../kube/concurrency';
import { stoppable } from '../../kube/context';
import { RunnerError, messageOf } from '../../kube/errors';
import type { LiveObject } from '../../kube/objects/object';
import { containerViewsOf, mainContainerOf } from '../../kube/pods/containers';
import { PodLog, loggedStatusOf } from '../../kube/pods/pod-log';
import type { NamespacesContext } from '../context';
import type { PodSet } from '../pods';
import type { LogLine } from '../types';

/** How many lines may wait for their turn, or for a slow reader, before the pods' logs are read more slowly. */
const MAX_WAITING_LINES = 5000;

/**
 * Each new line of some pods, of those that start later and of containers that restart, until the API's signal is aborted.
 * @param begun The logs that have been read so far, by their pod as it was then.
 */
export async function* followLogs(
  { api, report }: Pick<NamespacesContext, 'api' | 'report'>,
  sets: readonly PodSet[],
  begun: ReadonlyMap<LiveObject, PodLog>,
  selection: Selection,
): AsyncGenerator<LogLine> {
  const [following, stop] = stoppable(api);
  const lines = new PassThrough({ objectMode: true, highWaterMark: MAX_WAITING_LINES });
  setMaxListeners(0, lines);
  Promise.all(sets.map((set) => new Follower(following, report, set, begun, selection, lines).run())).then(
    () => lines.end(),
    (error: Error) => lines.destroy(error),
  );
  try {
    yield* inTimeOrder(lines);
  } finally {
    stop();
  }
}

interface Tail {
  readonly log: PodLog;
  /** The container's restart count when it was last read. */
  restarts: number;
  /** The container and restart count of the last run that has been read to its end. */
  finished?: string;
  isReading?: boolean;
}

function keyOf(view: LiveObject): string {
  return `${view.metadata.uid}/${mainContainerOf(view).name}`;
}

class Follower {
  private readonly pods: Informer;
  /** By `keyOf`. */
  private readonly tails = new Map<string, Tail>();

  public constructor(
    private readonly api: Api,
    private readonly report: NamespacesContext['report'],
    { namespace, labelSelector }: PodSet,
    begun: ReadonlyMap<LiveObject, PodLog>,
    private readonly selection: Selection,
    private readonly lines: Writable,
  ) {
    for (const [pod, log] of begun) {
      this.tails.set(keyOf(pod), { log, restarts: loggedStatusOf(pod)!.restartCount });
    }
    this.pods = new Informer(api, { resource: Builtin.POD, namespace }, { labelSelector }, () => this.readAll());
  }

  public run(): Promise<void> {
    return this.pods.run();
  }

  private readAll(): void {
    const pods = new Map([...this.pods.objects!.values()].flatMap(containerViewsOf).map((pod) => [keyOf(pod), pod]));
    for (const key of this.tails.keys()) if (!pods.has(key)) this.tails.delete(key);
    for (const [key, pod] of pods) {
      const tail = this.tails.get(key) ?? { log: new SelectedLog(pod, this.selection), restarts: 0 };
      this.tails.set(key, tail);
      if (!tail.isReading) this.read(pod, tail).catch((error: Error) => this.lines.destroy(error));
    }
  }

  /** Reads for as long as the pod may have more. The next change to the pod starts it again. */
  private async read(first: LiveObject, tail: Tail): Promise<void> {
    const { name } = first.metadata;
    const { signal } = this.api;
    tail.isReading = true;
    for (let fruitless = 0, hasWarned = false; !signal?.aborted;) {
      const pod = this.pods.objects?.get(name);
      const latest = pod && containerViewsOf(pod).find((view) => keyOf(view) === keyOf(first));
      const status = latest && loggedStatusOf(latest);
      const run = status && `${status.name}/${status.restartCount}`;
      if (!status || tail.finished === run) break;
      const { restartCount, state } = status;
      try {
        // A run can begin and end between two looks.
        if (restartCount > tail.restarts) await this.copy(tail.log, { previous: true });
        tail.restarts = restartCount;
        fruitless = (await this.copy(tail.log, { follow: true })) ? 0 : fruitless + 1;
        if (!state?.running) tail.finished = run;
      } catch (error) {
        if (signal?.aborted) break;
        if (hasStatus(error, 403) || (error instanceof RunnerError && error.code === 'kubeconfig')) throw error;
        // A connection that is dropped, as a silent one is, needs no mention.
        if (error instanceof RunnerError && !hasWarned) {
          this.report({ type: 'warning', message: `Cannot read the log of pod ${name} for now: ${messageOf(error)}` });
          hasWarned = true;
        }
        fruitless = error instanceof RunnerError ? fruitless + 1 : 0;
      }
      await sleep(backoffMs(Math.min(fruitless, 3)), signal).catch(() => {});
    }
    tail.isReading = false;
  }

  /** Resolves with whether there was any line. */
  private async copy(log: PodLog, query: { follow?: boolean; previous?: boolean }): Promise<boolean> {
    const { signal } = this.api;
    let hasLines = false;
    for await (const line of log.read(this.api, query)) {
      signal?.throwIfAborted();
      hasLines = true;
      if (!this.lines.write(line)) await once(this.lines, 'drain', { signal });
    }
    return hasLines;
  }
}
