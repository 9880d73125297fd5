// Code also finds files by their paths, and a library that is given an empty folder or glob seldom complains.
// So each path that the code names must lead to the same files in the pod as on this machine.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, posix, relative, resolve, sep } from 'node:path';
import ignore from 'ignore';
import { Asset } from './asset';
import { build } from './esbuild';
import { packageNameOf } from './native-packages';
import { findInstalled, foldersUp } from './npm/project';
import { findUses, PathUse } from './path-uses';
import { fileImported, packageImported } from './script-imports';
import { leftOutError } from './source-checks';
import { patternFor } from '../../../rules/git-ignore';
import { isInside } from '../../../rules/paths';
import { InputError, show } from '../../core/checks/checker';

/** A folder from which files are shipped. Its lists are relative to it. */
export interface Area {
  /** Relative to the asset. */
  readonly root: string;
  /** What no rule leaves out. */
  readonly held: readonly string[];
  /** Those of them that the pod has as files. */
  readonly shipped: readonly string[];
  readonly leftOut: readonly string[];
}

export interface Shipped {
  /** The user's own code that runs, relative to the asset. */
  readonly scripts: readonly string[];
  readonly areas: readonly Area[];
  /** Whether the pod has a package in its node_modules. */
  readonly hasPackage: (name: string) => boolean;
  readonly isBundle: boolean;
}

const SCRIPT = /(?<!\.d)\.[cm]?[jt]sx?$/;
/** Libraries read these by themselves, and they hold patterns too. */
const SETTINGS = /(^|\/)(ormconfig\.(json|js)|knexfile\.c?js)$/;
const UNBUNDLE =
  'compile the folder with tsc if it is TypeScript, and give Code.fromAsset() the output with `bundle: false`';

/** Refuses code that names files which it finds on this machine, and would not find in the pod. */
export function checkReach(asset: Asset, shipped: Shipped): void {
  const reach = new Reach(asset, shipped);
  const settings = [...asset.files.keys(), ...shipped.scripts].filter((path) => SETTINGS.test(path));
  for (const script of new Set([...shipped.scripts.filter((path) => SCRIPT.test(path)), ...settings])) {
    const { paths } = findUses(readFileSync(resolve(asset.folder, script), 'utf8'), posix.basename(script));
    for (const use of new Map(paths.map((found) => [JSON.stringify(found), found])).values()) reach.check(script, use);
  }
}

/** Paths are relative to the asset, unless they are called a location. */
class Reach {
  private readonly shipped: ReadonlySet<string>;
  private readonly running: ReadonlySet<string>;
  /** The scripts that the pod has only in the bundle, or not at all. */
  private readonly dropped: readonly string[];
  private readonly leftOut: readonly string[];
  /** Where the code is run from on this machine, as by `npm start`. */
  private readonly project: string;

  constructor(
    private readonly asset: Asset,
    private readonly code: Shipped,
  ) {
    const all = (list: 'held' | 'shipped' | 'leftOut'): string[] =>
      code.areas.flatMap((area) => area[list].map((path) => posix.join(area.root, path)));
    this.shipped = new Set(all('shipped'));
    this.running = new Set(code.scripts);
    this.dropped = all('held').filter((path) => SCRIPT.test(path) && !this.shipped.has(path) && path !== asset.entry);
    // Tests, and files such as .gitkeep, lie in many a folder that is read.
    this.leftOut = all('leftOut').filter(
      (path) => !/(^|\/)(\.[^/]*|Thumbs\.db|__\w+__)$|~$|\.(test|spec)\./.test(path),
    );
    this.project = foldersUp(asset.folder).find((folder) => existsSync(join(folder, 'package.json'))) ?? asset.folder;
  }

  public check(script: string, use: PathUse): void {
    const { folder } = this.asset;
    const own = dirname(resolve(folder, script));
    const { project } = this;
    const bases = { script: [own], cwd: [folder, project], either: [folder, own, project], unknown: [folder, own] }[
      use.from
    ];
    const base = bases.find((candidate) => existsSync(resolve(candidate, use.path)));
    if (base === undefined) return;
    const location = resolve(base, use.path);
    const path = relative(folder, location).replaceAll(sep, '/') || '.';
    if (path === script) return;
    const subject = `${show(script)} looks for ${show(posix.join(use.path, use.pattern ?? ''))}`;
    // A folder above the script is most often only the start of other paths.
    const isStart = use.pattern === undefined && isInside(location, own);
    if (isStart && (use.isStored || isInside(location, folder))) return;

    const name = packageNameOf(path);
    const isInArea = this.code.areas.some(({ root }) => isInside(resolve(folder, root), location));
    if (use.from === 'unknown') {
      // Its folder may be anywhere, so only a name that the asset has too says anything.
      if (isInArea && !isInside(location, own)) this.checkFiles(subject, path, use.pattern);
    } else if (name !== undefined) {
      this.checkPackage(subject, path, name);
    } else if (base !== folder && base !== own && use.path !== '.') {
      this.refuseMissing(
        `${subject} from the working directory, which in the pod is the asset's folder.`,
        isInArea ? 'Start the path with `__dirname` or `import.meta.dirname`.' : undefined,
        path,
      );
    } else if (isInside(location, folder) && path !== '.') {
      // A pattern from above the asset still finds the asset's files.
      if (use.pattern?.startsWith('**/')) this.checkFiles(subject, '.', use.pattern);
    } else if (
      !isInArea ||
      (!this.asset.isFolder && !path.startsWith('../') && (path !== '.' || use.from !== 'either'))
    ) {
      this.refuseMissing(`${subject}, which is not in the asset.`, undefined, path);
    } else if (!isStart) {
      this.checkFiles(subject, path, use.pattern);
    }
  }

