import { IConstruct } from 'constructs';
import { isAttached } from './checks/diagnostics';
import { perApp } from './checks/per-app';
import { append } from './events/flow';
import { PodSelection } from './target';
import { NAMESPACE_PLACEHOLDER } from '../../contract/runtime-config';

export interface ServiceName {
  readonly name: string;
  readonly namespace: string | undefined;
}

/** Pods that were given the address of a Service. */
export interface AddressHolder {
  readonly scope: IConstruct;
  readonly pods: PodSelection;
  /** Whether a grant gave it. Otherwise the app wrote it into a variable or a target. */
  readonly isGranted?: boolean;
}

/** `NAME`, `NAME.NAMESPACE` and `NAME.NAMESPACE.svc…`, which all name a Service in a pod. */
const SERVICE_ADDRESS = /http:\/\/([a-z][-a-z0-9]*)(?:\.([-a-z0-9]+|\{namespace\}))?(?:\.svc\b|(?![-.\w]))/g;

/** The Services whose addresses are in a text, as a pod in `home` resolves them. */
export function servicesIn(text: string, home: string | undefined): ServiceName[] {
  return [...text.matchAll(SERVICE_ADDRESS)].map(([, name, namespace = NAMESPACE_PLACEHOLDER]) => ({
    name,
    namespace: namespace === NAMESPACE_PLACEHOLDER ? home : namespace,
  }));
}

/** Who in an app has the address of each Service. That is how a default NetworkPolicy learns of its callers. */
export class AddressHolders {
  public static readonly of = perApp(() => new AddressHolders());

  private readonly byService = new Map<string, AddressHolder[]>();

  public add(services: readonly ServiceName[], holder: AddressHolder): void {
    for (const service of services) append(this.byService, keyOf(service), holder);
  }

  public holdersOf(service: ServiceName): AddressHolder[] {
    return this.byService.get(keyOf(service))?.filter(({ scope }) => isAttached(scope)) ?? [];
  }
}

function keyOf({ name, namespace = '' }: ServiceName): string {
  return `${namespace}/${name}`;
}
