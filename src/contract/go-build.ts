import type { FileContent } from './file-content';

/** What a Go function's program is called, in `CODE_DIR`. */
export const GO_PROGRAM = 'cdk8s-fn-go';

/** A file by its path below the folder that has all of a program's local modules. */
export type GoSource = readonly [path: string, content: FileContent];

/**
 * All that decides the bytes of a Go program. It is compiled from these copies of its sources and not from the user's
 * folder, so nothing that the tag does not stand for can get into it.
 */
export interface GoBuild {
  readonly kind: 'go';
  /** The values of `GO_SETTINGS` at the synth. */
  readonly settings: Readonly<Record<string, string>>;
  /** Those of the user's GOFLAGS that apply. */
  readonly flags: GoFlags;
  readonly sources: readonly GoSource[];
  /** The files that only this machine's platform compiles, for a local run. They are no part of the tag. */
  readonly localSources: readonly GoSource[];
  /** The folder of the user's package, among the sources. */
  readonly folder: string;
  /** The `main` package, from that folder. */
  readonly main: string;
  /** The go.work among the sources, if there is one. */
  readonly work?: string;
}

export interface GoFlags {
  readonly tags?: string;
  readonly ldflags?: string;
  readonly mod?: string;
}

/** The variables of `go env` that change a program, and that a user may well set. */
export const GO_SETTINGS = ['GOVERSION', 'GOEXPERIMENT', 'GOFIPS140'] as const;
