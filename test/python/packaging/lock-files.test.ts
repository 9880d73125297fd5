import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { App, Chart } from 'cdk8s';
import { AssetOptions, Cluster, Code, Packaging, Runtime } from '../../../src';
import { readManifests } from '../../../src/runner';
import { wheel } from '../../images/support/archives';
import { start } from '../../local/support';
import { shippedFiles } from '../../support/pod-process';
import { Define, fn, folderWith, refuses } from '../../support/synth';

type Files = Record<string, string | Uint8Array>;

const WHEELS: Files = Object.assign(
  wheel('patched', { 'patched.py': '' }, { needs: ['backport; python_full_version < "3.11.3"'] }),
  ...['a', 'b', 'c', 'd', 'backport'].map((name) => wheel(name, { [`${name}.py`]: '' })),
);
const fileOf = (name: string): string => `${name}-1.0-py3-none-any.whl`;
const hashOf = (name: string): string =>
  createHash('sha256')
    .update(WHEELS[`wheels/${fileOf(name)}`])
    .digest('hex');

const pyproject = (...needs: string[]): string => `[project]\nname = "app"\ndependencies = ${JSON.stringify(needs)}\n`;
const uvPackage = (name: string, rest = '', hash = hashOf(name)): string =>
  `[[package]]\nname = "${name}"\nversion = "1.0"\nsource = { registry = "wheels" }\nwheels = [{ hash = "sha256:${hash}" }]\n${rest}\n`;
const uvRoot = (edges: string, path = '.'): string =>
  `[[package]]\nname = "app"\nsource = { editable = "${path}" }\ndependencies = [${edges}]\n`;
const uvLock = (...parts: string[]): string => `version = 1\n${parts.join('')}`;
const poetryPackage = (name: string, rest = 'groups = ["main"]'): string =>
  `[[package]]\nname = "${name}"\nversion = "1.0"\nsource = { type = "file", url = "wheels/${fileOf(name)}" }\n${rest}\n`;
const pylockPackage = (name: string, marker: string): string =>
  `[[packages]]\nname = "${name}"\nversion = "1.0"\nmarker = "${marker}"\n` +
  `wheels = [{ path = "wheels/${fileOf(name)}", hashes = { sha256 = "${hashOf(name)}" } }]\n`;

const HANDLER = 'import a\n\ndef handler(event, context):\n    return 1\n';
const UV = { 'pyproject.toml': pyproject('a>=1'), 'uv.lock': uvLock(uvRoot('{ name = "a" }'), uvPackage('a')) };
const LOCAL = '--no-index\n-f wheels\n';

function propsOf(files: Files, { path = '.', version = '3.13', options = (_: string): AssetOptions => ({}) } = {}) {
  const folder = folderWith({ ...WHEELS, 'main.py': HANDLER, ...files });
  const runtime = Runtime.python({ image: `python:${version}`, version });
  return { code: Code.fromAsset(join(folder, path), options(folder)), runtime };
}
const packagesOf = (...args: Parameters<typeof propsOf>): string[] =>
  Object.keys(shippedFiles(propsOf(...args))).flatMap((path) => /^site-packages\/(\w+)\.py$/.exec(path)?.[1] ?? []);
const define =
  (...args: Parameters<typeof propsOf>): Define =>
  (chart) =>
    fn(chart, 'fn', propsOf(...args));

// No test here may ask an index.
beforeAll(() => void (process.env.PIP_NO_INDEX = '1'));
afterAll(() => void delete process.env.PIP_NO_INDEX);

test('a uv.lock is followed through extras, markers and cycles', () => {
  const lock = uvLock(
    uvRoot(`{ name = "a", extra = ["more"] }, { name = "c", marker = "sys_platform == 'win32'" }`),
    uvPackage('a', '[package.optional-dependencies]\nmore = [{ name = "b" }]\nother = [{ name = "backport" }]'),
    uvPackage('b', 'dependencies = [{ name = "a" }]'),
    uvPackage('c', `dependencies = [{ name = "b" }, { name = "d", marker = "os_name == 'posix' or os_name == 'nt'" }]`),
    uvPackage('d'),
    uvPackage('backport'),
  );
  expect(packagesOf({ ...UV, 'uv.lock': lock })).toEqual(['a', 'b']);
});

