import { Kind } from '../../contract/kinds';
import type { KubeObject } from '../../kube/types';

/** On a namespace that `--create-namespace` made: the name of the release that it was made for. */
const CREATED_FOR = 'cdk8s-fn/created-for';

export function namespaceFor(release: string | undefined, name: string): KubeObject {
  return { ...Kind.NAMESPACE, metadata: { name, ...(release && { annotations: { [CREATED_FOR]: release } }) } };
}

export function wasCreatedFor(release: string, namespace: KubeObject): boolean {
  return namespace.metadata.annotations?.[CREATED_FOR] === release;
}
