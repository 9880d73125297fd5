import { readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { name, version } from '../../package.json';

interface Manifest {
  readonly dependencies?: Readonly<Record<string, string>>;
  readonly devDependencies?: Readonly<Record<string, string>>;
}

/** How a new project is to depend on this library: from the tarball, repository or checkout that this copy came from. */
export function librarySource(packageRoot: string = resolve(__dirname, '..', '..')): string {
  const root = realpathSync(packageRoot);
  if (basename(dirname(root)) !== 'node_modules') return `file:${root}`;
  const installer = dirname(dirname(root));
  const { dependencies, devDependencies } = readManifest(installer);
  const source = dependencies?.[name] ?? devDependencies?.[name] ?? '';
  if (source.startsWith('file:')) return `file:${resolve(installer, source.slice('file:'.length))}`;
  return /^(git|https?:)/.test(source) ? source : `^${version}`;
}

function readManifest(folder: string): Manifest {
  try {
    return JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  } catch {
    return {};
  }
}
