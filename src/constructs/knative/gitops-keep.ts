import { StringMap } from '../core/objects/metadata';

/**
 * Annotations that stop Argo CD and Flux from deleting an object. They are for one whose deletion deletes
 * a Kafka topic or a consumer group's offsets, which the runner protects by itself.
 */
export const GITOPS_KEEP: Readonly<StringMap> = {
  'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
  'kustomize.toolkit.fluxcd.io/prune': 'disabled',
};
