import { spawnSync, SpawnSyncReturns } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { HEAVY_CODE_ADVICE } from './code-package';
import { Requirement } from './python-requirements';
import { InputError } from '../../core/checker';

/** pip would judge markers by the Python that it runs on, so they are judged here, by pip's own library, for the pod's. */
const EVALUATE_MARKERS = `
import json, sys
from pip._vendor.packaging.markers import InvalidMarker, Marker
version, markers = json.load(sys.stdin)
pod = dict(
    python_version=version, python_full_version=version + ".0", implementation_version=version + ".0",
    implementation_name="cpython", platform_python_implementation="CPython", os_name="posix", sys_platform="linux",
    platform_system="Linux", platform_machine="x86_64", platform_release="0", platform_version="0", extra="")
def holds(marker: str) -> "bool | None":
    try:
        return Marker(marker).evaluate(pod)
    except InvalidMarker:
        return None
print(json.dumps([holds(marker) for marker in markers]))
`;

/** Whether each marker holds in the pod; null for one that is not valid. */
export function evaluateMarkers(markers: readonly string[], pythonVersion: string): Array<boolean | null> {
  if (markers.length === 0) return [];
  const { status, stdout, stderr } = python(['-c', EVALUATE_MARKERS], JSON.stringify([pythonVersion, markers]));
  if (status !== 0) {
    throw new InputError(`Python could not judge the requirements' markers: ${stderr.trim().split('\n').at(-1)}`);
  }
  return JSON.parse(stdout) as Array<boolean | null>;
}

/** Exactly the listed packages, as wheels that run on any platform. No code of theirs runs here. */
export function downloadWheels(
  options: readonly string[],
  requirements: readonly Requirement[],
  pythonVersion: string,
): Buffer[] {
  const folder = mkdtempSync(join(tmpdir(), 'cdk8s-fn-pip-'));
  try {
    const list = join(folder, 'requirements.txt');
    writeFileSync(list, [...options, ...requirements.map(({ specifier, hashes }) => specifier + hashes)].join('\n'));
    const { status, stderr } = python([
      '-m',
      'pip',
      'download',
      '--quiet',
      '--no-input',
      '--disable-pip-version-check',
      '--no-deps',
      '--only-binary',
      ':all:',
      '--platform',
      'any',
      '--implementation',
      'py',
      '--abi',
      'none',
      '--python-version',
      pythonVersion,
      '--dest',
      folder,
      '--requirement',
      list,
    ]);
    if (status !== 0) {
      throw new InputError(explain(stderr, requirements));
    }
    return readdirSync(folder)
      .filter((name) => name.endsWith('.whl'))
      .sort()
      .map((name) => readFileSync(join(folder, name)));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function explain(stderr: string, requirements: readonly Requirement[]): string {
  const missing = /No matching distribution found for (\S+)|ERROR: (\S+\.whl) is not a supported wheel/.exec(stderr);
  if (missing === null || /Retrying|Could not fetch/.test(stderr)) {
    return `pip could not download the requirements:\n${stderr.trim().split('\n').slice(-8).join('\n')}`;
  }
  const wanted = missing[1] ?? missing[2];
  const place =
    requirements.find(({ specifier }) => specifier.replace(/\s/g, '').endsWith(wanted))?.place ?? 'The requirements';
  return (
    `${place}: pip found no pure-Python wheel of ${wanted}. Check its name and version. If it needs native code, ` +
    `it cannot be shipped in a ConfigMap. ${HEAVY_CODE_ADVICE}`
  );
}

function python(args: readonly string[], input?: string): SpawnSyncReturns<string> {
  const program = process.env.CDK8S_FN_PYTHON || (process.platform === 'win32' ? 'python' : 'python3');
  const result = spawnSync(program, args, { input, encoding: 'utf8' });
  if (result.error !== undefined || /No module named '?pip/.test(result.stderr)) {
    throw new InputError(
      `Shipping Python requirements needs "${program}" with pip on this machine. ` +
        'Install it, or name another Python in the variable CDK8S_FN_PYTHON.',
    );
  }
  return result;
}
