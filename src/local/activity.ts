/** The work that is under way in an app. */
export class Activity {
  private readonly running = new Set<Promise<unknown>>();

  constructor(private readonly onError: (error: unknown) => void) {}

  /** Work that nobody awaits. */
  public add(work: Promise<unknown>): void {
    const tracked: Promise<unknown> = work.catch(this.onError).finally(() => this.running.delete(tracked));
    this.running.add(tracked);
  }

  /** A call adds the work that it causes before it ends, so there is no gap in which the app only seems idle. */
  public async idle(): Promise<void> {
    while (this.running.size > 0) await Promise.all(this.running);
  }
}
