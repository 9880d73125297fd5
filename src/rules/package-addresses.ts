import { readFileSync } from 'node:fs';
import { fileHashOf } from './source-files';
import { textOrNothing } from './text';
import type { ImageBuild, PackageDependencies } from '../contract/image-build';

// The address of a package or of an index may hold a token: before its host, in its path or in its query.
// So no such address is written beside the manifests, and a message shows only its host.

const ADDRESS = /\b(?!file:)[a-z\d]+:\/\/\S+/gi;
const PUBLIC_ADDRESS = /^https:\/\/registry\.npmjs\.org\/[^?]*$/;
/** Which of the `lists` has an address, where in its text, and a check that is too short to give the address away. */
const POINTER = /<address (\d+) (\d+) (\d+) (\w+)>/g;
const CHECK_LENGTH = 6;
/** How pip's HTTP library names a request that failed. */
const REQUEST_PATH = /(?<=['")]: |url: )\/\S+/g;

/** Puts in place of each address a pointer into the lock file or requirements file that it came from. */
export function withAddressPointers(build: ImageBuild): ImageBuild {
  const textOf = listReader(build);
  return mapAddresses(build, ADDRESS, (address) => {
    if (PUBLIC_ADDRESS.test(address)) return address;
    for (const index of listsOf(build).keys()) {
      const start = textOf(index).indexOf(address);
      if (start >= 0) return `<address ${index} ${start} ${address.length} ${checkOf(address)}>`;
    }
    throw new Error(`${listsOf(build).join(' or ')} changed during the synth. Run it again.`);
  });
}

/** Follows the pointers. Gives nothing if a file that they lead to is gone or has changed. */
export function withAddresses(build: ImageBuild): ImageBuild | undefined {
  const textOf = listReader(build);
  let isWhole = true;
  const restored = mapAddresses(build, POINTER, (_, index, start, length, check) => {
    const address = textOf(Number(index)).slice(Number(start), Number(start) + Number(length));
    isWhole &&= checkOf(address) === check;
    return address;
  });
  return isWhole ? restored : undefined;
}

/** What pip or npm printed, with only the host of each address, and the name of an archive. */
export function hideAddresses(output: string): string {
  return output.replace(REQUEST_PATH, '/...').replace(ADDRESS, (address) => {
    const url = URL.canParse(address) ? new URL(address) : undefined;
    // A login with a slash in it is read as a host and a path.
    if (url === undefined || /\/[^/]+@[^/]*\./.test(url.pathname)) return '(an address)';
    const file = url.pathname.slice(url.pathname.lastIndexOf('/'));
    return `${url.protocol}//${url.host}/...${/\.(tgz|whl)$/.test(file) ? file : ''}`;
  });
}

function mapAddresses(build: ImageBuild, pattern: RegExp, replace: (...match: string[]) => string): ImageBuild {
  const map = (text: string): string => text.replace(pattern, replace);
  const mapped = (dependencies: PackageDependencies): PackageDependencies =>
    dependencies.kind === 'pip'
      ? { ...dependencies, options: dependencies.options.map(map) }
      : {
          ...dependencies,
          packages: dependencies.packages.map(({ archive, ...rest }) => ({
            ...rest,
            archive: archive && { ...archive, resolved: archive.resolved && map(archive.resolved) },
          })),
        };
  const { dependencies } = build;
  if (dependencies === undefined || dependencies.kind === 'go') return build;
  return { ...build, dependencies: { ...mapped(dependencies), digest: dependencies.digest } };
}

function listsOf({ dependencies }: ImageBuild): readonly string[] {
  return dependencies === undefined || dependencies.kind === 'go' ? [] : dependencies.lists;
}

/** Reads each list once. One that cannot be read has no addresses. */
function listReader(build: ImageBuild): (index: number) => string {
  const texts: string[] = [];
  return (index) => {
    try {
      return (texts[index] ??= textOrNothing(readFileSync(listsOf(build)[index])) ?? '');
    } catch {
      return '';
    }
  };
}

function checkOf(address: string): string {
  return fileHashOf(address).slice(0, CHECK_LENGTH);
}
