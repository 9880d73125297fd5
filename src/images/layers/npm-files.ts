import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { InstalledCopy, NpmPackage } from '../../contract/image-build';
import { RunnerError } from '../../kube/errors';
import { PackageJson } from '../../rules/npm';
import { PackageContents, readContents } from '../../rules/package-contents';
import { decodeText } from '../../rules/text';

/** What an image gets of a package. */
export interface PackageFiles {
  readonly manifest: PackageJson;
  readonly files: readonly PackageFile[];
  /** The paths of the binaries that come from this machine. */
  readonly binaries: readonly string[];
}

interface PackageFile {
  readonly name: string;
  readonly path: string;
  readonly size: number;
}

/**
 * The files that the synth saw installed, so with every patch. The archive gives the binaries, as those here are for this machine.
 * @param unpacked The archive's folder. A generated folder has none.
 */
export function readPackage({ copy }: NpmPackage, unpacked: string | undefined): PackageFiles {
  if (unpacked === undefined) {
    const { portable, binaries } = readCopy(copy!, true);
    const paths = binaries.map((name) => join(copy!.folder, name));
    return { manifest: {}, files: filesAt(copy!.folder, [...portable, ...binaries]), binaries: paths };
  }
  const file = join(unpacked, 'package.json');
  const manifest = JSON.parse(decodeText(readFileSync(file), file, (message) => new RunnerError('input', message)));
  const names = namesBelow(unpacked, '');
  const original = copy && readContents(unpacked);
  if (!original || original.sha256 === copy.sha256) return { manifest, files: filesAt(unpacked, names), binaries: [] };

  const { portable, binaries } = readCopy(copy);
  const replaced = new Set([...original.portable.filter((name) => !binaries.includes(name)), ...portable]);
  const kept = names.filter((name) => !replaced.has(name));
  return { manifest, files: [...filesAt(unpacked, kept), ...filesAt(copy.folder, portable)], binaries: [] };
}

/** The tag stands for what the synth saw, so nothing else may go under it. */
function readCopy({ folder, sha256 }: InstalledCopy, hashesBinaries?: boolean): PackageContents {
  const contents = existsSync(folder) ? readContents(folder, hashesBinaries) : undefined;
  if (contents?.sha256 === sha256) return contents;
  throw new RunnerError(
    'input',
    `${folder} has patched or generated files, and ${contents ? 'has changed' : 'is gone'} since the synth. ` +
      'Install the packages, and run the synth again.',
  );
}

function filesAt(root: string, names: readonly string[]): PackageFile[] {
  return names.map((name) => ({ name, path: join(root, name), size: statSync(join(root, name)).size }));
}

function namesBelow(root: string, prefix: string): string[] {
  return readdirSync(join(root, prefix), { withFileTypes: true }).flatMap((entry) => {
    const name = prefix + entry.name;
    return entry.isDirectory() ? namesBelow(root, `${name}/`) : entry.isFile() ? name : [];
  });
}
