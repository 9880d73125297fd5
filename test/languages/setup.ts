import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';

export const ASSETS = process.env.LANGUAGES_ASSETS ?? join(__dirname, '../../.cache/languages');

export default function setup(): void {
  if (spawnSync('go', ['version']).status !== 0 || !existsSync(join(ASSETS, 'python/mangum'))) {
    throw new Error('These tests need Go, and what test/languages/install installs. `.ci/run languages` does both.');
  }
}
