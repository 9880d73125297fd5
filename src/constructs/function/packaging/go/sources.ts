import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isVendored } from './packages';
import { GoPackage } from './toolchain';

export interface SourceFile {
  readonly content: Buffer;
  readonly isEmbedded?: boolean;
  readonly isVendored?: boolean;
}

/** By absolute path. */
export type Sources = Map<string, SourceFile>;

/** The files that the compiler reads. */
export function sourcesOf(packages: readonly GoPackage[]): Sources {
  const sources: Sources = new Map();
  const add = (one: GoPackage, names: readonly string[] = [], read: (path: string) => SourceFile): void => {
    for (const path of names.map((name) => join(one.Dir!, name))) {
      if (!sources.has(path)) sources.set(path, { ...read(path), isVendored: isVendored(one) });
    }
  };
  // First, as a source that is also embedded must stay as it is.
  for (const one of packages) add(one, one.EmbedFiles, (path) => ({ content: readFileSync(path), isEmbedded: true }));
  for (const one of packages) {
    const { GoFiles = [], SFiles = [], HFiles = [], SysoFiles = [], Name, Dir } = one;
    const profile = Name === 'main' && existsSync(join(Dir!, 'default.pgo')) ? ['default.pgo'] : [];
    add(one, [...GoFiles, ...SFiles, ...HFiles], readText);
    add(one, [...SysoFiles, ...profile], (path) => ({ content: readFileSync(path) }));
  }
  return sources;
}

/** A Windows checkout gives the same program, so it must give the same tag. Other bytes are left for Go to judge. */
export function readText(path: string): SourceFile {
  const text = readFileSync(path, 'latin1');
  return { content: Buffer.from(text.replace(/^\xef\xbb\xbf/, '').replaceAll('\r\n', '\n'), 'latin1') };
}
