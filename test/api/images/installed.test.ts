import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { AssetOptions, Packaging } from '../../../src';
import { imageFunction, npmProject, synthTo } from '../../images/support/app';
import { Contents, elf } from '../../images/support/archives';
import { npmEnv, PACKAGES, startNpmRegistry } from '../../images/support/npm-registry';
import { TestRegistry } from '../../images/support/registry';
import { runCli } from '../../runner/support/cli';
import { uniqueName } from '../../runner/support/sandbox';
import { run } from '../../support/run';
import { folderWith } from '../../support/synth';

const CODE = 'var/cdk8s-fn/code';
const ORM = {
  manifest: { name: 'orm', version: '1.0.0' },
  files: { 'index.js': "module.exports = require('.orm/client');" },
};
const UNBUNDLED = { bundle: false };

let registry: TestRegistry;
let npm: Awaited<ReturnType<typeof startNpmRegistry>>;
let env: NodeJS.ProcessEnv;
let repository: string;

beforeAll(async () => {
  [registry, npm] = await Promise.all([TestRegistry.start(), startNpmRegistry([...PACKAGES, ORM])]);
  env = npmEnv(npm.host, folderWith({}));
  await registry.pushBase('base:1', { cpus: ['amd64', 'arm64'] });
});
afterAll(() => [registry, npm].forEach((server) => server?.close()));
beforeEach(() => void (repository = uniqueName('app')));

const using = (name: string) =>
  npmProject({ dependencies: { [name]: '1' } }, { 'index.js': `exports.handler = () => require('${name}');` }, env);
const synthesized = (folder: string, options: AssetOptions) =>
  synthTo({ imageRepository: `${registry.host}/${repository}` }, (chart) =>
    imageFunction(chart, 'fn', `${registry.host}/base:1`, folder, options),
  );
const publish = (outdir: string, more: NodeJS.ProcessEnv = {}) =>
  runCli(['publish', '-f', outdir], { env: { ...env, ...more } });

async function published(folder: string, options: AssetOptions, more?: NodeJS.ProcessEnv) {
  const { outdir, image } = await synthesized(folder, options);
  expect(await publish(outdir, more)).toMatchObject({ code: 0 });
  const { layers, files } = (await registry.pull(image)).platforms.amd64;
  const entries = new Map(layers.flatMap((layer) => [...layer]).filter(([path]) => !path.endsWith('/')));
  const answer = async (entry: string): Promise<string> => {
    const cwd = folderWith(Object.fromEntries([...entries].map(([path, { content }]) => [path, content])));
    return (await run(process.execPath, ['-p', `require('./${CODE}/${entry}').handler()`], { cwd })).trim();
  };
  return { files, answer, dateOf: (path: string) => entries.get(`${CODE}/${path}`)!.mtime!.getTime() };
}

