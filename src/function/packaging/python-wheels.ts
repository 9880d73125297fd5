import { relative } from 'node:path';
import { unzipSync } from 'fflate';
import { Files, HEAVY_CODE_ADVICE } from './code-package';
import { downloadWheels, evaluateMarkers } from './pip';
import { readRequirements, RequirementsList } from './python-requirements';
import { InputError, show } from '../../core/checker';

interface Wheel {
  readonly name: string;
  readonly needs: ReadonlyArray<{ readonly name: string; readonly marker?: string }>;
  readonly files: Files;
}

/** Functions often share a list, and pip takes about a second. */
const vendored = new Map<string, Files>();

/** The files of the listed packages. They are unpacked here, as `pip install` writes paths of this machine. */
export function vendorRequirements(file: string, pythonVersion: string, leftOut?: RegExp): Files {
  const list = readRequirements(file, leftOut);
  const key = JSON.stringify([list, pythonVersion]);
  if (!vendored.has(key)) {
    vendored.set(key, vendor(list, file, pythonVersion));
  }
  return vendored.get(key)!;
}

function vendor({ options, requirements }: RequirementsList, file: string, pythonVersion: string): Files {
  const wanted = inThePod(requirements, pythonVersion, ({ place }) => place);
  const wheels = wanted.length === 0 ? [] : downloadWheels(options, wanted, pythonVersion).map(unpack);

  const present = new Set(wheels.map(({ name }) => name));
  const absent = wheels.flatMap((wheel) =>
    wheel.needs.filter(({ name }) => !present.has(name)).map((need) => ({ ...need, by: wheel.name })),
  );
  const missing = inThePod(absent, pythonVersion, ({ by }) => `The package ${by}`);
  if (missing.length > 0) {
    throw new InputError(
      `${relative('.', file)} leaves out ${missing.map(({ name, by }) => `${name} (for ${by})`).join(', ')}. ` +
        'List every package with its version, as `pip freeze` or `pip-compile` does.',
    );
  }
  return new Map(wheels.flatMap(({ files }) => [...files]));
}

function inThePod<T extends { readonly marker?: string }>(
  items: readonly T[],
  pythonVersion: string,
  placeOf: (item: T) => string,
): T[] {
  const markers = items.flatMap(({ marker }) => marker ?? []);
  const verdicts = evaluateMarkers(markers, pythonVersion);
  return items.filter((item) => {
    const verdict = item.marker === undefined || verdicts[markers.indexOf(item.marker)];
    if (verdict === null) {
      throw new InputError(
        `${placeOf(item)} has the marker ${show(item.marker)}, which is not valid. Write one such as: python_version < "3.12"`,
      );
    }
    return verdict;
  });
}

function unpack(archive: Buffer): Wheel {
  const files: Files = new Map();
  let metadata = '';
  for (const [member, bytes] of Object.entries(unzipSync(archive))) {
    const content = Buffer.from(bytes);
    const path = member.replace(/^[^/]+\.data\/purelib\//, '');
    if (/^[^/]+\.dist-info\/METADATA$/.test(path)) {
      // What follows the headers is the package's README, which only takes room.
      metadata = `${content.toString().split(/\r?\n\r?\n/)[0]}\n`;
      files.set(path, Buffer.from(metadata));
    } else if (!/\/$|^[^/]+\.data\/|\.dist-info\/RECORD$|\.py[ci]$/.test(path)) {
      files.set(path, content);
    }
  }

  const name = normalize(/^Name: *(\S+)/m.exec(metadata)?.[1] ?? '');
  for (const path of files.keys()) {
    if (path.startsWith('/') || path.split('/').includes('..')) {
      throw new InputError(
        `The wheel of ${name} has the file ${show(path)}, outside its own folder. Do not use that package.`,
      );
    }
    if (/\.(so|pyd|dylib)$/.test(path)) {
      throw new InputError(
        `The package ${name} has native code (${path}), which cannot be shipped in a ConfigMap. ${HEAVY_CODE_ADVICE}`,
      );
    }
  }
  const needs = [...metadata.matchAll(/^Requires-Dist: *([\w.-]+)[^;\r\n]*(?:;(.*))?/gm)].map(([, needed, marker]) => ({
    name: normalize(needed),
    marker: marker?.trim(),
  }));
  return { name, needs, files };
}

function normalize(name: string): string {
  return name.toLowerCase().replace(/[-_.]+/g, '-');
}
