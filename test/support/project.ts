import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './run';
import { folderWith } from './synth';

/** A project's folder, from which this checkout and its packages can be imported as if they were installed. */
export function projectWith(files: Record<string, string | Uint8Array>): string {
  const outer = folderWith(Object.fromEntries(Object.entries(files).map(([path, text]) => [`app/${path}`, text])));
  mkdirSync(join(outer, 'app'), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(outer, 'node_modules'), 'junction');
  symlinkSync(join(ROOT, 'examples/node_modules'), join(outer, 'app/node_modules'), 'junction');
  return join(outer, 'app');
}
