export interface Timed {
  /** By `performance.now()`. */
  readonly startedAt: number;
  timeOut(): void;
}

/** A call's place in the line. A ring of these is much cheaper to join and leave than a Set. */
export class Deadline {
  public previous: Deadline = this;
  public next: Deadline = this;

  constructor(public readonly call?: Timed) {}

  public cancel(): void {
    this.previous.next = this.next;
    this.next.previous = this.previous;
    this.previous = this.next = this;
  }
}

/** Times calls out. They all have the same limit and so fall due in order, which lets one timer watch them all. */
export class Deadlines {
  /** Stands between the last call and the first. */
  private readonly ends = new Deadline();
  private isWatching = false;

  constructor(private readonly limitMs: number | undefined) {}

  public add(call: Timed): Deadline | undefined {
    if (this.limitMs === undefined) return undefined;
    const deadline = new Deadline(call);
    deadline.previous = this.ends.previous;
    deadline.next = this.ends;
    deadline.previous.next = this.ends.previous = deadline;
    if (!this.isWatching) this.watch(this.limitMs);
    return deadline;
  }

  private watch(limitMs: number): void {
    this.isWatching = true;
    for (let first = this.ends.next; first.call; first = this.ends.next) {
      const leftMs = first.call.startedAt + limitMs - performance.now();
      if (leftMs > 0) return void setTimeout(() => this.watch(limitMs), leftMs);
      first.cancel();
      first.call.timeOut();
    }
    this.isWatching = false;
  }
}
