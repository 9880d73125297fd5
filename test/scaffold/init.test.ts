import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { projectName, writeProject } from '../../src/scaffold';
import { librarySource } from '../../src/scaffold/library-source';
import { runCli } from '../runner/support/cli';
import { folderWith } from '../support/synth';

test('init names the project after its folder, and quotes that in its advice', async () => {
  const cwd = folderWith({});
  const { code, stderr } = await runCli(['init', "Zoé's Shop", '--no-install'], { cwd });
  expect([code, stderr]).toEqual([0, expect.stringContaining("cd './Zoé'\\''s Shop'\n  npm install")]);
  const read = (file: string) => readFileSync(join(cwd, "Zoé's Shop", file), 'utf8');
  expect(JSON.parse(read('package.json')).name).toBe('zoe-s-shop');
  expect(read('.npmrc')).toBe('install-links=true\n');
  expect(read('main.ts')).toContain("new AppChart(app, 'zoe-s-shop')");
});

test('init overwrites nothing, and then writes nothing', async () => {
  const cwd = folderWith({ 'main.ts': 'mine', functions: 'a file' });
  const { code, stderr } = await runCli(['init'], { cwd });
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/^Error: .* already has main.ts, functions, so nothing was written.*\n$/),
  ]);
  expect([readdirSync(cwd).sort(), readFileSync(join(cwd, 'main.ts'), 'utf8')]).toEqual([
    ['functions', 'main.ts'],
    'mine',
  ]);
});

test('a failed install keeps the project, and says so', async () => {
  const cwd = folderWith({});
  const { code, stderr } = await runCli(['init'], { cwd, env: { PATH: cwd } });
  expect([code, stderr]).toEqual([1, expect.stringContaining('The project is written, but npm install failed.')]);
});

test('nothing is written outside the folder, through a link, or in part', () => {
  const [folder, elsewhere] = [folderWith({}), folderWith({})];
  symlinkSync(elsewhere, join(folder, 'link'), 'junction');
  const writing =
    (...paths: string[]) =>
    () =>
      writeProject(folder, new Map(paths.map((path) => [path, ''])));
  expect(writing('a', '../b')).toThrow('would be outside the project');
  expect(writing('a', 'link/b')).toThrow('already has link');
  expect(writing('deep/a', 'deep/a/b')).toThrow(`Cannot write to ${folder}`);
  expect([readdirSync(folder), readdirSync(elsewhere)]).toEqual([['link'], []]);
});

test.each([
  ['2026', 'app'],
  ['日本', 'app'],
  ['1st_App!', 'st-app'],
  ['x'.repeat(29) + '-long', 'x'.repeat(29)],
])('the folder %s gives the name %s', (folder, name) => expect(projectName(folder)).toBe(name));

test.each([
  ['file:../cdk8s-fn.tgz', (home: string) => `file:${join(home, '../cdk8s-fn.tgz')}`],
  ['git+https://example.com/cdk8s-fn.git#v1', () => 'git+https://example.com/cdk8s-fn.git#v1'],
  ['^0.0.1', () => expect.stringMatching(/^\^\d+\.\d+\.\d+$/)],
])('a copy that came from %s has new projects get theirs from there', (source, expected) => {
  const home = folderWith({ 'package.json': JSON.stringify({ dependencies: { 'cdk8s-fn': source } }) });
  mkdirSync(join(home, 'node_modules/cdk8s-fn'), { recursive: true });
  expect(librarySource(join(home, 'node_modules/cdk8s-fn'))).toEqual(expected(home));
});
