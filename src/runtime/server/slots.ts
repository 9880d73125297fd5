/** Counts the calls in flight. A call keeps its slot until its handler ends, even past its timeout. */
export class Slots {
  public taken = 0;
  private overdue = 0;
  private onIdle?: () => void;

  constructor(public readonly limit: number) {}

  /** Every slot is held by a handler that has ignored its timeout. */
  public get areStuck(): boolean {
    return this.overdue >= this.limit;
  }

  public take(): boolean {
    if (this.taken >= this.limit) return false;
    this.taken++;
    return true;
  }

  public markOverdue(): void {
    this.overdue++;
    this.checkIdle();
  }

  public release(wasOverdue: boolean): void {
    this.taken--;
    if (wasOverdue) this.overdue--;
    this.checkIdle();
  }

  /** Resolves when every call has ended or timed out. */
  public idle(): Promise<void> {
    return new Promise((resolve) => {
      this.onIdle = resolve;
      this.checkIdle();
    });
  }

  private checkIdle(): void {
    if (this.taken === this.overdue) this.onIdle?.();
  }
}
