export interface Timed {
  /** By `performance.now()`. */
  readonly startedAt: number;
  timeOut(): void;
}

/** Times calls out. They all have the same limit and so fall due in order, which lets one timer watch them all. */
export class Deadlines {
  private readonly waiting = new Set<Timed>();
  private isWatching = false;

  constructor(private readonly limitMs: number | undefined) {}

  public add(call: Timed): void {
    if (this.limitMs === undefined) return;
    this.waiting.add(call);
    if (!this.isWatching) this.watch(this.limitMs);
  }

  public delete(call: Timed): void {
    this.waiting.delete(call);
  }

  private watch(limitMs: number): void {
    this.isWatching = true;
    for (const call of this.waiting) {
      const leftMs = call.startedAt + limitMs - performance.now();
      if (leftMs > 0) return void setTimeout(() => this.watch(limitMs), leftMs);
      this.waiting.delete(call);
      call.timeOut();
    }
    this.isWatching = false;
  }
}
