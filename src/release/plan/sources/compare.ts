import type { SourceFile, Sources } from './model';
import type { FileChange, PackageChange } from '../../types';
import { filePatch } from '../hide-values';

/** Compares files. One edit of shared code is in many functions, so each pair of versions is compared once. */
export class FileComparer {
  private readonly patches = new Map<string, string | undefined>();

  public changes(before: Sources, after: Sources): FileChange[] {
    return namesIn(before.files, after.files).flatMap((path): FileChange[] => {
      const [from, to] = [before.files.get(path), after.files.get(path)];
      if (from?.hash === to?.hash) return [];
      const patch = this.patchOf(path, from, to);
      return [{ path, action: actionOf(from, to), ...(patch && { patch }) }];
    });
  }

  private patchOf(path: string, from: SourceFile | undefined, to: SourceFile | undefined): string | undefined {
    const [oldText, newText] = [from, to].map((file) => (file ? file.text : ''));
    if (oldText === undefined || newText === undefined) return undefined;
    if (from?.origins || to?.origins) return compiledPatch(path, from, to);
    const key = `${from?.hash} ${to?.hash}`;
    if (!this.patches.has(key)) this.patches.set(key, filePatch(path, oldText, newText));
    return this.patches.get(key);
  }
}

export function packageChanges(before: Sources, after: Sources): PackageChange[] {
  return namesIn(before.packages, after.packages).flatMap((name): PackageChange[] => {
    const [from, to] = [before.packages.get(name), after.packages.get(name)];
    const isSame = from && to && (from.hash && to.hash ? from.hash === to.hash : from.version === to.version);
    if (isSame) return [];
    const versions = { ...(from?.version && { before: from.version }), ...(to?.version && { after: to.version }) };
    return [{ name, action: actionOf(from, to), ...versions }];
  });
}

function compiledPatch(path: string, from: SourceFile | undefined, to: SourceFile | undefined): string | undefined {
  if (from && to && !(from.origins && to.origins)) return undefined;
  // Compiled code has no comments or empty lines, so only a hunk with no context starts at a known line.
  return filePatch(path, from?.text ?? '', to?.text ?? '', 0)?.replace(
    /^@@ -(\d+),(\d+) \+(\d+),(\d+) @@$/gm,
    (_, oldStart, oldCount, newStart, newCount) =>
      `@@ -${originOf(from, Number(oldStart))},${oldCount} +${originOf(to, Number(newStart))},${newCount} @@`,
  );
}

function originOf(file: SourceFile | undefined, line: number): number {
  return file?.origins?.slice(0, line).findLast((origin) => origin !== undefined) ?? line;
}

function actionOf(from: unknown, to: unknown): FileChange['action'] {
  return !from ? 'create' : !to ? 'delete' : 'update';
}

function namesIn(before: ReadonlyMap<string, unknown>, after: ReadonlyMap<string, unknown>): string[] {
  return [...new Set([...before.keys(), ...after.keys()])].sort();
}
