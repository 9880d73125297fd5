import { countWhile } from '../../../../engine/bisect';

/** A set of positions, which are mostly neighbours. They count from 1. */
export class Ranges {
  /** How many positions it has. */
  public size = 0;

  /** Pairs of a first position and the one after the last. They are in order, and none touches another. */
  private readonly bounds: number[] = [];

  /** The lowest position that it lacks. */
  public get floor(): number {
    return this.bounds[0] === 1 ? this.bounds[1] : 1;
  }

  public has(position: number): boolean {
    return this.countUpTo(position) % 2 === 1;
  }

  public add(from: number, to: number = from + 1): void {
    const { bounds } = this;
    if (to <= from) return;
    // The pairs from `start` to `end` touch the new one.
    const start = 2 * Math.floor(this.countUpTo(from - 1) / 2);
    const end = 2 * Math.ceil(this.countUpTo(to) / 2);
    const merged = start === end ? [from, to] : [Math.min(from, bounds[start]), Math.max(to, bounds[end - 1])];
    for (let index = start; index < end; index += 2) this.size -= bounds[index + 1] - bounds[index];
    this.size += merged[1] - merged[0];
    bounds.splice(start, end - start, merged[0], merged[1]);
  }

  /** Takes what `toJSON` gives. */
  public addAll(bounds: readonly number[]): void {
    for (let index = 0; index < bounds.length; index += 2) this.add(bounds[index], bounds[index + 1]);
  }

  public toJSON(): readonly number[] {
    return this.bounds;
  }

  /** How many bounds are at most `position`. */
  private countUpTo(position: number): number {
    return countWhile(this.bounds, (bound) => bound <= position);
  }
}
