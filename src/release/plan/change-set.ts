import type { RolloutPhase } from '../../contract/rollout';
import type { Address } from '../../kube/client/resources';
import type { FieldPath } from '../../kube/objects/managed-fields';
import type { LiveObject } from '../../kube/objects/object';
import type { SetPath } from '../../kube/objects/ownership';
import type { KubeObject, Manifest } from '../../kube/types';
import type { Edit } from '../queues/version';
import type { Member, Origin, Snapshot } from '../store/format';
import type { ReleaseRecord } from '../store/release-record';
import type { Plan } from '../types';

/** An object as it should be. */
export interface Desired {
  readonly key: string;
  readonly address: Address;
  /** The input, with its namespace settled and its server-owned fields removed. */
  readonly manifest: Manifest;
  readonly digest: string;
  /** Whether its kind is not served until a CRD among the manifests has been applied. */
  readonly awaitsCrd: boolean;
  /** Set when an autoscaler decides how many replicas it has. */
  readonly autoscaler?: Autoscaler;
}

export interface Autoscaler {
  readonly key: string;
  readonly minimum: number;
  /**
   * What becomes of a workload with no pods.
   * - `wakes`: KEDA or a waker starts pods when it wants them.
   * - `stalls`: an HPA does nothing at zero, so `apply` has to start them.
   * - `stays`: zero is somebody's choice, as when the autoscaler is paused or is not the release's.
   */
  readonly atZero: 'wakes' | 'stalls' | 'stays';
}

export interface Difference {
  readonly path: string;
  /** Where the field is in the live object. */
  readonly livePath: FieldPath;
  /** What the value is called before and after, which may show that it is a credential. */
  readonly names: readonly string[];
  readonly before?: unknown;
  readonly after?: unknown;
}

/** What it takes to make one object as it should be. */
export interface Step {
  readonly desired: Desired;
  readonly action: 'create' | 'update' | 'replace' | 'unchanged';
  readonly live?: LiveObject;
  readonly differences: readonly Difference[];
  /** What the server says that an update will produce. */
  readonly expected?: LiveObject;
  /** The fields that the update removes although they are not ours: stale defaults, and edits that would make it invalid. */
  readonly displaced?: readonly SetPath[];
  /** The count that it is scaled to, as its HPA would leave it at zero. */
  readonly wakesTo?: number;
  /** The values are right, but some are owned by others. Unless we take them back, the fingerprint would not cover them. */
  readonly reclaims?: boolean;
  /** Whose the object is, if it is not this release's. */
  readonly owner?: string;
  /** An object of this name that is on its way out, and must be gone first. */
  readonly outgoing?: LiveObject;
  /** What the server needs before it can validate the object. */
  readonly unvalidatedUntil?: string;
  /** The server's reason for not making the change in place. */
  readonly immutability?: string;
  /** Whether a replacement leaves the pods running, for the new object to adopt. That loses nothing. */
  readonly keepsPods?: boolean;
  /** The claims that must grow before it is written. */
  readonly growths?: readonly Growth[];
}

export interface Growth {
  readonly address: Address;
  /** The size to grow to, as a quantity. */
  readonly storage: string;
}

/** An object in the cluster. */
export interface Located {
  readonly address: Address;
  readonly live: LiveObject;
}

/** A recorded object that is no longer in the manifests. */
export interface StaleObject extends Located {
  readonly key: string;
  readonly member: Member;
  /** Why it is not deleted. */
  readonly keptBecause?: string;
  /** Whether it has stopped being the release's. */
  readonly disowned?: boolean;
  /** The keys of the objects that cannot be written while it exists. */
  readonly blocks: readonly string[];
}

/** One run of a hook. */
export interface HookRun {
  /** Its action only shows that the server takes it. A hook is always created anew. */
  readonly step: Step;
  readonly phase: RolloutPhase;
  /** What is written before it, unless it has been already. */
  readonly writes: readonly Step[];
  /** What must be ready before it. */
  readonly needs: readonly Step[];
}

/** A plan, with all that carrying it out needs. */
export interface ChangeSet {
  readonly plan: Plan;
  readonly record: ReleaseRecord;
  readonly steps: readonly Step[];
  /** They are members of the release, whether or not they run now, but have no steps. */
  readonly hooks: readonly Desired[];
  readonly hookRuns: readonly HookRun[];
  /** Whether anything changes, or the latest revision is not a good one of these manifests. */
  readonly makesRevision: boolean;
  readonly staleObjects: readonly StaleObject[];
  /** The members that belong to other charts. */
  readonly unselected: readonly Member[];
  readonly createsNamespace: boolean;
  /** What it does to the JetStreams that run. */
  readonly queueEdits: readonly Edit[];
  /** Whether it goes ahead although that strands events. */
  readonly mayStrand: boolean;
  /** Whether it prunes a JetStream that holds events. */
  readonly deletesHeldStores: boolean;
  readonly snapshot: Snapshot;
  readonly snapshotDigest: string;
  /** The project that the manifests come from. */
  readonly origin?: Origin;
}

export function writes(step: Step): boolean {
  return step.action !== 'unchanged' || step.reclaims === true;
}

export function objectOf(step: Step): KubeObject {
  return step.desired.manifest.object;
}

export function isDeleted(staleObject: StaleObject): boolean {
  return staleObject.keptBecause === undefined;
}

/** Prefixes a message with the place in the input that it is about. */
export function located({ source }: Manifest, message: string): string {
  return source ? `${source}: ${message}` : message;
}
