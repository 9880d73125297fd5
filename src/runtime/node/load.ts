import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { openCodeFolder } from './code-folder';
import type { JobHandler } from './handler';
import type { RuntimeConfig } from '../../contract/runtime-config';

export async function loadHandler({ entry, handler }: RuntimeConfig): Promise<JobHandler> {
  const folder = await openCodeFolder();
  const file = join(folder, entry);
  if (!existsSync(file)) throw new Error(`The code has no file ${entry}. Check the function's entry.`);
  process.chdir(folder);
  // `import` could load CommonJS too, but it misses exports that it cannot see in the text, and starts slower.
  const loaded: unknown = file.endsWith('.cjs') ? createRequire(file)(file) : await import(pathToFileURL(file).href);
  const exported: Record<string, unknown> = Object(loaded);
  if (typeof exported[handler] === 'function') return exported[handler] as JobHandler;
  const found =
    Object.keys(exported)
      .filter((name) => typeof exported[name] === 'function')
      .join(', ') || 'none';
  throw new Error(
    `${entry} exports no function named "${handler}". The functions it exports: ${found}. Export it, or set the function's handler.`,
  );
}
