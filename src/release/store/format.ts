import type { Manifest, ObjectRef } from '../../kube/types';
import type { Revision } from '../types';

// These types are stored in clusters (docs/releases.md). A field may be added if older
// versions can safely ignore it; any other change needs a new format, and code that reads both.

export const FORMAT = 1;

/** Gzipped JSON, split over the Secrets `cdk8s-fn.RELEASE.ID-0` and up. */
export interface BlobRef {
  /** The start of the SHA-256 of the gzipped bytes, in hex. */
  readonly id: string;
  readonly parts: number;
}

export interface Head {
  readonly format: number;
  /** Oldest first. */
  readonly revisions: readonly StoredRevision[];
  /** A list of `Member`. Not set when there are none. */
  readonly inventory?: BlobRef;
}

export interface StoredRevision extends Revision {
  /** A `Snapshot`. */
  readonly manifests: BlobRef;
  /** The same for revisions with the same manifests. */
  readonly digest: string;
  /** Not set until the release has been applied from a project's folder. */
  readonly origin?: Origin;
}

/** What identifies the project that a revision came from. All but `place` come from git. */
export interface Origin {
  /** A digest of the machine's name and the folder's path. */
  readonly place: string;
  /** A digest of the `OWNER/NAME` of the remote `origin`. */
  readonly remote?: string;
  /** The first commit. */
  readonly root?: string;
  /** The project's path in its repository. */
  readonly folder?: string;
}

export type Snapshot = readonly Pick<Manifest, 'object' | 'chart' | 'path' | 'dependsOn' | 'sourceTexts'>[];

/** An object that the release has written, or was about to write. */
export interface Member extends ObjectRef {
  /** Not set between the intent to create the object and the record of its creation. */
  readonly uid?: string;
  readonly chart?: string;
  /** The digest of the manifest that was last applied. */
  readonly applied?: string;
  /** The fingerprint that the object had then. */
  readonly fingerprint?: string;
  /** No longer in the manifests, but kept. */
  readonly retired?: boolean;
  /** Taken over by a revision that has not succeeded, so that undoing it must not delete the object. */
  readonly adopted?: boolean;
}
