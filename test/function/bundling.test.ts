import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { AssetOptions, Code, Runtime } from '../../src';
import { callOnce, shippedFiles } from '../support/pod-process';
import { errorsOf, fn, folderWith, synth } from '../support/synth';

type Files = Parameters<typeof folderWith>[0];

/** The folder `fn` of a project. */
function propsOf(files: Files, options?: AssetOptions) {
  const runtime = 'fn/main.py' in files ? Runtime.PYTHON_3_13 : Runtime.NODE_24;
  return { code: Code.fromAsset(join(folderWith(files), 'fn'), options), runtime };
}
const warningsOf = (props: object) => synth((chart) => fn(chart, 'fn', props)).warnings;
const packageOf = (file: string, code: string): Files => ({
  'node_modules/lib/package.json': JSON.stringify({ version: '2.5.0', main: file }),
  'node_modules/lib/other.js': 'module.exports = 1;',
  [`node_modules/lib/${file}`]: code,
  'fn/index.mjs': 'import * as lib from "lib"; export const handler = () => lib.value;',
});
const MAKE_REQUIRE = 'import { createRequire } from "node:module"; const load = createRequire(import.meta.url);\n';
const reading = (folder: string, version: string): Files => ({
  [`${folder}/package.json`]: JSON.stringify({ version }),
  [`${folder}/lib/version.txt`]: version,
  [`${folder}/index.js`]: 'module.exports = require("fs").readFileSync(`${__dirname}/lib/version.txt`, "utf8");',
});
const WORKER: Files = {
  ...packageOf(
    'main.js',
    `const { Worker } = require('worker_threads');
    exports.value = require('events').once(new Worker(__dirname + '/worker.js'), 'message');`,
  ),
  'node_modules/lib/package.json': '{ "version": "2.5.0", "main": "main.js", "dependencies": { "data": "2" } }',
  'node_modules/lib/worker.js': 'require("worker_threads").parentPort.postMessage(require("data"));',
};
const PYTHON = 'def handler(event, context): pass\n';

describe('gives what Node gives, with no warning:', () => {
  test.each<[string, Files, unknown]>([
    [
      "a package's JSON, loaded by a require of its own",
      packageOf(
        'src/main.mjs',
        `${MAKE_REQUIRE}export const value = [load("../package.json").version, load("node:path").sep];`,
      ),
      ['2.5.0', '/'],
    ],
    [
      'the names of classes and functions that clash',
      {
        'fn/other.js': 'export class Order {} export function total() {} export class Sha256 {}',
        'fn/index.js': `import * as other from './other.js';
          class Order extends Error { static make() { return new Order(); } }
          function total() {}
          class Sha256 {}
          class Order9 {}
          export const handler = () => [Order, total, Sha256, Order9, other.Order, other.Sha256, other.total].map(({ name }) => name);`,
      },
      ['Order', 'total', 'Sha256', 'Order9', 'Order', 'Sha256', 'total'],
    ],
    [
      'the names of function expressions that clash',
      {
        'fn/index.js': `function model() {}
          function make() { let made; made = function model() { return model; }; return made; }
          const all = [make(), { a: async function model() {} }.a, (function model() { return model; })()];
          exports.handler = () => [model, ...all, make()()].map(({ name }) => name);`,
      },
      ['model', 'model', 'model', 'model', 'model'],
    ],
    [
      "a function's own text",
      {
        'fn/index.js':
          'export const handler = () => (0, eval)(`(${() => { const inner = () => [7]; return inner(); }})`)();',
      },
      [7],
    ],
    [
      'all of import.meta',
      {
        'fn/data/a.txt': 'a',
        'fn/index.js': 'export { handler } from "./lib/read.js";',
        'fn/lib/read.js': `import { readFileSync } from 'node:fs';
          const { dirname } = import.meta;
          const read = (path) => readFileSync(path, 'utf8');
          export const handler = () =>
            [read(dirname + '/../data/a.txt'), read(new URL(import.meta.resolve('../data/a.txt'))), import.meta.resolve('fs')];`,
      },
      ['a', 'a', 'node:fs'],
    ],
    [
      'what only looks like a load',
      packageOf(
        'main.js',
        `try { require('not-installed'); } catch {}
        const own = { require(name) { return name; } };
        (function (require) { require('./inlined'); require(own); })(() => {});
        exports.value = /** @type {import('./a')} */ ([own.require(1), 'require(a)']);`,
      ),
      [1, 'require(a)'],
    ],
    [
      'a require that a wrapper passes in',
      packageOf(
        'main.js',
        '(function (run) { run(require); })(function (require) { exports.value = [require("./other")]; });',
      ),
      [1],
    ],
    [
      'require.resolve in a package',
      packageOf('main.js', 'exports.value = [require("fs").existsSync(require.resolve("./other"))];'),
      [true],
    ],
    [
      "a package's own module, by a computed name",
      packageOf('main.js', 'const load = (name) => require(name); exports.value = [load("./other")];'),
      [1],
    ],
    [
      "a package's file, by its URL",
      packageOf(
        'main.mjs',
        'import fs from "node:fs"; export const value = [fs.readFileSync(new URL("./other.js", import.meta.url), "utf8")];',
      ),
      ['module.exports = 1;'],
    ],
    [
      'the data of two versions of a package',
      {
        ...packageOf('main.js', 'exports.value = [require("data"), require("old")];'),
        ...reading('node_modules/data', '2.0.0'),
        ...reading('node_modules/old/node_modules/data', '1.0.0'),
        'node_modules/old/index.js': 'module.exports = require("data");',
      },
      ['2.0.0', '1.0.0'],
    ],
    [
      "a package's worker, with the packages that it needs",
      {
        ...WORKER,
        ...reading('node_modules/data', '2.0.0'),
      },
      ['2.0.0'],
    ],
    [
      'a plugin that the code only names',
      {
        ...packageOf('main.js', 'exports.use = (name) => require(name);'),
        ...reading('node_modules/data', '2.0.0'),
        'package.json': '{ "dependencies": { "lib": "2", "data": "2" } }',
        'fn/index.mjs': 'import { use } from "lib"; export const handler = () => [use("data")];',
      },
      ['2.0.0'],
    ],
    [
      'a driver that a package names, as the one copy that the code imports too',
      {
        ...packageOf('main.js', 'const load = (name) => require(name); exports.driver = load("driver");'),
        'node_modules/lib/package.json':
          '{ "main": "main.js", "peerDependenciesMeta": { "driver": { "optional": true } } }',
        'node_modules/driver/package.json': '{ "version": "1.0.0" }',
        'node_modules/driver/index.js': 'module.exports = {};',
        'package.json': '{ "dependencies": { "lib": "2", "driver": "1" } }',
        'fn/index.mjs':
          'import { driver } from "lib"; import own from "driver"; export const handler = () => [driver === own];',
      },
      [true],
    ],
    [
      'an import for its effect, of a package that says it has none',
      {
        'node_modules/patch/package.json': '{ "sideEffects": false }',
        'node_modules/patch/index.js': 'globalThis.isPatched = true;',
        'fn/index.mjs': 'import "patch"; export const handler = () => [globalThis.isPatched];',
      },
      [true],
    ],
    ['a slip that Node runs in the same way', { 'fn/index.js': 'exports.handler = () => ({ a: 1, a: 2 });' }, { a: 2 }],
  ])('%s', async (_name, files, expected) => {
    const props = propsOf(files);
    expect(JSON.parse((await callOnce(props)).body)).toEqual(expected);
    expect(warningsOf(props)).toEqual([]);
  });
});

