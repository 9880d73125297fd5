/** One version of a function's code, as near as the cluster's objects come to what the user wrote. */
export interface Sources {
  /** By their path in the asset. */
  readonly files: ReadonlyMap<string, SourceFile>;
  /** The version of each package, by its name. Several are joined by commas. */
  readonly packages: ReadonlyMap<string, string | undefined>;
}

export interface SourceFile {
  readonly hash: string;
  /** Not set for a binary file, or one whose text neither the input nor the record has. */
  readonly text?: string;
}
