import { basename } from 'node:path';
import { hideAddresses } from './package-addresses';
import type { Requirement, RequirementsList } from '../contract/image-build';

/** What a wheel says of itself. */
export interface WheelMetadata {
  readonly name: string;
  readonly needs: ReadonlyArray<{ readonly name: string; readonly marker?: string }>;
}

export const WHEEL_METADATA = /^[^/]+\.dist-info\/METADATA$/;

/** pip would judge markers by the Python that it runs on, so they are judged here, by pip's own library, for the pod's. */
const EVALUATE_MARKERS = `
import json, sys
from pip._vendor.packaging.markers import InvalidMarker, Marker
versions, machine, markers = json.load(sys.stdin)
def pod(version: str) -> "dict[str, str]":
    return dict(
        python_version=version.rpartition(".")[0], python_full_version=version, implementation_version=version,
        implementation_name="cpython", platform_python_implementation="CPython", os_name="posix", sys_platform="linux",
        platform_system="Linux", platform_machine=machine, platform_release="0", platform_version="0", extra="")
def holds(marker: str) -> "list[bool] | None":
    try:
        return [Marker(marker).evaluate(pod(version)) for version in versions]
    except InvalidMarker:
        return None
print(json.dumps([holds(marker) for marker in markers]))
`;

/** Python's arguments to judge the markers of `markerQuestion`. For each it prints whether it holds on each patch, or null for a bad one. */
export const MARKER_ARGUMENTS = ['-c', EVALUATE_MARKERS];

export function markerQuestion(pythonVersion: string, machine: string, markers: readonly string[]): string {
  return JSON.stringify([[newestPatch(pythonVersion), `${pythonVersion}.0`], machine, markers]);
}

/** A runtime's version has no patch, and a stock image has the newest. */
export function newestPatch(pythonVersion: string): string {
  return `${pythonVersion}.99`;
}

/** The name and version of `name==version`, or of a wheel's path. */
export function pinOf(specifier: string): { readonly name: string; readonly version: string } {
  const [name, version = ''] = specifier.endsWith('.whl')
    ? basename(specifier).split('-')
    : specifier.replace(/\s|\[.*\]/g, '').split(/=+/);
  return { name: normalizedName(name), version };
}

export function pythonProgram(env: NodeJS.ProcessEnv, platform: string): string {
  return env.CDK8S_FN_PYTHON || (platform === 'win32' ? 'python' : 'python3');
}

export const NO_PIP = /No module named '?pip/;

export function noPipMessage(program: string): string {
  return (
    `Shipping Python requirements needs "${program}" with pip on this machine. ` +
    'Install it, or name another Python in the variable CDK8S_FN_PYTHON.'
  );
}

/**
 * The items whose markers Python found to hold, or else a message that says what went wrong.
 * A listed package that only an early patch needs is kept, as the image may have that patch. No list is refused for lacking one.
 */
export function whereMarkersHold<T extends { readonly marker?: string; readonly specifier?: string }>(
  items: readonly T[],
  { status, stdout, stderr }: { readonly status: number | null; readonly stdout: string; readonly stderr: string },
  placeOf: (item: T) => string,
): T[] | string {
  if (status !== 0) return `Python could not judge the requirements' markers: ${stderr.trim().split('\n').at(-1)}`;
  const answers = JSON.parse(stdout) as Array<[onNewest: boolean, onFirst: boolean] | null>;
  const verdicts = items.map(({ marker }) => (marker === undefined ? [true, true] : answers.shift()));
  const invalid = items[verdicts.indexOf(null)];
  const names = items.map(({ specifier }) => specifier && pinOf(specifier).name);
  const taken = new Set(names.filter((_, index) => verdicts[index]?.[0]));
  return invalid === undefined
    ? items.filter(
        (_, index) => verdicts[index]![0] || (verdicts[index]![1] && names[index] && !taken.has(names[index])),
      )
    : `${placeOf(invalid)} has the marker ${JSON.stringify(invalid.marker)}, which is not valid. Write one such as: python_version < "3.12"`;
}

/** Python's arguments to take exactly the listed packages, as wheels. So no code of theirs runs. */
export function pipArguments(command: 'download' | 'install', list: string): string[] {
  const quiet = ['--quiet', '--no-input', '--disable-pip-version-check'];
  return ['-m', 'pip', command, ...quiet, '--no-deps', '--only-binary', ':all:', '--requirement', list];
}

/** The file that pip reads. Markers are left out unless pip is to judge them, for this machine. */
export function requirementsText({ options, requirements }: RequirementsList, withMarkers: boolean = false): string {
  const line = ({ specifier, marker, hashes }: Requirement): string =>
    specifier + (withMarkers && marker ? ` ; ${marker}` : '') + hashes;
  return [...options, ...requirements.map(line)].join('\n');
}

/** The requirement that has no wheel of the kind asked for, if that is why pip failed. */
export function missingWheel(
  stderr: string,
  requirements: readonly Requirement[],
): { readonly place: string; readonly wanted: string } | undefined {
  const missing = /No matching distribution found for (\S+)|ERROR: (\S+\.whl) is not a supported wheel/.exec(stderr);
  if (missing === null || /Retrying|Could not fetch/.test(stderr)) return undefined;
  const wanted = missing[1] ?? missing[2];
  const place = requirements.find(({ specifier }) => specifier.replace(/\s/g, '').endsWith(wanted))?.place;
  return { place: place ?? 'The requirements', wanted };
}

export function pipFailureMessage(stderr: string): string {
  return `pip could not download the requirements:\n${hideAddresses(stderr.trim().split('\n').slice(-8).join('\n'))}`;
}

/** Where a wheel's member goes in site-packages. Scripts, headers and what only tools read go nowhere. */
export function installedPath(member: string): string | undefined {
  const path = member.replace(/^[^/]+\.data\/(pure|plat)lib\//, '');
  return /\/$|^[^/]+\.data\/|\.dist-info\/RECORD$|\.pyc$/.test(path) ? undefined : path;
}

export function readWheelMetadata(text: string): WheelMetadata {
  const [headers] = text.split(/\r?\n\r?\n/, 1);
  const needs = [...headers.matchAll(/^Requires-Dist: *([\w.-]+)[^;\r\n]*(?:;(.*))?/gm)].map(([, needed, marker]) => ({
    name: normalizedName(needed),
    marker: marker?.trim(),
  }));
  return { name: normalizedName(/^Name: *(\S+)/m.exec(headers)?.[1] ?? ''), needs };
}

/** What the wheels need and do not include, before its markers are judged. */
export function unlistedNeeds(wheels: readonly WheelMetadata[]): Array<WheelMetadata['needs'][0] & { by: string }> {
  const present = new Set(wheels.map(({ name }) => name));
  return wheels.flatMap(({ name: by, needs }) =>
    needs.filter(({ name }) => !present.has(name)).map((need) => ({ ...need, by })),
  );
}

export function unlistedMessage(file: string, needs: ReadonlyArray<{ name: string; by: string }>): string {
  return (
    `${file} leaves out ${needs.map(({ name, by }) => `${name} (for ${by})`).join(', ')}. ` +
    'List every package with its version, as `pip freeze` or `pip-compile` does.'
  );
}

export function normalizedName(name: string): string {
  return name.toLowerCase().replace(/[-_.]+/g, '-');
}
