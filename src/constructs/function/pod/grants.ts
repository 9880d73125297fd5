import type { ISubject } from 'cdk8s-plus-27';
import { Checker } from '../../core/checks/checker';
import { Diagnostics } from '../../core/checks/diagnostics';
import { perApp } from '../../core/checks/per-app';

const cache = perApp(() => ({ generation: -1, clusterWide: new Map<ISubject, boolean>() }));

/** cdk8s-plus tells a subject nothing when it is granted something, so the app's bindings are searched, once a synth. */
function grantsOf(subject: ISubject): ReadonlyMap<ISubject, boolean> {
  const known = cache(subject);
  const { generation } = Diagnostics.of(subject);
  if (known.generation !== generation) {
    known.generation = generation;
    known.clusterWide.clear();
    for (const construct of subject.node.root.node.findAll()) {
      const { resourceType, subjects } = construct as { resourceType?: string; subjects?: ISubject[] };
      if (resourceType !== 'rolebindings' && resourceType !== 'clusterrolebindings') continue;
      for (const bound of subjects ?? []) {
        known.clusterWide.set(bound, known.clusterWide.get(bound) || resourceType === 'clusterrolebindings');
      }
    }
  }
  return known.clusterWide;
}

export function isGranted(subject: ISubject): boolean {
  return grantsOf(subject).has(subject);
}

/** For a subject whose chart has no namespace. */
export function checkNotBoundClusterWide(check: Checker, subject: ISubject): void {
  if (grantsOf(subject).get(subject)) {
    check.fail('A ClusterRoleBinding must name the namespace of this function. Give the chart a `namespace`.');
  }
}
