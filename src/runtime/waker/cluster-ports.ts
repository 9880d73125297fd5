import { setTimeout as sleep } from 'node:timers/promises';
import type { OwnLabels } from './own-labels';
import type { ListedPod, Pod, Ports, Scale, Usage } from './rules/ports';
import { RuntimePath } from '../../contract/pod-layout';
import { NAMESPACE_PLACEHOLDER } from '../../contract/runtime-config';
import { WAKER_MANAGER, type WokenFunction } from '../../contract/waker';
import { look, passesCheck } from '../server/health-check';
import { callKube, KubeError } from '../shared/kube-api';
import { log } from '../shared/log';

interface ScaleObject {
  readonly metadata: { readonly resourceVersion: string };
  /** At zero it has no count. */
  readonly spec: { readonly replicas?: number };
}

/** How long a pod that is swamped may take to give its metrics. */
const BUSY_POD_MS = 10_000;

/** The real world, for the rules of one function. */
export class ClusterPorts implements Ports {
  public readonly clock: Ports['clock'] = { now: () => performance.now(), sleep };
  public readonly log: Ports['log'] = {
    info: (message, fields) => log.info(message, { function: this.fn.name, ...fields }),
    warn: (message, fields) => log.warn(message, { function: this.fn.name, ...fields }),
  };
  private readonly scalePath: string;
  private readonly queues: readonly { readonly url: URL; readonly maxCalls: number }[];
  private readonly silentQueues = new Set<URL>();

  constructor(
    private readonly fn: WokenFunction,
    namespace: string,
    private readonly labels: OwnLabels,
  ) {
    this.scalePath = `/apis/apps/v1/namespaces/${namespace}/deployments/${fn.name}/scale`;
    this.queues = Object.entries(fn.backlogs ?? {}).map(([url, maxCalls]) => ({
      url: new URL(url.replaceAll(NAMESPACE_PLACEHOLDER, namespace)),
      maxCalls,
    }));
  }

  public async readScale(): Promise<Scale> {
    const { metadata, spec } = await callKube<ScaleObject>(this.scalePath);
    return { replicas: spec.replicas ?? 0, version: metadata.resourceVersion };
  }

  public async writeScale({ replicas, version }: Scale): Promise<boolean> {
    const body = { metadata: { resourceVersion: version }, spec: { replicas } };
    try {
      await callKube(this.scalePath, { method: 'PATCH', body, manager: WAKER_MANAGER });
      return true;
    } catch (error) {
      if (error instanceof KubeError && error.status === 409) return false;
      throw error;
    }
  }

  public setJoined(isJoined: boolean): Promise<void> {
    return this.labels.setJoined(this.fn.name, isJoined);
  }

  public isUp({ address }: Pod): Promise<boolean> {
    return passesCheck({ host: address, ...this.fn.readiness });
  }

  public async usageOf({ address, isReady }: ListedPod): Promise<Usage | undefined> {
    const place = { host: address, port: this.fn.metricsPort, path: RuntimePath.METRICS };
    const answer = await look(place, isReady ? BUSY_POD_MS : undefined);
    if (answer?.status !== 200) return undefined;
    const sum = (series: RegExp): number =>
      [...answer.body.matchAll(series)].reduce((total, [, value]) => total + Number(value), 0);
    const usage = {
      inFlight: sum(/^cdk8s_fn_calls_in_flight\{.*\} (.+)$/gm),
      endedCalls: sum(/^cdk8s_fn_call_duration_seconds_count\{.*\} (.+)$/gm),
      refusedCalls: sum(/^cdk8s_fn_calls_total\{.*code="429"\} (.+)$/gm),
      seconds: sum(/^cdk8s_fn_call_duration_seconds_sum\{.*\} (.+)$/gm),
      oldestCallMs: 1000 * sum(/^cdk8s_fn_oldest_call_seconds\{.*\} (.+)$/gm),
    };
    return Object.values(usage).every(Number.isFinite) ? usage : undefined;
  }

  public async backlog(): Promise<number> {
    // Pods beyond the calls that a queue makes at once would get none.
    const lengths = await Promise.all(
      this.queues.map(async ({ url, maxCalls }) => Math.min(maxCalls, await this.lengthOf(url))),
    );
    return lengths.reduce((sum, length) => sum + length, 0);
  }

  /** A dispatcher that does not answer makes no calls either. */
  private async lengthOf(queue: URL): Promise<number> {
    const answer = await look({ host: queue.hostname, port: Number(queue.port), path: queue.pathname });
    if (answer?.status === 200) {
      this.silentQueues.delete(queue);
      return JSON.parse(answer.body).backlog;
    }
    if (!this.silentQueues.has(queue)) this.log.warn('Cannot read a backlog', { url: queue.href });
    this.silentQueues.add(queue);
    return 0;
  }
}
