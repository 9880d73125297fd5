import { spawnSync } from 'node:child_process';

export default function setup(): void {
  if (spawnSync('go', ['version']).status !== 0) {
    throw new Error('These tests need Go on the PATH. Install it, or run `.ci/run languages`, which does.');
  }
}
