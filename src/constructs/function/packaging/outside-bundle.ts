import { readFileSync } from 'node:fs';
import { createRequire, isBuiltin } from 'node:module';
import { posix, relative, resolve, sep } from 'node:path';
import { Asset } from './asset';
import { Files } from './code-package';
import { packageNameOf, packageRootOf } from './native-packages';
import { readPackageFile, runtimeFilesOf } from './npm/installed';
import { findInstalled, foldersUp, readPackageJson } from './npm/project';
import { Import } from './npm/tree';
import { placeInPod, portablePath } from './relocate';
import { findUnseenLoads, UnseenLoads } from './unseen-loads';
import { workspaceOf } from './workspace-data';
import { groupBy } from '../../../rules/grouping';
import { InputError, show } from '../../core/checks/checker';

/** A package that works only if it is on disk in the pod. */
export interface Unbundled extends Import {
  /** Why, as a clause. */
  readonly cause: string;
}

/** What a bundle needs beside it, to behave as its sources do. */
export interface OutsideBundle {
  readonly packages: readonly Unbundled[];
  /** The files that bundled packages read, by the paths at which they will look for them. */
  readonly files: Files;
  /** The bundled workspaces that read their own files, relative to the asset. */
  readonly workspaces: ReadonlySet<string>;
}

interface Bundle {
  /** What it holds of each input. */
  readonly bundled: ReadonlyMap<string, string>;
  /** The packages that the pod has on disk already. */
  readonly onDisk: readonly string[];
  readonly mayReadFiles: boolean;
}

/** Fastify has these in every app. They leave the bundle only for a transport, which runs in a worker. */
const FOR_TRANSPORTS = ['pino', 'thread-stream'];
const USES_TRANSPORT = /\btransport\b/;
const SCRIPT = /(\.(es|esm|min|browser|standalone|umd|cjs))*\.[cm]?js$/;

/** Looks for what the code of a bundle needs from the disk. What a package needs is shipped. The user's own code is refused. */
export function findOutsideBundle(asset: Asset, { bundled, onDisk, mayReadFiles }: Bundle): OutsideBundle {
  const search = new Search(asset, bundled, onDisk);
  const scripts = [...bundled.keys()].filter((file) => !file.endsWith('.json'));
  for (const [root, files] of groupBy(scripts, (file) => packageRootOf(file) ?? '')) {
    const loads = new Map(files.map((file) => [file, findUnseenLoads(bundled.get(file)!)]));
    if (root === '') {
      loads.forEach((found, file) =>
        search.checkOwnFile(file, { ...found, usesFolder: found.usesFolder && mayReadFiles }),
      );
    } else {
      search.addPackage(root, loads);
    }
  }
  return search;
}

class Search implements OutsideBundle {
  public readonly packages: Unbundled[] = [];
  public readonly files: Files = new Map();
  public readonly workspaces = new Set<string>();
  private readonly ownCode: string;
  private readonly bundledPackages: ReadonlySet<string | undefined>;

  constructor(
    private readonly asset: Asset,
    private readonly bundled: ReadonlyMap<string, string>,
    private readonly onDisk: readonly string[],
  ) {
    const own = [...bundled].filter(([file]) => !packageRootOf(file) && posix.basename(file) !== 'package.json');
    this.ownCode = own.map(([, code]) => code).join('\n');
    this.bundledPackages = new Set([...bundled.keys()].map(packageNameOf));
  }

  public checkOwnFile(file: string, { specifiers, computesNames, startsThread, usesFolder }: UnseenLoads): void {
    const { files, isFolder, entry } = this.asset;
    const unbundle = `give Code.fromAsset() ${isFolder ? '' : 'its folder and '}\`bundle: false\``;
    const isShipped = (path: string): boolean => files.has(path) && (path.endsWith('.json') || !this.bundled.has(path));
    const missed = this.targetsOf(file, specifiers).find(({ target }) => !isShipped(target));
    if (missed !== undefined) {
      throw new InputError(
        `${show(file)} loads ${show(missed.specifier)} in a way that the bundler cannot follow. Use a plain import, or ${unbundle}.`,
      );
    }
    if (computesNames) {
      throw new InputError(
        `${show(file)} loads modules by names that it computes, so they are not in the bundle. ` +
          `Start the name with their folder, as in import(\`./plugins/\${name}.js\`), or ${unbundle}.`,
      );
    }
    if (startsThread) {
      throw new InputError(
        `${show(file)} starts a worker or a process from a file, which a bundle does not keep. To keep it, ${unbundle}.`,
      );
    }
    const workspace = workspaceOf(this.asset.folder, file);
    if (usesFolder && workspace !== undefined) {
      this.workspaces.add(workspace);
    } else if (usesFolder && !isFolder) {
      throw new InputError(
        `${show(file)} uses its own folder, but ${show(entry)} is shipped alone. Give Code.fromAsset() the folder, with \`entry\`.`,
      );
    }
  }

