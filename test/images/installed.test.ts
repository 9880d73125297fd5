import { symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { Contents } from './support/archives';
import { planTree, productionImports } from '../../src/constructs/function/packaging/npm/tree';
import { folderWith } from '../support/synth';

type Versions = Record<string, string>;

const asking = (dependencies: Versions, rest = {}) => ({ 'package.json': JSON.stringify({ dependencies, ...rest }) });
const installed = (name: string, version: string, rest = {}) => ({
  [`node_modules/${name}/package.json`]: JSON.stringify({ name, version, ...rest }),
});
const npmLock = (dependencies: Versions, packages: Record<string, object>) => ({
  'package-lock.json': JSON.stringify({
    lockfileVersion: 3,
    packages: {
      '': { dependencies },
      ...Object.fromEntries(Object.entries(packages).map(([name, entry]) => [`node_modules/${name}`, entry])),
    },
  }),
});
const yarnLock = (versions: Versions) => ({
  'yarn.lock': Object.entries(versions)
    .map(([name, version]) => `${name}@*:\n  version "${version}"\n  resolved "https://example.com/${name}"\n`)
    .join('\n'),
});
const inside = (folder: string, files: Contents) =>
  Object.fromEntries(Object.entries(files).map(([path, content]) => [`${folder}/${path}`, content]));
const packagesOf = (folder: string) => planTree(folder, productionImports(folder)).dependencies.packages.slice(1);
const linesOf = (folder: string) => packagesOf(folder).map(({ path, archive }) => `${path} ${archive?.version ?? '-'}`);

const A = { a: '*' };
const LOCKED = {
  ...asking(A),
  ...npmLock(A, { a: { version: '2.0.0', dependencies: { b: '*' } }, b: { version: '1.0.0' } }),
};

test.each<[string, Contents, RegExp]>([
  [
    'a package',
    installed('a', '3.0.0'),
    /package-lock.json has "a" 2.0.0, but .*node_modules.a is 3.0.0.*`npm install`/,
  ],
  [
    'what a package needs',
    { ...installed('a', '2.0.0'), ...installed('b', '1.1.0') },
    /has "b" 1.0.0, but .* is 1.1.0/,
  ],
])('refuses a lock file with another version of %s than is installed', (_, files, message) => {
  expect(() => linesOf(folderWith({ ...LOCKED, ...files }))).toThrow(message);
});

test('refuses a package that `npm link` has replaced', () => {
  const folder = folderWith({ ...LOCKED, ...installed('b', '1.0.0'), 'fork/package.json': '{ "version": "2.0.0" }' });
  symlinkSync(join(folder, 'fork'), join(folder, 'node_modules/a'), 'junction');
  expect(() => linesOf(folder)).toThrow(/fork is linked in its place/);
});

test("refuses patch-package's patch for a package that is not installed", () => {
  expect(() => linesOf(folderWith({ ...LOCKED, 'patches/b+1.0.0.patch': '' }))).toThrow(
    /"b" is patched.*`npm install`/,
  );
});

describe('of two lock files', () => {
  const BOTH = { ...asking(A), ...npmLock(A, { a: { version: '2.0.0' } }), ...yarnLock({ a: '1.0.0' }) };

  test.each([
    ['.yarn-integrity', '2.0.0'],
    ['.package-lock.json', '1.0.0'],
  ])('that of the last install counts, if %s is older', (older, version) => {
    const marks = { 'node_modules/.yarn-integrity': '', 'node_modules/.package-lock.json': '' };
    const folder = folderWith({ ...BOTH, ...marks, ...installed('a', version) });
    utimesSync(join(folder, 'node_modules', older), 1, 1);
    expect(linesOf(folder)).toEqual([`node_modules/a ${version}`]);
  });

  test('`packageManager` decides where nothing is installed, or else neither counts', () => {
    const named = asking(A, { packageManager: 'npm@11.0.0' });
    expect(linesOf(folderWith({ ...BOTH, ...named }))).toEqual(['node_modules/a 2.0.0']);
    expect(() => linesOf(folderWith(BOTH))).toThrow(/yarn.lock and .*package-lock.json lock the same project/);
  });
});

test("a peer, which Yarn's lock file does not link, comes with its package", () => {
  const folder = folderWith({
    ...asking(A),
    ...yarnLock({ a: '1.0.0', b: '1.0.0' }),
    ...installed('a', '1.0.0', { peerDependencies: { b: '*' } }),
    ...installed('b', '1.0.0'),
  });
  expect(linesOf(folder)).toEqual(['node_modules/a 1.0.0', 'node_modules/b 1.0.0']);
});

test("a linked folder's packages come from its own lock file", () => {
  const own = { a: '*', shared: 'file:../shared' };
  const root = folderWith({
    ...inside('fn', {
      ...asking(own),
      ...npmLock(own, { a: { version: '2.0.0' }, shared: { link: true, resolved: '../shared' } }),
      ...installed('a', '2.0.0'),
    }),
    ...inside('shared', { ...asking(A), ...yarnLock({ a: '1.0.0' }), ...installed('a', '1.0.0') }),
  });
  symlinkSync(join(root, 'shared'), join(root, 'fn/node_modules/shared'), 'junction');
  expect(linesOf(join(root, 'fn'))).toEqual([
    'node_modules/a 2.0.0',
    'node_modules/shared -',
    'node_modules/shared/node_modules/a 1.0.0',
  ]);
});

test('a package for one platform gives the same plan whether this machine has it or not', () => {
  const binary = { version: '1.0.0', os: ['linux'], cpu: ['x64'] };
  const files = {
    ...asking(A),
    ...npmLock(A, { a: { version: '1.0.0', optionalDependencies: { binary: '*' } }, binary }),
    ...installed('a', '1.0.0'),
  };
  const hashesOf = (more: Contents) => packagesOf(folderWith({ ...files, ...more })).map(({ copy }) => copy?.sha256);
  expect(hashesOf(installed('binary', '1.0.0', binary))).toEqual(hashesOf({}));
});
