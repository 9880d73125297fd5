import { unzipSync } from 'fflate';
import { CodePackage, Files } from './code-package';
import { downloadWheels, inThePod, NotPurePython } from './pip';
import { PipDependencies } from '../../../contract/image-build';
import { PYTHON_PACKAGES_DIR } from '../../../contract/pod-layout';
import {
  installedPath,
  pinOf,
  readWheelMetadata,
  unlistedMessage,
  unlistedNeeds,
  WHEEL_METADATA,
  WheelMetadata,
} from '../../../rules/pip';
import { InputError, show } from '../../core/checks/checker';

export interface RequirementsOptions {
  readonly pythonVersion: string;
  /** Whether the code goes into an image whatever it needs. */
  readonly isImage: boolean;
  readonly canBuildImage: boolean;
}

type Packages = Pick<CodePackage, 'vendored' | 'needsImage' | 'dependencies'>;

/** Only the index can say whether a package is pure Python. These never are, so a synth need not ask. */
const ALWAYS_NATIVE = new Set(
  `asyncpg bcrypt cffi cryptography grpcio jiter lxml numpy opencv-python opencv-python-headless orjson pandas pillow
  psycopg-binary psycopg2-binary pyarrow pydantic-core rpds-py scikit-learn scipy tiktoken torch uvloop`.split(/\s+/),
);

/** Functions often share a list, and pip takes about a second. */
const vendored = new Map<string, Packages>();

/** The listed packages: as files, if they are pure Python, and as a list for an image. */
export function packageRequirements(list: PipDependencies, { isImage, canBuildImage }: RequirementsOptions): Packages {
  const dependencies: Packages['dependencies'] = () => (list.requirements.length > 0 ? { dependencies: list } : {});
  if (isImage) return { dependencies };
  const native = list.requirements.find(({ specifier, marker }) => !marker && ALWAYS_NATIVE.has(pinOf(specifier).name));
  if (native && canBuildImage) {
    return { dependencies, needsImage: `${native.place}: ${native.specifier} needs native code.` };
  }

  const key = JSON.stringify(list);
  if (!vendored.has(key)) {
    try {
      vendored.set(key, { vendored: vendor(list) });
    } catch (error) {
      if (!(error instanceof NotPurePython)) throw error;
      vendored.set(key, { needsImage: error.message });
    }
  }
  return { ...vendored.get(key), dependencies };
}

/** The wheels are unpacked here, as `pip install` writes paths of this machine. */
function vendor({ options, requirements: all, file, pythonVersion }: PipDependencies): Files {
  const requirements = inThePod(all, pythonVersion, ({ place }) => place);
  const wheels = requirements.length === 0 ? [] : downloadWheels({ options, requirements }, pythonVersion).map(unpack);
  const missing = inThePod(unlistedNeeds(wheels), pythonVersion, ({ by }) => `The package ${by}`);
  if (missing.length > 0) throw new InputError(unlistedMessage(file, missing));
  return new Map(
    wheels.flatMap(({ files }) => [...files].map(([path, content]) => [`${PYTHON_PACKAGES_DIR}/${path}`, content])),
  );
}

function unpack(archive: Buffer): WheelMetadata & { readonly files: Files } {
  const files: Files = new Map();
  let metadata = '';
  for (const [member, bytes] of Object.entries(unzipSync(archive))) {
    const [path, content] = [installedPath(member), Buffer.from(bytes)];
    if (path === undefined || path.endsWith('.pyi')) continue;
    if (WHEEL_METADATA.test(path)) {
      // What follows the headers is the package's README, which only takes room.
      metadata = `${content.toString().split(/\r?\n\r?\n/)[0]}\n`;
      files.set(path, Buffer.from(metadata));
    } else {
      files.set(path, content);
    }
  }

  const { name, needs } = readWheelMetadata(metadata);
  for (const path of files.keys()) {
    if (path.startsWith('/') || path.split('/').includes('..')) {
      throw new InputError(
        `The wheel of ${name} has the file ${show(path)}, outside its own folder. Do not use that package.`,
      );
    }
    if (/\.(so|pyd|dylib)$/.test(path)) {
      throw new NotPurePython(`The package ${name} has native code (${path}), which cannot be shipped in a ConfigMap.`);
    }
  }
  return { name, needs, files };
}