test("a workspace's member gets its own packages from the lock file at the root", () => {
  const lock = uvLock(uvRoot('{ name = "b" }'), uvRoot('{ name = "a" }', 'api'), uvPackage('a'), uvPackage('b'));
  const files = { 'uv.lock': lock, 'api/pyproject.toml': pyproject('a'), 'api/main.py': HANDLER };
  expect(packagesOf(files, { path: 'api' })).toEqual(['a']);
});

test.each(['uv.lock', 'pyproject.toml'])('`requirements` may name the %s above the folder', (name) => {
  const options = (folder: string) => ({ requirements: join(folder, name) });
  expect(packagesOf({ ...UV, 'api/main.py': HANDLER }, { path: 'api', options })).toEqual(['a']);
});

test("a poetry.lock's groups and extras are left out", () => {
  const lock = [
    poetryPackage('a'),
    poetryPackage('b', 'groups = ["dev"]'),
    poetryPackage('c', `groups = ["main"]\nmarkers = 'extra == "more"'`),
    poetryPackage('d', `groups = ["main", "dev"]\nmarkers = { dev = 'os_name == "nt"' }`),
  ];
  const project =
    '[tool.poetry.dependencies]\npython = "^3.11"\na = "^1.0"\nd = "^0.9 || ~1.0"\nc = { version = "9", optional = true }';
  expect(packagesOf({ 'pyproject.toml': project, 'poetry.lock': lock.join('') })).toEqual(['a', 'd']);
});

test("a pylock.toml's default groups are shipped, and no other group or extra", () => {
  const lock =
    'lock-version = "1.0"\ndefault-groups = ["default"]\n' +
    pylockPackage('a', "'default' in dependency_groups") +
    pylockPackage('b', "'dev' in dependency_groups") +
    pylockPackage('c', "'more' in extras") +
    pylockPackage('d', "'more' not in extras");
  expect(packagesOf({ 'pylock.toml': lock })).toEqual(['a', 'd']);
});

test.each(['-e .', '.', '-e ./[more]'])('the line "%s" of an export is the code itself', (line) => {
  expect(packagesOf({ ...UV, 'requirements.txt': `${LOCAL}${line}\na==1.0.0` })).toEqual(['a']);
});

test('a package that only an early patch of Python needs is shipped if it is listed, and not asked for otherwise', () => {
  const shipped = (list: string) => packagesOf({ 'requirements.txt': LOCAL + list }, { version: '3.11' });
  expect(shipped('patched==1.0')).toEqual(['patched']);
  expect(shipped('patched==1.0\nbackport==1.0; python_full_version < "3.11.3"')).toEqual(['backport', 'patched']);
  expect(shipped('a==0.1; python_full_version < "3.11.3"\na==1.0; python_full_version >= "3.11.3"')).toEqual(['a']);
});

test('a pyproject.toml that asks for nothing, or is excluded, needs no lock file', () => {
  expect(packagesOf({ 'pyproject.toml': '[tool.ruff]\nline-length = 100' })).toEqual([]);
  expect(
    packagesOf({ 'pyproject.toml': pyproject('a') }, { options: () => ({ exclude: ['pyproject.toml'] }) }),
  ).toEqual([]);
});

test("TestApp hides this machine's packages from the stock image, but not from an image of your own", async () => {
  const code = Code.fromInline(
    'from importlib.util import find_spec\ndef handler(event, context): return {"found": bool(find_spec("pip"))}',
  );
  const app = await start((chart) => {
    fn(chart, 'own', { code, runtime: Runtime.python({ image: 'example.com/science:1' }) });
    return fn(chart, 'stock', { code, runtime: Runtime.PYTHON_3_13 });
  });
  expect((await app.request('/function/stock')).body).toEqual({ found: false });
  expect((await app.request('/function/own')).body).toEqual({ found: true });
});

