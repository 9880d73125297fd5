import { Counts, Sample, Tally, parseSample } from './tally';
import type { Api } from '../../kube/client/api';
import { hasStatus } from '../../kube/client/api-error';
import { mapConcurrently } from '../../kube/concurrency';
import { RunnerError, messageOf } from '../../kube/errors';
import { LiveObject, at } from '../../kube/objects/object';
import { restartCountsOf } from '../../kube/pods/pod-log';
import type { ReleaseContext } from '../../release/context';
import { wakerOf } from '../../topology';
import { Target, findFunction } from '../find';
import { isServing, listPods, podSetOf, whyNoneServes } from '../pods';
import { runtimeConfigOf } from '../runtime-config';
import { scrape } from '../scrape';

/** How the new function is doing. */
export interface Reading {
  /** Since the meter was started. */
  readonly total: Counts;
  /** How many more calls are running than were at the start. */
  readonly pending: number;
  /** Set while a pod's calls cannot be counted. */
  readonly blindSpot?: string;
  /** Set if the function is failing in a way that its counters cannot show. */
  readonly trouble?: string;
}

/** A pod that does not give its metrics for this long is taken to hang. */
const SILENCE_MS = 15_000;

/** Reads one trigger's calls from the metrics of all pods of a function. */
export class Meter {
  /** Throws unless the function is fit to be sent traffic, and can be measured. */
  public static async start(context: ReleaseContext, namespace: string, name: string, trigger: string): Promise<Meter> {
    const { api, discovery } = context;
    const target = await findFunction({ api, discovery, namespaces: [namespace] }, name);
    const meter = new Meter(api, target, trigger, await listPods(api, podSetOf(target)));
    const { trouble, blindSpot, pending } = await meter.read();
    if (trouble ?? blindSpot) throw new RunnerError('not-ready', `${trouble ?? blindSpot} No traffic was moved.`);
    meter.initialInFlight = pending;
    return meter;
  }

  /** How long a call can run before it is counted as failed. */
  public readonly callTimeoutMs: number;

  private readonly tally: Tally;
  private readonly initialRestarts: ReadonlyMap<string, number>;
  private readonly silentSince = new Map<string, number>();
  private initialInFlight = 0;

  private constructor(
    private readonly api: Api,
    private readonly target: Target,
    private readonly trigger: string,
    pods: readonly LiveObject[],
  ) {
    this.callTimeoutMs = callTimeoutOf(target);
    this.tally = new Tally(new Set(pods.map(({ metadata }) => metadata.uid)));
    this.initialRestarts = new Map(pods.map((pod) => [pod.metadata.uid, restartsOf(pod)]));
  }

  public async read(): Promise<Reading> {
    const pods = await listPods(this.api, podSetOf(this.target));
    const blindSpots = new Map<LiveObject, string>();
    const askedAt = performance.now();
    let inFlight = 0;
    // A pod that is stopping still ends calls, and one that is no longer ready may be the one that hangs.
    const relevant = pods.filter((pod) => isServing(pod) || this.tally.has(pod.metadata.uid));
    await mapConcurrently(relevant, async (pod) => {
      const { uid, name, deletionTimestamp } = pod.metadata;
      try {
        const sample = await this.scrape(pod);
        this.tally.add(uid, sample);
        this.silentSince.delete(uid);
        inFlight += sample.inFlight;
      } catch (error) {
        this.api.signal?.throwIfAborted();
        if (!(error instanceof RunnerError) || hasStatus(error, 403)) throw error;
        if (deletionTimestamp || ['Failed', 'Succeeded'].includes(at(pod, 'status', 'phase') ?? '')) return;
        if (!this.silentSince.has(uid)) this.silentSince.set(uid, askedAt);
        blindSpots.set(pod, `The metrics of pod ${name} cannot be read: ${messageOf(error)}`);
      }
    });
    const lasting = [...blindSpots].find(
      ([pod]) => performance.now() - this.silentSince.get(pod.metadata.uid)! >= SILENCE_MS,
    );
    return {
      total: this.tally.total,
      pending: Math.max(inFlight - this.initialInFlight, 0),
      blindSpot: [...blindSpots.values()][0],
      trouble: this.troubleOf(pods) ?? (lasting && `The function "${this.target.name}" seems to hang. ${lasting[1]}`),
    };
  }

  /** The gateway answers the requests that a crash cuts off, or that find no pod, and no counter of ours sees them. */
  private troubleOf(pods: readonly LiveObject[]): string | undefined {
    const { name } = this.target;
    const crashed = pods.find((pod) => restartsOf(pod) > (this.initialRestarts.get(pod.metadata.uid) ?? 0));
    if (crashed) {
      return `Pod ${crashed.metadata.name} has crashed and restarted. "cdk8s-fn logs ${name} --previous" may tell why.`;
    }
    // A waker holds the requests while a pod starts. If none does, the step never gets its requests counted.
    if (pods.some(isServing) || wakerOf(this.target.object)) return undefined;
    return `The function "${name}" has no ready pod. ${whyNoneServes(name, pods)}`;
  }

  private async scrape(pod: LiveObject): Promise<Sample> {
    const { status, body } = await scrape(this.api, pod);
    const sample = parseSample(body.toString(), this.trigger);
    if (sample) return sample;
    throw new RunnerError('not-ready', `It answered ${status}, with something else.`);
  }
}

function restartsOf(pod: LiveObject): number {
  return restartCountsOf(pod).reduce((total, count) => total + count);
}

function callTimeoutOf({ name, object }: Target): number {
  const config = runtimeConfigOf(object);
  if (config) return config.timeoutMs ?? 0;
  throw new RunnerError(
    'input',
    `The function "${name}" is an image, which has no cdk8s-fn runtime to count its errors. Move its weight in the source instead.`,
  );
}
