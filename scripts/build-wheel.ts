// Builds the wheel from the source that jsii-pacmak has written, with the handlers' module and a command of our own.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

const ROOT = resolve(__dirname, '..');
const OUTPUT = join(ROOT, 'artifacts/python');
/** In a pod, the runtime's modules are beside `cdk8s_fn`, which imports some of them when it needs them. */
const FINDS_RUNTIME = `

import os as _os
import sys as _sys

_sys.path.append(_os.path.join(_os.path.dirname(__file__), "_runtime"))
`;

interface SetupArguments {
  readonly packages: readonly string[];
  readonly package_data: Readonly<Record<string, readonly string[]>>;
}

/** `cdk8s_fn` is what a handler imports in a pod, so it is the same here. The constructs are a module below it. */
function addOwnModules(folder: string): void {
  const handlers = readFileSync(join(ROOT, 'src/runtime/python/cdk8s_fn.py'), 'utf8');
  writeFileSync(join(folder, '__init__.py'), handlers + FINDS_RUNTIME);
  writeFileSync(join(folder, 'py.typed'), '');
  cpSync(join(ROOT, 'dist/pod/python'), join(folder, '_runtime'), { recursive: true });
  cpSync(join(ROOT, 'src/wheel/__main__.py'), join(folder, '__main__.py'));
}

function declareOwnModules(setupFile: string): void {
  const [before, json, ...after] = readFileSync(setupFile, 'utf8').split('"""');
  const generated = JSON.parse(json) as SetupArguments;
  const amended = {
    ...generated,
    packages: ['cdk8s_fn', ...generated.packages],
    package_data: { ...generated.package_data, cdk8s_fn: ['py.typed', '_runtime/fn_*'] },
    scripts: [],
    entry_points: { console_scripts: ['cdk8s-fn = cdk8s_fn.__main__:main'] },
  };
  writeFileSync(setupFile, [before, JSON.stringify(amended, null, 4), ...after].join('"""'));
}

const source = mkdtempSync(join(tmpdir(), 'cdk8s-fn-wheel-'));
try {
  cpSync(OUTPUT, source, { recursive: true });
  rmSync(OUTPUT, { recursive: true });
  addOwnModules(join(source, 'src/cdk8s_fn'));
  declareOwnModules(join(source, 'setup.py'));
  execFileSync('python3', ['-m', 'pip', 'wheel', '--no-deps', '--wheel-dir', OUTPUT, source], { stdio: 'inherit' });
} finally {
  rmSync(source, { recursive: true, force: true });
}
