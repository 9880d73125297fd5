import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { relative, resolve, sep } from 'node:path';
import { LockedPackage } from './lock';
import { placeIn, twoVersionsError } from './placement';
import { findInstalled, foldersUp, Project, readPackageJson, readProject } from './project';
import { NpmArchive, NpmDependencies, NpmPackage, NpmPlatforms } from '../../../../contract/image-build';
import { InputError } from '../../../core/checks/checker';
import { allows, PACKAGE_NAME } from '../../../../rules/npm';
import { compareText } from '../../../../rules/text';

/** A package that code asks for, from one of its folders. */
export interface Import {
  readonly name: string;
  readonly from: string;
  readonly isOptional?: boolean;
}

export interface PackageTree {
  readonly dependencies: NpmDependencies;
  /** The folders of the project that are packages in it, by their path in the tree. */
  readonly workspaces: ReadonlyMap<string, string>;
}

interface Edge {
  readonly name: string;
  readonly target: LockedPackage | undefined;
  readonly isOptional?: boolean;
}

const PLATFORM_IN_NAME =
  /[-/](aix|android|darwin|freebsd|linux|netbsd|openbsd|openharmony|sunos|win32)(musl)?-(arm64|arm|ia32|loong64|ppc64|riscv64|s390x|universal|x64)(?:-(gnu|musl))?/;

/** The node_modules that these imports need, on any Linux. It is made from the lock file, with no network. */
export function planTree(folder: string, imports: readonly Import[]): PackageTree {
  return new TreePlanner(readProject(folder)).plan(imports);
}

/** What a package.json asks for in production. */
export function productionImports(folder: string): Import[] {
  const { dependencies, optionalDependencies = {} } = readPackageJson(folder) ?? {};
  const names = Object.keys({ ...dependencies, ...optionalDependencies });
  return names.map((name) => ({ name, from: folder, isOptional: name in optionalDependencies }));
}

class TreePlanner {
  private readonly placed = new Map<string, LockedPackage>();
  private readonly linked = new Map<string, LockedPackage>();

  constructor(private readonly project: Project) {}

  public plan(imports: readonly Import[]): PackageTree {
    const roots = imports.map((wanted) => this.edgeOf(wanted));
    this.assertOneVersionEach(roots);
    const packages: NpmPackage[] = [];
    const workspaces = new Map<string, string>();
    const isOptional = new Set<string>();

    // Breadth first, so that a package has all of its own dependencies before any of those looks for theirs.
    const link = (path: string, edges: readonly Edge[]): Pick<NpmPackage, 'needs' | 'optional'> => {
      const [needs, optional] = [new Set<string>(), new Set<string>()];
      for (const edge of [...edges].sort((a, b) => compareText(a.name, b.name))) {
        if (edge.isOptional && !(edge.target && allows(platformsOf(edge.target, true).os, 'linux'))) continue;
        const place = this.place(path, edge);
        (edge.isOptional ? optional : needs).add(place);
        if (edge.isOptional) isOptional.add(place);
      }
      return { needs: [...needs], optional: [...optional] };
    };
    packages.push({ path: '', ...link('', roots) });
    for (const [path, locked] of this.placed) {
      if (locked.workspace === undefined) {
        const edges = locked.dependencies.map(({ id, ...edge }) => ({
          ...edge,
          target: this.byId(id) ?? this.onlyVersion(edge.name),
        }));
        packages.push({
          path,
          archive: this.archiveOf(locked),
          ...platformsOf(locked, isOptional.has(path)),
          ...link(path, edges),
        });
      } else {
        const folder = resolve(this.project.folder, locked.workspace);
        workspaces.set(path, folder);
        packages.push({
          path,
          ...link(
            path,
            productionImports(folder).map((wanted) => this.edgeOf(wanted)),
          ),
        });
      }
    }
    const installed = imports.flatMap(({ name, from }) =>
      [[name, findInstalled(name, from)]].filter(([, found]) => found),
    );
    const { folder: project, file } = this.project;
    return {
      dependencies: {
        kind: 'npm',
        project,
        lists: [resolve(file)],
        packages,
        installed: Object.fromEntries(installed),
      },
      workspaces,
    };
  }

