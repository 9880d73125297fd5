import { createHash } from 'node:crypto';
import type { WatchedCollection } from '../../../../contract/inputs/kubernetes';
import { memberText } from '../../../../rules/json-member';
import { callKubeForText, KubeError, watchLines } from '../../../shared/kube-api';

export interface Metadata {
  readonly name: string;
  readonly namespace?: string;
  readonly uid: string;
  readonly resourceVersion: string;
}

export interface Page {
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
  readonly items: ReadonlyArray<{ readonly metadata: Metadata }> | null;
}

/** A connection that has died in silence is noticed after about this long. */
const WATCH_SECONDS = 60;
const LIST_MS = 30_000;
const PAGE_SIZE = 500;

/** The calls to the API server for one watched collection. */
export class Collection {
  /** Names it in the stored state. A new version of its API has the same objects. */
  public readonly id: string;
  private readonly path: string;
  private readonly selector: Readonly<Record<string, string>>;

  constructor(
    public readonly watched: WatchedCollection,
    ownNamespace: string,
    private readonly closing: AbortSignal,
  ) {
    const { apiVersion, plural, clusterScoped, namespace = ownNamespace, labelSelector } = watched;
    const group = apiVersion.split('/').at(-2);
    const place = `${clusterScoped ? '' : `/namespaces/${namespace}`}/${plural}`;
    this.path = `/${group ? 'apis' : 'api'}/${apiVersion}${place}`;
    this.selector = labelSelector ? { labelSelector } : {};
    const identity = JSON.stringify([group, place, labelSelector]);
    this.id = createHash('sha256').update(identity).digest('hex').slice(0, 8);
  }

  /** The metadata of all objects, as they were at one version. */
  public async *pages(limit: number = PAGE_SIZE): AsyncGenerator<Page> {
    let next = '';
    do {
      const query = { limit: String(limit), continue: next };
      const page: Page = JSON.parse(await this.list(query, reducedTo('PartialObjectMetadataList')));
      next = page.metadata.continue ?? '';
      yield page;
    } while (next !== '');
  }

  /** The JSON of one object, as it was at the version of a listing. */
  public async objectAt(resourceVersion: string, { name, namespace }: Metadata): Promise<string> {
    const fields = [['name', name], ...(namespace ? [['namespace', namespace]] : [])];
    const fieldSelector = fields.map(([key, value]) => `metadata.${key}=${value.replace(/[\\,=]/g, '\\$&')}`).join();
    const list = await this.list({ fieldSelector, resourceVersion, resourceVersionMatch: 'Exact' });
    const item = memberText(list, 'items')!.slice(1, -1).trim();
    if (memberText(item, 'kind') !== undefined) return item;
    // In a list, the objects of Kubernetes' own kinds do not say what they are.
    const { kind, apiVersion } = this.watched;
    return `${JSON.stringify({ kind, apiVersion }).slice(0, -1)},${item.slice(1)}`;
  }

  /** The lines of one watch. It ends when the server ends it. */
  public watch(resourceVersion: string, wholeObjects: boolean): AsyncGenerator<string[]> {
    const query = { ...this.selector, resourceVersion, allowWatchBookmarks: 'true' };
    const accept = wholeObjects ? undefined : reducedTo('PartialObjectMetadata');
    return watchLines(this.path, query, this.closing, { accept, seconds: WATCH_SECONDS });
  }

  /** Says which watch a failure is of. */
  public explain(error: Error): Error {
    const { apiVersion, kind, plural, clusterScoped } = this.watched;
    const cause =
      error instanceof KubeError && error.status === 404
        ? `the API server has no "${plural}" of ${apiVersion}${clusterScoped ? '' : ' in namespaces'}. ` +
          'Install that kind, or correct its `plural` or `clusterScoped`'
        : error.message.replace(/^(The operation was )?aborted$/, 'the connection to the API server was lost');
    return new Error(`cannot watch ${kind}: ${cause}`);
  }

  private async list(query: Readonly<Record<string, string>>, accept?: string): Promise<string> {
    this.closing.throwIfAborted();
    const search = new URLSearchParams({ ...this.selector, ...query });
    return callKubeForText(`${this.path}?${search}`, { accept, timeoutMs: LIST_MS });
  }
}

/** Has the server leave out all but the metadata, such as a Secret's values. */
function reducedTo(kind: string): string {
  return `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;
}
