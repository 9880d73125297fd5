import type { ISubject } from 'cdk8s-plus-27';
import { IConstruct } from 'constructs';
import { Diagnostics } from '../../core/diagnostics';
import { perApp } from '../../core/per-app';

const cache = perApp(() => ({ generation: -1, subjects: new Set<ISubject>() }));

/** cdk8s-plus tells a subject nothing when it is granted something, so the app's bindings are searched, once a synth. */
export function isGranted(subject: ISubject): boolean {
  const known = cache(subject);
  const { generation } = Diagnostics.of(subject);
  if (known.generation !== generation) {
    known.generation = generation;
    known.subjects = new Set(subject.node.root.node.findAll().flatMap(subjectsOf));
  }
  return known.subjects.has(subject);
}

function subjectsOf(construct: IConstruct): ISubject[] {
  const { resourceType, subjects } = construct as { resourceType?: string; subjects?: ISubject[] };
  return resourceType === 'rolebindings' || resourceType === 'clusterrolebindings' ? (subjects ?? []) : [];
}
