import type { Plan } from './types';
import type { Manifest, RunnerEvent } from '../kube/types';

/** The options that all operations on a release share. */
export interface ReleaseOptions {
  /** The release's name: up to 63 lower-case letters, digits and hyphens. */
  readonly release: string;
  /**
   * The release's namespace. Objects that name no namespace go there too.
   *
   * @default - the only namespace that `manifests` name, or else the context's
   */
  readonly namespace?: string;
  /** The app's manifests. Except in `diff` and `apply`, they only find the namespace and identify the project. */
  readonly manifests?: readonly Manifest[];
  /**
   * The folder of the cdk8s project. A change to a release that came from another project is refused.
   *
   * @default - the folder that `synthesize` made `manifests` from
   */
  readonly project?: string;
  /** Stops the operation. Writes under way finish, and the lock is freed. */
  readonly signal?: AbortSignal;
  /** Receives progress and warnings. */
  readonly onEvent?: (event: RunnerEvent) => void;
}

/** The options that allow a change which could lose something. All are false by default. */
export interface Permissions {
  /** Whether to take over objects that exist and do not belong to this release. */
  readonly adopt?: boolean;
  /** Whether to delete and recreate an object whose immutable fields change. */
  readonly replace?: boolean;
  /** Whether to accept empty input, and a prune of all the release's objects in a namespace. */
  readonly allowEmpty?: boolean;
  /**
   * Whether to also delete or replace objects that hold data.
   *
   * Those are Namespaces, PersistentVolumeClaims, PersistentVolumes, CRDs, and objects that have a Kafka topic or
   * offsets. It also allows a change that strands the events of a JetStream.
   */
  readonly deleteProtected?: boolean;
  /** Whether to change a release that seems to belong to another project. */
  readonly sameProject?: boolean;
  /** Whether to put several stages into one release, or to destroy them together. Stages are namespaces with the same functions. */
  readonly allStages?: boolean;
}

/** The options that `apply`, `rollback` and `destroy` share. */
export interface WriteOptions {
  /**
   * Approves the plan before the first write. It is not called for an apply or rollback that has no changes.
   *
   * If another run changes the release in the meantime, it is called again with the new plan.
   *
   * @default - go ahead
   */
  readonly confirm?: (plan: Plan) => boolean | Promise<boolean>;
  /**
   * Whether to wait until written objects are ready and deleted ones are gone.
   * @default true
   */
  readonly wait?: boolean;
  /**
   * How long each wait may take, in milliseconds. It applies separately to the lock, to readiness and to a deletion.
   *
   * @default 300000
   */
  readonly timeoutMs?: number;
}

/** Options for `diff`. */
export interface DiffOptions extends ReleaseOptions, Permissions {
  /** The objects that the release should have. */
  readonly manifests: readonly Manifest[];
  /**
   * The charts to act on. The objects of the others are left alone.
   * @default - all
   */
  readonly charts?: readonly string[];
  /** Whether to create the release's namespace if it is missing. Only a `destroy` with `purge` deletes it. */
  readonly createNamespace?: boolean;
}

/** Options for `apply`. */
export interface ApplyOptions extends DiffOptions, WriteOptions {
  /**
   * Whether a failed apply is undone.
   * @default true
   */
  readonly rollback?: boolean;
  /** The commit to record with the revision. */
  readonly commit?: string;
}

/** Options for `rollback`. */
export interface RollbackOptions extends ReleaseOptions, Permissions, WriteOptions {
  /**
   * The revision to return to.
   * @default - the last good one if the latest failed, or else the newest good one with other manifests
   */
  readonly revision?: number;
}

/** Options for `destroy`. */
export interface DestroyOptions
  extends ReleaseOptions, Pick<Permissions, 'deleteProtected' | 'sameProject' | 'allStages'>, WriteOptions {
  /**
   * Whether to also delete the release's data, and its namespace if `createNamespace` made that and nobody else uses it.
   *
   * The data is its claims, those of its JetStreams and other StatefulSets, and its Kafka topics and offsets. A
   * Namespace, CRD or PersistentVolume among its objects still needs `deleteProtected`.
   */
  readonly purge?: boolean;
}
