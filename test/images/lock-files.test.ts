import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { planTree, productionImports } from '../../src/constructs/function/packaging/npm/tree';
import { folderWith } from '../support/synth';

// Each file of lock-files/ is what the tool in its name wrote for this workspace, from the packages of support/npm-registry.ts.
const LOCKS = join(__dirname, 'lock-files');
const WORKSPACE = {
  'package.json': JSON.stringify({ workspaces: ['packages/*'], devDependencies: { linter: '1' } }),
  'packages/fn/package.json': JSON.stringify({
    dependencies: { pixels: '^1.0.0', fonts: '^1.0.0', shared: '^1.0.0' },
    devDependencies: { hasher: '^1.0.0' },
  }),
  'packages/shared/package.json': JSON.stringify({ name: 'shared', dependencies: { tint: 'npm:color@^1.0.0' } }),
};

function workspaceOf(file: string, edit = (text: string) => text) {
  const root = folderWith({
    ...WORKSPACE,
    [file.replace(/^[^.]+\./, '')]: edit(readFileSync(join(LOCKS, file), 'utf8')),
  });
  // Yarn 1 has a workspace only as this link.
  mkdirSync(join(root, 'node_modules'));
  symlinkSync(join(root, 'packages/shared'), join(root, 'node_modules/shared'), 'junction');
  return join(root, 'packages/fn');
}
const treeOf = (folder: string) => planTree(folder, productionImports(folder));

test.each(readdirSync(LOCKS))('%s gives the same tree as the others', (file) => {
  const folder = workspaceOf(file);
  const { dependencies, workspaces } = treeOf(folder);
  const lines = dependencies.packages.map(({ path, archive, cpu }) =>
    [path, archive?.name, archive?.version, cpu].filter(Boolean).join(' '),
  );
  expect(lines).toEqual([
    '',
    'node_modules/fonts fonts 1.0.0',
    'node_modules/pixels pixels 1.0.0',
    'node_modules/shared',
    'node_modules/color color 2.0.0',
    'node_modules/@pixels/linux-arm64 @pixels/linux-arm64 1.0.0 arm64',
    'node_modules/@pixels/linux-x64 @pixels/linux-x64 1.0.0 x64',
    'node_modules/@pixels/linuxmusl-x64 @pixels/linuxmusl-x64 1.0.0 x64',
    'node_modules/pixels/node_modules/color color 1.0.0',
    'node_modules/tint color 1.0.0',
  ]);
  expect(dependencies.packages[2]).toMatchObject({
    needs: ['node_modules/pixels/node_modules/color'],
    optional: { length: 3 },
  });
  expect(dependencies.packages[7].libc).toEqual(['musl']);
  expect(dependencies.packages[2].archive!.integrity?.slice(0, 7)).toBe(
    file.startsWith('yarn-4') ? undefined : 'sha512-',
  );
  expect([...workspaces]).toEqual([['node_modules/shared', join(folder, '../shared')]]);
  // A bundle may import a development dependency.
  expect(planTree(folder, [{ name: 'hasher', from: folder }]).dependencies.packages[1].archive).toMatchObject({
    name: 'hasher',
  });
});

