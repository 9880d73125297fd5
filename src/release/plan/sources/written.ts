import { isUtf8 } from 'node:buffer';
import { SourceFile, Sources } from './model';
import { CodeArchive, PYTHON_PACKAGES_DIR } from '../../../contract/pod-layout';
import { hashInPlaceholder, PACKAGES_FILE, SourceTexts } from '../../../contract/source-listing';
import { groupBy } from '../../../rules/grouping';
import { normalizedName } from '../../../rules/pip';
import { fileHashOf } from '../../../rules/source-files';

type Files = ReadonlyMap<string, CodeArchive[string]>;

type Release = readonly [name: string, version: string | undefined];

const VENDORED = new RegExp(`^${PYTHON_PACKAGES_DIR}/([^/-]+)-([^/]+)\\.dist-info/METADATA$`);

export function readListing(listing: Files, texts: SourceTexts): Sources {
  const files = new Map([...listing].map(([path, content]) => [path, listedFile(fileOf(content), texts)]));
  files.delete(PACKAGES_FILE);
  const packages = listing.get(PACKAGES_FILE);
  const lines = (packages && fileOf(packages).text)?.split('\n').filter(Boolean) ?? [];
  return { files, packages: byName(lines.map(parseRelease)) };
}

/** Code that is shipped as it is written. Python's packages are unpacked beside it. */
export function readUnbundled(code: Files): Sources {
  const releases = [...code.keys()].flatMap((path): Release[] => {
    const [, name, version] = VENDORED.exec(path) ?? [];
    return name === undefined ? [] : [[normalizedName(name), version]];
  });
  const own = [...code].filter(([path]) => releases.length === 0 || !path.startsWith(`${PYTHON_PACKAGES_DIR}/`));
  return { files: new Map(own.map(([path, content]) => [path, fileOf(content)])), packages: byName(releases) };
}

function fileOf(content: CodeArchive[string]): SourceFile {
  if ('text' in content) return { text: content.text, hash: fileHashOf(content.text) };
  const bytes = Buffer.from(content.base64, 'base64');
  // A ConfigMap's `binaryData` also holds text that YAML would damage.
  return { text: isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined, hash: fileHashOf(bytes) };
}

/** The text in a listing of an earlier release counts only by its hash, as it holds what the bundle left out. */
function listedFile(listed: SourceFile, texts: SourceTexts): SourceFile {
  const hash = hashInPlaceholder(listed.text ?? '') ?? listed.hash;
  return { hash, text: typeof texts[hash] === 'string' ? texts[hash] : undefined };
}

function parseRelease(line: string): Release {
  const pip = /^([\w.-]+)\s*(?:\[.*\])?\s*===?\s*(\S+)$/.exec(line) ?? /^([^-@]+)-([^-]+)-.*\.whl$/.exec(line);
  if (pip !== null) return [normalizedName(pip[1]), pip[2]];
  const [, name = line, version] = /^(.[^@]*)@(.+)$/.exec(line) ?? [];
  return [name, version];
}

function byName(releases: readonly Release[]): Sources['packages'] {
  return new Map(
    [...groupBy(releases, ([name]) => name)].map(([name, group]) => [
      name,
      group.flatMap(([, version]) => version ?? []).join(', ') || undefined,
    ]),
  );
}
