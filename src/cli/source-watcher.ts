import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { watch } from 'chokidar';

export interface SourceWatcher {
  /** Settles once every file is being watched. */
  readonly ready: Promise<void>;
  /** Also watches these files or folders, wherever they are. */
  add(paths: readonly string[]): void;
  close(): void;
}

/** Outlasts the 50 ms in which chokidar drops a file's further changes, such as the write after a truncation. */
const SETTLE_MS = 60;
const IGNORED_NAME = /^(node_modules|__pycache__|__snapshots__|coverage|\.(?!env).*|.*(~|\.log|\.tmp|\.tsbuildinfo))$/;

/** Tells of the files of a project that were edited, added or removed, by their absolute paths. */
export function watchSources(
  folder: string,
  onChange: (files: string[]) => void,
  onError: (error: Error) => void = () => undefined,
): SourceWatcher {
  const roots = new Set([resolve(folder)]);
  const digests = new Map<string, string>();
  const touched = new Set<string>();
  let timer: NodeJS.Timeout | undefined;

  // An app that writes a file as it runs would otherwise be run for ever.
  const hasChanged = (file: string): boolean => digests.get(file) !== digests.set(file, digestOf(file)).get(file);
  const report = (): void => {
    const changed = [...touched].filter(hasChanged);
    touched.clear();
    if (changed.length > 0) onChange(changed);
  };
  const isIgnored = (path: string): boolean =>
    !roots.has(resolve(path)) && (IGNORED_NAME.test(basename(path)) || existsSync(join(path, 'pyvenv.cfg')));

  const watcher = watch([...roots], { ignoreInitial: true, followSymlinks: false, ignored: isIgnored })
    .on('error', (error) => onError(error as Error))
    .on('all', (event, path) => {
      if (event.endsWith('Dir')) return;
      touched.add(resolve(path));
      clearTimeout(timer);
      timer = setTimeout(report, SETTLE_MS);
    });
  return {
    ready: new Promise((done) => watcher.once('ready', done)),
    add(paths: readonly string[]): void {
      const added = paths.map((path) => resolve(path)).filter((path) => !roots.has(path));
      added.forEach((path) => roots.add(path));
      if (added.length > 0) watcher.add(added);
    },
    close(): void {
      clearTimeout(timer);
      void watcher.close();
    },
  };
}

function digestOf(file: string): string {
  try {
    return createHash('sha256').update(readFileSync(file)).digest('hex');
  } catch {
    return 'unreadable';
  }
}
