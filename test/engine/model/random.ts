const MODULUS = 2 ** 31 - 1;

/** The Lehmer generator, for choices that depend on how a run has gone so far. */
export class Random {
  private state: number;

  constructor(seed: number) {
    this.state = (seed % (MODULUS - 1)) + 1;
  }

  public below(limit: number): number {
    this.state = (this.state * 48_271) % MODULUS;
    return this.state % limit;
  }

  public percent(chance: number): boolean {
    return this.below(100) < chance;
  }

  public pick<T>(items: readonly T[]): T | undefined {
    return items[this.below(items.length || 1)];
  }
}
