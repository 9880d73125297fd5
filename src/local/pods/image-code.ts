import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { promisify } from 'node:util';
import type { ContainerPlan } from './container';
import { GoPrograms, LOCAL_GO_PROGRAM } from './go-programs';
import { interpreterFor } from './interpreters';
import type { Pod } from './pod-process';
import type { Workspace } from './workspace';
import type { ImageBuild, NpmDependencies, PipDependencies } from '../../contract/image-build';
import { CODE_DIR, PYTHON_PACKAGES_DIR } from '../../contract/pod-layout';
import { GoFailure } from '../../rules/go-compiler';
import { pipArguments, pipFailureMessage, requirementsText } from '../../rules/pip';
import { Unavailable } from '../errors';
import type { Reporter } from '../reports';

/** Gives a container what its image would hold, but with the packages of this machine. Nothing is built or pulled. */
export class ImageCode {
  private readonly sitePackages = new Map<string, Promise<string>>();
  private readonly goPrograms: GoPrograms;

  constructor(
    private readonly workspace: Workspace,
    report: Reporter,
  ) {
    this.goPrograms = new GoPrograms(workspace, report);
  }

  /** Gives the rest of a sentence about the function, if this machine cannot have its packages. */
  public async addTo(pod: Pod, build: ImageBuild | undefined): Promise<Pod | string> {
    if (build === undefined) return pod;
    const { node } = pod;
    const containers = node.pod.containers.map((container, index) =>
      index === 0 ? { ...container, image: build.base } : container,
    );
    try {
      return { ...pod, node: { ...node, pod: { ...node.pod, containers } }, plan: await this.extend(pod, build) };
    } catch (error) {
      if (error instanceof GoFailure) return `cannot run. ${error.message}`;
      if (error instanceof Unavailable) return error.message;
      throw error;
    }
  }

  private async extend({ name, plan }: Pod, { files: own, dependencies }: ImageBuild): Promise<ContainerPlan> {
    const links = new Map<string, string>();
    const files = new Map(plan.files);
    for (const [path, file] of own.filter(
      ([place]) => !(dependencies?.kind === 'npm' && place.startsWith('node_modules/')),
    )) {
      if (Buffer.isBuffer(file)) files.set(posix.join(CODE_DIR, path), file);
      else links.set(posix.join(CODE_DIR, path), file.path);
    }
    if (dependencies?.kind === 'npm') {
      for (const [installed, folder] of installedPackages(dependencies)) {
        links.set(`${CODE_DIR}/node_modules/${installed}`, folder);
      }
    } else if (dependencies?.kind === 'pip') {
      links.set(`${CODE_DIR}/${PYTHON_PACKAGES_DIR}`, await this.install(dependencies, dependencies.digest));
    } else if (dependencies?.kind === 'go') {
      links.set(`${CODE_DIR}/${LOCAL_GO_PROGRAM}`, await this.goPrograms.of(name, dependencies, dependencies.digest));
    }
    return {
      ...plan,
      files,
      links,
      linksDigest: JSON.stringify([
        dependencies?.digest,
        own.map(([, file]) => (Buffer.isBuffer(file) ? '' : file.sha256)),
      ]),
      mountPaths: [...plan.mountPaths, CODE_DIR],
      // A linked package must look for its own dependencies from where it really is.
      command: plan.command.filter((word) => word !== '--preserve-symlinks'),
    };
  }

  private install(list: PipDependencies, digest: string): Promise<string> {
    const attempt = async (): Promise<string> => {
      const folder = this.workspace.newFolder();
      const [file, target] = [join(folder, 'requirements.txt'), join(folder, PYTHON_PACKAGES_DIR)];
      writeFileSync(file, requirementsText(list, true));
      try {
        const args = [...pipArguments('install', file), '--no-compile', '--no-user', `--target=${target}`];
        await promisify(execFile)(interpreterFor('python').path, args);
        return target;
      } catch (error) {
        this.sitePackages.delete(digest);
        const { stderr, message } = error as Error & { stderr?: string };
        throw new Unavailable(
          `needs the wheels of ${list.file} for this machine. ${pipFailureMessage(stderr || message)}`,
        );
      }
    };
    return this.sitePackages.get(digest) ?? this.sitePackages.set(digest, attempt()).get(digest)!;
  }
}

function installedPackages({ packages: [root], installed, project }: NpmDependencies): [string, string][] {
  const absent = root.needs.map((path) => path.slice('node_modules/'.length)).find((name) => !(name in installed));
  if (absent === undefined) return Object.entries(installed);
  throw new Unavailable(`needs the package "${absent}", which is not installed. Install the packages of ${project}.`);
}
