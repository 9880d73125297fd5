import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, posix, relative, sep } from 'node:path';
import { mainFor } from './main';
import { moduleFilesOf } from './modules';
import { isVendored, listPackages, LocalPackages } from './packages';
import { readText, Sources, sourcesOf } from './sources';
import { Toolchain } from './toolchain';
import { GoBuild, GoSource } from '../../../../contract/go-build';
import { DEFAULT_PLATFORMS, Platform, PLATFORMS } from '../../../../contract/image-build';
import { isInside } from '../../../../rules/paths';
import { compareText } from '../../../../rules/text';
import { foldersUp } from '../npm/project';

export interface ProgramRequest {
  /** That of the package: an absolute path with no links in it. */
  readonly folder: string;
  /** Set if only this file of the folder is meant, as with `go run FILE`. */
  readonly file?: string;
  /** What the user calls it. */
  readonly shown: string;
  readonly handler?: string;
  /** Why a handler will not do, as a sentence. */
  readonly mustBeProgram?: string;
  readonly platforms?: readonly Platform[];
}

export interface GoProgram {
  readonly build: GoBuild;
  /** The files of the build that are on this machine. */
  readonly sources: Sources;
  /** The files and folders in which an edit may change it. */
  readonly inputs: readonly string[];
}

/** The module of code that has no go.mod. */
const OWN_MODULE = 'function';

/** Reads all that a Go program is made from. It compiles nothing, and writes nothing among the user's files. */
export function readProgram(request: ProgramRequest): GoProgram {
  const { folder, file, shown, handler, mustBeProgram } = request;
  const go = new Toolchain(folder);
  const ownGoMod = `module ${OWN_MODULE}\n\ngo ${go.languageVersion}\n`;
  const modules = moduleFilesOf(go);
  const { root, shipped, onThisMachine } = packagesOf(go, request, ownGoMod);
  const sources: Sources = new Map([
    ...modules.files.map((path) => [path, readText(path)] as const),
    ...sourcesOf(shipped),
  ]);

  const texts = root.GoFiles!.map((name) => `${sources.get(join(folder, name))!.content}`);
  const importPath = file === undefined ? root.ImportPath : importPathOf(go, sources);
  const main = mainFor({ shown, name: root.Name!, importPath, texts }, handler, mustBeProgram);
  const generated: Sources = new Map();
  if (go.goMod === undefined) generated.set(join(folder, 'go.mod'), { content: Buffer.from(ownGoMod) });
  if (main !== undefined) generated.set(join(folder, main.path), { content: Buffer.from(main.text) });

  const local: Sources = new Map([...sourcesOf(onThisMachine)].filter(([path]) => !sources.has(path)));
  const places = [...modules.passed, ...modules.files, ...[...shipped, ...onThisMachine].map(({ Dir }) => Dir!)];
  const top = foldersUp(folder).find((candidate) => places.every((place) => isInside(candidate, place)))!;
  const pathOf = (path: string): string => relative(top, path).replaceAll(sep, '/');
  const listed = (...all: Sources[]): GoSource[] =>
    all
      .flatMap((some) => [...some].map(([path, { content }]) => [pathOf(path), content] as const))
      .sort(([a], [b]) => compareText(a, b));
  return {
    build: {
      kind: 'go',
      settings: go.settings,
      flags: go.flags,
      sources: listed(sources, generated),
      localSources: listed(local),
      folder: pathOf(folder),
      main: `./${posix.dirname(main?.path ?? '')}`,
      work: go.goWork && pathOf(go.goWork),
    },
    sources,
    inputs: [...modules.files, ...new Set(shipped.filter((one) => !isVendored(one)).map(({ Dir }) => Dir!))],
  };
}

export function inTemporaryFolder<T>(work: (folder: string) => T): T {
  const folder = mkdtempSync(join(tmpdir(), 'cdk8s-fn-go-'));
  try {
    return work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Code with no go.mod is shown one through an overlay. */
function packagesOf(go: Toolchain, { folder, file, platforms }: ProgramRequest, ownGoMod: string): LocalPackages {
  const targets = (platforms ?? DEFAULT_PLATFORMS).map((name) => ({ os: 'linux', ...PLATFORMS[name] }));
  const list = (...flags: string[]): LocalPackages => listPackages(go, [...flags, `./${file ?? ''}`], targets);
  if (go.goMod !== undefined) return list();
  return inTemporaryFolder((scratch) => {
    const [goMod, overlay] = [join(scratch, 'mod'), join(scratch, 'overlay')];
    writeFileSync(goMod, ownGoMod);
    writeFileSync(overlay, JSON.stringify({ Replace: { [join(folder, 'go.mod')]: goMod } }));
    return list(`-overlay=${overlay}`);
  });
}

/** Go gives a single file no import path. In the copy, the file is all that its folder has. */
function importPathOf({ goMod, folder }: Toolchain, sources: Sources): string {
  if (goMod === undefined) return OWN_MODULE;
  const [, module] = /^\s*module\s+"?([^\s"]+)/m.exec(`${sources.get(goMod)?.content}`) ?? [];
  return posix.join(module ?? OWN_MODULE, relative(dirname(goMod), folder).replaceAll(sep, '/'));
}
