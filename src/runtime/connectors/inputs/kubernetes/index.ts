import { setMaxListeners } from 'node:events';
import { isIPv6 } from 'node:net';
import { Collection } from './collection';
import { Seen } from './seen';
import { type Change, type Progress, Watcher } from './watcher';
import { type KubernetesSettings, watchEventType } from '../../../../contract/inputs/kubernetes';
import type { Input, InputBatch, InputRecord } from '../../../../engine/ports';
import { createEvent } from '../../../shared/cloud-event';
import { kubeServer } from '../../../shared/kube-api';
import { JSON_TYPE } from '../../../shared/payload';
import type { CreateInput, InputHost } from '../../host';
import { Inbox } from '../../shared/inbox';

interface Step extends Progress {
  readonly collection: Collection;
  /** Lets the watcher go on, while this step is stored. */
  onEntered(): void;
}

export const createInput: CreateInput<KubernetesSettings> = (settings, host) => new KubernetesInput(settings, host);

/** Watches objects. The API server takes no acknowledgements, so how far it has come is stored with its events. */
class KubernetesInput implements Input {
  private inbox!: Inbox<Step>;
  private seen!: Seen;
  private closing?: AbortController;
  private readonly server = serverUrl();

  constructor(
    private readonly settings: KubernetesSettings,
    private readonly host: InputHost,
  ) {}

  public async connect(): Promise<void> {
    const { signal } = (this.closing = new AbortController());
    // Each collection has a request open.
    setMaxListeners(0, signal);
    const collections = this.settings.collections.map(
      (watched) => new Collection(watched, this.host.namespace, signal),
    );
    this.seen = new Seen(
      await this.host.loadState(),
      collections.map(({ id }) => id),
    );
    const watchers = collections.map((collection) => new Watcher(collection, this.seen, !!this.settings.wholeObjects));
    await Promise.all(
      watchers.map((watcher) =>
        watcher.start().catch((error: Error) => Promise.reject(watcher.collection.explain(error))),
      ),
    );
    const inbox = (this.inbox = new Inbox());
    for (const watcher of watchers) {
      const { collection } = watcher;
      watcher
        .run((step) => new Promise((onEntered) => inbox.put({ ...step, collection, onEntered })))
        .catch((error: Error) => inbox.fail(error));
    }
  }

  public async read(stopping: AbortSignal): Promise<InputBatch> {
    const { seen, inbox } = this;
    const steps = seen.hasChanges && inbox.size === 0 ? [] : await inbox.take(stopping);
    for (const { collection, changes, version, onEntered } of steps) {
      for (const { type, metadata } of changes) {
        if (type === 'delete') seen.delete(collection.id, metadata);
        else seen.set(collection.id, metadata);
      }
      seen.setVersion(collection.id, version);
      onEntered();
    }
    return {
      records: steps.flatMap(({ collection, changes }) => changes.map((change) => this.recordOf(collection, change))),
      changes: seen.takeChanges(),
      acknowledge: async () => undefined,
    };
  }

  /** The API server does not say how many changes are waiting. */
  public async lag(): Promise<undefined> {
    return undefined;
  }

  public async close(): Promise<void> {
    this.closing?.abort();
  }

  /** The attributes and the data are those of Knative's ApiServerSource. */
  private recordOf({ watched }: Collection, { type, metadata, json, isInferred }: Change): InputRecord {
    const { wholeObjects } = this.settings;
    const { apiVersion, kind, plural } = watched;
    const { name, namespace, uid, resourceVersion } = metadata;
    const attributes = {
      id: `${uid}-${resourceVersion}${isInferred ? '-gone' : ''}`,
      source: this.server,
      type: watchEventType(type, wholeObjects),
      subject: `/apis/${apiVersion}/namespaces/${namespace ?? ''}/${plural}/${name}`,
      datacontenttype: JSON_TYPE,
      apiversion: apiVersion,
      kind,
      name,
      namespace: namespace ?? '',
    };
    const data = wholeObjects ? { kind, apiVersion, metadata } : { kind, namespace, name, apiVersion };
    return { event: createEvent(attributes, Buffer.from(json ?? JSON.stringify(data))) };
  }
}

function serverUrl(): string {
  const { host, port } = kubeServer();
  return `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}
