import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { copyOfGenerated, copyOfPackage, generatedFoldersOf } from './copies';
import { LockedPackage } from './lock';
import { readProject } from './lock-files';
import { placeIn, twoVersionsError } from './placement';
import { findInstalled, readPackageJson } from './project';
import { Edge, Import, Release, Resolver } from './resolver';
import { NpmArchive, NpmDependencies, NpmPackage, NpmPlatforms } from '../../../../contract/image-build';
import { allows, PACKAGE_NAME } from '../../../../rules/npm';
import { compareText } from '../../../../rules/text';
import { InputError } from '../../../core/checks/checker';

export type { Import };

export interface PackageTree {
  readonly dependencies: NpmDependencies;
  /** The folders of the project that are packages in it, by their path in the tree. */
  readonly workspaces: ReadonlyMap<string, string>;
}

const PLATFORM_IN_NAME =
  /[-/](aix|android|darwin|freebsd|linux|netbsd|openbsd|openharmony|sunos|win32)(musl)?-(arm64|arm|ia32|loong64|ppc64|riscv64|s390x|universal|x64)(?:-(gnu|musl))?/;

/** The node_modules that these imports need, on any Linux. It is made from the lock file and from what is installed, with no network. */
export function planTree(folder: string, imports: readonly Import[]): PackageTree {
  return new TreePlanner(new Resolver(readProject(folder))).plan(imports);
}

/** What a package.json asks for in production. */
export function productionImports(folder: string): Import[] {
  const { dependencies, optionalDependencies = {} } = readPackageJson(folder) ?? {};
  const names = Object.keys({ ...dependencies, ...optionalDependencies });
  return names.map((name) => ({ name, from: folder, isOptional: name in optionalDependencies }));
}

class TreePlanner {
  private readonly placed = new Map<string, Release>();
  private readonly optionalPaths = new Set<string>();
  private readonly workspaces = new Map<string, string>();
  private readonly generated = new Map<string, NpmPackage>();

  constructor(private readonly resolver: Resolver) {}

  public plan(imports: readonly Import[]): PackageTree {
    const roots = withOneVersionEach(imports.map((wanted) => this.resolver.edgeOf(wanted)));
    const packages: NpmPackage[] = [{ path: '', ...this.link('', roots) }];
    // Breadth first, so that a package has all of its own dependencies before any of those looks for theirs.
    for (const [path, release] of this.placed) packages.push(this.packageAt(path, release));

    const installed = imports.map(({ name, from }) => [name, findInstalled(name, from)]).filter(([, found]) => found);
    return {
      dependencies: {
        kind: 'npm',
        project: this.resolver.main.folder,
        lists: this.resolver.lockFiles(),
        packages: [...packages, ...this.generated.values()],
        installed: Object.fromEntries(installed),
      },
      workspaces: this.workspaces,
    };
  }

  private packageAt(path: string, release: Release): NpmPackage {
    const { locked, installed } = release;
    if (locked.workspace !== undefined) {
      this.workspaces.set(path, locked.workspace);
      const edges = productionImports(locked.workspace).map((wanted) => this.resolver.edgeOf(wanted));
      return { path, ...this.link(path, edges) };
    }
    const platforms = platformsOf(locked, this.optionalPaths.has(path));
    // Only some machines have a package that is for one platform, and the tag must be the same on all.
    const isCopied = installed !== undefined && !(this.optionalPaths.has(path) && (platforms.os || platforms.cpu));
    if (!isCopied) checkNotPatched(release);
    const { needs, optional } = this.link(
      path,
      this.resolver.edgesOf(isCopied ? release : { ...release, installed: undefined }),
    );
    const generated = isCopied ? generatedFoldersOf(installed).map((found) => this.placeGenerated(path, found)) : [];
    return {
      path,
      archive: archiveOf(release),
      copy: isCopied ? copyOfPackage(installed) : undefined,
      ...platforms,
      needs: [...needs, ...generated],
      optional,
    };
  }

  private link(path: string, edges: readonly Edge[]): Pick<NpmPackage, 'needs' | 'optional'> {
    const [needs, optional] = [new Set<string>(), new Set<string>()];
    for (const { name, target, isOptional, project } of [...edges].sort((a, b) => compareText(a.name, b.name))) {
      if (isOptional && !(target && allows(platformsOf(target.locked, true).os, 'linux'))) continue;
      if (target === undefined || !PACKAGE_NAME.test(name)) {
        throw new InputError(
          `${project.file} does not have the package "${name}". Add it to the dependencies in package.json, and run ${project.install}.`,
        );
      }
      const place = placeIn(this.placed, path, name, target);
      (isOptional ? optional : needs).add(place);
      if (isOptional) this.optionalPaths.add(place);
    }
    return { needs: [...needs], optional: [...optional] };
  }

  /** Beside the package that loads it, as it is on this machine. */
  private placeGenerated(owner: string, folder: string): string {
    const path = `${owner.slice(0, owner.lastIndexOf('node_modules/'))}node_modules/${basename(folder)}`;
    this.generated.set(path, { path, copy: copyOfGenerated(folder), needs: [], optional: [] });
    return path;
  }
}

function withOneVersionEach(roots: readonly Edge[]): Edge[] {
  return roots.map((edge) => {
    const { target } = roots.find(({ name }) => name === edge.name)!;
    const [first, own] = [target?.locked.version, edge.target?.locked.version];
    if (first !== own) throw twoVersionsError(edge.name, first, own);
    return { ...edge, target };
  });
}

/** For a package that is shipped as its archive has it. patch-package leaves no trace in a lock file. */
function checkNotPatched({ locked: { name, version, isPatched }, project }: Release): void {
  if (!isPatched && !existsSync(join(project.folder, 'patches', `${name.replace('/', '+')}+${version}.patch`))) return;
  throw new InputError(
    `The package "${name}" is patched, and an image takes a patch only from a copy in node_modules that is for any platform. ` +
      `Run ${project.install}, or depend on the file that \`npm pack\` makes of the patched package.`,
  );
}

function archiveOf({ locked: { name, version, integrity, resolved, obstacle }, project }: Release): NpmArchive {
  if (obstacle !== undefined) {
    throw new InputError(
      `The package "${name}" ${obstacle}, and only an archive can go into an image as it is. ` +
        'Publish it, or depend on the file that `npm pack` makes of it.',
    );
  }
  if (!resolved?.startsWith('file:')) return { name, version, integrity, resolved };
  const path = resolve(project.folder, resolved.slice('file:'.length));
  if (!existsSync(path)) throw new InputError(`${project.file} takes "${name}" from ${path}, which does not exist.`);
  const own = (): string => `sha512-${createHash('sha512').update(readFileSync(path)).digest('base64')}`;
  return { name, version, integrity: integrity ?? own(), resolved: `file:${path}` };
}

/** Yarn 1 records no platforms, and npm before 11 no `libc`. An optional package's name saves downloading every build of it. */
function platformsOf({ name, os, cpu, libc }: LockedPackage, isOptional: boolean): NpmPlatforms {
  const [, namedOs, musl, namedCpu, abi] = (isOptional && PLATFORM_IN_NAME.exec(name)) || [];
  const list = (value: string | undefined): string[] | undefined => (value ? [value] : undefined);
  // A musl build that names no libc is static, and is meant for glibc too.
  const namedLibc = musl ?? (abi === 'gnu' ? 'glibc' : undefined);
  return { os: os ?? list(namedOs), cpu: cpu ?? list(namedCpu), libc: libc ?? list(namedLibc) };
}
