import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join, normalize, resolve } from 'node:path';
import { Toolchain } from './toolchain';
import { InputError, show } from '../../../core/checks/checker';

/** What Go reads to choose a program's modules. Paths are absolute. */
export interface ModuleFiles {
  readonly files: readonly string[];
  /** The highest folders that their relative paths pass through, which a copy must have too. */
  readonly passed: readonly string[];
}

export function moduleFilesOf(go: Toolchain): ModuleFiles {
  const { goMod, goWork } = go;
  if (goMod === undefined) return { files: [], passed: [] };
  const passed: string[] = [];
  const modulesNamedIn = (file: string, kind: 'mod' | 'work'): string[] =>
    go.foldersNamedIn(file, kind).map((folder) => {
      if (isAbsolute(folder)) {
        throw new InputError(`${file} names ${show(folder)}, which other machines lack. Make that path relative.`);
      }
      passed.push(resolve(dirname(file), /^(\.\.([\\/]|$))*/.exec(normalize(folder))![0]));
      return resolve(dirname(file), folder, 'go.mod');
    });
  const main = (goWork === undefined ? [goMod] : modulesNamedIn(goWork, 'work')).filter((file) => existsSync(file));
  const modules = [...main, ...main.flatMap((file) => modulesNamedIn(file, 'mod'))];
  const files = [
    ...(goWork === undefined ? [] : [goWork, `${goWork}.sum`]),
    ...modules,
    ...main.map((file) => join(dirname(file), 'go.sum')),
    join(dirname(goWork ?? goMod), 'vendor/modules.txt'),
  ];
  return { files: [...new Set(files)].filter((file) => existsSync(file)), passed };
}
