import type { Backend, Side } from './backend';

export type Handover = { readonly problem?: undefined } | { readonly problem: string; readonly keepsEarlier: boolean };

/** The versions of one function. As in a rollout, a new one takes over only once it has started. */
export class Succession implements Backend {
  private current: Promise<Backend>;
  private candidate?: Backend;
  private isWanted = false;
  private readonly living = new Set<Backend>();

  constructor(first: Backend) {
    this.current = Promise.resolve(first);
    this.living.add(first);
  }

  /** Waits for a version that is starting, so that a call made after an edit never meets the old code. */
  public async origin(side: Side): Promise<URL> {
    this.isWanted = true;
    for (;;) {
      const { current } = this;
      const backend = await current;
      if (current === this.current) return backend.origin(side);
    }
  }

  /** Gives nothing if a later version overtook this one. */
  public async replace(next: Backend): Promise<Handover | undefined> {
    void this.candidate?.stop(true);
    this.candidate = next;
    this.living.add(next);
    const earlier = this.current;
    const outcome = (async (): Promise<[Backend, Handover | undefined]> => {
      const problem = this.isWanted ? await problemOf(next) : undefined;
      const previous = await earlier;
      const isOvertaken = this.candidate !== next;
      if (!isOvertaken) this.candidate = undefined;
      const keepsEarlier = isOvertaken || (problem !== undefined && (await problemOf(previous)) === undefined);
      this.retire(keepsEarlier ? next : previous);
      return [keepsEarlier ? previous : next, isOvertaken ? undefined : problem ? { problem, keepsEarlier } : {}];
    })();
    this.current = outcome.then(([backend]) => backend);
    return (await outcome)[1];
  }

  public async stop(isUrgent: boolean): Promise<void> {
    await Promise.all([...this.living].map((backend) => backend.stop(isUrgent)));
  }

  private retire(backend: Backend): void {
    void backend.stop(false).then(() => this.living.delete(backend));
  }
}

function problemOf(backend: Backend): Promise<string | undefined> {
  return backend.origin('internal').then(
    () => undefined,
    ({ message }: Error) => message,
  );
}
