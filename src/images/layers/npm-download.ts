import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { LayerBuilder } from './layer-builder';
import { inBatches } from './npm-batches';
import { NpmArchive } from '../../contract/image-build';
import { RunnerError } from '../../kube/errors';
import { hideAddresses } from '../../rules/package-addresses';
import { runProgram } from '../program';

/** Flags outrank whatever the user's configuration says. */
const NPM_CI = [
  'ci',
  '--ignore-scripts',
  '--prefer-offline',
  '--no-audit',
  '--no-fund',
  '--no-bin-links',
  '--no-update-notifier',
  '--no-dry-run',
  '--no-global',
  '--package-lock',
  '--prefix=.',
  '--install-strategy=hoisted',
  '--loglevel=warn',
  '--no-color',
];

/** The project's .npmrc and the environment outrank these. */
const DEFAULT_SETTINGS = [
  // npm 12 refuses an address that it cannot tell for its registry's, as those in Yarn's lock files. The user has installed from it.
  'allow-remote=all',
  // With no network, npm would pause for 70 s, and wait five minutes for each answer.
  'fetch-retry-mintimeout=1000',
  'fetch-retry-maxtimeout=3000',
  'fetch-timeout=30000',
];

/** npm only warns of a file that it could not write, and exits 0. */
const UNWRITTEN_FILE = /^npm warn tar TAR_ENTRY_ERROR (.*)/im;

export function labelOf({ name, version }: NpmArchive): string {
  return `${name}@${version}`;
}

/**
 * Has npm download, verify and unpack exactly these archives, with the user's registries, logins, proxy and cache.
 *
 * @returns A function that gives an archive's folder.
 */
export async function downloadPackages(
  archives: readonly NpmArchive[],
  project: string,
  builder: LayerBuilder,
): Promise<(archive: NpmArchive) => string> {
  const keyOf = (archive: NpmArchive): string => JSON.stringify(archive);
  const distinct = [...new Map(archives.map((archive) => [keyOf(archive), archive])).values()];
  const folders = new Map<string, string>();
  for (const batch of inBatches(distinct, project)) {
    const unpacked = await runNpm(batch, project, builder);
    batch.forEach((archive, index) => folders.set(keyOf(archive), unpacked[index]));
  }
  return (archive) => folders.get(keyOf(archive))!;
}

/** Its lock file lists the archives side by side, with no dependencies and no platforms. So npm resolves nothing, and skips nothing. */
async function runNpm(archives: readonly NpmArchive[], project: string, builder: LayerBuilder): Promise<string[]> {
  const aliasOf = (index: number): string => `package-${index}`;
  const specifierOf = (archive: NpmArchive): string =>
    archive.resolved?.startsWith('file:') ? archive.resolved : `npm:${labelOf(archive)}`;
  const dependencies = Object.fromEntries(archives.map((archive, index) => [aliasOf(index), specifierOf(archive)]));
  const packages = {
    '': { dependencies },
    ...Object.fromEntries(archives.map((archive, index) => [`node_modules/${aliasOf(index)}`, archive])),
  };

  const cwd = builder.newFolder();
  writeFileSync(join(cwd, 'package.json'), JSON.stringify({ dependencies }));
  writeFileSync(join(cwd, 'package-lock.json'), JSON.stringify({ lockfileVersion: 3, requires: true, packages }));
  const settings = existsSync(join(project, '.npmrc')) ? readFileSync(join(project, '.npmrc'), 'utf8') : '';
  writeFileSync(join(cwd, '.npmrc'), [...DEFAULT_SETTINGS, settings].join('\n'));
  const result = await runProgram('npm', NPM_CI, { cwd, signal: builder.signal, mayBeScript: true });
  if (result === undefined) {
    throw new RunnerError('input', 'Packages are downloaded with npm, which is not on PATH. Install it.');
  }
  const [, unwritten] = UNWRITTEN_FILE.exec(result.stderr) ?? [];
  if (unwritten !== undefined) {
    throw new RunnerError(
      'input',
      `npm could not unpack the packages into ${tmpdir()}: ${unwritten}. Make room there or set TMPDIR, and try again.`,
    );
  }
  if (result.status !== 0) {
    const output = hideAddresses(result.stderr);
    const lines = output.split('\n').filter((line) => /^npm (error|ERR!) +\S/.test(line) && !/complete log/.test(line));
    throw new RunnerError(
      'input',
      `npm could not download the packages:\n${lines.slice(0, 8).join('\n') || output.slice(-500)}`,
    );
  }
  return archives.map((_, index) => join(cwd, 'node_modules', aliasOf(index)));
}
