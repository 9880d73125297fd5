export type FileContent = Buffer | DiskFile;

/** A file that is read only when it is needed. */
export interface DiskFile {
  readonly path: string;
  readonly size: number;
  readonly sha256: string;
}
