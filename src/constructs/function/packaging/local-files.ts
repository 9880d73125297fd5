import { existsSync } from 'node:fs';
import { dirname, join, posix, relative, resolve } from 'node:path';
import { FileRules } from './left-out';
import { foldersUp, readPackageJson } from './npm/project';
import { GitIgnores, IgnoredBy, patternFor } from '../../../rules/git-ignore';
import { isInside } from '../../../rules/paths';
import { InputError, show } from '../../core/checks/checker';

const MAX_NAMED = 10;

/**
 * Finds the files that git ignores and that no build made. Those belong to one machine, and are often its secrets.
 * Paths are absolute, with no links in them.
 */
export class LocalFiles {
  private readonly git = new GitIgnores();
  private readonly outputs = new Map<string, readonly IgnoredBy[]>();
  /** The pattern that ignores the entry is one for build output. */
  private readonly entryIgnoredBy?: IgnoredBy;
  private readonly isBuildFolder: boolean;

  constructor(
    private readonly folder: string,
    entry: string,
  ) {
    this.entryIgnoredBy = this.git.whyIgnored(join(folder, entry));
    this.isBuildFolder = this.entryIgnoredBy !== undefined && this.git.ignoresAllIn(folder);
  }

  public whyLocal(path: string): IgnoredBy | undefined {
    if (this.isBuildFolder && isInside(this.folder, path)) return undefined;
    const reason = this.git.whyIgnored(path);
    if (reason === undefined) return undefined;
    // A source map is output if its file is.
    const { pattern, list } = this.git.whyIgnored(path.replace(/\.map$/, '')) ?? reason;
    const outputs = [this.entryIgnoredBy, ...this.outputsOfPackageAround(reason.path)];
    return outputs.some((output) => output?.pattern === pattern && output.list === list) ? undefined : reason;
  }

  /** A workspace that the code depends on names its build output in its package.json. */
  private outputsOfPackageAround(path: string): readonly IgnoredBy[] {
    const folder = dirname(path);
    if (!this.outputs.has(folder)) {
      const root = foldersUp(folder).find((candidate) => readPackageJson(candidate) !== undefined);
      this.outputs.set(folder, root === undefined || isInside(root, this.folder) ? [] : this.outputsOf(root));
    }
    return this.outputs.get(folder)!;
  }

  private outputsOf(root: string): IgnoredBy[] {
    const { main = 'index.js', module, types, bin, exports, files } = readPackageJson(root)!;
    return stringsIn([main, module, types, bin, exports, files])
      .map((name) => resolve(root, name))
      .filter((path) => path !== root && isInside(root, path))
      .flatMap((path) => this.git.whyIgnored(path) ?? this.whyIndexIgnored(path) ?? []);
  }

  private whyIndexIgnored(path: string): IgnoredBy | undefined {
    return existsSync(join(path, '/')) ? this.git.whyIgnored(join(path, 'index.js')) : undefined;
  }
}

/**
 * Refuses to ship a folder's files that git ignores, unless `exclude` asks for them.
 * @param files Where each file is on this machine, by its path in the pod.
 */
export function checkNoneIsLocal(files: Iterable<[string, string]>, local: LocalFiles, rules: FileRules): void {
  const found = new Map<string, IgnoredBy>();
  for (const [path, location] of files) {
    const reason = rules.asksFor(path) ? undefined : local.whyLocal(location);
    if (reason !== undefined) found.set(outermostIgnored(path, location, reason), reason);
  }
  if (found.size === 0) return;
  const paths = [...found.keys()].slice(0, MAX_NAMED);
  const more = found.size > MAX_NAMED ? ` and ${found.size - MAX_NAMED} more` : '';
  const patterns = paths.map(patternFor);
  throw new InputError(
    `The code would ship what git ignores, which may hold secrets: ${paths.map(show).join(', ')}${more} ` +
      `(see ${relative('.', found.get(paths[0])!.list)}). To leave that out, give Code.fromAsset() exclude: ${show(patterns)}. ` +
      `To ship one of them, put a "!" before its pattern.`,
  );
}

/** One name for all the files of an ignored folder. A link has only its own name. */
function outermostIgnored(path: string, location: string, reason: IgnoredBy): string {
  const inner = relative(reason.path, location).replaceAll('\\', posix.sep);
  return inner !== '' && path.endsWith(`/${inner}`) ? path.slice(0, -inner.length) : path;
}

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}
