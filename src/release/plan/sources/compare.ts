import type { SourceFile, Sources } from './model';
import type { FileChange, PackageChange } from '../../types';
import { filePatch } from '../display/hide-values';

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
    const key = `${from?.hash} ${to?.hash}`;
    if (!this.patches.has(key)) this.patches.set(key, filePatch(path, oldText, newText));
    return this.patches.get(key);
  }
}

export function packageChanges(before: Sources, after: Sources): PackageChange[] {
  return namesIn(before.packages, after.packages).flatMap((name): PackageChange[] => {
    const [from, to] = [before.packages.get(name), after.packages.get(name)];
    const [was, is] = [before.packages.has(name), after.packages.has(name)];
    if (was && is && from === to) return [];
    return [{ name, action: actionOf(was, is), ...(from && { before: from }), ...(to && { after: to }) }];
  });
}

function actionOf(from: unknown, to: unknown): FileChange['action'] {
  return !from ? 'create' : !to ? 'delete' : 'update';
}

function namesIn(before: ReadonlyMap<string, unknown>, after: ReadonlyMap<string, unknown>): string[] {
  return [...new Set([...before.keys(), ...after.keys()])].sort();
}
