import { NO_SERVICE, type ServiceView } from './rules/ports';
import { Label } from '../../contract/labels';
import { callKube, watchKube } from '../shared/kube-api';

interface EndpointSlice {
  readonly metadata: { readonly name: string; readonly labels: Readonly<Record<string, string>> };
  readonly endpoints?: readonly {
    readonly addresses: readonly string[];
    readonly conditions: { readonly ready?: boolean; readonly terminating?: boolean };
    readonly targetRef?: { readonly name: string };
  }[];
}

interface SliceList {
  readonly metadata: { readonly resourceVersion: string };
  readonly items: readonly EndpointSlice[];
}

export interface Identity {
  readonly namespace: string;
  /** The name of the waker's StatefulSet. */
  readonly waker: string;
  readonly pod: string;
}

/** Follows the EndpointSlices of a waker's functions, which have the labels of their Services. */
export class Slices {
  /** By Service, and then by slice. */
  private readonly views = new Map<string, Map<string, ServiceView>>();
  private readonly wakerPod: RegExp;

  constructor(
    private readonly identity: Identity,
    private readonly onChange: (service: string, view: ServiceView) => void,
  ) {
    this.wakerPod = new RegExp(`^${identity.waker}-\\d+$`);
  }

  /** Lists the slices, and then follows them until the server ends the watch. */
  public async follow(onListed: () => void): Promise<void> {
    const path = `/apis/discovery.k8s.io/v1/namespaces/${this.identity.namespace}/endpointslices`;
    const query = { labelSelector: `${Label.WOKEN_BY}=${this.identity.waker}` };
    try {
      const resourceVersion = await this.list(`${path}?${new URLSearchParams(query)}`);
      onListed();
      for await (const { type, object } of watchKube<EndpointSlice>(path, { ...query, resourceVersion })) {
        const service = this.store(object);
        if (type === 'DELETED') this.views.get(service)!.delete(object.metadata.name);
        this.onChange(service, this.viewOf(service));
      }
    } catch (error) {
      // The pods are still worth a try, but none is removed on old news.
      for (const service of this.views.keys()) this.onChange(service, { ...this.viewOf(service), isOurs: false });
      throw error;
    }
  }

  private async list(path: string): Promise<string> {
    const { metadata, items } = await callKube<SliceList>(path, { timeoutMs: 30_000 });
    for (const slices of this.views.values()) slices.clear();
    for (const slice of items) this.store(slice);
    for (const service of this.views.keys()) this.onChange(service, this.viewOf(service));
    return metadata.resourceVersion;
  }

  /** Gives the name of its Service. */
  private store({ metadata: { name, labels }, endpoints }: EndpointSlice): string {
    const service = labels['kubernetes.io/service-name'];
    const all = (endpoints ?? []).flatMap(({ addresses: [address], conditions, targetRef }) =>
      targetRef && !conditions.terminating
        ? [{ name: targetRef.name, address, isReady: conditions.ready === true }]
        : [],
    );
    if (!this.views.has(service)) this.views.set(service, new Map());
    this.views.get(service)!.set(name, {
      pods: all.filter((pod) => !this.wakerPod.test(pod.name)),
      listsWaker: all.some((pod) => pod.name === this.identity.pod && pod.isReady),
      isOurs: labels[Label.HANDOVER] === undefined,
    });
    return service;
  }

  private viewOf(service: string): ServiceView {
    const slices = [...this.views.get(service)!.values()];
    if (slices.length === 0) return NO_SERVICE;
    // A pod is in a slice for each family of addresses.
    const pods = new Map(slices.flatMap((slice) => slice.pods).map((pod) => [pod.name, pod]));
    return {
      pods: [...pods.values()],
      listsWaker: slices.some(({ listsWaker }) => listsWaker),
      isOurs: slices.every(({ isOurs }) => isOurs),
    };
  }
}
