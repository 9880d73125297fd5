import { setTimeout as sleep } from 'node:timers/promises';
import type { Backend, Side } from './backend';

export type Handover = { readonly problem?: undefined } | { readonly problem: string; readonly keepsEarlier: boolean };

/** How long calls wait for a new version, before the last one goes on answering them. */
const PATIENCE_MS = 3000;

/** The versions of one function. As in a rollout, a new one takes over only once it has started. */
export class RollingBackend implements Backend {
  public hasStarted = false;
  /** Why the newest version did not start. */
  public problem?: string;

  private candidate?: Backend;
  private handover: Promise<unknown> = Promise.resolve();
  private isWanted = false;
  private readonly living = new Set<Backend>();

  constructor(private serving: Backend) {
    this.living.add(serving);
  }

  /** Waits for a version that is starting, so that a call made after an edit does not meet the old code. */
  public async origin(side: Side): Promise<URL> {
    this.isWanted = true;
    const { handover } = this;
    await handover;
    if (handover !== this.handover) return this.origin(side);
    const { serving } = this;
    try {
      const origin = await serving.origin(side);
      if (!this.hasStarted && serving === this.serving) [this.hasStarted, this.problem] = [true, undefined];
      return origin;
    } catch (error) {
      if (serving !== this.serving) return this.origin(side);
      if (!this.hasStarted) this.problem = (error as Error).message;
      throw error;
    }
  }

  public onBrokenCall(): void {
    this.serving.onBrokenCall?.();
  }

  public async flushLog(): Promise<void> {
    await this.serving.flushLog?.();
  }

  /** Starts it ahead of its first call. One that then fails is not started again until it is called or changed. */
  public async warmUp(): Promise<void> {
    if (!this.isWanted) await problemOf(this);
  }

  /**
   * Gives nothing if a later version overtook this one.
   * @param isForced Whether it takes over even though it cannot start.
   * @param isDebugged Whether calls wait for it however long it takes, as the last version has lost the debugger.
   */
  public async replace(next: Backend, isForced: boolean, isDebugged: boolean = false): Promise<Handover | undefined> {
    if (this.candidate) this.retire(this.candidate, true);
    this.living.add(next);
    this.problem = undefined;
    this.candidate = undefined;
    if (isForced || !this.hasStarted) return this.switchAtOnce(next);

    this.candidate = next;
    const outcome = problemOf(next).then((problem): Handover | undefined => {
      if (this.candidate !== next) return undefined;
      this.candidate = undefined;
      this.problem = problem;
      this.retire(problem === undefined ? this.serving : next, false);
      if (problem !== undefined) return { problem, keepsEarlier: true };
      this.serving = next;
      return {};
    });
    this.handover = isDebugged ? outcome : Promise.race([outcome, sleep(PATIENCE_MS, undefined, { ref: false })]);
    return outcome;
  }

  public async stop(isUrgent: boolean): Promise<void> {
    await Promise.all([...this.living].map((backend) => backend.stop(isUrgent)));
  }

  private async switchAtOnce(next: Backend): Promise<Handover | undefined> {
    this.retire(this.serving, !this.hasStarted);
    this.serving = next;
    this.hasStarted = false;
    const problem = this.isWanted ? await problemOf(this) : undefined;
    if (this.serving !== next) return undefined;
    return problem === undefined ? {} : { problem, keepsEarlier: false };
  }

  private retire(backend: Backend, isUrgent: boolean): void {
    void backend.stop(isUrgent).then(() => this.living.delete(backend));
  }
}

function problemOf(backend: Backend): Promise<string | undefined> {
  return backend.origin('internal').then(
    () => undefined,
    ({ message }: Error) => message,
  );
}