  private place(dependent: string, { name, target }: Edge): string {
    if (target === undefined || !PACKAGE_NAME.test(name)) {
      throw new InputError(
        `${this.project.file} does not have the package "${name}". Add it to the dependencies in package.json, and install again.`,
      );
    }
    return placeIn(this.placed, dependent, name, target);
  }

  private assertOneVersionEach(roots: Edge[]): void {
    for (const [index, edge] of roots.entries()) {
      const first = roots.find(({ name }) => name === edge.name)!;
      if (first.target?.version !== edge.target?.version) {
        throw twoVersionsError(edge.name, first.target?.version, edge.target?.version);
      }
      roots[index] = { ...edge, target: first.target };
    }
  }

  /** By the package.json that declares it. A bundled package has none in the project, so its installed version decides. */
  private edgeOf({ name, from, isOptional }: Import): Edge {
    const { folder, lock } = this.project;
    const isOwn = !from.split(sep).includes('node_modules');
    for (const owner of isOwn ? foldersUp(from) : []) {
      const { dependencies, devDependencies, optionalDependencies } = readPackageJson(owner) ?? {};
      const range = { ...devDependencies, ...dependencies, ...optionalDependencies }[name];
      const target = this.byId(range && lock.resolve(relative(folder, owner).replaceAll(sep, '/'), name, range));
      if (target !== undefined) return { name, target, isOptional };
      if (range !== undefined || owner === folder) break;
    }
    const installed = findInstalled(name, from);
    if (installed === undefined) return { name, target: this.onlyVersion(name), isOptional };
    if (!installed.split(sep).includes('node_modules')) {
      return { name, target: this.workspaceAt(installed), isOptional };
    }
    const manifest = readPackageJson(installed)!;
    const target = [...lock.packages.values()].find(
      (item) => item.name === manifest.name && item.version === manifest.version,
    );
    return { name, target: target ?? this.onlyVersion(name), isOptional };
  }

  private byId(id: string | undefined): LockedPackage | undefined {
    const locked = this.project.lock.packages.get(id ?? '');
    return locked?.workspace === undefined ? locked : this.workspaceAt(resolve(this.project.folder, locked.workspace));
  }

  /** An override takes the place of a range in Yarn's lock file, and leaves one version. */
  private onlyVersion(name: string): LockedPackage | undefined {
    const found = [...this.project.lock.packages].filter(([, item]) => item.name === name);
    return new Set(found.map(([, { version }]) => version)).size === 1 ? this.byId(found[0][0]) : undefined;
  }

  private workspaceAt(workspace: string): LockedPackage {
    if (!this.linked.has(workspace)) this.linked.set(workspace, { name: '', version: '', workspace, dependencies: [] });
    return this.linked.get(workspace)!;
  }

  private archiveOf({ name, version, integrity, resolved, obstacle }: LockedPackage): NpmArchive {
    if (obstacle !== undefined) {
      throw new InputError(
        `The package "${name}" ${obstacle}, and only an archive can go into an image as it is. ` +
          'Publish it, or depend on the file that `npm pack` makes of it.',
      );
    }
    if (!resolved?.startsWith('file:')) return { name, version, integrity, resolved };
    const path = resolve(this.project.folder, resolved.slice('file:'.length));
    if (!existsSync(path)) {
      throw new InputError(`${this.project.file} takes "${name}" from ${path}, which does not exist.`);
    }
    const own = (): string => `sha512-${createHash('sha512').update(readFileSync(path)).digest('base64')}`;
    return { name, version, integrity: integrity ?? own(), resolved: `file:${path}` };
  }
}

/** Yarn 1 records no platforms, and npm before 11 no `libc`. An optional package's name saves downloading every build of it. */
function platformsOf({ name, os, cpu, libc }: LockedPackage, isOptional: boolean): NpmPlatforms {
  const [, namedOs, musl, namedCpu, abi] = (isOptional && PLATFORM_IN_NAME.exec(name)) || [];
  const list = (value: string | undefined): string[] | undefined => (value ? [value] : undefined);
  // A musl build that names no libc is static, and is meant for glibc too.
  const namedLibc = musl ?? (abi === 'gnu' ? 'glibc' : undefined);
  return { os: os ?? list(namedOs), cpu: cpu ?? list(namedCpu), libc: libc ?? list(namedLibc) };
}
