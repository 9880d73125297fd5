import type { Logger } from '../../shared/handler';

// All that the rules of one function know of the world. They have no socket and no wall clock.

export interface Pod {
  readonly name: string;
  readonly address: string;
}

export interface ListedPod extends Pod {
  readonly isReady: boolean;
}

/** What a function's EndpointSlices say. */
export interface ServiceView {
  /** The function's pods that have an address, and are not stopping. */
  readonly pods: readonly ListedPod[];
  /** Whether this waker is a ready endpoint. */
  readonly listsWaker: boolean;
  /** False while the Service is not known, or is on its way to or from another scaling. */
  readonly isOurs: boolean;
}

export const NO_SERVICE: ServiceView = { pods: [], listsWaker: false, isOurs: false };

export interface Scale {
  readonly replicas: number;
  readonly version: string;
}

/** What a pod has done since it started. */
export interface Usage {
  readonly inFlight: number;
  readonly endedCalls: number;
  /** Those of them that got 429. */
  readonly refusedCalls: number;
  /** The durations of those calls, added up. */
  readonly seconds: number;
  /** How long the oldest call in flight has run. Only an image's relay tells, so it is 0 for a runtime. */
  readonly oldestCallMs: number;
}

export interface Ports {
  readonly clock: {
    /** In milliseconds. It never goes back. */
    now(): number;
    sleep(ms: number): Promise<void>;
  };
  readonly log: Pick<Logger, 'info' | 'warn'>;
  readScale(): Promise<Scale>;
  /** Resolves with false, and changes nothing, if the scale is no longer at that version. */
  writeScale(scale: Scale): Promise<boolean>;
  /** Joins the function's Service, or leaves it. Resolves once that is written, however many tries it takes. */
  setJoined(isJoined: boolean): Promise<void>;
  /** Whether a pod takes calls now, whatever Kubernetes has reported. */
  isUp(pod: Pod): Promise<boolean>;
  /** Nothing if the pod does not answer. */
  usageOf(pod: ListedPod): Promise<Usage | undefined>;
  /** The calls that the function's queues have in flight, or could make now. */
  backlog(): Promise<number>;
}
