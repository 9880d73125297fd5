import { createHash } from 'node:crypto';
import { closeSync, openSync, readdirSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { compareText } from './text';

/** A package's folder, as an installer or an archive left it. Paths are relative to it. */
export interface PackageContents {
  /** The files that are the same on every machine, unless somebody changed them. */
  readonly portable: readonly string[];
  /** The programs and libraries, which an install script may have chosen for this machine. */
  readonly binaries: readonly string[];
  /** Of the portable files, and of the binaries only if that was asked for. */
  readonly sha256: string;
}

/** What installers rename or leave behind. Other packages are in the folder `node_modules`. */
const INSTALLERS_OWN = /^node_modules$|(^|\/)(\.(git|npm)ignore|\.DS_Store|\.yarn-(metadata\.json|tarball\.tgz))$/;
/** node-gyp writes this into the folder that it builds in. */
const BUILD_MARK = 'config.gypi';
/** ELF, Mach-O, universal Mach-O for Intel and Arm, and Windows. */
const BINARY_MAGIC = /^(7f454c46|c[ef]faedfe|cafebabe000000|4d5a(90|78)00)/;
const PIECE = Buffer.allocUnsafeSlow(256 * 1024);

export function readContents(root: string, hashesBinaries: boolean = false): PackageContents {
  const [portable, binaries]: string[][] = [[], []];
  const hash = createHash('sha256');
  for (const path of filesBelow(root, '')) {
    const { isBinary, digest } = inspect(join(root, path), hashesBinaries);
    (isBinary ? binaries : portable).push(path);
    if (digest !== undefined) hash.update(`${path}\0${digest}`);
  }
  return { portable, binaries, sha256: hash.digest('hex') };
}

function filesBelow(root: string, prefix: string): string[] {
  const entries = readdirSync(join(root, prefix), { withFileTypes: true });
  if (prefix !== '' && entries.some(({ name }) => name === BUILD_MARK)) return [];
  return entries
    .sort((a, b) => compareText(a.name, b.name))
    .flatMap((entry) => {
      const path = prefix + entry.name;
      if (INSTALLERS_OWN.test(path)) return [];
      return entry.isDirectory() ? filesBelow(root, `${path}/`) : entry.isFile() ? path : [];
    });
}

function inspect(path: string, hashesBinaries: boolean): { isBinary: boolean; digest?: string } {
  const [hash, descriptor] = [createHash('sha256'), openSync(path, 'r')];
  try {
    let size = readSync(descriptor, PIECE);
    const isBinary = BINARY_MAGIC.test(PIECE.toString('hex', 0, Math.min(size, 7)));
    if (isBinary && !hashesBinaries) return { isBinary };
    for (; size > 0; size = readSync(descriptor, PIECE)) hash.update(PIECE.subarray(0, size));
    return { isBinary, digest: hash.digest('hex') };
  } finally {
    closeSync(descriptor);
  }
}
