import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';

export default function setup(): void {
  const python = (...args: string[]) => spawnSync('python3', args, { encoding: 'utf8' });
  const version = python('--version');
  if (version.status !== 0) throw new Error('These tests need python3, 3.11 or later, on the PATH. None was found.');
  if (python('-c', 'import sys; sys.exit(sys.version_info < (3, 11))').status !== 0) {
    throw new Error(`These tests need python3 to be 3.11 or later. The one on the PATH is ${version.stdout.trim()}.`);
  }
  if (python('-m', 'pip', '--version').status !== 0) {
    throw new Error(
      'These tests need pip for python3. Install it with `python3 -m ensurepip` or your package manager.',
    );
  }
  if (!existsSync(join(__dirname, '../../dist/pod/python'))) {
    throw new Error('These tests run the built runtime, which is missing. Run `npm run compile` first.');
  }
}
