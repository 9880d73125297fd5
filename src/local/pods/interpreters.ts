import { spawnSync } from 'node:child_process';
import { Unavailable } from '../errors';

export interface Interpreter {
  readonly path: string;
  /** As an image's tag has it: `24` or `3.13`. */
  readonly version: string;
}

const PYTHON_NAMES = ['python3', 'python'];
const DESCRIBE_PYTHON =
  'import sys; assert sys.version_info >= (3, 11); print("%d.%d" % sys.version_info[:2], sys.executable)';

let python: Interpreter | undefined;

/** What runs a function on this machine, in place of its image. */
export function interpreterFor(language: string): Interpreter {
  if (language === 'node') return { path: process.execPath, version: process.versions.node.split('.')[0] };
  return (python ??= findPython());
}

/** The program itself: a version manager's shim would not work in a pod's few variables. */
function findPython(): Interpreter {
  for (const name of PYTHON_NAMES) {
    const { status, stdout } = spawnSync(name, ['-c', DESCRIBE_PYTHON], { encoding: 'utf8' });
    const [, version, path] = (status === 0 && /^(\S+) (.+)/.exec(stdout)) || [];
    if (path !== undefined) return { path, version };
  }
  throw new Unavailable('A Python function needs python3, version 3.11 or later, on PATH. Install it.');
}
