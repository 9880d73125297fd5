import { basename, dirname, join, relative } from 'node:path';
import ignore from 'ignore';
import { Specs } from './specs';
import { Field } from '../input/field';
import { readBytes, Tree } from '../input/tree';
import { FunctionModel } from '../model';
import { isZip, listFolder, SourceFiles } from '../source/files';
import { findEntry, Handler } from '../source/handler';

interface Archive {
  readonly files: SourceFiles;
  readonly entry: string;
}

/** How the code of one language is recognized. */
export interface EntryFinder {
  /** What a file is called that comes with no name. */
  readonly loneFile: string;
  /** What the name of a file or folder starts with, in a folder that may be the source of a missing zip. */
  readonly stem: string;
  /** @param isGuess The files may be another function's. */
  entryIn(files: SourceFiles, isGuess?: boolean): string | undefined;
}

const SCHEME = 'archive://';

/** The files of a Package, or why they cannot be had. */
export function findArchive(
  tree: Tree,
  fn: FunctionModel,
  spec: Field,
  specs: Specs,
  finder: EntryFinder,
): Archive | string {
  // The source is what a person wrote, and the deployment may be built from it.
  const isGiven = (field: Field): boolean => field.get('url').isSet || field.get('literal').isSet;
  const archive = isGiven(spec.get('source')) ? spec.get('source') : spec.get('deployment');
  spec.ignore('source', 'deployment');

  const literal = archive.get('literal').text();
  if (literal !== undefined) {
    return (
      withEntry(unpack(finder.loneFile, Buffer.from(literal, 'base64')), finder) ?? 'The package has no such entry file'
    );
  }
  const url = archive.get('url');
  if (!url.peek()?.startsWith(SCHEME)) return 'The code is not in a local archive, and nothing is downloaded';
  const name = Field.of(url, url.peek()!.slice(SCHEME.length));
  const upload = specs.take(fn, 'ArchiveUploadSpec', name);
  return upload === undefined ? `The archive ${name.shown} is not in the input` : readUpload(tree, upload.root, finder);
}

function readUpload(outer: Tree, upload: Field, finder: EntryFinder): Archive | string {
  const include = upload.get('include');
  const globs = include.items().flatMap((item) => item.text()?.replaceAll('\\', '/') ?? []);
  const excluded = ignore().add(
    upload
      .get('exclude')
      .items()
      .flatMap((item) => item.text()?.replace(/^\.\//, '') ?? []),
  );
  const isExcluded = (root: string, path: string): boolean =>
    ignore.isPathValid(relative(root, path)) && excluded.ignores(relative(root, path));
  const rootdir = upload.get('rootdir').text() ?? '';

  // Paths start at the parent of the specs folder. A file may also be deeper in that folder, or not in one at all.
  const folder = dirname(upload.place.file.path);
  const specsFolder = /^.*(^|[/\\])\.?specs?(?=[/\\]|$)/.exec(folder)?.[0] ?? folder;
  const tree = outer.reaching(join(specsFolder, '..'));
  const roots = [join(specsFolder, '..'), folder].map((root) => join(root, rootdir));

  for (const root of roots) {
    const matches = globs.map((glob) => expand(tree, root, glob.split('/')).filter((path) => !isExcluded(root, path)));
    const archive = withEntry(collect(tree, matches.flat()), finder);
    if (archive === undefined) continue;
    for (const glob of globs.filter((_, index) => matches[index].length === 0)) {
      include.supply(`Nothing matches ${JSON.stringify(glob)}. Add those files to the function's folder.`, 'code');
    }
    return archive;
  }

  // A zip is seldom committed, but the folder that it was made from is.
  const zip = globs.length === 1 && globs[0].endsWith('.zip') ? globs[0] : undefined;
  const guesses =
    zip === undefined
      ? []
      : [zip.replace(/\.zip$/, ''), zip.replace(/[-_]\w+\.zip$/, ''), join(dirname(zip), 'src'), dirname(zip)];
  for (const path of roots.flatMap((root) => guesses.map((guess) => join(root, guess)))) {
    const isLikely = tree.kindAt(path) === 'folder' && listFolder(path).some((name) => name.startsWith(finder.stem));
    const files = isLikely ? new SourceFiles().addFrom(tree, path) : undefined;
    const entry = files && finder.entryIn(files, true);
    if (files === undefined || entry === undefined) continue;
    include.guess(
      `${zip} is not there, so the folder ${tree.fileAt(path).name || '.'} was taken for what it held.`,
      'code',
    );
    return { files, entry };
  }
  return `The handler was not found in ${globs.join(', ') || 'the archive'}`;
}

/** Fission puts each match at the top of the archive, and takes a lone zip for the archive itself. */
function collect(tree: Tree, paths: readonly string[]): SourceFiles | undefined {
  if (paths.length === 1 && tree.kindAt(paths[0]) === 'file') return unpack(basename(paths[0]), readBytes(paths[0]));
  const files = new SourceFiles();
  paths.forEach((path) => files.addFrom(tree, path, basename(path)));
  return files;
}

function unpack(name: string, content: Buffer): SourceFiles | undefined {
  return isZip(content) ? new SourceFiles().addZip(content) : new SourceFiles().add(name, content);
}

function withEntry(files: SourceFiles | undefined, finder: EntryFinder): Archive | undefined {
  const entry = files && finder.entryIn(files);
  return entry === undefined ? undefined : { files: files!, entry };
}

export function finderOf(handler: Handler): EntryFinder {
  return {
    loneFile: handler.language === 'node' ? 'index.js' : 'main.py',
    stem: handler.entries[0].split('/')[0],
    entryIn: (files, isGuess) => (isGuess ? findEntry(files, handler) : findAnyEntry(files, handler)),
  };
}

/** A lone source file is the entry, whatever it is called. */
function findAnyEntry(files: SourceFiles, handler: Handler): string | undefined {
  const paths = [...files.contents.keys()];
  const sources = paths.filter((path) => (handler.language === 'node' ? /\.[cm]?js$/ : /\.py$/).test(path));
  const tops = new Set(paths.map((path) => path.split('/')[0]));
  const entries = [
    ...handler.entries,
    ...(tops.size === 1 ? [...tops].map((top) => `${top}/${handler.entries[0]}`) : []),
    ...(sources.length === 1 ? sources : []),
  ];
  return findEntry(files, { ...handler, entries });
}

function expand(tree: Tree, folder: string, [segment, ...rest]: readonly string[]): string[] {
  if (segment === undefined) return tree.kindAt(folder) === undefined ? [] : [folder];
  if (!/[*?]/.test(segment)) return expand(tree, join(folder, segment), rest);
  if (tree.kindAt(folder) !== 'folder') return [];
  const pattern = ignore({ ignorecase: false }).add(`/${segment}`);
  return listFolder(folder)
    .filter((name) => !/^\.+$/.test(name) && pattern.ignores(name))
    .flatMap((name) => expand(tree, join(folder, name), rest));
}
