import type { Lead, Stored } from '../ports';

/** All that one queue holds in memory. Each set is in the order of storing. */
export class MemoryQueue {
  /** The due events that are not set aside. */
  public readonly due = new Set<Stored>();
  /** The events that are set aside, by key. */
  public readonly lines = new Map<string, Stored[]>();
  public readonly delayed = new Map<Stored, AbortController>();
  /** The calls that are under way, by the positions of their events. */
  public readonly calls = new Map<number, Promise<void>>();
  public purpose?: string;
  public reservedUntil = 0;
  public lead?: Lead & { arrive(stored: Stored): void };

  private readonly byPosition = new Map<number, Stored>();
  /** The key of each event that is set aside, by its position. */
  private readonly keys = new Map<number, string>();

  /** Oldest first. */
  public get allDue(): Stored[] {
    return [...[...this.lines.values()].flat(), ...this.due].sort((a, b) => a.position - b.position);
  }

  public has({ position }: Stored): boolean {
    return this.byPosition.has(position);
  }

  public add(stored: Stored): void {
    this.due.add(stored);
    this.byPosition.set(stored.position, stored);
    this.lead?.arrive(stored);
  }

  public setAside(key: string, stored: Stored, isFirst: boolean): void {
    if (!this.remove(stored)) return;
    const line = this.lines.get(key) ?? [];
    line[isFirst ? 'unshift' : 'push'](stored);
    this.lines.set(key, line);
    this.keys.set(stored.position, key);
    this.byPosition.set(stored.position, stored);
  }

  /** Gives false if the event was gone already. */
  public remove({ position }: Stored): boolean {
    const [stored, key] = [this.byPosition.get(position), this.keys.get(position)];
    if (stored === undefined) return false;
    this.byPosition.delete(position);
    if (key === undefined) return this.due.delete(stored);
    const line = this.lines.get(key)!;
    line.splice(line.indexOf(stored), 1);
    if (line.length === 0) this.lines.delete(key);
    return this.keys.delete(position);
  }
}
