import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import type { Workspace } from './workspace';
import type { Host } from '../../contract/pod-layout';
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
export function interpreterFor(language: Host): Interpreter {
  if (language === 'node') return { path: process.execPath, version: process.versions.node.split('.')[0] };
  return (python ??= findPython());
}

const barePythons = new WeakMap<Workspace, string>();

/** This machine's Python with none of its packages: that of an empty virtual environment. */
export function barePython(workspace: Workspace): string {
  if (!barePythons.has(workspace)) {
    const folder = workspace.newFolder();
    const { status, stderr } = spawnSync(interpreterFor('python').path, ['-m', 'venv', '--without-pip', folder]);
    if (status !== 0) throw new Unavailable(`A Python function needs python3's module venv, which failed: ${stderr}`);
    barePythons.set(workspace, join(folder, process.platform === 'win32' ? 'Scripts/python.exe' : 'bin/python'));
  }
  return barePythons.get(workspace)!;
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
