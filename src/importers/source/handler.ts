import { posix } from 'node:path';
import { deflateSync } from 'node:zlib';
import { SourceFiles } from './files';
import { NODE_EXTENSIONS, providePackages, readDependencies, traceImports } from './node';
import { settleRequirements } from './python';
import { holdsCredential } from '../input/credentials';
import { Field } from '../input/field';
import { FunctionModel, HandlerStyle, Language, SourceCode } from '../model';
import { Project } from '../project';

/** A handler as its platform describes it. */
export interface Handler {
  readonly language: Language;
  readonly style: HandlerStyle;
  /** The language's version, if the input gives one, and where it does. */
  readonly version?: { readonly number: string; readonly field: Field };
  /** The paths that the entry may have, with or without an extension. */
  readonly entries: readonly string[];
  /** The export, if it is not the usual one for the style. */
  readonly name?: string;
  /** What its folder in the project is called. */
  readonly folder: string;
  /** Where the input says what the code is. */
  readonly origin: Field;
}

/** The file that each style loads, and in Python the functions that it looks for, when it is told neither. */
const USUAL: Readonly<
  Record<HandlerStyle, { readonly files: readonly string[]; readonly functions: readonly string[] }>
> = {
  OPENFAAS: { files: ['handler.js', 'handler.py'], functions: ['handle'] },
  OPENFAAS_CLASSIC: { files: ['handler.js', 'handler.py'], functions: ['handle'] },
  OPENFAAS_FLASK: { files: ['handler.py'], functions: ['handle'] },
  FISSION: { files: ['index.js', 'main.py'], functions: ['main'] },
  KUBELESS: { files: [], functions: ['handler'] },
  JS_FUNCTION: { files: ['index.js'], functions: [] },
  KNATIVE_FUNC: { files: ['index.js', 'function/func.py'], functions: ['new', 'main', 'handle'] },
};

