import type { Pod, Ports, ServiceView } from './ports';
import type { Room } from './room';
import type { WokenFunction } from '../../../contract/waker';

export interface HeldRequest {
  /** The memory that it takes while it is held. */
  readonly bytes: number;
  /** Whether its caller has hung up. */
  isAbandoned(): boolean;
  /**
   * Resolves when the call has ended. Resolves with false if the pod has not taken it, and it may be sent again.
   * @param onFull Called first, if the pod has all the calls that it takes.
   */
  sendTo(pod: Pod, onFull: () => void): Promise<boolean>;
}

export type Outcome = 'sent' | 'abandoned' | 'no room' | 'too late';

interface Candidate {
  pod: Pod;
  /** As Kubernetes reports it. */
  isReady: boolean;
  /** Set while only the pod itself has told of it. */
  announcedUntil?: number;
  /** Until then, our own check stands in for Kubernetes' report. */
  upUntil: number;
  /** Until then, a failed connection outweighs Kubernetes' report. */
  downUntil: number;
  /** Until then it gets no call. `inFlight` leaves out those of other wakers and of direct callers. */
  fullUntil: number;
  isBeingChecked: boolean;
  inFlight: number;
}

interface Waiter {
  readonly request: HeldRequest;
  readonly deadline: number;
  readonly resolve: (result: Candidate | Outcome) => void;
}

const CHECK_EVERY_MS = 50;
const FINDING_MS = 1000;
const FULL_MS = 250;
/** Kubernetes has long reported a pod by then. Its address may later be another pod's. */
const ANNOUNCEMENT_MS = 15_000;

/** Holds a function's requests until a pod can take them, and passes them on in the order in which they came. */
export class Lobby {
  /** Called for each request, and over and over while one waits with no pod. */
  public onDemand?: (lacksPod: boolean) => void;
  /** How many requests have ended in each way. */
  public readonly outcomes: Record<Outcome, number> = { sent: 0, abandoned: 0, 'no room': 0, 'too late': 0 };

  private readonly candidates = new Map<string, Candidate>();
  private readonly waiters = new Set<Waiter>();
  private isAttending = false;
  private requests = 0;

  constructor(
    private readonly limits: Pick<WokenFunction, 'startMs' | 'maxConcurrency'>,
    private readonly ports: Pick<Ports, 'clock' | 'isUp'>,
    private readonly room: Room,
  ) {}

  public get held(): number {
    return this.waiters.size;
  }

  /** Whether any request is held, or is on its way through. */
  public get isBusy(): boolean {
    return this.requests > 0;
  }

  public get lacksPod(): boolean {
    return this.waiters.size > 0 && ![...this.candidates.values()].some((one) => this.isUsable(one));
  }

  public async pass(request: HeldRequest): Promise<Outcome> {
    const deadline = this.ports.clock.now() + this.limits.startMs;
    this.requests++;
    try {
      for (;;) {
        const chosen = await this.turnOf(request, deadline);
        if (typeof chosen !== 'string' && !(await this.send(request, chosen))) continue;
        const outcome = typeof chosen === 'string' ? chosen : 'sent';
        this.outcomes[outcome]++;
        return outcome;
      }
    } finally {
      this.requests--;
    }
  }

  public see({ pods }: ServiceView): void {
    const listed = new Set(pods.map(({ name }) => name));
    for (const [name, { announcedUntil }] of this.candidates) {
      if (!listed.has(name) && announcedUntil === undefined) this.candidates.delete(name);
    }
    for (const pod of pods) {
      Object.assign(this.candidateFor(pod), { pod, isReady: pod.isReady, announcedUntil: undefined });
    }
    this.admit();
  }

  /** A pod says that it has started. It is checked like any other. */
  public hearOf(pod: Pod): void {
    this.forgetOldAnnouncements();
    if (!this.candidates.has(pod.name)) {
      this.candidateFor(pod).announcedUntil = this.ports.clock.now() + ANNOUNCEMENT_MS;
    }
    if (this.waiters.size > 0) void this.check(this.candidateFor(pod));
  }

