import { setTimeout as sleep } from 'node:timers/promises';
import type { Collection, Metadata, Page } from './collection';
import { placeOf, type Seen } from './seen';
import type { ObjectChange } from '../../../../contract/inputs/kubernetes';
import { memberText } from '../../../../rules/json-member';
import { KubeError, parseWatchEvent } from '../../../shared/kube-api';

export interface Change {
  readonly type: ObjectChange;
  readonly metadata: Metadata;
  /** The whole object, if that is wanted and known. */
  readonly json?: string;
  /** Whether the object was only found to be gone, so that `metadata` is from before. */
  readonly isInferred?: boolean;
}

/** Some changes, and the version at which the watch goes on after them. */
export interface Progress {
  readonly changes: readonly Change[];
  readonly version: string;
}

const CHANGES = { ADDED: 'add', MODIFIED: 'update', DELETED: 'delete' } as const;
/** No watch can go on from it. */
const COMPARING = '';
const EXPIRED = 410;
const PAUSE_MS = 100;
const BYTES_PER_STEP = 1024 * 1024;
/** About what a change takes besides its object. */
const BYTES_PER_CHANGE = 1024;

/** Finds the changes of one collection. */
export class Watcher {
  constructor(
    public readonly collection: Collection,
    private readonly seen: Seen,
    private readonly wholeObjects: boolean,
  ) {}

  /** Proves that the collection can be read. The objects that the first start finds cause no event. */
  public async start(): Promise<void> {
    const { collection, seen } = this;
    const stored = seen.versionOf(collection.id);
    if (stored !== undefined) {
      const { metadata }: Page = (await collection.pages(1).next()).value;
      // After a restore of etcd the stored version is in the future, and a watch from there would be silent.
      if (Number(metadata.resourceVersion) < Number(stored)) seen.setVersion(collection.id, COMPARING);
      return;
    }
    for await (const { metadata, items } of collection.pages()) {
      items?.forEach((item) => seen.set(collection.id, item.metadata));
      seen.setVersion(collection.id, metadata.resourceVersion);
    }
  }

  /**
   * Runs until it fails. It reads ahead, so that a burst is stored in few writes of the state.
   *
   * @param handOver Resolves once the step, and so each earlier one, is entered in `seen`.
   */
  public async run(handOver: (step: Progress) => Promise<void>): Promise<never> {
    let version = this.seen.versionOf(this.collection.id)!;
    let bytesAhead = 0;
    let entered: Promise<void> | undefined;
    for (; ; await sleep(PAUSE_MS)) {
      try {
        for await (const step of version === COMPARING ? this.compare() : this.follow(version)) {
          version = step.version;
          entered = handOver(step);
          for (const { json = '' } of step.changes) bytesAhead += json.length + BYTES_PER_CHANGE;
          if (bytesAhead < BYTES_PER_STEP) continue;
          await entered;
          bytesAhead = 0;
        }
      } catch (error) {
        // What was read counts, as the server may not have it again. A comparison needs it in `seen`, too.
        await entered;
        if (!(error instanceof KubeError && error.status === EXPIRED)) throw this.collection.explain(error as Error);
        version = COMPARING;
        entered = handOver({ changes: [], version });
      }
    }
  }

  private async *follow(version: string): AsyncGenerator<Progress> {
    for await (const lines of this.collection.watch(version, this.wholeObjects)) {
      const changes: Change[] = [];
      try {
        for (const line of lines) {
          const { type, object } = parseWatchEvent<{ metadata: Metadata }>(line);
          const { metadata } = object;
          version = metadata.resourceVersion;
          if (type === 'BOOKMARK') continue;
          const json = this.wholeObjects ? memberText(line, 'object') : undefined;
          changes.push({ type: CHANGES[type], metadata, json });
        }
      } finally {
        // What came before an error counts.
        yield { changes, version };
      }
    }
  }

  /** Makes up for a gap. An object gives one change for all that it had, or two if its name was taken anew. */
  private async *compare(): AsyncGenerator<Progress> {
    const { collection } = this;
    const missing = this.seen.objectsOf(collection.id);
    let version = COMPARING;
    for await (const page of collection.pages()) {
      version = page.metadata.resourceVersion;
      const changes: Change[] = [];
      let bytes = 0;
      for (const { metadata } of page.items ?? []) {
        const place = placeOf(collection.id, metadata);
        const before = missing.get(place);
        missing.delete(place);
        const isSame = before?.uid === metadata.uid;
        if (isSame && before.resourceVersion === metadata.resourceVersion) continue;
        if (before !== undefined && !isSame) changes.push(gone(before));
        const json = this.wholeObjects ? await collection.objectAt(version, metadata) : undefined;
        changes.push({ type: isSame ? 'update' : 'add', metadata, json });
        bytes += json?.length ?? 0;
        if (bytes < BYTES_PER_STEP) continue;
        yield { changes: changes.splice(0), version: COMPARING };
        bytes = 0;
      }
      if (changes.length > 0) yield { changes, version: COMPARING };
    }
    yield { changes: [...missing.values()].map(gone), version };
  }
}

function gone(metadata: Metadata): Change {
  return { type: 'delete', metadata, isInferred: true };
}
