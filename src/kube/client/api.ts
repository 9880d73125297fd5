import type { IncomingMessage } from 'node:http';
import type { WebSocket } from 'ws';
import { hasStatus, tolerate } from './api-error';
import { Address, Collection, pathOf } from './resources';
import type { Request, Transport } from './transport';
import { FIELD_MANAGER } from '../objects/managed-fields';
import type { LiveObject } from '../objects/object';
import type { KubeObject } from '../types';

export interface Selector {
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
}

export interface Listing {
  readonly items: LiveObject[];
  readonly resourceVersion: string;
}

export type ApiSettings = Pick<Request, 'signal' | 'patienceMs' | 'idleMs' | 'onWarning' | 'beforeWrite'>;

export type Deletion = 'gone' | 'lingering' | 'changed';

interface Preconditions {
  readonly uid: string;
  readonly resourceVersion?: string;
}

export interface DeleteOptions {
  readonly dryRun?: boolean;
  /** Whether what the object owns stays, such as its pods. */
  readonly orphan?: boolean;
}

interface PatchOptions {
  readonly dryRun?: boolean;
  /** Whose edit a later plan will call it. */
  readonly manager?: string;
  readonly subresource?: string;
}

interface Page {
  readonly items?: LiveObject[] | null;
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
}

const PAGE_SIZE = '500';
const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';

/** The Kubernetes verbs, on plain JSON. */
export class Api {
  public constructor(
    private readonly transport: Transport,
    private readonly settings: ApiSettings = {},
  ) {}

  public get signal(): AbortSignal | undefined {
    return this.settings.signal;
  }

  public with(settings: ApiSettings): Api {
    return new Api(this.transport, { ...this.settings, ...settings });
  }

  public request<T>(request: Request): Promise<T> {
    return this.transport.json<T>({ ...this.settings, ...request });
  }

  public get(address: Address): Promise<LiveObject | undefined> {
    return this.request<LiveObject>({ method: 'GET', path: pathOf(address) }).catch(tolerate(404));
  }

  public async list(collection: Collection, selector: Selector = {}, { metadataOnly = false } = {}): Promise<Listing> {
    const { apiVersion, kind } = collection.resource;
    const accept = metadataOnly ? METADATA_ONLY : undefined;
    const items: LiveObject[] = [];
    let token: string | undefined;
    for (;;) {
      const query = { ...selector, limit: PAGE_SIZE, continue: token };
      const page = await this.request<Page>({ method: 'GET', path: pathOf(collection), query, accept }).catch(
        (error: unknown) => {
          if (token && hasStatus(error, 410)) return undefined;
          throw error;
        },
      );
      // The snapshot that the pages came from has expired.
      if (!page) return this.list(collection, selector, { metadataOnly });
      // The items of a built-in list do not say what they are.
      for (const item of page.items ?? []) items.push({ ...item, apiVersion, kind });
      token = page.metadata.continue;
      if (!token) return { items, resourceVersion: page.metadata.resourceVersion };
    }
  }

  /** Server-side apply. It is forced because the plan has already shown whose edits it undoes. */
  public apply(address: Address, body: KubeObject, { dryRun = false } = {}): Promise<LiveObject> {
    const query = { ...writeQuery(dryRun), force: 'true' };
    return this.request({
      method: 'PATCH',
      path: pathOf(address),
      query,
      body,
      contentType: 'application/apply-patch+yaml',
    });
  }

  /** A dry run of replacing an object as a whole. It is a patch, so that it needs no `update` permission. */
  public previewReplacement(address: Address, live: LiveObject, object: LiveObject): Promise<LiveObject> {
    const version = '/metadata/resourceVersion';
    // The server's own version is put back, so that a write since the read is no conflict.
    const body = [
      { op: 'move', from: version, path: '/~0version' },
      ...Object.keys({ ...live, ...object }).map((field) => ({
        op: 'add',
        path: `/${field}`,
        value: object[field] ?? null,
      })),
      { op: 'move', from: '/~0version', path: version },
    ];
    return this.request({
      method: 'PATCH',
      path: pathOf(address),
      query: writeQuery(true),
      body,
      contentType: 'application/json-patch+json',
    });
  }

  public create({ resource, namespace }: Collection, body: KubeObject, { dryRun = false } = {}): Promise<LiveObject> {
    return this.request({ method: 'POST', path: pathOf({ resource, namespace }), query: writeQuery(dryRun), body });
  }

  public mergePatch(address: Address, body: object, options: PatchOptions = {}): Promise<LiveObject> {
    const { manager, subresource, dryRun = false } = options;
    return this.request({
      method: 'PATCH',
      path: pathOf(address) + (subresource ? `/${subresource}` : ''),
      query: { ...writeQuery(dryRun), ...(manager && { fieldManager: manager }) },
      body,
      contentType: 'application/merge-patch+json',
    });
  }

  /** `lingering`: a finalizer or a grace period holds it. `changed`: it does not meet the preconditions, and is not deleted. */
  public async delete(address: Address, preconditions: Preconditions, options: DeleteOptions = {}): Promise<Deletion> {
    const propagationPolicy = options.orphan ? 'Orphan' : 'Background';
    // When a deletion has a body, the server ignores its query.
    const body = { preconditions, propagationPolicy, dryRun: options.dryRun ? ['All'] : undefined };
    try {
      const result = await this.request<Partial<LiveObject>>({ method: 'DELETE', path: pathOf(address), body });
      return result.metadata?.deletionTimestamp ? 'lingering' : 'gone';
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;
      return error.httpStatus === 404 ? 'gone' : 'changed';
    }
  }

  public logs(pod: Address, query: Request['query']): Promise<string> {
    return this.transport.text({ ...this.settings, method: 'GET', path: `${pathOf(pod)}/log`, query, accept: '*/*' });
  }

  public openLogs(pod: Address, query: Request['query']): Promise<IncomingMessage> {
    return this.transport.stream({ ...this.settings, method: 'GET', path: `${pathOf(pod)}/log`, query, accept: '*/*' });
  }

  public openPortForward(pod: Address, port: number, protocol: string): Promise<WebSocket> {
    const query = { ports: String(port) };
    return this.transport.webSocket(
      { ...this.settings, method: 'GET', path: `${pathOf(pod)}/portforward`, query },
      protocol,
    );
  }

  public openWatch(collection: Collection, query: Request['query']): Promise<IncomingMessage> {
    return this.transport.stream({
      ...this.settings,
      method: 'GET',
      path: pathOf(collection),
      query: { ...query, watch: 'true' },
    });
  }
}

/** Strict validation parses a body twice, so it is left to the dry run. Any apply refuses fields that its schema lacks. */
function writeQuery(dryRun: boolean): Request['query'] {
  return {
    fieldManager: FIELD_MANAGER,
    ...(dryRun ? { fieldValidation: 'Strict', dryRun: 'All' } : { fieldValidation: 'Ignore' }),
  };
}

/**
 * Makes a write fail with a conflict unless the object is still as it was seen: at that version, or absent.
 * The server ignores the version when it creates an object, and no existing object has version 1.
 */
export function expecting(body: KubeObject, seen: LiveObject | undefined): KubeObject {
  const metadata = {
    ...body.metadata,
    resourceVersion: seen?.metadata.resourceVersion ?? '1',
    uid: seen?.metadata.uid,
  };
  return { ...body, metadata };
}
