/** Lets all open pages share one reading of the cluster, and keeps a slow cluster from being read all the time. */
export class SharedReading<T> {
  private last?: { readonly value: Promise<T>; staleAt: number };

  /** @param restMs How long a reading is good for. One that took longer is good for as long as it took. */
  constructor(
    private readonly read: () => Promise<T>,
    private readonly restMs: number,
  ) {}

  public get(): Promise<T> {
    const startedAt = performance.now();
    if (this.last && startedAt < this.last.staleAt) return this.last.value;
    const reading = (this.last = { value: this.read(), staleAt: Infinity });
    reading.value.then(
      () => (reading.staleAt = performance.now() + Math.max(this.restMs, performance.now() - startedAt)),
      () => (reading.staleAt = 0),
    );
    return reading.value;
  }

  public forget(): void {
    this.last = undefined;
  }
}