  private checkPackage(subject: string, path: string, name: string): void {
    if (this.code.hasPackage(name) && path.startsWith('node_modules/')) return;
    const fix = `List "${name}" in \`install\`, and find its folder from the working directory, as "node_modules/${name}".`;
    this.refuseMissing(`${subject}, which the pod does not have there.`, fix, path);
  }

  private refuseMissing(problem: string, fix: string | undefined, path: string): void {
    const inner = path.replace(/^(\.\.\/)+/, '');
    const isFolder = statSync(resolve(this.asset.folder, path)).isDirectory();
    if (inner !== '.' && this.asset.rules.isExcluded(isFolder ? `${inner}/` : inner)) return;
    const without = `If the code can do without it, set exclude: ${show([patternFor(inner)])}.`;
    throw new InputError(
      [
        problem,
        fix ?? 'Give Code.fromAsset() a folder that holds both, with `entry`.',
        ...(inner === '.' ? [] : [without]),
      ].join(' '),
    );
  }

  private checkFiles(subject: string, path: string, pattern: string | undefined): void {
    const matches = matcherOf(path, pattern);
    const found = [...this.shipped].filter(matches);
    const isForScripts = pattern !== undefined || found.every((file) => SCRIPT.test(file));
    // A module may lie beside the templates that it reads.
    const lost = this.dropped.find(
      (file) => matches(file) && (isForScripts || !this.running.has(file)) && this.hasCode(file),
    );
    if (lost !== undefined) {
      throw new InputError(
        `${subject}, but ${show(lost)} is not shipped as a file, so the pod would find nothing there. Import such files, and pass on ` +
          `what they export. Or ${UNBUNDLE}. If the code can do without the file, set exclude: ${show([patternFor(lost.replace(/^(\.\.\/)+/, ''))])}.`,
      );
    }
    const hidden = this.leftOut.find((file) => matches(file) && file !== path);
    if (hidden !== undefined) {
      throw leftOutError(`${subject}, and so for`, hidden.replace(/^(\.\.\/)+/, ''), this.asset.rules);
    }
    if (pattern !== undefined && found.length === 0) this.checkNotCompiled(subject, matches);
    if (this.code.isBundle && isForScripts) found.forEach((file) => this.checkImports(subject, file));
  }

  private checkNotCompiled(subject: string, matches: (path: string) => boolean): void {
    const compiled = [...this.shipped].find((file) => matches(file.replace(/js$/, 'ts')));
    if (compiled === undefined) return;
    throw new InputError(`${subject}, which misses the compiled ${show(compiled)}. End the pattern in ".js".`);
  }

  /** A script that is loaded from beside a bundle cannot import what is inside it. */
  private checkImports(subject: string, script: string): void {
    const { folder, rules } = this.asset;
    if (!SCRIPT.test(script) || script.endsWith('.min.js') || rules.asksFor(script)) return;
    const isLost = (specifier: string): boolean => {
      const [name, file] = [packageImported(specifier), fileImported(folder, script, specifier)];
      if (name === undefined) return file !== undefined && !this.shipped.has(file);
      return !this.code.hasPackage(name) && findInstalled(name, dirname(resolve(folder, script))) !== undefined;
    };
    const lost = findUses(readFileSync(resolve(folder, script), 'utf8'), posix.basename(script)).imports.find(isLost);
    if (lost === undefined) return;
    throw new InputError(
      `${subject}, and ${show(script)} there imports ${show(lost)}, which the pod does not have on disk. Set \`bundle: false\`. ` +
        `If Node never loads the file, set exclude: ${show([`!${patternFor(script)}`])}.`,
    );
  }

  /** A file of types alone is no loss. */
  private hasCode(file: string): boolean {
    const result = build({ entryPoints: [resolve(this.asset.folder, file)], minify: true, tsconfigRaw: {} });
    return Array.isArray(result) || !/^("use strict";)?(export\{\};)?\s*$/.test(result.outputFiles[0].text);
  }
}

/** Matches a file, all that is in a folder, or what a glob finds there. A part of a glob that .gitignore lacks matches anything. */
function matcherOf(path: string, pattern: string | undefined): (file: string) => boolean {
  const prefix = path === '.' ? '' : `${path}/`;
  if (pattern === undefined) return (file) => file === path || file.startsWith(prefix);
  const plain = pattern.replace(/[!@?+*]\([^()]*\)|\{[^{}]*\}(?=.*\{)/g, '*');
  const [braces, choices] = /\{([^{}]*)\}/.exec(plain) ?? ['', ''];
  const glob = ignore({ ignorecase: false }).add(
    choices.split(',').map((choice) => `/${plain.replace(braces, () => choice)}`),
  );
  return (file) =>
    file.startsWith(prefix) &&
    !file.startsWith('../', prefix.length) &&
    file !== prefix &&
    glob.ignores(file.slice(prefix.length));
}
