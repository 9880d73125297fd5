import { existsSync } from 'node:fs';
import { join } from 'node:path';

/** Where `.ci/run sources` installs what this tier needs. */
export const SOURCES_ASSETS = process.env.SOURCES_ASSETS ?? join(__dirname, '../../../.cache/sources');

/** The path of something in there. */
export function installed(path: string): string {
  const found = join(SOURCES_ASSETS, path);
  if (existsSync(found)) return found;
  throw new Error(`${found} is missing. Run ".ci/run sources", which installs it, or set SOURCES_ASSETS.`);
}

/** The Node of the pods' image. The clients do not all run on the oldest Node that the tools support. */
export function podNode(): string {
  return process.env.SOURCES_NODE ?? installed('node/bin/node');
}