/** Leaves room in a ConfigMap's 1 MiB for packages. */
const MAX_COMPRESSED_BYTES = 700 * 1024;
const OLD_CODE_FOLDER = /(?<=['"`])\/(userfunc|kubeless|home\/app\/function)\b/;
const LOCK_FILE = /(^|\/)(package-lock\.json|pnpm-lock\.yaml|\w+\.lock)$/;

export function findEntry({ contents }: SourceFiles, { entries, language }: Handler): string | undefined {
  const extensions = language === 'node' ? NODE_EXTENSIONS : ['.py'];
  const index = language === 'node' ? '/index.js' : '/__init__.py';
  return entries
    .flatMap((entry) => [entry, ...extensions.map((extension) => entry + extension), entry + index])
    .map((path) => posix.normalize(path))
    .find((path) => extensions.includes(posix.extname(path)) && contents.get(path)?.toString().trim());
}

/** Copies a handler into the project, and makes it the function's code. */
export async function useSource(
  project: Project,
  fn: FunctionModel,
  handler: Handler,
  files: SourceFiles,
  entry: string,
): Promise<void> {
  const { origin, language } = handler;
  const { contents } = files;
  const versions = language === 'node' ? readDependencies(contents, origin) : new Map();
  const folder = copyFiles(project, handler.folder, files, origin);

  const imports = language === 'node' ? await traceImports(contents, entry) : undefined;
  const isCode = (path: string): boolean =>
    typeof imports === 'object' ? imports.files.has(path) : path.endsWith('.py');
  const problem =
    typeof imports === 'string' ? imports : missingExport(contents.get(entry)!.toString(), entry, handler);
  if (problem !== undefined) {
    origin.supply(`A placeholder stands in for ${folder}, as ${problem}. Put it right, or build an image.`, 'code');
    return;
  }
  for (const [path, content] of [...contents].filter(([file]) => isCode(file))) {
    const [oldFolder] = OLD_CODE_FOLDER.exec(content.toString()) ?? [];
    if (oldFolder) {
      origin.supply(`${path} names ${oldFolder}, where the code no longer is. Use a path from its own file.`, 'code');
    }
  }
  // Synth would take handler.ts before handler.js.
  const hasTwin = entry.endsWith('.js') && contents.has(entry.replace(/js$/, 'ts'));
  const described = describe(handler, folder, entry);
  const { native, ...packages } =
    typeof imports === 'object'
      ? providePackages(imports, versions, project.folders, origin)
      : settleRequirements(contents, entry, handler.style, origin);
  const reason =
    native.length > 0 ? `needs ${native.join(', ')}` : isTooLarge(contents) && 'is too large for a ConfigMap';
  if (reason) {
    origin.supply(
      `${folder} ${reason}, so it goes into an image. Name a repository that the cluster can pull from.`,
      'imageRepository',
    );
  }
  fn.code = { ...described, ...(hasTwin && { entry }), ...packages, needsImage: Boolean(reason) };
}

/** Puts a handler that fails where the missing one belongs, so that copying the real files over it is all that is left. */
export function useStub(
  project: Project,
  fn: FunctionModel,
  handler: Handler,
  cause: string,
  files = new SourceFiles(),
): void {
  const { language, style, name, origin } = handler;
  const extension = language === 'node' ? '.js' : '.py';
  const [given = ''] = handler.entries;
  const stem = /^\w[\w-]*(\/\w[\w-]*)*(\.js|\.py)?$/.test(given) ? given.replace(/\.(js|py)$/, '') : 'main';
  const entry = stem + extension;
  const message = 'The code of this function was not imported.';
  const stub =
    language === 'node'
      ? `${name === undefined || name === 'default' ? 'module.exports' : `exports.${name}`} = () => {\n  throw new Error('${message}');\n};\n`
      : `def ${name ?? USUAL[style].functions[0]}(*_):\n    raise NotImplementedError("${message}")\n`;
  files.contents.set(
    entry,
    Buffer.from(`${language === 'node' ? '//' : '#'} TODO(supply): replace this placeholder.\n${stub}`),
  );
  if (language === 'node') readDependencies(files.contents, origin);
  // Functions that shared a missing source need a stub each, for their own export.
  const folder = copyFiles(project, fn.name, files, origin);
  origin.supply(`${cause}. Put the code in place of ${folder}/${entry}, which is a placeholder.`, 'code');
  fn.code = {
    ...describe(handler, folder, entry),
    exclude: language === 'python' ? settleRequirements(files.contents, entry, style, origin).exclude : [],
  };
}

/** For code that cannot run here as source, and that has no image. */
export function noteUnported(field: Field, what: string, source?: string, obstacle?: string): void {
  field.supply(
    `${whyNoSource(what, obstacle)}, so a placeholder answers 501. Build a program that serves HTTP` +
      `${source === undefined ? '' : ` from ${source}`}, and use Runtime.server() or Code.fromImage().`,
    'code',
  );
}

/** @param obstacle Set if the language has a runtime: why this code cannot use it, as a clause. */
export function whyNoSource(what: string, obstacle?: string): string {
  return obstacle === undefined ? `${what} has no runtime here` : `${what} is not run from source, as ${obstacle}`;
}

/** Gives the folder that the files are in. */
export function copyFiles(project: Project, name: string, { contents, withheld }: SourceFiles, origin: Field): string {
  for (const [reason, paths] of withheld) {
    const shown = [...paths.slice(0, 5), ...(paths.length > 5 ? [`${paths.length - 5} more`] : [])].join(', ');
    origin.supply(`Not copied, as each ${reason}: ${shown}. Mount what the code needs.`, 'code');
  }
  for (const [path, content] of contents) {
    // A list of packages is a setting, which may name a private index with its password.
    if (/(^|\/)(requirements[^/]*\.txt|pyproject\.toml|package\.json|Gemfile)$/.test(path) || LOCK_FILE.test(path)) {
      const text = content.toString('latin1');
      const clean = text.replace(/(:\/\/)(?!git@|\$\{)[^\s/@"']+@/g, '$1');
      if (clean === text) continue;
      contents.set(path, Buffer.from(clean, 'latin1'));
      origin.supply(
        `A login was taken out of an address in ${path}. Give it to the package manager in its own settings.`,
        'code',
      );
    } else if (!/\.md$/i.test(path) && !content.includes(0) && holdsCredential(content.toString('latin1'))) {
      origin.supply(
        `${path} was copied as it is, and seems to have a credential in it. Read that from a Secret: code ships in a ConfigMap.`,
        'code',
      );
    }
  }
  return project.folders.add(name, contents);
}

function describe({ language, style, version, name }: Handler, folder: string, entry: string): SourceCode {
  const isOld = Number(version?.number ?? 24) <= 22;
  const [runtime, number] =
    language === 'python'
      ? (['PYTHON_3_13', '3.13'] as const)
      : isOld
        ? (['NODE_22', '22'] as const)
        : (['NODE_24', '24'] as const);
  if (version !== undefined && !`${number}.`.startsWith(`${version.number}.`)) {
    const title = language === 'node' ? 'Node' : 'Python';
    const advice =
      language === 'python' && version.number.startsWith('2')
        ? 'Port it if it is Python 2 only.'
        : 'Check that it still works.';
    version.field.guess(`The code ran on ${title} ${version.number}, and now runs on ${number}. ${advice}`, 'runtime');
  }
  return {
    kind: 'source',
    folder,
    runtime,
    style,
    handler: name,
    entry: USUAL[style].files.includes(entry) ? undefined : entry,
  };
}

function missingExport(text: string, entry: string, { language, style, name }: Handler): string | undefined {
  const names = name !== undefined ? [name] : language === 'python' ? USUAL[style].functions : ['default'];
  const isFound = names.some((candidate) =>
    candidate === 'default' ? /\bexports?\b/.test(text) : text.includes(candidate),
  );
  const passesOn = /(import|export)\s*\*|exports\s*=\s*require\(/.test(text);
  return isFound || passesOn
    ? undefined
    : `${entry} does not define ${names[0] === 'default' ? 'a handler' : `"${names[0]}"`}`;
}

function isTooLarge(contents: ReadonlyMap<string, Buffer>): boolean {
  const shipped = [...contents].filter(([path]) => !LOCK_FILE.test(path));
  return (
    shipped.reduce((sum, [path, content]) => sum + deflateSync(content).length + path.length, 0) > MAX_COMPRESSED_BYTES
  );
}
