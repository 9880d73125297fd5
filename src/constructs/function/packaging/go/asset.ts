import { existsSync, readFileSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { GoProgram, inTemporaryFolder, ProgramRequest, readProgram } from './program';
import { GO_PROGRAM } from '../../../../contract/go-build';
import { patternFor } from '../../../../rules/git-ignore';
import { isInside } from '../../../../rules/paths';
import { InputError, show } from '../../../core/checks/checker';
import { checkShippable, readFolder, readingAsset } from '../asset';
import { AssetOptions } from '../asset-options';
import { CodePackage, SourceFile } from '../code-package';
import { FileRules, mayHoldCredentials } from '../left-out';
import { checkNoneIsLocal, LocalFiles } from '../local-files';
import { folderInProject } from '../project-folder';
import { checkNamesNoLeftOut } from '../source-checks';

export type GoOptions = Pick<ProgramRequest, 'handler' | 'mustBeProgram' | 'platforms'>;

/** What only the compiler, a test or a debugger reads. */
const NOT_DATA = [
  '*.go',
  '*.s',
  '*.syso',
  '*.pgo',
  'go.mod',
  'go.sum',
  'go.work',
  'go.work.sum',
  '/vendor/',
  'testdata/',
  '__debug_bin*',
];
const GO_EXECUTABLE = Buffer.from('\xff Go buildinf:', 'latin1');

export function packageInlineGo(text: string, options: GoOptions): CodePackage {
  return inTemporaryFolder((scratch) => {
    const folder = realpathSync(scratch);
    writeFileSync(join(folder, 'main.go'), text);
    const program = readProgram({ ...options, folder, shown: 'The inline code' });
    return { ...codeOf(program), sources: ownSources(program, folder, new FileRules([])), imports: [] };
  });
}

/** The package is compiled. The other files of a folder are data, and are shipped beside the program. */
export function packageGoAsset(path: string, { entry, exclude = [] }: AssetOptions, options: GoOptions): CodePackage {
  return readingAsset(path, () => {
    const real = realpathSync(path);
    const isFolder = statSync(real).isDirectory();
    const folder = isFolder ? real : dirname(real);
    const shown = show(entry === undefined ? path : join(path, entry));
    const program = readProgram({ ...options, ...locate(real, isFolder, entry, shown), shown });
    const rules = new FileRules(exclude);
    const sources = ownSources(program, folder, rules);
    const data = isFolder ? readData(folder, path, rules, program, sources) : undefined;
    for (const [name, content] of data?.files ?? []) sources.set(name, { content });

    const local = new LocalFiles(folder, '');
    const isPrivate = (name: string, { content }: SourceFile): boolean =>
      local.whyLocal(join(folder, name)) !== undefined || mayHoldCredentials(name, content);
    return {
      ...codeOf(program),
      ...data,
      sources,
      privateFiles: [...sources].filter((source) => isPrivate(...source)).map(([name]) => name),
      folder: folderInProject({ folder, isFolder }, path),
    };
  });
}

function codeOf({ build, inputs }: GoProgram): CodePackage {
  return {
    entry: GO_PROGRAM,
    files: new Map(),
    imports: inputs,
    needsImage: 'A Go program is too large for a ConfigMap.',
    dependencies: () => ({ dependencies: build }),
  };
}

function locate(
  real: string,
  isFolder: boolean,
  entry: string | undefined,
  shown: string,
): Pick<ProgramRequest, 'folder' | 'file'> {
  if (!isFolder && entry !== undefined) {
    throw new InputError('`entry` is for folders, and the asset is a file. Remove it, or give the folder.');
  }
  const path = resolve(real, entry ?? '');
  if (!isInside(real, path) || !existsSync(path)) {
    throw new InputError(`\`entry\` is ${show(entry)}, which is not in the asset. Name the folder of a Go package.`);
  }
  if (statSync(path).isDirectory()) return { folder: realpathSync(path) };
  if (!path.endsWith('.go')) throw new InputError(`${shown} is no Go file. Give one, or the folder of a package.`);
  // The file of an `entry` stands for its package.
  return { folder: realpathSync(dirname(path)), file: isFolder ? undefined : basename(path) };
}

/** By their path from the asset's folder. */
function ownSources({ sources }: GoProgram, folder: string, rules: FileRules): Map<string, SourceFile> {
  const own = [...sources]
    .filter(([, { isVendored }]) => !isVendored)
    .map(([path, { content }]) => [relative(folder, path).replaceAll(sep, '/'), { content }] as const);
  for (const [name, { content }] of own) checkShippable(rules, name, content);
  return new Map(own);
}

function readData(
  folder: string,
  shown: string,
  given: FileRules,
  { build, sources }: GoProgram,
  own: ReadonlyMap<string, SourceFile>,
): Pick<CodePackage, 'files' | 'largeFiles'> {
  const rules = given.withDefaults([...NOT_DATA, ...builtPrograms(folder, build.folder).map(patternFor)]);
  const { files, largeFiles, leftOut, ...found } = readFolder(folder, shown, rules);
  const locations = new Map(found.locations);
  // The program has an embedded file already.
  for (const [name] of [...locations].filter(([, path]) => sources.has(path))) {
    if (!rules.asksFor(name)) [files, largeFiles, locations].forEach((map) => map.delete(name));
  }
  if (locations.has(GO_PROGRAM)) throw new InputError(`${show(GO_PROGRAM)} is the program's name. Rename that file.`);
  checkNoneIsLocal(locations, new LocalFiles(folder, ''), rules);
  const hidden = leftOut.filter(
    (name) => given.leavesOut(name) && ![...own.keys()].some((path) => path.startsWith(name)),
  );
  checkNamesNoLeftOut({ leftOut: hidden, rules }, new Map([...own].map(([name, { content }]) => [name, content])));
  return { files, largeFiles };
}

/** What a `go build` by hand has left in the folder, which would otherwise change the tag. */
function builtPrograms(folder: string, packageFolder: string): string[] {
  const isProgram = (path: string): boolean =>
    statSync(path, { throwIfNoEntry: false })?.isFile() === true && readFileSync(path).includes(GO_EXECUTABLE);
  const goMod = join(folder, 'go.mod');
  const module = existsSync(goMod) ? /^module\s+\S*?([^\s/]+)(\/v\d+)?\s/m.exec(readFileSync(goMod, 'utf8')) : null;
  return [...new Set([basename(folder), basename(packageFolder), module?.[1] ?? '', 'main', 'bootstrap'])]
    .flatMap((name) => [name, `${name}.exe`])
    .filter((name) => isProgram(join(folder, name)));
}
