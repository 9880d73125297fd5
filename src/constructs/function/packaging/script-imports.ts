import { existsSync, statSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { posix, resolve } from 'node:path';
import { Asset } from './asset';
import { packageNameOf } from './native-packages';
import { findUses } from './path-uses';
import { patternFor } from '../../../rules/git-ignore';
import { InputError, show } from '../../core/checks/checker';

const ENDINGS = ['', '.js', '.json', '.ts', '/index.js', '/index.ts'];

/** The file on this machine that a relative specifier leads to. Both paths are relative to `folder`. */
export function fileImported(folder: string, script: string, specifier: string): string | undefined {
  if (!specifier.startsWith('.')) return undefined;
  const isFile = (path: string): boolean => existsSync(path) && statSync(path).isFile();
  return ENDINGS.map((ending) => posix.join(posix.dirname(script), specifier + ending)).find((path) =>
    isFile(resolve(folder, path)),
  );
}

export function packageImported(specifier: string): string | undefined {
  return /^[.#/]/.test(specifier) || isBuiltin(specifier) ? undefined : packageNameOf(`node_modules/${specifier}`);
}

/** The scripts that an unbundled entry leads to, and the packages that they import. Refuses an import that leaves the asset. */
export function followImports({ folder, entry, files, rules }: Asset): { scripts: string[]; packages: Set<string> } {
  const [scripts, packages] = [new Set([entry]), new Set<string>()];
  // A set visits what is added to it on the way.
  for (const script of scripts) {
    for (const specifier of findUses(files.get(script)!.toString(), posix.basename(script)).imports) {
      const [name, file] = [packageImported(specifier), fileImported(folder, script, specifier)];
      if (name !== undefined) packages.add(name);
      if (file === undefined || file.includes('node_modules/')) continue;
      if (files.has(file) && /\.[cm]?[jt]s$/.test(file)) scripts.add(file);
      const inner = file.replace(/^(\.\.\/)+/, '');
      if (inner === file || rules.isExcluded(inner)) continue;
      throw new InputError(
        `${show(script)} imports ${show(specifier)}, which is outside the asset. Give Code.fromAsset() a folder that holds both, ` +
          `with \`entry\`. If the code can do without it, set exclude: ${show([patternFor(inner)])}.`,
      );
    }
  }
  return { scripts: [...scripts], packages };
}
