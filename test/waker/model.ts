import { setImmediate } from 'node:timers/promises';
import type { WokenFunction } from '../../src/contract/waker';
import { Lobby, type Outcome } from '../../src/runtime/waker/rules/lobby';
import type { Pod, Ports, ServiceView } from '../../src/runtime/waker/rules/ports';
import { Room } from '../../src/runtime/waker/rules/room';
import { Scaler } from '../../src/runtime/waker/rules/scaler';
import { VirtualClock } from '../../src/testing/virtual-clock';
import { randomFrom } from '../support/seeded-random';

// One function in a cluster whose parts all lag at random, as far as real ones were seen to. Wakers run the real rules.

type Rules = Pick<
  WokenFunction,
  'min' | 'max' | 'callsPerPod' | 'idleMs' | 'startMs' | 'maxConcurrency' | 'staysInService' | 'finishMs'
>;

const DRAIN_MS = 5000;
const DEFAULTS: Rules = { min: 0, max: 10, callsPerPod: 10, idleMs: 120_000, startMs: 120_000 };

class ModelPod implements Pod {
  public readonly address = '';
  public readonly usage = { inFlight: 0, endedCalls: 0, refusedCalls: 0, seconds: 0, oldestCallMs: 0 };
  public isServing = false;
  public isListed = false;
  public isReady = false;
  public isStopping = false;
  public isBlocked = false;
  public readingMs = 0;

  constructor(public readonly name: string) {}
}

export class ModelWaker {
  public readonly lobby: Lobby;
  public readonly scaler: Scaler;
  public readonly stopping = new AbortController();
  public isJoined = true;
  public isReady = false;
  public isServing = true;
  public requests = 0;

  constructor(world: World, rules: Rules) {
    const { clock } = world;
    const labels = world.inOrder(150);
    const ports: Ports = {
      clock,
      log: { info: () => {}, warn: () => {} },
      readScale: () => world.api(() => ({ replicas: world.replicas, version: String(world.version) })),
      writeScale: ({ replicas, version }) =>
        world.api(() => version === String(world.version) && (world.scaleTo(replicas), true)),
      setJoined: (isJoined) =>
        labels(() => {
          if (!world.allowsLabels) return new Promise(() => {});
          this.isJoined = isJoined;
          return world.publish();
        }),
      isUp: async (pod) => (await world.lag(5), world.pod(pod).isServing && !world.pod(pod).isStopping),
      usageOf: async (pod) => {
        await world.lag(5);
        await clock.sleep(1 + world.pod(pod).readingMs);
        const { isServing, isBlocked, usage } = world.pod(pod);
        return isServing && !isBlocked ? { ...usage } : undefined;
      },
      backlog: async () => world.backlog,
    };
    this.lobby = new Lobby(rules, ports, new Room(world.room));
    this.scaler = new Scaler(rules, ports, this.lobby);
  }
}

export class World {
  public readonly clock = new VirtualClock();
  public readonly random: () => number;
  public readonly rules: Rules;
  public readonly pods: ModelPod[] = [];
  public readonly wakers: ModelWaker[] = [];
  /** Each count that was written. */
  public readonly counts: number[] = [];
  public room = { requests: 1000, bytes: Infinity };
  public replicas = 0;
  public version = 0;
  public backlog = 0;
  public apiFailureRate = 0;
  public announceRate = 1;
  public canStart = true;
  public allowsLabels = true;
  public isOurs = true;
  /** Whether a request that a full pod has refused can be sent again, as one with a small body can. */
  public canResend = false;
  /** The most calls that a pod takes. */
  public podLimit = Infinity;

  private routed: (ModelPod | ModelWaker)[] = [];
  private readonly toProxy = this.inOrder(2000);
  private readonly toWakers = new Map<ModelWaker, ReturnType<World['inOrder']>>();

  constructor(rules: Partial<Rules> = {}, seed = 1) {
    this.rules = { ...DEFAULTS, ...rules };
    this.random = randomFrom(seed);
  }

  public get running(): ModelPod[] {
    return this.pods.filter(({ isStopping }) => !isStopping);
  }

  public async pass(ms: number): Promise<void> {
    const end = this.clock.now() + ms;
    do await setImmediate();
    while (this.clock.fireNext(end));
    this.clock.passTo(end);
  }

  /** Lets time pass until the work is done. */
  public async until<T>(work: Promise<T>): Promise<T> {
    let isDone = false;
    void work.finally(() => (isDone = true));
    for (await setImmediate(); !isDone; await setImmediate()) this.clock.fireNext(Infinity);
    return work;
  }

  public async addWaker(): Promise<ModelWaker> {
    const waker = new ModelWaker(this, this.rules);
    this.wakers.push(waker);
    this.toWakers.set(waker, this.inOrder(200));
    waker.scaler.see(this.viewFor(waker));
    await waker.scaler.start();
    void waker.scaler.run(waker.stopping.signal);
    waker.isReady = true;
    this.publish();
    await this.clock.sleep(2500);
    return waker;
  }

