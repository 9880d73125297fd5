import { join, relative, resolve, sep } from 'node:path';
import { declaredIn, LockedPackage } from './lock';
import { findProjectFolder, Project, readProject } from './lock-files';
import { findInstalled, findInstaller, foldersUp, isInNodeModules, readPackageJson, requiredPeersOf } from './project';
import { isInside } from '../../../../rules/paths';
import { InputError } from '../../../core/checks/checker';

/** A package that code asks for, from one of its folders. */
export interface Import {
  readonly name: string;
  readonly from: string;
  readonly isOptional?: boolean;
}

/** A package of a lock file. There is one object for each, and a workspace's path is absolute. */
export interface Release {
  readonly locked: LockedPackage;
  readonly project: Project;
  /** Where this machine has it. */
  installed?: string;
}

export interface Edge {
  readonly name: string;
  readonly isOptional?: boolean;
  /** Whose lock file was asked. */
  readonly project: Project;
  readonly target: Release | undefined;
}

/** Finds what each import leads to in a lock file, and checks that Node finds the same on this machine. */
export class Resolver {
  private readonly projects: Map<string, Project>;
  private readonly releases = new Map<LockedPackage | string, Release>();

  constructor(public readonly main: Project) {
    this.projects = new Map([[main.folder, main]]);
  }

  public lockFiles(): string[] {
    return [...this.projects.values()].map(({ file }) => resolve(file));
  }

  /** By the package.json that declares it. A bundled package has none in the project, so its installed version decides. */
  public edgeOf({ name, from, isOptional }: Import): Edge {
    const project = this.projectOf(name, from);
    const installed = findInstalled(name, from);
    const declared = isInNodeModules(from) ? undefined : declarationOf(name, from, project);
    const { lock, file, install } = project;
    let locked = lock.packages.get((declared && lock.resolve(declared.workspace, name, declared.range)) ?? '');
    if (locked === undefined && installed !== undefined) {
      if (!isInNodeModules(installed)) {
        return { name, isOptional, project, target: this.workspaceAt(installed, project) };
      }
      const manifest = readPackageJson(installed)!;
      locked = [...lock.packages.values()].find(
        (item) => item.name === manifest.name && item.version === manifest.version,
      );
    }
    locked ??= onlyVersion(name, project);
    if (locked && !installed && declared && !lock.knows(declared.workspace, name, declared.range)) {
      throw new InputError(
        `${file} is stale: it was written before ${relative('.', join(project.folder, declared.workspace, 'package.json'))} ` +
          `asked for this version of "${name}". Run ${install}.`,
      );
    }
    return this.compared({ name, isOptional, project }, locked, installed);
  }

  public edgesOf({ locked, project, installed }: Release): Edge[] {
    const edges = locked.dependencies.map(({ id, name, isOptional }) =>
      this.compared(
        { name, isOptional, project },
        project.lock.packages.get(id ?? '') ?? onlyVersion(name, project),
        installed && findInstalled(name, installed),
      ),
    );
    if (installed === undefined) return edges;
    // Yarn's lock files do not link peers.
    const peers = requiredPeersOf(installed)
      .filter((name) => !edges.some((edge) => edge.name === name) && findInstalled(name, installed))
      .map((name) => this.edgeOf({ name, from: installed }));
    return [...edges, ...peers.filter(({ target }) => target)];
  }

  /** A linked folder may be a project of its own. Its lock file counts for what it installed, and for what ours lacks. */
  private projectOf(name: string, from: string): Project {
    const folder = findProjectFolder(from.split(`${sep}node_modules${sep}`)[0]);
    if (folder === undefined || folder === this.main.folder) return this.main;
    const installer = findInstaller(name, from);
    const isOwn =
      installer === undefined
        ? ![...this.main.lock.packages.values()].some((item) => item.name === name)
        : isInside(folder, installer) && !(isInside(folder, this.main.folder) && isInside(this.main.folder, installer));
    if (!isOwn) return this.main;
    if (!this.projects.has(folder)) this.projects.set(folder, readProject(folder));
    return this.projects.get(folder)!;
  }

  private compared(edge: Omit<Edge, 'target'>, locked: LockedPackage | undefined, installed: string | undefined): Edge {
    const { name, isOptional, project } = edge;
    if (locked === undefined) return { ...edge, target: undefined };
    if (locked.workspace !== undefined) {
      return { ...edge, target: this.workspaceAt(resolve(project.folder, locked.workspace), project) };
    }
    if (!this.releases.has(locked)) this.releases.set(locked, { locked, project });
    const target = this.releases.get(locked)!;
    if (installed === undefined) return { ...edge, target };

    const { version = locked.version } = readPackageJson(installed)!;
    const isLink = !isInNodeModules(installed);
    if (!isLink && (bare(version) === bare(locked.version) || !/^\d/.test(locked.version))) {
      target.installed ??= installed;
    } else if (!isOptional || readsOwnCopy(name, installed, project)) {
      throw new InputError(
        `${project.file} has "${name}" ${locked.version}, but ${relative('.', installed)} is ${isLink ? 'linked in its place' : version}. ` +
          `The pod would run other code than runs here. Run ${project.install}, or delete that lock file if you do not use it.`,
      );
    }
    return { ...edge, target };
  }

  private workspaceAt(workspace: string, project: Project): Release {
    if (!this.releases.has(workspace)) {
      this.releases.set(workspace, { locked: { name: '', version: '', workspace, dependencies: [] }, project });
    }
    return this.releases.get(workspace)!;
  }
}

/** If an optional package is not installed, Node may come upon a version of it that is there for another package. */
function readsOwnCopy(name: string, installed: string, project: Project): boolean {
  const { version } = readPackageJson(installed)!;
  const isForAnother = [...project.lock.packages.values()].some(
    (item) => item.name === name && item.version === version,
  );
  return isInside(project.folder, installed) && !isForAnother;
}

/** The range in the nearest package.json that has one. */
function declarationOf(
  name: string,
  from: string,
  { folder }: Project,
): { workspace: string; range: string } | undefined {
  for (const owner of foldersUp(from)) {
    const range = declaredIn(readPackageJson(owner))[name];
    if (range !== undefined) return { workspace: relative(folder, owner).replaceAll(sep, '/'), range };
    if (owner === folder) break;
  }
  return undefined;
}

/** An override takes the place of a range in Yarn's lock file, and leaves one version. */
function onlyVersion(name: string, { lock }: Project): LockedPackage | undefined {
  const found = [...lock.packages.values()].filter((item) => item.name === name);
  return new Set(found.map(({ version }) => version)).size === 1 ? found[0] : undefined;
}

/** As a registry writes it. */
function bare(version: string): string {
  return version.replace(/^[v=]|\+.*/g, '');
}
