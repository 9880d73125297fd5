import type { ObjectRef } from '../kube/types';

/**
 * Identifies a release, which is a set of objects that are applied and pruned together. Its record is kept in
 * `namespace`.
 */
export interface ReleaseRef {
  readonly name: string;
  readonly namespace: string;
}

/** What a plan does with an object. Later versions may add values. */
export type Action = 'create' | 'update' | 'replace' | 'delete' | 'unchanged';

/** A change to one field of an object. */
export interface FieldChange {
  /** The field's path, such as `spec.template.spec.containers[name=web].image`. */
  readonly path: string;
  /** The old value. Not set if the field is added. A secret value is `"(hidden)"`. */
  readonly before?: unknown;
  /** The new value. Not set if the field is removed. A secret value is `"(hidden)"`. */
  readonly after?: unknown;
  /** The field manager whose edit in the cluster this change undoes, or `unknown`. Not set if it undoes none. */
  readonly editedBy?: string;
}

/** A change to one file of a function's code. */
export interface FileChange {
  readonly path: string;
  readonly action: 'create' | 'update' | 'delete';
  /** The hunks of a unified diff. Not set for binary and generated files, or when too much differs. */
  readonly patch?: string;
}

/** A change to one of the packages in a function's code. */
export interface PackageChange {
  readonly name: string;
  readonly action: 'create' | 'update' | 'delete';
  /** The old version, if it is known. Several are joined by commas. */
  readonly before?: string;
  /** The new version, if it is known. Several are joined by commas. */
  readonly after?: string;
}

/** How one function's code changes, in the files that the user wrote and the packages that they use. */
export interface CodeChange {
  readonly function: string;
  readonly namespace?: string;
  /** Whether the release has no code for this function yet. */
  readonly isNew: boolean;
  /** The changed files, by their paths in the project. */
  readonly files: readonly FileChange[];
  readonly packages: readonly PackageChange[];
  /** The ConfigMaps that hold the new code and its listing. */
  readonly configMaps: readonly ObjectRef[];
  /** Remarks for people. Their wording is not stable. */
  readonly notes: readonly string[];
}

/** What a plan does with one object. */
export interface Change {
  readonly action: Action;
  readonly object: ObjectRef;
  readonly fields: readonly FieldChange[];
  /** How a ConfigMap of code differs from the one that it replaces. */
  readonly files: readonly FileChange[];
  /** Remarks for people. Their wording is not stable. */
  readonly notes: readonly string[];
}

/** An object that is no longer in the manifests, but is not deleted. */
export interface KeptObject {
  readonly object: ObjectRef;
  readonly reason: string;
}

/** An object that an apply creates anew before or after its rollout: the Job of a rollout trigger, or a Helm hook. */
export interface PlannedHook {
  readonly object: ObjectRef;
  /** Later versions may add values. */
  readonly phase: 'before' | 'after';
  /** The workloads and custom resources that are written, and must be ready, before it. */
  readonly needs: readonly ObjectRef[];
  /** How a Helm hook differs from its last run. A rollout trigger's changes are those of its CronJob. */
  readonly fields: readonly FieldChange[];
}

/** An object of the manifests that is not applied. */
export interface SkippedObject {
  readonly object: ObjectRef;
  readonly reason: string;
}

/** Something that an apply refuses to do unless it is given an option. */
export interface Refusal {
  /** Later versions may add values. */
  readonly option: 'adopt' | 'replace' | 'allowEmpty' | 'deleteProtected' | 'sameProject' | 'allStages';
  readonly message: string;
}

/** The changes that an operation would make to a release. */
export interface Plan {
  readonly release: ReleaseRef;
  readonly context: string;
  readonly server: string;
  readonly hasChanges: boolean;
  readonly summary: Readonly<Record<Action, number>>;
  readonly changes: readonly Change[];
  /** The changes to the code of functions. Not set if there are none. */
  readonly code?: readonly CodeChange[];
  readonly kept: readonly KeptObject[];
  readonly refusals: readonly Refusal[];
  /** The rollout jobs and Helm hooks that will run, in order. Not set if there are none. */
  readonly hooks?: readonly PlannedHook[];
  /** Not set if there are none. */
  readonly skipped?: readonly SkippedObject[];
}

/** One attempt to change a release. */
export interface Revision {
  readonly number: number;
  /**
   * How the attempt ended. Later versions may add values.
   *
   * `applying` means that the run is still going, or that it was killed and no other has run since.
   */
  readonly status: 'applying' | 'succeeded' | 'failed' | 'interrupted';
  /** When it began, in ISO 8601. */
  readonly time: string;
  readonly user: string;
  readonly commit?: string;
  /** How many objects it has. */
  readonly objects: number;
  /** The number of the revision that this one rolled back to. */
  readonly rollbackTo?: number;
  /** Set when a canary made it, by moving a trigger's traffic from one function to another. */
  readonly canary?: { readonly trigger: string; readonly from: string; readonly to: string };
  /** Why it failed, in one line. */
  readonly error?: string;
}

/** An object that was applied, and that the cluster could not show to work. */
export interface Unproven {
  readonly object: ObjectRef;
  readonly reason: string;
}

/** The result of `apply`, `rollback` and `destroy`. */
export interface Outcome {
  /** Whether anything changed, or `declined` if `confirm` returned false. Later versions may add values. */
  readonly status: 'changed' | 'unchanged' | 'declined';
  readonly plan: Plan;
  /** The release's revision afterwards, if it has one. */
  readonly revision?: number;
  /** The objects that were applied, but could not be shown to work. Not set if there are none. */
  readonly unproven?: readonly Unproven[];
}
