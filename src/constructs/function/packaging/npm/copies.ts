import { readdirSync, readFileSync } from 'node:fs';
import { basename, join, sep } from 'node:path';
import { InstalledCopy } from '../../../../contract/image-build';
import { readContents } from '../../../../rules/package-contents';

/** The hidden folders of node_modules that belong to installers and build tools. */
const TOOLS_OWN = /^\.(bin|bun|cache|deno|ignored|pnpm|store|tmp|vite.*)$/;
const SCRIPT = /\.[cm]?js$/;

const contentsOf = oncePerSynth(readContents);
const hiddenFoldersIn = oncePerSynth((modules) =>
  readdirSync(modules, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && /^\.[\w-]+$/.test(entry.name) && !TOOLS_OWN.test(entry.name))
    .map(({ name }) => join(modules, name)),
);

export function copyOfPackage(folder: string): InstalledCopy {
  return { folder, sha256: contentsOf(folder).sha256 };
}

/** No archive has a generated folder's binaries, so those are hashed too. */
export function copyOfGenerated(folder: string): InstalledCopy {
  return { folder, sha256: readContents(folder, true).sha256 };
}

/** The folders that a generator wrote beside a package, and that it loads, as `@prisma/client` loads `.prisma`. */
export function generatedFoldersOf(folder: string): string[] {
  return hiddenFoldersBeside(folder).filter((hidden) => loads(folder, hidden));
}

export function loadsGeneratedBinary(folder: string): boolean {
  return hiddenFoldersBeside(folder).some((hidden) => contentsOf(hidden).binaries.length > 0 && loads(folder, hidden));
}

function hiddenFoldersBeside(folder: string): readonly string[] {
  const end = folder.lastIndexOf(`${sep}node_modules${sep}`);
  return end < 0 ? [] : hiddenFoldersIn(join(folder.slice(0, end + 1), 'node_modules'));
}

function loads(folder: string, hidden: string): boolean {
  const statement = new RegExp(`\\b(?:require|resolve|import|from)[ (]{0,3}['"\`]\\${basename(hidden)}[/'"\`]`);
  return contentsOf(folder).portable.some(
    (path) => SCRIPT.test(path) && statement.test(readFileSync(join(folder, path), 'latin1')),
  );
}

/** Many functions share their packages. A synth is synchronous, so the answers are forgotten when it ends. */
function oncePerSynth<T>(read: (folder: string) => T): (folder: string) => T {
  const answers = new Map<string, T>();
  return (folder) => {
    if (answers.size === 0) queueMicrotask(() => answers.clear());
    if (!answers.has(folder)) answers.set(folder, read(folder));
    return answers.get(folder)!;
  };
}
