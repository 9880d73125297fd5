// Go and shell functions, which run behind the Node runtime.
import { SourceFiles } from './files';
import { ADAPTER_FILE, adapterFor } from './go-adapters';
import { copyFiles } from './handler';
import { Field } from '../input/field';
import { FunctionModel } from '../model';
import { Project } from '../project';

export interface Program {
  readonly files: SourceFiles;
  /** What its folder in the project is called. */
  readonly folder: string;
  /** Where the input says what the code is. */
  readonly origin: Field;
}

const IMPORTS = /^import\s*(?:\([^)]*\)|.*)/gm;
/** The path of a module starts with a host. */
const MODULE_IMPORT = /"([\w-]+\.[^"]+)"/g;

/** The files of the package at the top of a folder. */
export function goFilesIn({ contents }: SourceFiles): string[] {
  return [...contents.keys()].filter((path) => /^[^/]+(?<!_test)\.go$/.test(path));
}

/** Makes a Go package the function's code. If it cannot, it changes nothing and says why, as a clause. */
export function useGo(project: Project, fn: FunctionModel, program: Program, name: string): string | undefined {
  const { files, origin } = program;
  const code = goFilesIn(files)
    .map((path) => files.contents.get(path)!.toString())
    .join('\n');
  if (code === '') return 'its Go source is not there';
  const served = /^[A-Za-z_]\w*$/.test(name) ? adapterFor(code, name) : undefined;
  if (served === undefined) return 'its handler has a form that cannot be called here';
  const own = /^module\s+(\S+)/m.exec(files.contents.get('go.mod')?.toString() ?? '')?.[1];
  const imported = [...(code.match(IMPORTS) ?? []).join().matchAll(MODULE_IMPORT)].map(([, path]) => path);
  const isPinned = ['go.sum', 'vendor/modules.txt'].some((path) => files.contents.has(path)) && own !== undefined;
  if (!isPinned && imported.some((path) => own === undefined || !path.startsWith(own))) {
    return 'it uses modules and has no go.sum (`go mod tidy` writes one)';
  }
  if (served.text !== undefined) files.add(ADAPTER_FILE, Buffer.from(served.text));
  const folder = copyFiles(project, program.folder, files, origin);
  origin.supply(
    `${folder} is Go, so it goes into an image. Name a repository that the cluster can pull from.`,
    'imageRepository',
  );
  fn.code = {
    kind: 'go',
    folder,
    handler: ['Handler', 'Handle'].includes(served.handler) ? undefined : served.handler,
  };
  return undefined;
}

/** Makes a script that reads the body from standard input the function's code. */
export function useScript(
  project: Project,
  fn: FunctionModel,
  { files, folder, origin }: Program,
  entry: string,
): void {
  const isBash = !/^#!.*\bsh\b/.test(files.contents.get(entry)!.toString());
  const [image, shell] = isBash ? ['bash:5', 'bash'] : ['alpine:3', 'sh'];
  fn.code = { kind: 'script', path: copyFiles(project, folder, files, origin), entry, image, shell };
  origin.guess(
    `The script runs in ${image}, finds the request in Http_ variables, and stops at the first command that fails. Name an image with the programs that it calls.`,
    'runtime',
  );
}
