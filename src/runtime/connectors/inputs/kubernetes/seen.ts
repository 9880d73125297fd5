import { createHash } from 'node:crypto';
import type { Metadata } from './collection';

const VERSIONS = 'versions';
const SHARDS = 64;
const BYTES_PER_BATCH = 2 * 1024 * 1024;

type Shard = Map<string, readonly [uid: string, resourceVersion: string]>;

/**
 * The objects that have been told of, and how far each watch has come. It is the trigger's stored state, so that a
 * listing can be compared with it after any gap. A change rewrites one shard.
 */
export class Seen {
  private readonly shards = new Map<string, Shard>();
  private readonly versions = new Map<string, string>();
  private readonly changedShards = new Set<string>();
  private hasNewVersions = false;

  /** @param watched The ids of the collections. What is stored for any other is dropped. */
  constructor(state: ReadonlyMap<string, Buffer>, watched: readonly string[]) {
    const entriesOf = <T>(key: string): Array<[string, T]> =>
      Object.entries(JSON.parse(String(state.get(key) ?? '{}')));
    for (const [id, version] of entriesOf<string>(VERSIONS)) {
      if (watched.includes(id)) this.versions.set(id, version);
      else this.hasNewVersions = true;
    }
    for (const key of [...state.keys()].filter((name) => name !== VERSIONS)) {
      const all = entriesOf<[string, string]>(key);
      const kept = all.filter(([place]) => this.versions.has(place.split('/')[0]));
      this.shards.set(key, new Map(kept));
      if (kept.length < all.length) this.changedShards.add(key);
    }
  }

  public get hasChanges(): boolean {
    return this.hasNewVersions || this.changedShards.size > 0;
  }

  /** Where a collection's watch goes on. It is empty during a comparison, and there is none before the first listing. */
  public versionOf(id: string): string | undefined {
    return this.versions.get(id);
  }

  public setVersion(id: string, version: string): void {
    this.versions.set(id, version);
    this.hasNewVersions = true;
  }

  /** The objects of a collection, by their place. */
  public objectsOf(id: string): Map<string, Metadata> {
    const objects = new Map<string, Metadata>();
    for (const shard of this.shards.values()) {
      for (const [place, [uid, resourceVersion]] of shard) {
        if (!place.startsWith(`${id}/`)) continue;
        const [, namespace, name] = place.split('/');
        objects.set(place, { name, namespace: namespace || undefined, uid, resourceVersion });
      }
    }
    return objects;
  }

  public set(id: string, object: Metadata): void {
    const place = placeOf(id, object);
    this.shardToChange(place).set(place, [object.uid, object.resourceVersion]);
  }

  public delete(id: string, object: Metadata): void {
    const place = placeOf(id, object);
    this.shardToChange(place).delete(place);
  }

  /** What to store next. The versions come after every shard, as a watch may repeat a change but must skip none. */
  public takeChanges(): Map<string, Buffer | null> {
    const changes = new Map<string, Buffer | null>();
    let bytes = 0;
    for (const key of this.changedShards) {
      if (bytes > BYTES_PER_BATCH) return changes;
      const shard = this.shards.get(key)!;
      const value = shard.size === 0 ? null : toJson(shard);
      changes.set(key, value);
      bytes += value?.length ?? 0;
      this.changedShards.delete(key);
    }
    if (this.hasNewVersions) changes.set(VERSIONS, toJson(this.versions));
    this.hasNewVersions = false;
    return changes;
  }

  private shardToChange(place: string): Shard {
    const key = `objects-${createHash('sha256').update(place).digest()[0] % SHARDS}`;
    this.changedShards.add(key);
    return this.shards.get(key) ?? this.shards.set(key, new Map()).get(key)!;
  }
}

export function placeOf(id: string, { namespace = '', name }: Metadata): string {
  return `${id}/${namespace}/${name}`;
}

function toJson(map: ReadonlyMap<string, unknown>): Buffer {
  return Buffer.from(JSON.stringify(Object.fromEntries(map)));
}
