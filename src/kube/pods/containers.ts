import { SIDECAR } from '../../contract/child';
import { allContainersOf, isTransfer } from '../../contract/object-job';
import { FUNCTION_CONTAINER } from '../../contract/pod-layout';
import { at, listAt, type LiveObject } from '../objects/object';

export interface Container {
  readonly name: string;
  readonly image?: string;
  readonly env?: readonly { readonly name: string; readonly value?: string }[];
  readonly ports?: readonly { readonly name?: string; readonly containerPort: number }[];
}

/** The container with the user's code, in a pod or a pod template. A mesh may have put its own first. */
export function mainContainerOf(pod: unknown): Container {
  const named = containersOf(pod).find(({ name }) => name === FUNCTION_CONTAINER);
  return named ?? listAt<Container>(pod, 'spec', 'containers')[0];
}

/** The container that takes a pod's calls: the runtime beside an image, or else the main one. */
export function servingContainerOf(pod: unknown): Container {
  return containersOf(pod).find(({ name }) => name === SIDECAR.container) ?? mainContainerOf(pod);
}

/** Containers side by side log and restart apart. So this gives a pod with a sidecar again, as if that were all it had. */
export function containerViewsOf(pod: LiveObject): LiveObject[] {
  const serving = servingContainerOf(pod);
  return serving === mainContainerOf(pod) ? [pod] : [pod, { ...pod, spec: { containers: [serving] } }];
}

/** The main container, and before and after it those that move a job's files. They run one at a time. */
export function stagesOf(pod: unknown): Container[] {
  const main = mainContainerOf(pod);
  return containersOf(pod).filter((container) => container === main || isTransfer(container));
}

/** Those of a pod's init containers too. */
export function containerStatusesOf<T>(pod: unknown): T[] {
  return ['initContainerStatuses', 'containerStatuses'].flatMap((field) => listAt<T>(pod, 'status', field));
}

function containersOf(pod: unknown): Container[] {
  return allContainersOf<Container>(at(pod, 'spec') ?? {});
}
