import { createHash } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { type ChokidarOptions, type FSWatcher, watch } from 'chokidar';

export interface SourceWatcher {
  /** Settles once every file is being watched. */
  readonly ready: Promise<void>;
  /** Also watches these files or folders, wherever they are. */
  add(paths: readonly string[]): void;
  close(): void;
}

/** Outlasts the 50 ms in which chokidar drops a file's further changes, such as the write after a truncation. */
const SETTLE_MS = 60;
const IGNORED_NAME = /^(node_modules|__pycache__|__snapshots__|\.(?!env).*|.*(~|\.log|\.tmp|\.tsbuildinfo))$/;

/** Tells of the files of a project that were edited, added or removed, by their absolute paths. */
export function watchSources(
  folder: string,
  onChange: (files: string[]) => void,
  onError: (error: Error) => void = () => undefined,
): SourceWatcher {
  const roots = new Set([resolve(folder)]);
  const digests = new Map<string, string>();
  const touched = new Map<string, boolean>();
  const watchers: FSWatcher[] = [];
  let isClosed = false;
  let timer: NodeJS.Timeout | undefined;

  // An app that writes a file as it runs would otherwise be run for ever.
  const hasChanged = (file: string): boolean => digests.get(file) !== digests.set(file, digestOf(file)).get(file);
  // An edit of many files is told of once, but a file that never rests must not hold back the others.
  const touch = (file: string): void => {
    const isRepeat = touched.has(file);
    touched.set(file, isRepeat);
    if (isRepeat) return;
    clearTimeout(timer);
    timer = setTimeout(report, SETTLE_MS);
  };
  const report = (): void => {
    const files = [...touched];
    touched.clear();
    // Such a file may not have settled, so it is looked at once more.
    for (const [file] of files.filter(([, isRepeat]) => isRepeat)) touch(file);
    const changed = files.map(([file]) => file).filter(hasChanged);
    if (changed.length > 0) onChange(changed);
  };
  const open = (path: string, options: ChokidarOptions): FSWatcher => {
    const watcher = watch(path, { ignoreInitial: true, followSymlinks: false, ...options });
    watchers.push(watcher);
    return watcher
      .on('error', (error) => onError(error as Error))
      .on('all', (event, file) => {
        if (!event.endsWith('Dir')) touch(resolve(file));
      });
  };
  // A file is watched through its folder, as it may not exist yet, or be saved by replacing it.
  const openRoot = (root: string): FSWatcher =>
    statSync(root, { throwIfNoEntry: false })?.isDirectory()
      ? open(root, { ignored: (path) => resolve(path) !== root && isIgnored(path) })
      : open(dirname(root), { depth: 0, ignored: (path) => ![root, dirname(root)].includes(resolve(path)) });

  const first = openRoot(resolve(folder));
  return {
    ready: new Promise((done) => first.once('ready', done)),
    add(paths: readonly string[]): void {
      for (const root of paths.map((path) => resolve(path))) {
        if (!roots.has(root) && !isClosed) openRoot(root);
        roots.add(root);
      }
    },
    close(): void {
      isClosed = true;
      clearTimeout(timer);
      watchers.forEach((watcher) => void watcher.close());
    },
  };
}

function isIgnored(path: string): boolean {
  return IGNORED_NAME.test(basename(path)) || existsSync(join(path, 'pyvenv.cfg'));
}

function digestOf(file: string): string {
  try {
    return createHash('sha256').update(readFileSync(file)).digest('hex');
  } catch {
    return 'unreadable';
  }
}
