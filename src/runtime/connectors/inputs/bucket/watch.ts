import { MAX_OBJECTS, SeenObjects } from './seen-objects';
import { type KeyFilter, takesKey } from '../../../../contract/inputs/bucket';
import { digestOf, type ObjectVersion } from '../../../shared/object-event';

/** Keys that a trigger has watched. */
interface Scope extends KeyFilter {
  /** When it began to, by the store's clock. It is set until the first whole listing, and older objects are passed over. */
  readonly since?: number;
}

/** What to store in one step: the changes must not be written before the objects' events are. */
export interface Findings {
  readonly objects: readonly ObjectVersion[];
  readonly changes: ReadonlyMap<string, Buffer | null>;
}

export interface WatchOptions {
  readonly filter: KeyFilter;
  /** For keys that are new to the trigger: the time before which objects give no event. Not set if all do. */
  readonly since?: number;
  /** In seconds, and never steps back. */
  readonly now: () => number;
  readonly capacity?: number;
}

const SCOPES_KEY = 'scopes';
/** A store that is starting or healing may list too little. Its objects must not count as new when they return. */
const FORGET_AFTER_SECONDS = 3600;
const SEGMENTS_PER_STEP = 16;

export class TooManyObjects extends Error {
  constructor(capacity: number) {
    super(
      `it takes more than ${capacity.toLocaleString('en')} objects, which is as many as polling keeps track of. ` +
        'Narrow `prefix`, delete objects, or set `notifications`',
    );
  }
}

/** Finds the objects of a bucket's listings that are new to a trigger. */
export class Watch {
  private readonly seen: SeenObjects;
  private scopes: readonly Scope[];
  /** Numbers the listings, by the second in which each began. */
  private listing: number;

  constructor(
    state: ReadonlyMap<string, Buffer>,
    private readonly options: WatchOptions,
  ) {
    this.listing = Math.floor(options.now());
    this.seen = new SeenObjects(state, this.listing, options.capacity);
    this.scopes = JSON.parse(state.get(SCOPES_KEY)?.toString() ?? '[]');
  }

  /** Goes through one whole listing. Each step must be stored before the next is asked for. */
  public async *compare(pages: AsyncIterable<readonly ObjectVersion[]>): AsyncGenerator<Findings> {
    const { seen } = this;
    const { filter, since, now, capacity = MAX_OBJECTS } = this.options;
    const isCurrent = ({ prefix, suffix }: Scope): boolean => prefix === filter.prefix && suffix === filter.suffix;
    if (!this.scopes.some(isCurrent)) yield this.setScopes([...this.scopes, { ...filter, since }]);

    const previous = this.listing;
    this.listing = Math.max(previous + 1, Math.floor(now()));
    let withoutRoom = 0;
    for await (const page of pages) {
      const objects: ObjectVersion[] = [];
      for (const object of page.filter(({ key }) => takesKey(filter, key))) {
        const digest = digestOf(object);
        if (seen.touch(digest, this.listing)) continue;
        if (seen.isFull) {
          withoutRoom++;
        } else {
          seen.add(digest, this.listing);
          if (!this.predatesTrigger(object)) objects.push(object);
        }
      }
      const changes = seen.takeChanges();
      if (changes.size > 0) yield { objects, changes };
    }

    seen.forgetBefore(withoutRoom > 0 ? this.listing : Math.min(previous, this.listing - FORGET_AFTER_SECONDS));
    for (let changes; (changes = seen.takeChanges(SEGMENTS_PER_STEP)).size > 0;) yield { objects: [], changes };
    if (withoutRoom > 0 && seen.isFull) throw new TooManyObjects(capacity);
    const isSettled = this.scopes.length === 1 && this.scopes[0].since === undefined;
    if (withoutRoom === 0 && !isSettled) yield this.setScopes([filter]);
  }

  /** The earlier scopes count too, so an edit of the filter skips nothing that both filters take. */
  private predatesTrigger({ key, time = Infinity }: ObjectVersion): boolean {
    return this.scopes.every((scope) => !takesKey(scope, key) || time < (scope.since ?? -Infinity));
  }

  private setScopes(scopes: readonly Scope[]): Findings {
    this.scopes = scopes;
    return { objects: [], changes: new Map([[SCOPES_KEY, Buffer.from(JSON.stringify(scopes))]]) };
  }
}
