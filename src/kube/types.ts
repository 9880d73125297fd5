import type { ImageBuild } from '../contract/image-build';
import type { SourceTexts } from '../contract/source-listing';

/** A Kubernetes object as plain JSON. */
export interface KubeObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly labels?: Readonly<Record<string, string>>;
    readonly annotations?: Readonly<Record<string, string>>;
  };
  readonly [field: string]: unknown;
}

/** An object to apply, and where it came from. */
export interface Manifest {
  readonly object: KubeObject;
  /** Where the object was read from, such as `app.yaml:12`. Errors show this. */
  readonly source?: string;
  /** The chart of a cdk8s app that holds the object. */
  readonly chart?: string;
  /** The path of the object's construct, such as `shop/api/Resource`. */
  readonly path?: string;
  /** Construct paths. The object is written after all the objects at or below them. */
  readonly dependsOn?: readonly string[];
  /** The folder of the project that it was synthesized from. */
  readonly project?: string;
  /**
   * What to build, if the object stands for an image.
   * @internal
   */
  readonly imageBuild?: ImageBuild;
  /**
   * The text of the user's files, if the object lists a function's sources.
   * @internal
   */
  readonly sourceTexts?: SourceTexts;
}

/** Identifies a Kubernetes object. */
export interface ObjectRef {
  readonly apiVersion: string;
  readonly kind: string;
  /** Not set for a cluster-scoped object. */
  readonly namespace?: string;
  readonly name: string;
}

/** A message or a progress report, as `onEvent` gets it. Later versions may add types. */
export type RunnerEvent =
  | { readonly type: 'info' | 'warning'; readonly message: string }
  | {
      /** A line of the log of a Job that an apply runs before or after its rollout. */
      readonly type: 'log';
      readonly job: string;
      /** Set if the line is not the Job's own, but an error that this function logged before the Job failed. */
      readonly function?: string;
      readonly pod: string;
      /** In ISO 8601. */
      readonly time: string;
      /** The line, without its line break. */
      readonly message: string;
    }
  | {
      readonly type: 'progress';
      /** Later versions may add values. */
      readonly phase: 'validate' | 'publish' | 'write' | 'wait' | 'delete';
      readonly done: number;
      readonly total: number;
      /** What is being waited for. */
      readonly detail?: string;
      /** While images are uploaded. The total grows as their layers are built. */
      readonly bytes?: { readonly done: number; readonly total: number };
    };
