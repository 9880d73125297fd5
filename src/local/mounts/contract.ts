/** Holds a `Redirects`, as JSON, for the programs beside this file. They are loaded before a function's runtime. */
export const REDIRECTS_ENV = 'CDK8S_FN_REDIRECTS';

export interface Redirects {
  /** The folder that stands for the root of the container. */
  readonly root: string;
  readonly paths: readonly string[];
}

export function isAtOrBelow(path: string, folders: readonly string[]): boolean {
  return folders.some((folder) => path === folder || path.startsWith(`${folder}/`));
}
