import { damaged, FROM_GIT, isGitAddress, Lock, LockedPackage, splitName } from './lock';
import { PackageJson } from '../../../../rules/npm';

interface Entry extends PackageJson {
  /** Yarn 1. */
  readonly resolved?: string;
  readonly integrity?: string;
  /** Later versions. */
  readonly resolution?: string;
  readonly conditions?: string;
  readonly dependenciesMeta?: Readonly<Record<string, { readonly optional?: boolean }>>;
}

/** Yarn 1's format is YAML but for its keys, which are lists, and the colon that it leaves out before a value. */
export function parseClassicYarnLock(text: string): object {
  const unquoted = (word: string): string => (word.startsWith('"') ? JSON.parse(word) : word);
  const levels: Array<Record<string, unknown>> = [{}];
  for (const [index, untrimmed] of text.split('\n').entries()) {
    const line = untrimmed.trimEnd();
    if (/^\s*(#|$)/.test(line)) continue;
    const depth = line.search(/\S/) / 2;
    const words = line
      .replace(/:$/, '')
      .match(/"(?:[^"\\]|\\.)*"|[^\s,]+/g)!
      .map(unquoted);
    if (!(depth in levels) || !(line.endsWith(':') || (depth > 0 && words.length > 1))) throw damaged(index + 1);
    levels.length = depth + 1;
    if (line.endsWith(':')) levels[depth][words.join(', ')] = levels[depth + 1] = {};
    else levels[depth][words[0]] = words[1];
  }
  return levels[0];
}

/** yarn.lock, of any version. An id is the list of the `name@range` that lead to a package. */
export function readYarnLock(document: object): Lock {
  const entries = Object.entries(document as Record<string, Entry>).filter(([key]) => key !== '__metadata');
  const ids = new Map(entries.flatMap(([key]) => key.split(', ').map((descriptor) => [descriptor, key])));
  const resolve = (_: string, name: string, range: string): string | undefined =>
    ids.get(`${name}@${range}`) ?? ids.get(`${name}@npm:${range}`);
  // Yarn keeps the entry of what a patch applies to. Its own patches only serve Plug'n'Play.
  const patched = entries.flatMap(([, { resolution = '', version }]) =>
    /@patch:/.test(resolution) && !/builtin<compat\/\w+>::/.test(resolution)
      ? `${splitName(resolution)[0]}@${version}`
      : [],
  );

  const packageOf = (key: string, entry: Entry): LockedPackage => {
    const source = entry.resolution ? sourceOf(entry.resolution) : classicSourceOf(key, entry);
    const { version } = entry;
    if (version === undefined) throw damaged();
    const dependencies = Object.entries({ ...entry.dependencies, ...entry.optionalDependencies })
      // Yarn adds this to every addon, to build it.
      .filter(([name, range]) => !(name === 'node-gyp' && /^(npm:)?latest$/.test(range)))
      .map(([name, range]) => ({
        name,
        id: resolve('', name, range),
        isOptional: name in (entry.optionalDependencies ?? {}) || entry.dependenciesMeta?.[name]?.optional === true,
      }));
    const [os, cpu, libc] = ['os', 'cpu', 'libc'].map((field) => conditionOf(entry.conditions ?? '', field));
    const isPatched = patched.includes(`${source.name}@${version}`);
    return { ...source, version, os, cpu, libc, isPatched, dependencies };
  };
  // A resolution takes the range out of the keys, and leaves it in the workspace's entry.
  const knows = (workspace: string, name: string, range: string): boolean =>
    resolve(workspace, name, range) !== undefined ||
    entries.some(
      ([, { resolution, dependencies }]) =>
        resolution?.endsWith(`@workspace:${workspace || '.'}`) &&
        [range, `npm:${range}`].includes(dependencies?.[name] ?? ''),
    );
  return { packages: new Map(entries.map(([key, entry]) => [key, packageOf(key, entry)])), resolve, knows };
}

type Source = Omit<LockedPackage, 'version' | 'dependencies'>;

function classicSourceOf(key: string, { resolved, integrity }: Entry): Source {
  const [alias, range] = splitName(key.split(', ')[0]);
  const name = range.startsWith('npm:') ? splitName(range.slice('npm:'.length))[0] : alias;
  if (resolved === undefined) return { name, workspace: range.replace(/^(file|link):/, '') };
  const [address, sha1] = resolved.split('#');
  return {
    name,
    // It is an alias of npm's registry, for which npm uses the one that is configured.
    resolved: address.startsWith('https://registry.yarnpkg.com/') ? undefined : address.replace(/^(?!\w+:)/, 'file:'),
    integrity: integrity ?? (sha1 && `sha1-${Buffer.from(sha1, 'hex').toString('base64')}`),
    obstacle: isGitAddress(resolved) ? FROM_GIT : undefined,
  };
}

/** Its checksums are of Yarn's own zip files, so npm verifies an archive by what the registry says. */
function sourceOf(resolution: string): Source {
  const [name, address] = splitName(resolution);
  const [protocol] = address.split(':');
  if (isGitAddress(address)) return { name, obstacle: FROM_GIT };
  if (protocol === 'workspace') return { name, workspace: address.slice('workspace:'.length) };
  if (protocol === 'npm' || protocol === 'patch') return { name };
  return /^https?$/.test(protocol)
    ? { name, resolved: address }
    : { name, obstacle: `uses Yarn's ${protocol}: protocol` };
}

/** From such as `(os=linux | os=darwin) & cpu=x64 & !libc=musl`. */
function conditionOf(conditions: string, field: string): string[] | undefined {
  const values = [...conditions.matchAll(new RegExp(`(!?)${field}=(\\w+)`, 'g'))].map(([, not, value]) => not + value);
  return values.length > 0 ? values : undefined;
}