  private turnOf(request: HeldRequest, deadline: number): Promise<Candidate | Outcome> | Candidate | Outcome {
    if (request.isAbandoned()) return 'abandoned';
    if (this.ports.clock.now() >= deadline) return 'too late';
    const free = this.waiters.size === 0 ? this.reserve() : undefined;
    if (free === undefined && !this.room.enter(request.bytes)) return 'no room';
    const turn =
      free ?? new Promise<Candidate | Outcome>((resolve) => this.waiters.add({ request, deadline, resolve }));
    this.onDemand?.(this.lacksPod);
    if (free === undefined) void this.attend();
    return turn;
  }

  private async send(request: HeldRequest, candidate: Candidate): Promise<boolean> {
    let wasFull = false;
    const onFull = (): void => {
      wasFull = true;
      candidate.fullUntil = this.ports.clock.now() + FULL_MS;
    };
    try {
      if (await request.sendTo(candidate.pod, onFull)) return true;
      if (!wasFull) Object.assign(candidate, { upUntil: -Infinity, downUntil: this.ports.clock.now() + FINDING_MS });
      return false;
    } finally {
      candidate.inFlight--;
      this.admit();
    }
  }

  /** Runs while any request waits. */
  private async attend(): Promise<void> {
    if (this.isAttending) return;
    this.isAttending = true;
    for (const { clock } = this.ports; this.waiters.size > 0; await clock.sleep(CHECK_EVERY_MS)) {
      for (const waiter of this.waiters) {
        if (waiter.request.isAbandoned()) this.release(waiter, 'abandoned');
        else if (clock.now() >= waiter.deadline) this.release(waiter, 'too late');
      }
      this.forgetOldAnnouncements();
      for (const candidate of this.candidates.values()) if (!this.isUsable(candidate)) void this.check(candidate);
      this.admit();
      if (this.lacksPod) this.onDemand?.(true);
    }
    this.isAttending = false;
  }

  private async check(candidate: Candidate): Promise<void> {
    if (candidate.isBeingChecked) return;
    candidate.isBeingChecked = true;
    if (await this.ports.isUp(candidate.pod)) candidate.upUntil = this.ports.clock.now() + FINDING_MS;
    candidate.isBeingChecked = false;
    this.admit();
  }

  private admit(): void {
    for (const waiter of this.waiters) {
      const result = waiter.request.isAbandoned() ? 'abandoned' : this.reserve();
      if (result === undefined) return;
      this.release(waiter, result);
    }
  }

  private release(waiter: Waiter, result: Candidate | Outcome): void {
    this.waiters.delete(waiter);
    this.room.leave(waiter.request.bytes);
    waiter.resolve(result);
  }

  /** Takes a place at the least busy pod. A pod would answer 429 to a call beyond its limit. */
  private reserve(): Candidate | undefined {
    let best: Candidate | undefined;
    for (const candidate of this.candidates.values()) {
      const limit = best?.inFlight ?? this.limits.maxConcurrency ?? Infinity;
      const hasPlace = candidate.inFlight < limit && this.ports.clock.now() >= candidate.fullUntil;
      if (hasPlace && this.isUsable(candidate)) best = candidate;
    }
    if (best) best.inFlight++;
    return best;
  }

  private isUsable({ isReady, upUntil, downUntil }: Candidate): boolean {
    const now = this.ports.clock.now();
    return now < upUntil || (isReady && now >= downUntil);
  }

  private candidateFor(pod: Pod): Candidate {
    if (!this.candidates.has(pod.name)) {
      const unknown = { isReady: false, upUntil: -Infinity, downUntil: -Infinity, isBeingChecked: false };
      this.candidates.set(pod.name, { pod, ...unknown, fullUntil: -Infinity, inFlight: 0 });
    }
    return this.candidates.get(pod.name)!;
  }

  private forgetOldAnnouncements(): void {
    for (const [name, { announcedUntil = Infinity }] of this.candidates) {
      if (this.ports.clock.now() >= announcedUntil) this.candidates.delete(name);
    }
  }
}