  /** As an apply does it: the new one is ready before the old one stops. */
  public async replaceWaker(old: ModelWaker): Promise<void> {
    await this.addWaker();
    old.isReady = false;
    old.stopping.abort();
    this.publish();
    await this.clock.sleep(DRAIN_MS);
    old.isServing = false;
  }

  public async rollOut(): Promise<void> {
    for (const old of this.running) {
      if (old.isStopping) continue;
      await this.startPod();
      void this.stopPod(old);
      this.reconcile();
    }
  }

  public scaleTo(replicas: number): void {
    this.counts.push((this.replicas = replicas));
    this.version++;
    void this.lag(100).then(() => this.reconcile());
  }

  /** Sends a request to the Service. */
  public async call(durationMs = 10): Promise<Outcome | 'refused' | 'busy'> {
    const to = this.routed[Math.floor(this.random() * this.routed.length)];
    if (!to?.isServing) return 'refused';
    if (to instanceof ModelPod) return this.handle(to, durationMs);
    to.requests++;
    let answer: 'sent' | 'busy' = 'sent';
    const sendTo = async (pod: Pod, onFull: () => void) => {
      await this.lag(3);
      if (!this.pod(pod).isServing) return false;
      answer = await this.handle(this.pod(pod), durationMs);
      if (answer === 'busy') onFull();
      return answer === 'sent' || !this.canResend;
    };
    const outcome = await to.lobby.pass({ bytes: 100, isAbandoned: () => false, sendTo });
    return outcome === 'sent' ? answer : outcome;
  }

  public pod({ name }: Pod): ModelPod {
    return this.pods[Number(name)];
  }

  public lag(maxMs: number): Promise<void> {
    return this.clock.sleep(1 + Math.floor(this.random() * maxMs));
  }

  /** A failure may come before the request has had its effect, or after. */
  public async api<T>(effect: () => T): Promise<T> {
    const mayFail = async () => {
      await this.lag(this.random() < 0.9 ? 10 : 500);
      if (this.random() < this.apiFailureRate) throw new Error('no answer');
    };
    await mayFail();
    const result = effect();
    await mayFail();
    return result;
  }

  /** Delivers things late, and in their order. */
  public inOrder(maxLagMs: number): (deliver: () => unknown) => Promise<void> {
    let last = Promise.resolve();
    return (deliver) => (last = Promise.all([last, this.lag(maxLagMs)]).then(async () => void (await deliver())));
  }

  /** The EndpointSlices change. */
  public publish(): void {
    this.version++;
    const endpoints = [
      ...this.running.filter(({ isReady }) => isReady),
      ...this.wakers.filter(({ isReady, isJoined }) => isReady && isJoined),
    ];
    void this.toProxy(() => (this.routed = endpoints));
    for (const waker of this.wakers) {
      const view = this.viewFor(waker);
      void this.toWakers.get(waker)!(() => waker.scaler.see(view));
    }
  }

  private viewFor({ isReady, isJoined }: ModelWaker): ServiceView {
    const pods = this.running.filter(({ isListed }) => isListed).map((pod) => ({ ...pod }));
    return { pods, listsWaker: isReady && isJoined, isOurs: this.isOurs };
  }

  private async handle({ usage }: ModelPod, durationMs: number): Promise<'sent' | 'busy'> {
    const isFull = usage.inFlight >= this.podLimit;
    if (isFull) {
      usage.refusedCalls++;
    } else {
      usage.inFlight++;
      await this.clock.sleep(durationMs);
      usage.inFlight--;
      usage.seconds += durationMs / 1000;
    }
    usage.endedCalls++;
    return isFull ? 'busy' : 'sent';
  }

  private reconcile(): void {
    for (const pod of this.running.sort((a, b) => +b.isReady - +a.isReady).slice(this.replicas)) void this.stopPod(pod);
    while (this.running.length < this.replicas) void this.startPod();
  }

  private async startPod(): Promise<void> {
    const pod = new ModelPod(String(this.pods.length));
    this.pods.push(pod);
    const listed = this.clock.sleep(1300).then(() => ((pod.isListed = true), this.publish()));
    await this.clock.sleep(400);
    await this.lag(this.random() < 0.8 ? 200 : 5000);
    if (!this.canStart || pod.isStopping) return;
    pod.isServing = true;
    for (const { lobby } of this.wakers) if (this.random() < this.announceRate) lobby.hearOf(pod);
    await listed;
    await this.lag(1000);
    pod.isReady = true;
    this.publish();
  }

  private async stopPod(pod: ModelPod): Promise<void> {
    pod.isStopping = true;
    this.publish();
    await this.clock.sleep(DRAIN_MS);
    pod.isServing = false;
  }
}
