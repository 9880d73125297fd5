import { posix } from 'node:path';
import { fileLines, type Line, shorten, STYLES } from './lines';
import { groupBy } from '../../../rules/grouping';
import type { CodeChange, FileChange, PackageChange } from '../../types';

const MAX_NAMES = 8;

/** What changes in the functions' code. A change that several of them share is shown once, with their names. */
export function codeLines(changes: readonly CodeChange[]): Line[] {
  const namespaces = new Set(changes.map(({ namespace }) => namespace));
  const shared = <T>(itemsOf: (change: CodeChange) => readonly T[], keyOf: (item: T) => string): [T[], string][] => {
    const uses = changes.flatMap((change) => itemsOf(change).map((item) => ({ item, change })));
    return [...groupBy(uses, ({ item }) => keyOf(item))]
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([, group]) => [
        group.map(({ item }) => item),
        listOf(group.map(({ change }) => (namespaces.size > 1 ? `${change.namespace}/` : '') + change.function)),
      ]);
  };
  return [
    ...shared(({ files }) => files, fileKey)
      .map(([files, users]) => ({ file: { ...files[0], path: listOf(files.map(({ path }) => path)) }, users }))
      .sort((a, b) => (a.file.path < b.file.path ? -1 : 1))
      .flatMap(({ file, users }) => fileLines(file, `  # in ${users}`)),
    ...shared(
      ({ packages }) => packages,
      (change) => `${change.name} ${packageText(change)}`,
    ).map(([[change], users]): Line => {
      const [mark, color] = STYLES[change.action];
      return { text: `${mark} package ${packageText(change)}  # in ${users}`, color };
    }),
    ...shared(({ notes }) => notes, String).map(([[note], users]): Line => ({
      text: `# ${users}: ${note}`,
      color: 'dim',
    })),
  ].map(shorten);
}

/** Outside a project, each function has its own path to a shared file. */
function fileKey({ path, action, patch }: FileChange): string {
  return JSON.stringify([patch === undefined ? path : posix.basename(path), action, patch]);
}

function packageText({ name, action, before, after }: PackageChange): string {
  if (action !== 'update' || (!before && !after)) return [name, before ?? after].filter(Boolean).join(' ');
  return `${name} ${before ?? '(unknown)'} -> ${after ?? '(unknown)'}`;
}

function listOf(names: readonly string[]): string {
  const distinct = [...new Set(names)].sort();
  const rest = distinct.length - MAX_NAMES;
  return distinct.slice(0, MAX_NAMES).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}
