import type { Ports } from './ports';

/** One timer, by the store's time, which keeps the earliest time that it is set to. */
export class Alarm {
  private pending?: { readonly at: number; readonly timer: AbortController };

  constructor(
    private readonly ports: Pick<Ports, 'store' | 'clock'>,
    private readonly ring: () => void,
  ) {}

  public set(at: number): void {
    if (this.pending !== undefined && this.pending.at <= at) return;
    this.clear();
    const timer = new AbortController();
    this.pending = { at, timer };
    const ring = (): void => {
      if (timer.signal.aborted) return;
      this.pending = undefined;
      this.ring();
    };
    const ms = Math.max(1, Math.ceil(at - this.ports.store.now()));
    this.ports.clock.sleep(ms, timer.signal).then(ring, () => undefined);
  }

  public clear(): void {
    this.pending?.timer.abort();
    this.pending = undefined;
  }
}
