import { setTimeout as sleep } from 'node:timers/promises';
import { type CallCounts, NO_CALLS, growthOfCalls, parseCallCounts, sumOfCalls } from './call-counts';
import { type NamespacesContext, streamInNamespaces } from './context';
import type { NamespaceOptions } from './options';
import { byName } from './order';
import { isServing } from './pods';
import { WORKLOADS, listMatching, topologyOf } from './query';
import { scrape } from './scrape';
import { Label } from '../contract/labels';
import { hasStatus } from '../kube/client/api-error';
import type { Cluster } from '../kube/client/connect';
import { Builtin } from '../kube/client/resources';
import { mapConcurrently } from '../kube/concurrency';
import { RunnerError, interrupted, messageOf } from '../kube/errors';
import type { LiveObject } from '../kube/objects/object';
import { restartCountsOf } from '../kube/pods/pod-log';
import { groupBy } from '../rules/grouping';
import { fullName } from '../topology';

/** Options for `traffic`. */
export interface TrafficOptions extends NamespaceOptions {
  /**
   * The least time between two readings, in milliseconds.
   *
   * @default 5000
   */
  readonly intervalMs?: number;
}

/** The calls of all functions at one time. */
export interface TrafficReading {
  /** The time since the reading before. It is 0 for the first. */
  readonly elapsedMs: number;
  /** A job function, and an image with no runtime of cdk8s-fn, count no calls and are left out. */
  readonly functions: readonly FunctionTraffic[];
}

/** The calls of one function, by the metrics of its pods. */
export interface FunctionTraffic {
  readonly name: string;
  readonly namespace: string;
  /** How many pods were read. */
  readonly pods: number;
  readonly inFlight: number;
  /** Since the reading before. */
  readonly recent: CallCounts;
  /** Since those pods started. */
  readonly total: CallCounts;
  /** Set if a pod could not be read. */
  readonly problem?: string;
}

interface PodReading {
  readonly pod: LiveObject;
  readonly counts?: ReturnType<typeof parseCallCounts>;
  readonly problem?: string;
}

/** A pod's last counts, or nothing while those of a pod that was there at the start have not been read. */
type Memory = Map<string, CallCounts | undefined>;

const PODS = { kind: Builtin.POD, labelSelector: Label.FUNCTION, isOutsideRelease: true, isRequired: true };

/** Yields the calls and errors of each function, again and again. The pods are read only when the next is asked for. */
export function traffic(cluster: Cluster, options: TrafficOptions = {}): AsyncIterable<TrafficReading> {
  return streamInNamespaces(cluster, options, async function* (context) {
    const { intervalMs = 5000 } = options;
    if (!(intervalMs >= 0)) {
      throw new RunnerError('input', `\`intervalMs\` is ${intervalMs}, but must be a number, from 0 up.`);
    }
    let memory: Memory | undefined;
    for (let last: number | undefined; ;) {
      const now = performance.now();
      const [functions, next] = await read(context, memory);
      yield { elapsedMs: now - (last ?? now), functions };
      [memory, last] = [next, now];
      const leftMs = Math.max(0, now + intervalMs - performance.now());
      await sleep(leftMs, undefined, { signal: context.api.signal }).catch(() => Promise.reject(interrupted()));
    }
  });
}

async function read(context: NamespacesContext, before: Memory | undefined): Promise<[FunctionTraffic[], Memory]> {
  const workloads = WORKLOADS.filter(({ labelSelector }) => labelSelector === Label.FUNCTION);
  const objects = await listMatching(context, [...workloads, PODS], 'Some functions may be missing.');
  const counting = topologyOf(objects.filter(({ kind }) => kind !== 'Pod')).functions.filter(({ config }) => config);
  const names = new Set(counting.map(fullName));
  const pods = objects.filter((object) => object.kind === 'Pod' && names.has(ownerOf(object)));
  const readings = await mapConcurrently(pods.filter(isServing), (pod) => readPod(context, pod));

  const startOf = (pod: LiveObject): CallCounts | undefined =>
    before && (before.has(processOf(pod)) ? before.get(processOf(pod)) : NO_CALLS);
  const memory: Memory = new Map(pods.map((pod) => [processOf(pod), startOf(pod)]));
  for (const { pod, counts } of readings) if (counts) memory.set(processOf(pod), counts);

  const byOwner = groupBy(readings, ({ pod }) => ownerOf(pod));
  const functions = counting.map((node): FunctionTraffic => {
    const own = byOwner.get(fullName(node)) ?? [];
    const counted = own.flatMap(({ pod, counts }) => (counts ? { pod, counts } : []));
    return {
      name: node.name,
      namespace: node.namespace!,
      pods: counted.length,
      inFlight: counted.reduce((sum, { counts }) => sum + counts.inFlight, 0),
      recent: sumOfCalls(counted.map(({ pod, counts }) => growthOfCalls(startOf(pod) ?? counts, counts))),
      total: sumOfCalls(counted.map(({ counts }) => counts)),
      problem: own.find(({ problem }) => problem)?.problem,
    };
  });
  return [functions.sort(byName), memory];
}

async function readPod({ api }: NamespacesContext, pod: LiveObject): Promise<PodReading> {
  const failure = `The metrics of pod ${pod.metadata.name} cannot be read`;
  try {
    const { status, body } = await scrape(api, pod);
    const counts = parseCallCounts(body.toString());
    return counts ? { pod, counts } : { pod, problem: `${failure}: it answered ${status}, with something else.` };
  } catch (error) {
    api.signal?.throwIfAborted();
    if (!(error instanceof RunnerError) || hasStatus(error, 403)) throw error;
    return { pod, problem: `${failure}: ${messageOf(error)}` };
  }
}

function ownerOf({ metadata }: LiveObject): string {
  return fullName({ name: metadata.labels![Label.FUNCTION], namespace: metadata.namespace });
}

/** Counters start again with the container that takes the calls. */
function processOf(pod: LiveObject): string {
  return `${pod.metadata.uid}/${restartCountsOf(pod).at(-1)}`;
}