  public addPackage(root: string, loads: ReadonlyMap<string, UnseenLoads>): void {
    const name = packageNameOf(root)!;
    if (FOR_TRANSPORTS.includes(name) && !USES_TRANSPORT.test(this.ownCode)) return;
    const from = resolve(this.asset.folder, root);
    const keep = (kept: string, what: string): void => {
      if (!this.onDisk.includes(kept)) this.packages.push({ name: kept, from, cause: `"${name}" ${what}` });
    };
    for (const [file, { specifiers, computesNames, startsThread, usesFolder, names }] of loads) {
      for (const { specifier, target } of this.targetsOf(file, specifiers)) {
        const owner = specifier.startsWith('.') ? name : packageNameOf(`node_modules/${specifier}`)!;
        if (readPackageJson(from)?.optionalDependencies?.[owner] || this.addJson(file, specifier, target)) continue;
        keep(
          specifier.startsWith('#') ? name : owner,
          `loads ${show(specifier)} in a way that the bundler cannot follow`,
        );
      }
      if (startsThread) keep(name, 'starts a worker or a process from a file');
      if (!computesNames) continue;
      const loadsOwnModules = usesFolder || names().some((text) => /^\.\.?\/./.test(text));
      for (const kept of [...(loadsOwnModules ? [name] : []), ...this.pluginsOf(from, names(), loads)]) {
        keep(kept, 'loads modules by names that it computes');
      }
    }
    if ([...loads.values()].some(({ usesFolder }) => usesFolder)) this.addFilesOf(root, [...loads.keys()]);
  }

  /**
   * The installed packages that a computed name may turn out to be: the project's that the user's code names and nothing imports,
   * such as a view engine, and those of the loading package's peers that it names, such as a database driver.
   */
  private pluginsOf(folder: string, near: readonly string[], loads: ReadonlyMap<string, UnseenLoads>): string[] {
    const manifests = foldersUp(this.asset.folder).map((parent) => readPackageJson(parent));
    const listed = (field: 'dependencies' | 'devDependencies'): string[] =>
      manifests.flatMap((manifest) => Object.keys(manifest?.[field] ?? {}));
    const { name, dependencies, peerDependencies, peerDependenciesMeta } = readPackageJson(folder) ?? {};
    const named = (texts: readonly string[], candidates: readonly string[]): string[] => {
      // Express takes a view's extension for the name of its engine.
      const names = new Set(
        texts.flatMap((text) => [packageNameOf(`node_modules/${text}`), posix.extname(text).slice(1)]),
      );
      return candidates.filter((candidate) => names.has(candidate));
    };
    const plugins = [
      ...listed('dependencies'),
      ...listed('devDependencies').filter((dev) => dev.startsWith(`${name}-`)),
    ];
    const peers = Object.keys({ ...peerDependencies, ...peerDependenciesMeta });
    const declared = new Set([...listed('dependencies'), ...listed('devDependencies')]);
    return [
      ...[
        ...named(findUnseenLoads(this.ownCode).names(), plugins),
        ...named(near, Object.keys(dependencies ?? {})),
      ].filter((plugin) => !this.bundledPackages.has(plugin)),
      ...named(
        [...loads.values()].flatMap(({ names }) => names()),
        peers.filter((peer) => declared.has(peer)),
      ),
    ].filter((plugin) => findInstalled(plugin, folder) ?? findInstalled(plugin, this.asset.folder));
  }

  /** All that the package may read, less the scripts that the bundle has, in this or another build of them. */
  private addFilesOf(root: string, scripts: readonly string[]): void {
    const stemOf = (path: string): string => posix.basename(path).replace(SCRIPT, '');
    const stems = new Set(scripts.map(stemOf));
    const folder = resolve(this.asset.folder, root);
    const place = placeInPod(this.asset.folder, root);
    for (const path of runtimeFilesOf(folder).filter((file) => !(SCRIPT.test(file) && stems.has(stemOf(file))))) {
      this.files.set(`${place}/${path}`, readPackageFile(folder, path));
    }
  }

  /** Ships a JSON file alone, if the specifier leads to it with no help from a package.json. */
  private addJson(file: string, specifier: string, target: string): boolean {
    const isRelative = specifier.startsWith('.');
    const path = posix.join(isRelative ? posix.dirname(portablePath(file)) : 'node_modules', specifier);
    if (!target.endsWith('.json') || !path.startsWith('node_modules/') || path !== portablePath(target)) return false;
    // Node looks for another package in the node_modules that the loading one is in.
    const beside = placeInPod(this.asset.folder, file).slice(0, -portablePath(file).length);
    this.files.set(beside + path, readFileSync(resolve(this.asset.folder, target)));
    return true;
  }

  /** Where Node finds each module without a bundle, relative to the asset. Those that the pod has, or nobody has, are left out. */
  private targetsOf(file: string, specifiers: readonly string[]): Array<{ specifier: string; target: string }> {
    const { folder } = this.asset;
    return specifiers.flatMap((specifier) => {
      if (isBuiltin(specifier) || this.onDisk.includes(packageNameOf(`node_modules/${specifier}`)!)) return [];
      try {
        const target = createRequire(resolve(folder, file)).resolve(specifier);
        return { specifier, target: relative(folder, target).replaceAll(sep, '/') };
      } catch {
        return [];
      }
    });
  }
}
