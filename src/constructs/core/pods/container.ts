import { IConstruct } from 'constructs';
import { NAMESPACE_PLACEHOLDER, RuntimeEnv } from '../../../contract/runtime-config';
import { clusterOf } from '../cluster';
import { escapeExpansion } from '../objects/text';

/** The `node` user of the Node images. Any other image runs as well under it. */
const DEFAULT_USER = 1000;

export interface EnvVar {
  readonly name: string;
  readonly value?: string;
  readonly valueFrom?: object;
}

/** The user of a pod that names none. */
export function userOf(scope: IConstruct): number | undefined {
  return clusterOf(scope).assignsUsers ? undefined : DEFAULT_USER;
}

/** Meets the `restricted` Pod Security level. All of it is on the container, where Knative Serving allows it too. */
export function securityContext(user: number | undefined, readOnlyRoot: boolean): object {
  return {
    allowPrivilegeEscalation: false,
    capabilities: { drop: ['ALL'] },
    readOnlyRootFilesystem: readOnlyRoot,
    runAsNonRoot: true,
    runAsUser: user,
    runAsGroup: user,
    seccompProfile: { type: 'RuntimeDefault' },
  };
}

export function literalEnv(name: string, value: string): EnvVar {
  return { name, value: escapeExpansion(value) };
}

export function fieldEnv(name: string, fieldPath: string): EnvVar {
  return { name, valueFrom: { fieldRef: { apiVersion: 'v1', fieldPath } } };
}

/** The pod's namespace, if one of these addresses needs it. */
export function namespaceEnv(urls: readonly string[]): EnvVar[] {
  return urls.some((url) => url.includes(NAMESPACE_PLACEHOLDER))
    ? [fieldEnv(RuntimeEnv.NAMESPACE, 'metadata.namespace')]
    : [];
}

/** @param idLabel The pod's label that is the event's id: the name of its Job, or the UID of one whose name recurs. */
export function scheduledEventEnv(event: string, idLabel: 'job-name' | 'controller-uid' = 'job-name'): EnvVar[] {
  return [literalEnv(RuntimeEnv.EVENT, event), fieldEnv(RuntimeEnv.EVENT_ID, `metadata.labels['${idLabel}']`)];
}