describe('refuses, and names the fix:', () => {
  const DECORATED =
    'const mark = (..._: unknown[]) => {};\nclass A { @mark a!: number }\nexport const handler = () => A.name;';

  test.each<[string, Files, RegExp]>([
    [
      "the code's own require",
      { ...packageOf('main.js', ''), 'fn/index.mjs': `${MAKE_REQUIRE}export const handler = () => load("lib");` },
      /"index.mjs" loads "lib".*`bundle: false`/,
    ],
    [
      "the code's computed import",
      { 'fn/index.mjs': 'export const handler = (event) => import(event.data);' },
      /"index.mjs" loads modules by names that it computes.*`bundle: false`/,
    ],
    [
      'a worker',
      {
        'fn/index.js':
          'const threads = require("worker_threads"); exports.handler = () => new threads.Worker(__filename);',
      },
      /"index.js" starts a worker or a process from a file.*`bundle: false`/,
    ],
    [
      'decorator metadata, set in a base',
      {
        'base.json': '{ "compilerOptions": { "experimentalDecorators": true, "emitDecoratorMetadata": true } }',
        'tsconfig.json': '{ "extends": "./base", "compilerOptions": {\n// "emitDecoratorMetadata": false\n} }',
        'fn/index.ts': DECORATED,
      },
      /sets emitDecoratorMetadata, which esbuild ignores.*Compile with tsc/,
    ],
    [
      'what esbuild warns of',
      { 'fn/index.js': 'import * as a from "./a.js"; export const handler = () => a.gone;', 'fn/a.js': 'export {};' },
      /index.js:1:\d+: Import "gone" will always be undefined/,
    ],
    [
      'JavaScript in Windows-1252',
      { 'fn/index.js': Buffer.from('exports.handler = () => "J\xf6rg";', 'latin1') },
      /"index.js" is not UTF-8.*Save it as UTF-8/,
    ],
    [
      'Python in Windows-1252, unless it says so',
      {
        'fn/main.py': Buffer.from(`${PYTHON}a = "\xf6"`, 'latin1'),
        'fn/declared.py': Buffer.from('# coding: cp1252\na = "\xf6"', 'latin1'),
      },
      /"main.py" is not UTF-8, so Python will refuse it/,
    ],
    [
      'a hidden file that the code names',
      { 'fn/main.py': `${PYTHON}open(".rates.json")`, 'fn/.rates.json': '', 'fn/.gitignore': '' },
      /names ".rates.json", which is left out.*exclude: \["!\/.rates.json"\]/,
    ],
    [
      'a file of credentials that the code names',
      { 'fn/index.js': 'exports.handler = () => process.loadEnvFile("./.env");', 'fn/.env': '' },
      /names ".env", which is left out as it may hold credentials.*Mount.secret/,
    ],
  ])('%s', (_name, files, error) => {
    expect(errorsOf((chart) => fn(chart, 'fn', propsOf(files)))).toEqual([expect.stringMatching(error)]);
  });
});