function write(folder: string, files: Contents): void {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

test("a patch ships, also after the package was pushed without it, and this machine's binaries do not", async () => {
  const folder = await using('fonts');
  const before = await published(folder, UNBUNDLED);
  write(join(folder, 'node_modules'), {
    'fonts/font.txt': 'bold in ',
    'fonts/built.node': elf('x64'),
    'color/index.js': "module.exports = require('./added');",
    'color/added.js': "module.exports = 'red';",
  });
  rmSync(join(folder, 'node_modules/fonts/bin'), { recursive: true });
  const after = await published(folder, UNBUNDLED);
  expect([await before.answer('index.js'), await after.answer('index.js')]).toEqual([
    'serif in color 2.0.0',
    'bold in red',
  ]);
  expect(after.files.filter((path) => /built|bin\/run/.test(path))).toEqual([]);
  expect(after.dateOf('node_modules/fonts/font.txt')).not.toBe(before.dateOf('node_modules/fonts/font.txt'));
});

test('a push needs node_modules only for what differs from its archive', async () => {
  const folder = await using('fonts');
  const plain = await synthesized(folder, UNBUNDLED);
  write(folder, { 'node_modules/color/index.js': '// patched' });
  const patched = await synthesized(folder, UNBUNDLED);
  write(folder, { 'node_modules/color/index.js': '// patched again' });
  expect((await publish(patched.outdir)).stderr).toMatch(
    /node_modules.color has patched .* has changed since the synth/,
  );
  rmSync(join(folder, 'node_modules'), { recursive: true });
  expect(await publish(plain.outdir)).toMatchObject({ code: 0 });
});

test('a generated client ships with its package, if it has a binary for each platform or none', async () => {
  const folder = await using('orm');
  write(join(folder, 'node_modules'), {
    '.orm/client/index.js': "module.exports = require('fs').readFileSync(`${__dirname}/schema.txt`, 'utf8');",
    '.orm/client/schema.txt': 'User',
    '.orm/client/engine-x64.so': elf('x64'),
    '.other/cache.js': '',
  });
  const { outdir } = await synthesized(folder, {});
  expect((await publish(outdir)).stderr).toMatch(/\.orm was generated with binaries, and none is for linux\/arm64/);

  write(folder, { 'node_modules/.orm/client/engine-arm64.so': elf('arm64') });
  const { answer, files } = await published(folder, {});
  expect(await answer('bundle.cjs')).toBe('User');
  expect(files.filter((path) => /\.other|x64/.test(path))).toEqual(['node_modules/.orm/client/engine-x64.so']);
});

test('a generated client with no binary ships with a package in `install`', async () => {
  const folder = await using('orm');
  write(folder, { 'node_modules/.orm/client/index.js': "module.exports = 'User';" });
  expect(await (await published(folder, { install: ['orm'] })).answer('bundle.cjs')).toBe('User');
});

test('a file that may be served has the date of its build, whatever its name', async () => {
  const site = (page: string) =>
    folderWith({ 'index.js': 'exports.handler = () => 1;', 'index.html': page, '...': '' });
  const options = { packaging: Packaging.IMAGE, exclude: ['!...'] };
  const start = Math.floor(Date.now() / 1000) * 1000;
  const { dateOf } = await published(site('a'), options);
  expect(Math.min(dateOf('index.html'), dateOf('...'))).toBeGreaterThanOrEqual(start);
  const pinned = await published(site('b'), options, { SOURCE_DATE_EPOCH: '1700000000' });
  expect(pinned.dateOf('index.html')).toBe(1_700_000_000_000);
});

test('a file that npm could not write stops the push, though npm exits 0', async () => {
  const { outdir } = await synthesized(await using('fonts'), UNBUNDLED);
  // The real npm, on a disk that is full for one file.
  const preload = `
    const fs = require('node:fs'), { open } = fs;
    const full = Object.assign(new Error('ENOSPC: no space left on device'), { code: 'ENOSPC' });
    fs.open = (path, ...rest) => (/font.txt$/.test(path) ? process.nextTick(rest.at(-1), full) : open(path, ...rest));`;
  const NODE_OPTIONS = `--require ${join(folderWith({ 'full.js': preload }), 'full.js')}`;
  expect((await publish(outdir, { NODE_OPTIONS })).stderr).toMatch(/npm could not unpack .*ENOSPC.*Make room/);
  expect(await registry.tags(repository)).toEqual([]);
});

test("npm gets defaults for a lock file's addresses and for a dead network, which the project's settings outrank", async () => {
  const folder = await using('fonts');
  write(folder, { '.npmrc': 'fetch-timeout=5\n' });
  const { outdir } = await synthesized(folder, UNBUNDLED);
  const real = (await run('sh', ['-c', 'command -v npm'])).trim();
  const bin = folderWith({});
  const script = `#!/bin/sh\n${real} config get allow-remote fetch-retry-maxtimeout fetch-timeout > ${bin}/settings\nexit 1\n`;
  writeFileSync(join(bin, 'npm'), script, { mode: 0o755 });
  await publish(outdir, { PATH: `${bin}${delimiter}${process.env.PATH}` });
  expect(readFileSync(join(bin, 'settings'), 'utf8')).toBe(
    'allow-remote=all\nfetch-retry-maxtimeout=3000\nfetch-timeout=5\n',
  );
});
