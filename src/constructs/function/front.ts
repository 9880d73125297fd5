import { PodExtras } from './pod/pod';
import { ListeningPorts } from './pod/ports';
import { WakerTopology } from '../../contract/topology';
import { StringMap } from '../core/objects/metadata';
import { PodSelection } from '../core/target';

/** What takes a function's calls: its Service alone, Knative Serving's proxies, or its Service with a waker in it. */
export type FrontKind = 'service' | 'serving' | 'waker';

/** A waker that takes a function's calls while that has no pod, and what this changes in the function's own objects. */
export interface Front {
  /** That of the Service. */
  readonly selector: StringMap;
  /** Where the function's pods take what the Service sends. */
  readonly ports: ListeningPorts;
  readonly wakerPods: PodSelection;
  /** Where the waker takes it. */
  readonly wakerPorts: ListeningPorts;
  readonly topology: WakerTopology;
  extend(extras: PodExtras): PodExtras;
}
