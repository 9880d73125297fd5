import { execFile } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Origin } from './store/format';
import { digestOf } from '../kube/objects/digest';

/** A project's folder, with what identifies it. */
export interface Project {
  readonly directory: string;
  /** The top of its git repository. */
  readonly top?: string;
  readonly origin: Origin;
}

/**
 * How a project relates to the one that a release was applied from.
 *
 * `doubtful` is another remote with no history to compare, as in a shallow clone of a fork.
 */
export type Kinship = 'same' | 'other' | 'doubtful' | 'unknown';

export async function projectAt(given: string): Promise<Project> {
  const directory = realpathSync(given);
  const git = (...args: string[]): Promise<string[]> =>
    promisify(execFile)('git', args, { cwd: directory }).then(
      ({ stdout }) => stdout.split(/\r?\n/),
      () => [],
    );
  const [[isShallow, top, folder], [root], [url]] = await Promise.all([
    git('rev-parse', '--is-shallow-repository', '--show-toplevel', '--show-prefix'),
    git('rev-list', '--first-parent', '--max-parents=0', 'HEAD'),
    git('config', '--get', 'remote.origin.url'),
  ]);
  return {
    directory,
    top,
    origin: {
      place: digestOf([hostname(), directory]),
      remote: url && digestOf(repositoryOf(url)),
      root: isShallow === 'false' ? root : undefined,
      folder,
    },
  };
}

export function kinshipOf({ top, origin }: Project, recorded: Origin | undefined): Kinship {
  if (recorded === undefined) return 'unknown';
  const agrees = (field: keyof Origin): boolean | undefined =>
    origin[field] === undefined || recorded[field] === undefined ? undefined : origin[field] === recorded[field];
  const [remote, root] = [agrees('remote'), agrees('root')];
  if ((remote || root) && !agrees('folder')) {
    // A folder that was moved has left nothing behind.
    return existsSync(join(top!, String(recorded.folder), 'cdk8s.yaml')) ? 'other' : 'unknown';
  }
  if (remote) return 'same';
  if (root === false) return 'other';
  if (agrees('place')) return 'same';
  // Projects that were cloned from one template have the same first commit, so that alone proves nothing.
  return remote === false && root === undefined ? 'doubtful' : 'unknown';
}

/** `OWNER/NAME`, which is the same over SSH and HTTPS, and has no credential in it. */
function repositoryOf(url: string): string {
  const segments = url
    .toLowerCase()
    .split(/[/:\\]/)
    .filter(Boolean);
  return segments
    .slice(-2)
    .join('/')
    .replace(/\.git$/, '');
}
