import { readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Limit } from './limits';
import { parseManifests, tooLarge } from './parse';
import { withSideFiles } from './side-files';
import { RunnerError, fileProblem, interrupted } from '../errors';
import { readAtMost } from '../read-at-most';
import type { Manifest } from '../types';

/** What `cdk8s synth` may write beside the manifests. */
const CONSTRUCT_METADATA = 'construct-metadata.json';

/** Options for `readManifests`. */
export interface ReadOptions {
  /**
   * Whether to accept a path that holds no objects.
   *
   * Such a path is usually a failed export. Applying it would prune all that it should have held.
   *
   * @default false
   */
  readonly allowEmpty?: boolean;
  readonly signal?: AbortSignal;
}

/**
 * Reads manifests from files, from folders, or for `-` from standard input.
 *
 * A folder gives every .yaml, .yml and .json file below it.
 */
export async function readManifests(
  paths: readonly string[],
  { allowEmpty, signal }: ReadOptions = {},
): Promise<Manifest[]> {
  const nameOf = (file: string): string => (file === '-' ? 'stdin' : file);
  const filesByPath = paths.map((path) => (path === '-' ? [path] : filesAt(path, /\.(ya?ml|json)$/i)));
  const files = [...new Set(filesByPath.flat())];
  const manifests = await readFiles(files, nameOf, signal);
  const filled = new Set(files.filter((_, index) => manifests[index].length > 0));
  const empty = paths.find((_, index) => !filesByPath[index].some((file) => filled.has(file)));
  if (empty !== undefined && !allowEmpty) {
    throw new RunnerError(
      'refused',
      `${nameOf(empty)} holds no objects. If it is meant to be empty, pass --allow-empty.`,
    );
  }
  return manifests.flatMap((ofFile, index) => ofFile.map((manifest) => withSideFiles(manifest, files[index])));
}

/** @internal */
export async function readFiles(
  files: readonly string[],
  nameOf: (file: string) => string,
  signal?: AbortSignal,
): Promise<Manifest[][]> {
  const manifests: Manifest[][] = [];
  let remaining: number = Limit.INPUT_BYTES;
  for (const file of files) {
    const content = await readAtMost(file, remaining, signal).catch((error: unknown) => {
      throw signal?.aborted ? interrupted() : unreadable(file, error);
    });
    if (content === undefined) throw tooLarge(nameOf(file));
    remaining -= content.length;
    manifests.push(parseManifests(content, nameOf(file)));
  }
  return manifests;
}

/**
 * The file at a path, or the matching files below it. Depth is no limit: a manifest that was passed over would be pruned.
 * @internal
 */
export function filesAt(path: string, pattern: RegExp, visited: Set<string> = new Set()): string[] {
  try {
    if (!statSync(path).isDirectory()) return [path];
    if (visited.has(realpathSync(path))) return [];
    visited.add(realpathSync(path));
    return readdirSync(path)
      .filter((name) => !name.startsWith('.') && name !== 'node_modules' && name !== CONSTRUCT_METADATA)
      .sort()
      .map((name) => join(path, name))
      .filter((child) => pattern.test(child) || statSync(child, { throwIfNoEntry: false })?.isDirectory())
      .flatMap((child) => filesAt(child, pattern, visited));
  } catch (error) {
    throw error instanceof RunnerError ? error : unreadable(path, error);
  }
}

function unreadable(path: string, error: unknown): RunnerError {
  const cause = /^https?:\/\//.test(path)
    ? 'URLs are not fetched. Download it, or pipe it to `-f -`'
    : fileProblem(error);
  return new RunnerError('input', `Cannot read ${path}: ${cause}.`);
}
