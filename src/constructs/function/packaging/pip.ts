import { spawnSync, SpawnSyncReturns } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { RequirementsList } from '../../../contract/image-build';
import * as pip from '../../../rules/pip';
import { InputError } from '../../core/checks/checker';

/** Thrown for requirements that only an image can hold. */
export class NotPurePython extends Error {}

/** The items whose markers hold in the pod. */
export function inThePod<T extends { readonly marker?: string }>(
  items: readonly T[],
  pythonVersion: string,
  placeOf: (item: T) => string,
): T[] {
  const markers = items.flatMap(({ marker }) => marker ?? []);
  if (markers.length === 0) return [...items];
  const answer = python(pip.MARKER_ARGUMENTS, pip.markerQuestion(pythonVersion, 'x86_64', markers));
  const held = pip.whereMarkersHold(items, answer, placeOf);
  if (typeof held === 'string') throw new InputError(held);
  return held;
}

/** Exactly the listed packages, as wheels that run on any platform. */
export function downloadWheels(list: RequirementsList, pythonVersion: string): Buffer[] {
  const folder = mkdtempSync(join(tmpdir(), 'cdk8s-fn-pip-'));
  try {
    const file = join(folder, 'requirements.txt');
    writeFileSync(file, pip.requirementsText(list));
    const { status, stderr } = python([
      ...pip.pipArguments('download', file),
      '--platform=any',
      '--implementation=py',
      '--abi=none',
      `--python-version=${pip.newestPatch(pythonVersion)}`,
      `--dest=${folder}`,
    ]);
    if (status !== 0) {
      const missing = pip.missingWheel(stderr, list.requirements);
      if (missing === undefined) {
        throw new InputError(
          `${pip.pipFailureMessage(stderr)}\nWith \`packaging: Packaging.IMAGE\`, the synth itself needs no network.`,
        );
      }
      throw new NotPurePython(
        `${missing.place}: pip found no pure-Python wheel of ${missing.wanted}. Check its name and version. ` +
          'If it needs native code, it cannot be shipped in a ConfigMap.',
      );
    }
    return readdirSync(folder)
      .filter((name) => name.endsWith('.whl'))
      .sort()
      .map((name) => readFileSync(join(folder, name)));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Functions often share a project, and Python takes a while to start. */
const answers = new Map<string, unknown>();

/** Runs a script that reads JSON and prints JSON. */
export function askPython<T>(script: string, question: unknown): T {
  const input = JSON.stringify(question);
  if (!answers.has(script + input)) {
    const { status, stdout, stderr } = python(['-X', 'utf8', '-c', script], input);
    if (status !== 0) {
      throw new InputError(`Python could not read the project: ${stderr.trim().split('\n').at(-1)}. Upgrade its pip.`);
    }
    answers.set(script + input, JSON.parse(stdout));
  }
  return answers.get(script + input) as T;
}

function python(args: readonly string[], input?: string): SpawnSyncReturns<string> {
  const program = pip.pythonProgram(process.env, process.platform);
  const result = spawnSync(program, args, { input, encoding: 'utf8', maxBuffer: Infinity });
  if (result.error !== undefined || pip.NO_PIP.test(result.stderr)) throw new InputError(pip.noPipMessage(program));
  return result;
}
