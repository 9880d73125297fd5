import { createHash } from 'node:crypto';
import { closeSync, openSync, readSync } from 'node:fs';
import { BuiltLayer, LayerBuilder, readFile, Target } from './layer-builder';
import { downloadPackages, labelOf } from './npm-download';
import { PackageFiles, readPackage } from './npm-files';
import { NpmDependencies, NpmPackage, NpmPlatforms, PLATFORMS } from '../../contract/image-build';
import { RunnerError } from '../../kube/errors';
import { ADDON_DOWNLOADERS, allows } from '../../rules/npm';

/** Why a package cannot be used. */
type Objection = (item: NpmPackage) => string | undefined;

const INSTALL_SCRIPTS = ['preinstall', 'install', 'postinstall'];

/** A layer of node_modules for each target. Targets that need the same packages get the same layer. */
export async function buildNpmLayers(
  { packages, project }: NpmDependencies,
  targets: readonly Target[],
  builder: LayerBuilder,
): Promise<BuiltLayer[]> {
  const candidates = targets.map((target) => select(packages, (item) => wrongPlatform(item, item, target)));
  const wanted = [...new Set(candidates.flat())].filter(({ archive, copy }) => archive ?? copy);
  const folderOf = await downloadPackages(
    wanted.flatMap(({ archive }) => archive ?? []),
    project,
    builder,
  );
  const unpacked = new Map(
    wanted.map((item) => [item.path, readPackage(item, item.archive && folderOf(item.archive))]),
  );

  // A lock file may not say where a package runs, and never says whether it needs its script.
  const selections = targets.map((target, index) => {
    const isCandidate = new Set(candidates[index]);
    const hasAddon = ({ path, optional }: NpmPackage): boolean =>
      [path, ...optional].some((owner) =>
        unpacked.get(owner)?.files.some((file) => file.name.endsWith('.node') && isBinaryFor(file.path, target)),
      );
    const selected = select(packages, (item) => {
      if (!isCandidate.has(item)) return 'It was not downloaded.';
      const content = unpacked.get(item.path);
      if (content === undefined) return undefined;
      if (item.archive === undefined) return generatedElsewhere(item, content, target);
      const lacksAddon = buildsAddon(content) && !hasAddon(item);
      return wrongPlatform(item, content.manifest, target) ?? (lacksAddon ? needsScript(item, target) : undefined);
    });
    for (const item of selected) {
      const { scripts } = unpacked.get(item.path)?.manifest ?? {};
      const hasBinary = hasAddon(item) || selected.some(({ path, cpu }) => cpu && item.optional.includes(path));
      if (INSTALL_SCRIPTS.some((name) => scripts?.[name]) && !hasBinary) {
        builder.warn(
          `The install script of ${labelOf(item.archive!)} is not run. If the package needs it, use a base image that has it.`,
        );
      }
    }
    return selected;
  });

  const layers = new Map<string, Promise<BuiltLayer>>();
  return Promise.all(
    selections.map((selected) => {
      const key = selected.map(({ path }) => path).join('\n');
      const files = selected.flatMap((item) => {
        const mtime = dateOf(item);
        return (unpacked.get(item.path)?.files ?? []).map(({ name, path, size }) => ({
          path: `${item.path}/${name}`,
          size,
          mtime,
          read: () => readFile(path, size),
        }));
      });
      return layers.get(key) ?? layers.set(key, builder.buildLayer(files)).get(key)!;
    }),
  );
}

/** The same on any machine, and another for each version, as a file server makes its ETag of it. It is before 1979. */
function dateOf({ archive, copy }: NpmPackage): Date {
  const identity = JSON.stringify([archive?.version, copy?.sha256]);
  return new Date(parseInt(createHash('sha256').update(identity).digest('hex').slice(0, 7), 16) * 1000);
}

/** What the function reaches. As in npm, an optional package is left out if it, or anything that it needs, cannot be used. */
function select(packages: readonly NpmPackage[], objectionTo: Objection): NpmPackage[] {
  const objections = new Map(packages.map((item) => [item.path, objectionTo(item)]));
  for (let isSpreading = true; isSpreading;) {
    isSpreading = false;
    for (const { path, needs } of packages.filter((item) => !objections.get(item.path))) {
      const inherited = needs.map((needed) => objections.get(needed)).find(Boolean);
      objections.set(path, inherited);
      isSpreading ||= inherited !== undefined;
    }
  }
  const [root] = packages;
  if (objections.get(root.path)) throw new RunnerError('input', objections.get(root.path)!);

  const byPath = new Map(packages.map((item) => [item.path, item]));
  const reached = new Set([root]);
  for (const { needs, optional } of reached) {
    for (const path of [...needs, ...optional]) if (!objections.get(path)) reached.add(byPath.get(path)!);
  }
  return [...reached];
}

function wrongPlatform({ archive }: NpmPackage, { os, cpu, libc }: NpmPlatforms, target: Target): string | undefined {
  if (allows(os, 'linux') && allows(cpu, PLATFORMS[target.platform].npm) && allows(libc, target.libc)) return undefined;
  return (
    `The package ${labelOf(archive!)} does not run on ${target.platform} with ${target.libc}. ` +
    'If no node is of that kind, list the right ones in Cluster.configure(app, { platforms }).'
  );
}

function generatedElsewhere({ path }: NpmPackage, { binaries }: PackageFiles, target: Target): string | undefined {
  if (binaries.length === 0 || binaries.some((binary) => isBinaryFor(binary, target))) return undefined;
  return (
    `${path} was generated with binaries, and none is for ${target.platform}. Generate it for that platform too, ` +
    'or list only the right ones in Cluster.configure(app, { platforms }).'
  );
}

function needsScript({ archive }: NpmPackage, { platform }: Target): string {
  return (
    `The package ${labelOf(archive!)} has no binary for ${platform}. Its install script would get one, and no such script is run. ` +
    'Use a version that ships its binaries, or install it in a base image and list it in `external`.'
  );
}

/** That a package has an install script says nothing: sharp and bcrypt have one, and need none. */
function buildsAddon({ files, manifest }: PackageFiles): boolean {
  return (
    files.some(({ name }) => name === 'binding.gyp') ||
    (manifest.scripts?.install !== undefined && ADDON_DOWNLOADERS.some((name) => manifest.dependencies?.[name]))
  );
}

function isBinaryFor(path: string, { platform }: Target): boolean {
  const header = Buffer.alloc(20);
  const descriptor = openSync(path, 'r');
  readSync(descriptor, header);
  closeSync(descriptor);
  const machine = header[5] === 2 ? header.readUInt16BE(18) : header.readUInt16LE(18);
  return header.toString('latin1', 0, 4) === '\x7fELF' && machine === PLATFORMS[platform].elf;
}
