import { LiveObject, controllerOf } from '../../../kube/objects/object';
import { describeRelease, releaseOf, setOf } from '../../store/membership';

/** Whose an object is, in words, going by the marks that tools leave. */
export function ownerOf(object: LiveObject): string {
  const { labels = {}, annotations = {}, managedFields = [] } = object.metadata;
  const controller = controllerOf(object);
  if (controller) return `${controller.kind} "${controller.name}"`;
  if (setOf(object)) {
    const release = releaseOf(object);
    return release ? describeRelease(release) : `the ApplySet ${setOf(object)}`;
  }
  const marks = {
    'Helm release': annotations['meta.helm.sh/release-name'],
    'Argo CD application':
      annotations['argocd.argoproj.io/tracking-id']?.split(':')[0] ?? labels['argocd.argoproj.io/instance'],
    'Flux Kustomization': labels['kustomize.toolkit.fluxcd.io/name'],
    'kapp app': labels['kapp.k14s.io/app'],
    inventory: annotations['config.k8s.io/owning-inventory'],
  };
  const mark = Object.entries(marks).find(([, name]) => name);
  if (mark) return `${mark[0]} "${mark[1]}"`;
  return (
    labels['app.kubernetes.io/managed-by'] ??
    managedFields.find((entry) => !entry.subresource)?.manager ??
    'no known tool'
  );
}