test("a lock file's private index reaches the build, and its token stays out of what synth writes", async () => {
  const index = 'https://ci:hunter2@index.example/simple';
  const lock = UV['uv.lock'].replace('registry = "wheels"', `registry = "${index}"`);
  const props = propsOf({ ...UV, 'uv.lock': lock }, { options: () => ({ packaging: Packaging.IMAGE }) });
  const outdir = folderWith({});
  const app = new App({ outdir });
  Cluster.configure(app, { imageRepository: 'example.com/shop' });
  fn(new Chart(app, 'app'), 'fn', props);
  app.synth();

  const written = readdirSync(outdir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  expect(written.map((entry) => readFileSync(join(entry.parentPath, entry.name))).join()).not.toContain('hunter2');
  const { imageBuild } = (await readManifests([outdir])).find((manifest) => manifest.imageBuild)!;
  expect(imageBuild!.dependencies).toMatchObject({ options: [`--index-url ${index}`] });
});

const withSource = (source: string): Files => ({
  ...UV,
  'uv.lock': uvLock(uvRoot('{ name = "a" }'), `[[package]]\nname = "a"\nversion = "1.0"\nsource = { ${source} }`),
});

refuses({
  'a project with no lock file': [
    define({ 'pyproject.toml': pyproject('a>=1') }),
    /asks for "a>=1", and no lock file.*uv lock/,
  ],
  'a lock file that lacks a new package': [
    define({ ...UV, 'pyproject.toml': pyproject('a', 'b') }),
    /uv.lock is out of date.*"b", and it has no version of it. Run `uv lock`/,
  ],
  'a lock file with an old version': [define({ ...UV, 'pyproject.toml': pyproject('a>=2') }), /"a>=2", and it has 1.0/],
  'a uv.lock that lacks a new extra': [
    define({
      'pyproject.toml': pyproject('a[more]'),
      'uv.lock': uvLock(uvRoot('{ name = "a" }'), 'metadata = { requires-dist = [{ name = "a" }] }\n', uvPackage('a')),
    }),
    /"a\[more\]", and it lacks that extra/,
  ],
  'a poetry.lock that lacks a new extra': [
    define({
      'pyproject.toml': pyproject('a[more]'),
      'poetry.lock': poetryPackage('a', 'groups = ["main"]\nextras = { more = ["b (>=1)"] }'),
    }),
    /lacks that extra. Run `poetry lock`/,
  ],
  "a version outside Poetry's range": [
    define({ 'pyproject.toml': '[tool.poetry.dependencies]\na = "^0.9"', 'poetry.lock': poetryPackage('a') }),
    /"a \^0.9", and it has 1.0/,
  ],
  'an export that lacks a new package': [
    define({ 'pyproject.toml': pyproject('a', 'b'), 'requirements.txt': `${LOCAL}a==1.0` }),
    /requirements.txt is out of date/,
  ],
  'two lists that differ': [
    define({ ...UV, 'requirements.txt': `${LOCAL}a==1.1` }),
    /requirements.txt has a 1.1, and .*uv.lock has 1.0/,
  ],
  'a lock file for another Python': [
    define({ ...UV, 'uv.lock': `requires-python = ">=3.14"\n${UV['uv.lock']}` }),
    /is for Python >=3.14, and the runtime has 3.13/,
  ],
  'a wheel that is not the locked one': [
    define({ ...UV, 'uv.lock': uvLock(uvRoot('{ name = "a" }'), uvPackage('a', '', hashOf('b'))) }),
    /pip could not download/,
  ],
  'a package from git, without showing its password': [
    define(withSource('git = "https://u:hunter2@example.com/a.git"')),
    /^(?!.*hunter2).*takes "a" from a repository/,
  ],
  'a package from another folder': [define(withSource('editable = "../a"')), /takes "a" from a folder.*pip wheel/],
  "another folder's line in an export": [
    define({ 'requirements.txt': '-e wheels' }),
    /installs the folder.*no-emit-project/,
  ],
  'a merge conflict': [define({ ...UV, 'uv.lock': '<<<<<<< HEAD' }), /uv.lock" is not valid TOML.*line 1/],
  'a lock file of the wrong shape': [define({ ...UV, 'uv.lock': 'version = 1\npackage = 1' }), /uv.lock is damaged/],
  'a newer uv.lock': [define({ ...UV, 'uv.lock': 'version = 2' }), /is of version 2/],
  "Poetry 1's lock file": [define({ 'poetry.lock': poetryPackage('a', '') }), /from Poetry 1/],
  'a folder below its project': [
    define({ ...UV, 'api/main.py': HANDLER }, { path: 'api' }),
    /imports "a", and would be shipped without the packages of the pyproject.toml above it/,
  ],
  'a single file of a project': [define(UV, { path: 'main.py' }), /the pyproject.toml beside it/],
});
