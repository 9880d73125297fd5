import type { Lobby } from './lobby';
import { Meter } from './meter';
import { NO_SERVICE, type Ports, type ServiceView } from './ports';
import { type DemandRules, SETTLE_MS } from '../../../contract/waker';

export const READ_EVERY_MS = 2000;
/** A function keeps the most pods that this long has needed. */
const CALM_MS = 60_000;
const WAKE_EVERY_MS = 500;
/** A pod that never gets an address changes no EndpointSlice. */
const COUNT_LIFE_MS = 300_000;

/**
 * Decides how many pods one function has, and whether the waker is in its Service.
 *
 * Any number of wakers may run these rules at once. Each writes the count only at the version that it has read, and
 * removes the last pod only while the Service sends requests to that waker itself.
 */
export class Scaler {
  private readonly meter: Meter;
  private view = NO_SERVICE;
  /** As last read or written. */
  private replicas = 0;
  private rereadAt: number;
  private needs: { readonly pods: number; readonly at: number }[] = [];
  private calledAt: number;
  private grewAt: number;
  private readySince?: number;
  private listedSince?: number;
  /** Not set before the first decision, as a restarted container has the labels that it left. */
  private membership?: { readonly isJoined: boolean; writtenAt?: number };
  private isAboutToSleep = false;
  private hasEndlessCall = false;
  private isWaking = false;
  private isStarted = false;
  private lastProblem?: string;

  constructor(
    private readonly rules: DemandRules,
    private readonly ports: Ports,
    private readonly lobby: Lobby,
  ) {
    this.meter = new Meter(rules.callsPerPod, ports);
    this.calledAt = this.grewAt = this.now;
    this.rereadAt = rules.min > 0 ? this.now : this.now + COUNT_LIFE_MS;
    lobby.onDemand = (lacksPod) => {
      this.calledAt = this.now;
      if (lacksPod) void this.wake();
    };
  }

  public see(view: ServiceView): void {
    const names = ({ pods }: ServiceView): string => pods.map(({ name }) => name).join();
    if (names(view) !== names(this.view)) this.rereadAt = this.now;
    this.view = view;
    this.listedSince = view.listsWaker ? (this.listedSince ?? this.now) : undefined;
    this.lobby.see(view);
    if (this.isStarted) void this.chooseMembership();
  }

  /** Call it after the first view. A new waker is in every Service, and this takes it out of those that have pods. */
  public async start(): Promise<void> {
    if (this.hasReadyPod) {
      await this.attempt(() => this.rescale((replicas) => replicas));
      this.readySince = -Infinity;
    }
    this.isStarted = true;
    await this.chooseMembership();
  }

  public async run(stopping: AbortSignal): Promise<void> {
    for (; !stopping.aborted; await this.ports.clock.sleep(READ_EVERY_MS)) {
      await this.attempt(() => this.step());
      void this.chooseMembership();
    }
  }

  private get now(): number {
    return this.ports.clock.now();
  }

  private get hasReadyPod(): boolean {
    return this.view.pods.some(({ isReady }) => isReady);
  }

  /** Acts on state, and not on one request: another waker may be removing the last pod just now. */
  private async wake(): Promise<void> {
    if (this.isWaking) return;
    this.isWaking = true;
    await this.attempt(() => this.rescale((replicas) => replicas || Math.max(1, this.rules.min)));
    await this.ports.clock.sleep(WAKE_EVERY_MS);
    this.isWaking = false;
  }

  private async step(): Promise<void> {
    if (this.view.isOurs && this.now >= this.rereadAt) await this.rescale((replicas) => replicas);
    const isAsleep = this.replicas + this.rules.min === 0;
    if (isAsleep) this.calledAt = this.now;
    // The meter's next reading covers the calls that come while the Service is not ours.
    if (isAsleep || !this.view.isOurs) {
      this.isAboutToSleep = false;
      return;
    }
    const needed = await this.measure();
    this.isAboutToSleep = this.podsToKeep() === 0;
    const choose = (replicas: number): number => {
      if (!this.view.isOurs || replicas + this.rules.min === 0) return replicas;
      // Kubernetes chooses the pod that goes, and would cut that call off.
      const kept = this.hasEndlessCall ? this.rules.max : Math.max(this.podsToKeep(), this.isInPath() ? 0 : 1);
      return Math.max(this.bounded(needed), Math.min(replicas, kept));
    };
    if (choose(this.replicas) !== this.replicas) await this.rescale(choose);
  }