test('a package on disk is shipped without its tests, types and docs, and the same from a store of links', () => {
  const extras = ['test/a.js', 'index.d.ts', 'README.md', '.npmrc'].map((name) => [`node_modules/lib/${name}`, '']);
  const files = { ...WORKER, ...reading('node_modules/data', '2.0.0'), ...Object.fromEntries(extras) };
  const hoisted = shippedFiles(propsOf(files));
  expect(Object.keys(hoisted).filter((path) => path.startsWith('node_modules/lib/'))).toEqual(
    ['main.js', 'other.js', 'package.json', 'worker.js'].map((name) => `node_modules/lib/${name}`),
  );
  const inStore = Object.entries(files).map(([path, text]) => [path.replace(/^node_modules/, '$&/.store/$&'), text]);
  const root = folderWith(Object.fromEntries(inStore));
  symlinkSync('.store/node_modules/lib', join(root, 'node_modules/lib'));
  expect(shippedFiles({ code: Code.fromAsset(join(root, 'fn')) })).toEqual(hoisted);
});

test('a package that only loads what its caller names stays in the bundle', () => {
  const files = shippedFiles(propsOf(packageOf('main.js', 'exports.value = (name) => require(name);')));
  expect(Object.keys(files)).toEqual(['bundle.cjs', 'bundle.cjs.map']);
});

test('a package that must be on disk with native code takes an image', () => {
  const props = propsOf({ ...WORKER, ...reading('node_modules/data', '2.0.0'), 'node_modules/data/binding.gyp': '' });
  expect(errorsOf((chart) => fn(chart, 'fn', props))).toEqual([
    expect.stringMatching(/"lib" starts a worker.*takes an image.*imageRepository/s),
  ]);
});

test.each([
  ['pino()', false],
  ['pino({ transport: { target: "pino/file" } })', true],
])('pino leaves the bundle only for a transport: %s', (use, isOnDisk) => {
  const files = {
    'node_modules/pino/package.json': '{ "version": "9.0.0" }',
    'node_modules/pino/index.js':
      'module.exports = () => new (require("worker_threads").Worker)(__dirname);\nnew Worker(__dirname);',
    'fn/index.js': `const pino = require("pino"); exports.handler = () => ${use};`,
  };
  expect('node_modules/pino/index.js' in shippedFiles(propsOf(files))).toBe(isOnDisk);
});

test('`exclude` says that the code can do without a file that it names', () => {
  const files = { 'fn/index.js': 'exports.handler = () => process.loadEnvFile("./.env");', 'fn/.env': '' };
  expect(Object.keys(shippedFiles(propsOf(files, { exclude: ['/.env'] })))).toEqual(['bundle.cjs', 'bundle.cjs.map']);
});

test('an import that a package lacks names both fixes', () => {
  const props = propsOf(packageOf('main.js', 'exports.value = () => require("driver");'));
  expect(errorsOf((chart) => fn(chart, 'fn', props))).toEqual([
    expect.stringContaining('If "lib" can do without these, list it in `install`'),
  ]);
});

test('a Python folder ships what only looks like a test or a list of packages', () => {
  const files = {
    'fn/main.py': `from lib import (\n  ab_test,\n)\n${PYTHON}`,
    'fn/lib/ab_test.py': 'import test_groups',
    'fn/test_groups.py': '',
    'fn/main_test.py': 'import main',
    'fn/job-requirements.txt': 'Five years of Python. See https://example.com/jobs',
    'fn/dev-requirements.txt': '--index-url https://index.example/hush/simple',
  };
  expect(Object.keys(shippedFiles(propsOf(files))).sort()).toEqual([
    'job-requirements.txt',
    'lib/ab_test.py',
    'main.py',
    'test_groups.py',
  ]);
  expect(shippedFiles(propsOf(files, { exclude: ['ab_test.py'] }))).not.toHaveProperty(['lib/ab_test.py']);
});

test.each(['.env', 'keys/server.key'])('a link to %s is refused, unless it is asked for by name', (target) => {
  const root = folderWith({ 'main.py': PYTHON, [target]: 'hush' });
  symlinkSync(target, join(root, 'settings.ini'));
  const props = (exclude?: string[]) => ({ code: Code.fromAsset(root, { exclude }), runtime: Runtime.PYTHON_3_13 });
  expect(errorsOf((chart) => fn(chart, 'fn', props()))).toEqual([
    expect.stringContaining(`"settings.ini" is a link to "${target}", which is named like a file of credentials`),
  ]);
  expect(String(shippedFiles(props(['!settings.ini']))['settings.ini'])).toBe('hush');
});
