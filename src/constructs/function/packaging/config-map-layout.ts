import { isUtf8 } from 'node:buffer';
import { deflateRawSync } from 'node:zlib';
import { gzipSync } from 'fflate';
import { CodePackage, Files } from './code-package';
import { CODE_ARCHIVE_FILE, CodeArchive } from '../../../contract/pod-layout';
import { compareText } from '../../../rules/text';
import { survivesYaml } from '../../../rules/yaml';
import { DIGEST_LENGTH } from '../../core/objects/content-config-map';
import { fluxRewrites } from '../../core/objects/flux';
import { StringMap } from '../../core/objects/metadata';
import { hashOf } from '../../core/objects/names';

export interface ConfigMapLayout {
  readonly digest: string;
  readonly compressed?: boolean;
  readonly data?: StringMap;
  readonly binaryData?: StringMap;
  /** Which key is which file. Not set when every key is its file's name. */
  readonly items?: Array<{ key: string; path: string }>;
}

/** Up to these sizes, code stays readable in the manifest. */
const MAX_PLAIN_BYTES = 100_000;
const MAX_PLAIN_FILES = 50;
const MAX_CONFIG_MAP_BYTES = 1024 * 1024;

/**
 * Gives the content of a ConfigMap, or a sentence that says why none can hold the code.
 * @param isQuick Whether that sentence will go unread, so that finding the exact size would be wasted.
 */
export function layOut(code: CodePackage, isQuick: boolean): ConfigMapLayout | string {
  if (code.needsImage !== undefined) return code.needsImage;
  const { dispensable, cannotUnpack } = code;
  const files = new Map([...code.files, ...(code.vendored ?? [])]);
  const total = [...files.values()].reduce((sum, content) => sum + content.length, 0);
  const mountable = [...files.keys()].every(
    (path) => path !== CODE_ARCHIVE_FILE && !path.startsWith('..') && survivesYaml(path),
  );
  // The paths of plain files are listed in the workload, where Flux replaces variables.
  const hidesPaths = cannotUnpack === undefined && [...files.keys()].some(fluxRewrites);
  if (total <= MAX_PLAIN_BYTES && files.size <= MAX_PLAIN_FILES && mountable && !hidesPaths) {
    return plain(files);
  }
  if (cannotUnpack !== undefined) return cannotUnpack;
  const essential = new Map([...files].filter(([path]) => path !== dispensable));
  if (isQuick && total > 2 * MAX_CONFIG_MAP_BYTES && isFarTooLarge(essential)) return 'The code is too large.';

  const json = toArchiveJson(files);
  // Node's own zlib gives different bytes from one version to the next.
  const compressed = Buffer.from(gzipSync(Buffer.from(json), { level: 9, mem: 9, mtime: 0 }));
  if (compressed.length <= MAX_CONFIG_MAP_BYTES) {
    const binaryData = { [CODE_ARCHIVE_FILE]: compressed.toString('base64') };
    return { digest: hashOf(`archive ${json}`, DIGEST_LENGTH), compressed: true, binaryData };
  }
  if (dispensable !== undefined) {
    return layOut({ ...code, files: essential, dispensable: undefined }, isQuick);
  }
  return (
    `The code is ${kB(compressed.length)} compressed, and a ConfigMap holds ${kB(MAX_CONFIG_MAP_BYTES)}. ` +
    `Largest before compression: ${largestParts(files, code)}.${code.bundledSizes?.size ? ' `minify: true` saves about a quarter.' : ''}`
  );
}

/** Node's zlib is several times quicker, and stops at the limit. The margin is wider than any two compressors differ. */
function isFarTooLarge(files: Files): boolean {
  try {
    deflateRawSync(Buffer.concat([...files.values()]), { maxOutputLength: 1.2 * MAX_CONFIG_MAP_BYTES });
    return false;
  } catch {
    return true;
  }
}

function sorted(files: Files): Array<[string, Buffer]> {
  return [...files].sort(([a], [b]) => compareText(a, b));
}

function plain(files: Files): ConfigMapLayout {
  const data: StringMap = {};
  const binaryData: StringMap = {};
  const items = sorted(files).map(([path, content]) => {
    const key = keyFor(path);
    if (isUtf8(content) && survivesYaml(content.toString())) {
      data[key] = content.toString();
    } else {
      binaryData[key] = content.toString('base64');
    }
    return { key, path };
  });
  const filled = (map: StringMap): StringMap | undefined => (Object.keys(map).length > 0 ? map : undefined);
  return {
    digest: hashOf(JSON.stringify([items, data, binaryData]), DIGEST_LENGTH),
    data: filled(data),
    binaryData: filled(binaryData),
    items: items.every(({ key, path }) => key === path) ? undefined : items,
  };
}

/** A key has no folders and few characters, and cdk8s cannot render one named like a member of Object. */
function keyFor(path: string): string {
  if (/^[-\w.]{1,253}$/.test(path) && !(path in Object.prototype)) return path;
  return `${hashOf(path, 6)}-${path.replace(/[^-\w.]+/g, '_').slice(-200)}`;
}

function toArchiveJson(files: Files): string {
  const archive: CodeArchive = Object.fromEntries(
    sorted(files).map(([path, content]) => [
      path,
      isUtf8(content) ? { text: content.toString() } : { base64: content.toString('base64') },
    ]),
  );
  return JSON.stringify(archive);
}

function largestParts(files: Files, { entry, bundledSizes }: CodePackage): string {
  const sizes = new Map(bundledSizes);
  const bundled = [...sizes.values()].reduce((sum, size) => sum + size, 0);
  sizes.set(entry, -bundled);
  for (const [path, content] of files) {
    const part = path.split('/').slice(0, 2).join('/');
    sizes.set(part, (sizes.get(part) ?? 0) + content.length);
  }
  return [...sizes]
    .filter(([, size]) => size > 0)
    .sort(([, a], [, b]) => b - a)
    .slice(0, 3)
    .map(([part, size]) => `${part} (${kB(size)})`)
    .join(', ');
}

export function kB(bytes: number): string {
  return `${Math.ceil(bytes / 1024)} kB`;
}