  /** How many pods the calls of this moment need. */
  private async measure(): Promise<number> {
    const [load, backlog] = await Promise.all([this.meter.read(this.view.pods), this.ports.backlog()]);
    this.hasEndlessCall = load.oldestCallMs > (this.rules.finishMs ?? Infinity);
    const isStarting = !this.hasReadyPod && this.now - this.grewAt < this.rules.startMs;
    if (load.wasCalled || backlog > 0 || isStarting || this.lobby.isBusy) this.calledAt = this.now;
    const pods = Math.ceil(Math.max(load.calls + this.lobby.held, backlog) / this.rules.callsPerPod);
    this.noteNeed(pods);
    return pods;
  }

  private podsToKeep(): number {
    const { idleMs } = this.rules;
    const recent = this.needs.find(({ at }) => this.now - at < Math.min(CALM_MS, idleMs));
    return this.bounded(Math.max(recent?.pods ?? 0, this.now - this.calledAt < idleMs ? 1 : 0));
  }

  /** Keeps only the needs that no later one reaches, so the first that is recent is the largest. */
  private noteNeed(pods: number): void {
    const { now } = this;
    this.needs = [...this.needs.filter((need) => need.pods > pods && now - need.at < CALM_MS), { pods, at: now }];
  }

  private bounded(pods: number): number {
    return Math.min(this.rules.max, Math.max(this.rules.min, pods));
  }

  /** Whether every proxy has had time to learn that the Service includes this waker. */
  private isInPath(): boolean {
    const { isJoined, writtenAt = Infinity } = this.membership ?? {};
    return isJoined === true && this.now - Math.max(writtenAt, this.listedSince ?? Infinity) >= SETTLE_MS;
  }

  /** @param choose Asked after each read, as a request may have come meanwhile. */
  private async rescale(choose: (replicas: number) => number): Promise<void> {
    for (;;) {
      this.rereadAt = this.now + COUNT_LIFE_MS;
      const { replicas: from, version } = await this.ports.readScale();
      this.noteCount(from);
      const to = choose(from);
      if (to === from) return;
      if (!(await this.ports.writeScale({ replicas: to, version }))) continue;
      this.noteCount(to);
      return this.ports.log.info(from === 0 ? 'Woke' : to === 0 ? 'Put to sleep' : 'Scaled', { from, to });
    }
  }

  /** Whoever added pods had a reason, which a waker that has just started cannot know. */
  private noteCount(replicas: number): void {
    if (replicas > this.replicas) {
      this.calledAt = this.grewAt = this.now;
      this.noteNeed(replicas);
    }
    if (replicas === 0) this.readySince = undefined;
    this.replicas = replicas;
  }

  private async chooseMembership(): Promise<void> {
    this.readySince = this.hasReadyPod && this.replicas > 0 ? (this.readySince ?? this.now) : undefined;
    const isServed = this.now - (this.readySince ?? Infinity) >= SETTLE_MS;
    const isJoined = !isServed || this.isAboutToSleep || this.rules.staysInService === true;
    if (isJoined === this.membership?.isJoined) return;
    const membership: Scaler['membership'] = (this.membership = { isJoined });
    await this.ports.setJoined(isJoined);
    membership.writtenAt = this.now;
  }

  private async attempt(work: () => Promise<void>): Promise<void> {
    try {
      await work();
      this.lastProblem = undefined;
    } catch (error) {
      // A write may have landed although its answer was lost.
      this.rereadAt = this.now;
      const { message: reason } = error as Error;
      if (reason !== this.lastProblem) this.ports.log.warn('Cannot scale', { reason });
      this.lastProblem = reason;
    }
  }
}
