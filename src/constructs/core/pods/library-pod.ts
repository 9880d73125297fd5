import { Construct } from 'constructs';
import { Checker } from '../checks/checker';
import { clusterOf } from '../cluster';
import { securityContext, userOf } from './container';
import { renderTolerations } from './toleration';
import { StringMap, unlessEmpty } from '../objects/metadata';
import { localName, namespaceOf } from '../objects/references';

interface LibraryPod {
  /** The labels that select the pod. */
  readonly labels: StringMap;
  readonly container: object;
  readonly sidecars?: readonly object[];
  /** The rest of its spec. */
  readonly spec: object;
}

/** The template of a pod that runs one of this library's own programs, with what its cluster asks of those. */
export function libraryPodTemplate(scope: Construct, { labels, container, sidecars = [], spec }: LibraryPod): object {
  const check = new Checker(scope);
  const options = clusterOf(scope).libraryPods ?? {};
  return {
    metadata: { labels: { ...options.labels, ...labels }, annotations: options.annotations },
    spec: {
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      imagePullSecrets: unlessEmpty(libraryPullSecrets(scope).map((name) => ({ name }))),
      nodeSelector: options.nodeSelector,
      tolerations: renderTolerations(check, options.tolerations),
      containers: [container, ...sidecars].map((one) => ({
        ...one,
        securityContext: securityContext(userOf(scope), true),
      })),
      ...spec,
    },
  };
}

/** The names of the Secrets that pull the image of this library's own programs. */
export function libraryPullSecrets(scope: Construct): string[] {
  return (clusterOf(scope).libraryPods?.imagePullSecrets ?? []).map((secret) =>
    localName(new Checker(scope), 'libraryPods.imagePullSecrets', secret, namespaceOf(scope)),
  );
}
