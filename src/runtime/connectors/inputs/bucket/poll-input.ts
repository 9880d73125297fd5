import { setTimeout as sleep } from 'node:timers/promises';
import { MAX_OBJECTS } from './seen-objects';
import { Store } from './store';
import { type Findings, TooManyObjects, Watch } from './watch';
import { type BucketSettings, type PollSettings, takesKey } from '../../../../contract/inputs/bucket';
import type { Input, InputBatch } from '../../../../engine/ports';
import { objectEventOf } from '../../../shared/object-event';
import type { InputHost } from '../../host';

/** Lists a bucket again and again, and reads the objects that it has not seen. */
export class PollInput implements Input {
  private store?: Store;
  private watch?: Watch;
  private steps?: AsyncGenerator<Findings, never>;
  private unstored = 0;
  private hasOverflowed = false;
  /** It outlasts a connection, so one that fails before its first write passes over nothing. */
  private since?: number;

  constructor(
    private readonly settings: BucketSettings,
    private readonly poll: PollSettings,
    private readonly host: InputHost,
  ) {}

  public async connect(): Promise<void> {
    const { bucket, prefix, suffix } = this.settings;
    const store = (this.store = new Store(bucket, this.host.secret));
    const time = await store.time(prefix);
    if (!this.poll.fromBeginning) this.since ??= time;
    if (this.hasOverflowed) await this.checkCount(store);
    const now = (): number => performance.now() / 1000;
    this.watch = new Watch(await this.host.loadState(), { filter: { prefix, suffix }, since: this.since, now });
  }

  public async read(stopping: AbortSignal): Promise<InputBatch> {
    this.steps ??= this.keepListing(this.store!, this.watch!, stopping);
    const { objects, changes } = (await this.steps.next()).value;
    this.unstored = objects.length;
    return {
      records: objects.map((object) => ({ event: objectEventOf(object) })),
      changes,
      acknowledge: async () => void (this.unstored = 0),
    };
  }

  /** Only the new objects of the page in hand are known. */
  public async lag(): Promise<number> {
    return this.unstored;
  }

  public async close(): Promise<void> {
    this.store?.close();
    [this.store, this.watch, this.steps, this.unstored] = [undefined, undefined, undefined, 0];
  }

  private async *keepListing(store: Store, watch: Watch, signal: AbortSignal): AsyncGenerator<Findings, never> {
    for (;;) {
      const before = store.listingMs;
      try {
        yield* watch.compare(store.list(this.settings.prefix, signal));
      } catch (error) {
        this.hasOverflowed = error instanceof TooManyObjects;
        throw error;
      }
      // A store charges for each page, so a large bucket is being listed for half of the time at most.
      await sleep(Math.max(this.poll.intervalMs, store.listingMs - before), undefined, { signal });
    }
  }

  /** Keeps the trigger's status on the cause for as long as that lasts. */
  private async checkCount(store: Store): Promise<void> {
    let count = 0;
    for await (const page of store.list(this.settings.prefix)) {
      count += page.filter(({ key }) => takesKey(this.settings, key)).length;
      if (count > MAX_OBJECTS) throw new TooManyObjects(MAX_OBJECTS);
    }
    this.hasOverflowed = false;
  }
}
