import type { Ports, ServiceView, Usage } from './ports';

export interface Load {
  /** How many calls the pods have at once. */
  readonly calls: number;
  /** Whether any call has ended since the last reading. */
  readonly wasCalled: boolean;
  /** How long the oldest call has run, where the pods tell. */
  readonly oldestCallMs: number;
}

interface Reading extends Usage {
  readonly at: number;
  /** How long the pod took to give it. */
  readonly waitMs: number;
  /** Whether the pod has failed to give a later one. */
  readonly isStale?: boolean;
}

/** Works out a function's load from one reading of its pods to the next. */
export class Meter {
  private readings = new Map<string, Reading>();

  constructor(
    private readonly callsPerPod: number,
    private readonly ports: Pick<Ports, 'clock' | 'usageOf'>,
  ) {}

  public async read(pods: ServiceView['pods']): Promise<Load> {
    const earlier = this.readings;
    this.readings = new Map();
    const loads = await Promise.all(
      pods.map(async (pod): Promise<Load> => {
        const before = earlier.get(pod.name);
        const askedAt = this.ports.clock.now();
        const usage = await this.ports.usageOf(pod);
        const at = this.ports.clock.now();
        const reading = usage ? { ...usage, at, waitMs: at - askedAt } : before && { ...before, isStale: true };
        if (reading) this.readings.set(pod.name, reading);
        if (usage) return loadBetween(before, reading!);
        // A handler that computes without yielding keeps its pod from answering. If that lasts, the pod needs help.
        const calls = pod.isReady ? this.callsPerPod * (before?.isStale ? 2 : 1) : 0;
        return { calls, wasCalled: false, oldestCallMs: pod.isReady ? (before?.oldestCallMs ?? 0) : 0 };
      }),
    );
    return {
      calls: loads.reduce((sum, { calls }) => sum + calls, 0),
      wasCalled: loads.some(({ wasCalled }) => wasCalled),
      oldestCallMs: Math.max(0, ...loads.map(({ oldestCallMs }) => oldestCallMs)),
    };
  }
}

function loadBetween(before: Reading | undefined, now: Reading): Load {
  const { oldestCallMs } = now;
  if (before === undefined) return { calls: now.inFlight, wasCalled: now.endedCalls > 0, oldestCallMs };
  const ended = now.endedCalls - before.endedCalls;
  // The gauge misses short calls. A long call adds all its seconds as it ends, and was still only one call.
  const elapsedMs = now.at - before.at;
  const average = Math.min(ended, (1000 * (now.seconds - before.seconds)) / elapsedMs);
  // Requests that wait for a busy event loop are no calls yet. A reading waits behind them twice: to be accepted, and
  // to be read. One slow reading alone may be the network's fault.
  const queued = (ended / elapsedMs) * (Math.min(before.waitMs, now.waitMs) / 2);
  // A full pod never has more calls than it takes, so its refusals are the only sign of the rest.
  const factor = now.refusedCalls > before.refusedCalls ? 2 : 1;
  return { calls: factor * Math.max(now.inFlight, average, queued), wasCalled: ended !== 0, oldestCallMs };
}
