import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { openCodeFolder } from './code-folder';
import { styleOfApp, wrongStyle } from './web-app';
import type { RuntimeConfig } from '../../contract/runtime-config';
import type { JobHandler } from '../shared/handler';

export type Exports = Readonly<Record<string, unknown>>;

export async function loadHandler<T = JobHandler>(config: RuntimeConfig): Promise<T> {
  return findHandler<T>(await loadEntry(config, await openCodeFolder()), config);
}

export async function loadEntry({ entry }: RuntimeConfig, folder: string, workingFolder = folder): Promise<Exports> {
  const file = join(folder, entry);
  if (!existsSync(file)) throw new Error(`The code has no file ${entry}. Check the function's entry.`);
  process.chdir(workingFolder);
  // `import` could load CommonJS too, but it misses exports that it cannot see in the text, and starts slower.
  const loaded: unknown = file.endsWith('.cjs') ? createRequire(file)(file) : await import(pathToFileURL(file).href);
  return typeof loaded === 'function' ? { ...loaded, default: loaded } : Object(loaded);
}

/** A bundle's name means nothing to the user, who wrote no such file. */
export function describeEntry({ entry }: RuntimeConfig): string {
  return /^bundle\.[cm]js$/.test(entry) ? 'the entry file' : entry;
}

export function findHandler<T>(exported: Exports, config: RuntimeConfig): T {
  const { handler } = config;
  const entry = describeEntry(config);
  refuseWebApp(exported, entry, handler);
  if (typeof exported[handler] === 'function') return exported[handler] as T;
  const found =
    Object.keys(exported)
      .filter((name) => typeof exported[name] === 'function')
      .join(', ') || 'none';
  throw new Error(
    `The handler is missing: ${entry} exports no function named "${handler}". The functions it exports: ${found}. Export it, or set the function's handler.`,
  );
}

/** An Express app is a function too, but it would fail on every call. */
function refuseWebApp(exported: Exports, entry: string, handler: string): void {
  const candidates = handler in exported ? { [handler]: exported[handler] } : { default: exported, ...exported };
  for (const [name, value] of Object.entries(candidates)) {
    const style = styleOfApp(value);
    if (style) throw wrongStyle(entry, name, style);
  }
}