test.each<[string, string, string | RegExp, string, RegExp]>([
  [
    'a git dependency',
    'npm.package-lock.json',
    /(?<="node_modules\/fonts": \{)/,
    '"resolved": "git+ssh://git@example.com/fonts.git#1",',
    /"fonts" comes from a git/,
  ],
  [
    'a git dependency',
    'yarn-1.yarn.lock',
    /http[^"]+fonts-1.0.0.tgz/,
    'git+https://example.com/fonts.git',
    /"fonts" comes from a git/,
  ],
  [
    'a patch',
    'pnpm-10.pnpm-lock.yaml',
    /(?<=fonts:\n.*\n.*version: 1.0.0)|(?<=fonts@1.0.0)(?=:\n +dep)/g,
    '(patch_hash=a)',
    /"fonts" is patched/,
  ],
  [
    'a patch',
    'yarn-4.yarn.lock',
    /$/,
    '"fonts@patch:a":\n  version: 1.0.0\n  resolution: "fonts@patch:a"\n',
    /"fonts" is patched/,
  ],
  ['a package that it lacks', 'pnpm-8.pnpm-lock.yaml', /fonts/g, 'other', /does not have the package "fonts". Add it/],
  [
    'a conflict',
    'npm.package-lock.json',
    /^/,
    '<<<<<<< HEAD\n',
    /package-lock.json .* merge conflict. Run `npm install`/,
  ],
  ['a conflict', 'yarn-1.yarn.lock', /^fonts@/m, '<<<<<<< HEAD\nfonts@', /merge conflict. Run `yarn install`/],
  ['damage', 'npm.package-lock.json', /\}\s*$/, '', /it is damaged. Restore it/],
  ['damage', 'pnpm-10.pnpm-lock.yaml', /^.*/, 'lockfileVersion: [', /it is damaged at line \d/],
  ['damage', 'pnpm-10.pnpm-lock.yaml', /^.*/, '', /it is damaged/],
  ['damage', 'yarn-1.yarn.lock', /^ {2}version/m, '   version', /it is damaged at line \d/],
  [
    'another range',
    'npm.package-lock.json',
    '"fonts": "^1.0.0"',
    '"fonts": "^0.1.0"',
    /is stale.*fn.package.json.*"fonts"/,
  ],
  ['another range', 'pnpm-10.pnpm-lock.yaml', /(?<=fonts:\n +specifier: )\^1/, '^0', /is stale.*Run `pnpm install`/],
  ['another range', 'yarn-1.yarn.lock', 'fonts@^1', 'fonts@^0', /is stale/],
  ['another range', 'yarn-4.yarn.lock', /(?<=fonts(@|: ")npm:)\^1/g, '^0', /is stale/],
  [
    'an old format',
    'npm.package-lock.json',
    '"lockfileVersion": 3',
    '"lockfileVersion": 1',
    /version 1. Run `npm install`/,
  ],
])('refuses %s in %s', (_, file, from, to, message) => {
  expect(() => treeOf(workspaceOf(file, (text) => text.replace(from, to)))).toThrow(message);
});

test("a space at the end of a line means nothing in Yarn 1's format", () => {
  const pathsOf = (folder: string) => treeOf(folder).dependencies.packages.map(({ path }) => path);
  const spaced = workspaceOf('yarn-1.yarn.lock', (text) => text.replaceAll('\n', ' \r\n'));
  expect(pathsOf(spaced)).toEqual(pathsOf(workspaceOf('yarn-1.yarn.lock')));
});

test("pnpm's root project is read, and what looks like a number stays text", () => {
  const folder = folderWith({
    'package.json': '{ "dependencies": { "y": "1.0" } }',
    'pnpm-lock.yaml': `lockfileVersion: '9.0'
importers: { .: { dependencies: { y: { specifier: 1.0, version: 1.0.0 } } } }
packages: { y@1.0.0: {}, y@2.0.0: {} }
snapshots: { y@1.0.0: {}, y@2.0.0: {} }`,
  });
  expect(treeOf(folder).dependencies.packages[1].archive).toMatchObject({ name: 'y', version: '1.0.0' });
});

test('says when there is no lock file', () => {
  expect(() => treeOf(join(folderWith(WORKSPACE), 'packages/fn'))).toThrow(/from a lock file, and there is none/);
});

test('whatever the graph, Node finds the locked version of every dependency', () => {
  const NAMES = ['a', 'b', 'c', 'd', 'e'];
  const IDS = NAMES.flatMap((name) => [1, 2].map((version) => ({ name, version })));
  const choice = fc.record(Object.fromEntries(NAMES.map((name) => [name, fc.constantFrom(1, 2)])), {
    requiredKeys: [],
  });
  fc.assert(
    fc.property(fc.array(choice, { minLength: IDS.length, maxLength: IDS.length }), (choices) => {
      // A version depends only on earlier names, or on the first version of any. So there are cycles, but few endless ones.
      const needsOf = (index: number) =>
        Object.entries(choices[index]).filter(
          ([name, version]) =>
            name < IDS[index].name || (version === 1 && IDS[index].version === 1 && name !== IDS[index].name),
        );
      const lock = IDS.map(({ name, version }, index) =>
        [
          `${name}@${version}:`,
          `  version "${version}"`,
          `  resolved "https://example.com/${name}"`,
          '  dependencies:',
          ...needsOf(index).map(([needed, range]) => `    ${needed} "${range}"`),
        ].join('\n'),
      );
      const folder = folderWith({
        'package.json': '{ "dependencies": { "e": "2", "d": "1" } }',
        'yarn.lock': lock.join('\n'),
      });
      const placed = new Map(treeOf(folder).dependencies.packages.map(({ path, archive }) => [path, archive]));
      const find = (from: string, name: string): string | undefined =>
        placed.get(`${from && `${from}/`}node_modules/${name}`)?.version ??
        (from ? find(from.replace(/\/?node_modules\/\w$/, ''), name) : undefined);
      for (const [path, archive] of [...placed].slice(1)) {
        const index = IDS.findIndex(({ name, version }) => name === archive!.name && `${version}` === archive!.version);
        for (const [name, version] of needsOf(index)) expect(find(path, name)).toBe(`${version}`);
      }
    }),
    { seed: 1, numRuns: 100 },
  );
});
