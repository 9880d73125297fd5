import { randomBytes } from 'node:crypto';
import { appendFileSync, existsSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ClusterOptions, Code, JobFunction, Packaging, Runtime, Source, Trigger } from '../../../src';
import { publish, RunnerEvent } from '../../../src/runner';
import { imageFunction, npmProject, saying, synthTo } from '../../images/support/app';
import { elf, gzip, tarOf } from '../../images/support/archives';
import { npmEnv, startNpmRegistry } from '../../images/support/npm-registry';
import { TestRegistry } from '../../images/support/registry';
import { Front, startFront } from '../../images/support/servers';
import { runCli } from '../../runner/support/cli';
import { failureOf, uniqueName } from '../../runner/support/sandbox';
import { projectWith } from '../../support/project';
import { run } from '../../support/run';
import { folderWith } from '../../support/synth';
import { locate } from '../control-plane/programs';

let registry: TestRegistry;
let front: Front;
let npm: Awaited<ReturnType<typeof startNpmRegistry>>;
let env: ReturnType<typeof npmEnv> & NodeJS.ProcessEnv;
let repository: string;
let project: string;

const DEPENDENCIES = { pixels: '1', hasher: '1', database: '1', shell: '1', fonts: '1' };
const handlerOf = (...names: string[]) =>
  `${names.map((name) => `require('${name}');\n`).join('')}exports.handler = () => 1;\n`;

beforeAll(async () => {
  [registry, npm] = await Promise.all([TestRegistry.start(), startNpmRegistry()]);
  env = npmEnv(npm.host, folderWith({}));
  await registry.pushBase('base:oci', { cpus: ['amd64', 'unknown', 'arm64'] });
  await registry.pushBase('base:docker', { family: 'docker' });
  await registry.pushBase('base:single', { cpus: ['amd64'], step: 'ADD alpine-minirootfs.tar.gz /' });
  const files = {
    'a.js': handlerOf('pixels', 'hasher'),
    'b.js': handlerOf('hasher', 'pixels'),
    'db.js': handlerOf('database'),
  };
  project = await npmProject({ dependencies: DEPENDENCIES, devDependencies: { linter: '1' } }, files, env);
});
afterAll(() => [registry, npm].forEach((server) => server?.close()));
beforeEach(async () => {
  front = await startFront(registry.host);
  repository = uniqueName('app');
});
afterEach(() => front.close());

const base = (tag = 'oci') => `${front.host}/base:${tag}`;
const app = (define: Parameters<typeof synthTo>[1], cluster: ClusterOptions = {}) =>
  synthTo({ imageRepository: `${front.host}/${repository}`, ...cluster }, define);
const cli = (outdir: string, ...args: string[]) => runCli(['publish', '-f', outdir, ...args], { env });
async function published(...args: Parameters<typeof app>) {
  const { outdir, image, images } = await app(...args);
  const result = await cli(outdir);
  expect(result).toMatchObject({ code: 0 });
  return { image, images, outdir, ...result, ...(await registry.pull(image)) };
}
const binariesOf = (files: string[]) =>
  files.filter((path) => /@pixels.*node$/.test(path)).map((path) => path.split('/')[2]);

test.each(['oci', 'docker'])('on a base of the %s family, crane accepts the index of two platforms', async (family) => {
  const { image, index, platforms } = await published((chart) =>
    imageFunction(chart, 'fn', base(family), `${project}/a.js`, {}),
  );

  expect(await run(locate('crane'), ['validate', '--remote', image], { env: { DOCKER_CONFIG: project } })).toMatch(
    /^PASS/,
  );
  expect(index.manifests.map(({ platform }: any) => platform)).toEqual([
    { os: 'linux', architecture: 'amd64' },
    { os: 'linux', architecture: 'arm64', variant: 'v8' },
  ]);
  const { manifest, config, files, layers } = platforms.amd64;
  for (const { mediaType } of [index, manifest, manifest.config, ...manifest.layers]) {
    expect(mediaType).toContain(family);
  }
  expect(config.config.Env).toEqual(['A=b']);
  expect(layers).toHaveLength(3);
  expect(files.filter((path) => !path.startsWith('node_modules/'))).toEqual(['bundle.cjs', 'bundle.cjs.map']);
  expect([binariesOf(files), binariesOf(platforms.arm64.files)]).toEqual([['linux-x64'], ['linux-arm64']]);
  expect(existsSync(env.SCRIPT_MARK)).toBe(false);
  // The base's layers were mounted.
  expect(front.lines(new RegExp(`^(GET /v2/base/blobs/|PUT .*digest=)${manifest.layers[0].digest}`)).length).toBe(0);
});

test('an Alpine base of one platform gets the binaries for musl, and only those are downloaded', async () => {
  const { platforms } = await published((chart) => imageFunction(chart, 'fn', base('single'), `${project}/a.js`, {}));
  expect(Object.keys(platforms)).toEqual(['amd64']);
  expect(binariesOf(platforms.amd64.files)).toEqual(['linuxmusl-x64']);
  expect(npm.requests.filter((path) => /darwin.*tgz/.test(path))).toEqual([]);
});

test('functions share their dependencies, and an edit uploads its own layer and installs nothing', async () => {
  const first = await published((chart) =>
    ['a', 'b'].map((name) => imageFunction(chart, name, base(), `${project}/${name}.js`, {})),
  );
  const dependenciesOf = async (image: string) =>
    (await registry.pull(image)).platforms.arm64.manifest.layers[1].digest;
  const shared = await dependenciesOf(first.images[0]);
  expect(await dependenciesOf(first.images[1])).toBe(shared);
  expect(front.lines(new RegExp(`^PUT .*digest=${shared}`))).toHaveLength(1);

  front.seen.length = 0;
  writeFileSync(`${project}/edited.js`, `${handlerOf('pixels', 'hasher')}console.log('edited');`);
  const { outdir, image } = await app((chart) => imageFunction(chart, 'a', base(), `${project}/edited.js`, {}));
  // With no PATH there is no npm.
  expect(await runCli(['publish', '-f', outdir], { env: { PATH: '' } })).toMatchObject({
    code: 0,
    stdout: `Pushed   ${image}\n`,
  });
  const { amd64, arm64 } = (await registry.pull(image)).platforms;
  expect(await dependenciesOf(image)).toBe(shared);
  expect(
    front
      .lines(/^PUT .*uploads/)
      .map(({ line }) => line.split('digest=')[1])
      .sort(),
  ).toEqual(
    [amd64.manifest.layers[2], amd64.manifest.config, arm64.manifest.config].map(({ digest }) => digest).sort(),
  );
});

test('two checkouts give the same image, byte for byte', async () => {
  const digests = [];
  for (const umask of [0o022, 0o077]) {
    repository = uniqueName('app');
    const before = process.umask(umask);
    const folder = await npmProject({ dependencies: { fonts: '1' } }, { 'index.js': handlerOf('fonts') }, env);
    const { digest, image, platforms } = await published((chart) =>
      imageFunction(chart, 'fn', base(), `${folder}/index.js`, { install: ['fonts'] }),
    ).finally(() => process.umask(before));
    digests.push([digest, image.split(':').at(-1)]);

    const [, packages] = platforms.amd64.layers;
    const entry = (path: string) => packages.get(`var/cdk8s-fn/code/node_modules/fonts/${path}`);
    expect(entry('index.js')).toMatchObject({ mode: 0o644, uid: 0 });
    expect(entry('bin/run')!.mode).toBe(0o755);
    expect(entry(`${'deep/'.repeat(25)}é.txt`)!.content.toString()).toBe('far');
    expect(platforms.arm64.manifest.layers.slice(1)).toEqual(platforms.amd64.manifest.layers.slice(1));
  }
  expect(digests[0]).toEqual(digests[1]);
});

test('`bundle: false` ships the files and the production dependencies, in a tree that Node can load', async () => {
  const code = "exports.handler = () => [require('pixels').describe(), require('fonts'), require('shared')];";
  const root = await npmProject(
    { workspaces: ['packages/*'], devDependencies: { linter: '1' } },
    {
      'packages/fn/package.json': JSON.stringify({
        name: 'fn',
        dependencies: { pixels: '1', fonts: '1', shell: '1', shared: '*' },
      }),
      'packages/fn/index.js': code,
      'packages/shared/package.json': JSON.stringify({
        name: 'shared',
        version: '1.0.0',
        dependencies: { tint: 'npm:color@1' },
      }),
      'packages/shared/index.js': "module.exports = `shared ${require('tint')}`;",
    },
    env,
  );
  const { platforms, stderr } = await published((chart) =>
    imageFunction(chart, 'fn', base(), `${root}/packages/fn`, { bundle: false }),
  );
  const { layers, files } = platforms.amd64;
  const cwd = folderWith(
    Object.fromEntries(
      layers.flatMap((layer) =>
        [...layer].filter(([path]) => !path.endsWith('/')).map(([path, { content }]) => [path, content]),
      ),
    ),
  );
  const output = await run(process.execPath, ['-p', "require('./var/cdk8s-fn/code').handler().join('; ')"], { cwd });
  expect(output).toBe('pixels with color 1.0.0; serif in color 2.0.0; shared color 1.0.0\n');
  expect(files.filter((path) => /linter|database/.test(path))).toEqual([]);
  expect(stderr.match(/install script of \S+/g)).toEqual(['install script of shell@1.0.0']);
});

test('a package that needs its install script is refused by name, and no tag is left', async () => {
  const { outdir } = await app((chart) => imageFunction(chart, 'fn', base(), `${project}/db.js`, {}));
  const { code, stderr } = await cli(outdir);
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/image of fn .* database@1.0.0 has no binary for linux\/amd64.*install script/),
  ]);
  expect(await registry.tags(repository)).toEqual([]);
  expect(existsSync(env.SCRIPT_MARK)).toBe(false);
});

test('a bundled package does without an optional addon that needs its script', async () => {
  writeFileSync(`${project}/shell.js`, handlerOf('shell'));
  const { platforms } = await published((chart) => imageFunction(chart, 'fn', base(), `${project}/shell.js`, {}));
  expect(platforms.amd64.files).toEqual(['bundle.cjs', 'bundle.cjs.map']);
});

test('packages that are large here are downloaded in several runs, and a local archive is one too', async () => {
  const archive = gzip(
    tarOf({ 'package/package.json': '{ "name": "own", "version": "1.0.0" }', 'package/index.js': '' }),
  );
  const dependencies = { own: `file:${join(folderWith({ 'own.tgz': archive }), 'own.tgz')}`, fonts: '1' };
  const folder = await npmProject({ dependencies }, { 'index.js': handlerOf() }, env);
  // A binary of this machine counts for the size, and is not shipped.
  writeFileSync(join(folder, 'node_modules/fonts/built.node'), elf('x64'));
  truncateSync(join(folder, 'node_modules/fonts/built.node'), 2 ** 27);
  const { platforms } = await published((chart) =>
    imageFunction(chart, 'fn', base('single'), folder, { bundle: false }),
  );
  expect(platforms.amd64.files).toEqual(
    expect.arrayContaining(['own', 'fonts', 'color'].map((name) => `node_modules/${name}/index.js`)),
  );
  expect(platforms.amd64.layers[1].get('var/cdk8s-fn/code/node_modules/fonts/font.txt')!.content.toString()).toBe(
    'serif in ',
  );
});

test('an archive that differs from the lock file is refused', async () => {
  const folder = await npmProject({ dependencies: { hasher: '1' } }, { 'index.js': handlerOf('hasher') }, env);
  const lock = join(folder, 'package-lock.json');
  writeFileSync(
    lock,
    readFileSync(lock, 'utf8').replace(/sha512-[^"]+/, `sha512-${randomBytes(64).toString('base64')}`),
  );
  const { outdir } = await app((chart) => imageFunction(chart, 'fn', base(), `${folder}/index.js`, {}));
  expect((await cli(outdir)).stderr).toMatch(/npm could not download.*EINTEGRITY/s);
});

test('an unchanged app asks once for each image', async () => {
  const { manifests } = await app((chart) =>
    ['a', 'b', 'c'].map((name) => imageFunction(chart, name, base(), saying(name))),
  );
  const events: RunnerEvent[] = [];
  const first = await publish({ manifests, onEvent: (event) => events.push(event) });
  expect(first.images.map((image) => [image.function, image.status])).toEqual(
    ['a', 'b', 'c'].map((name) => [name, 'pushed']),
  );
  const { bytes, ...last } = events.at(-1) as any;
  expect(last).toMatchObject({ phase: 'publish', done: 3, total: 3 });
  expect(bytes.done).toBe(bytes.total);

  front.seen.length = 0;
  expect((await publish({ manifests })).images.map(({ status }) => status)).toEqual(['present', 'present', 'present']);
  expect(front.lines(/^GET .*manifests/)).toHaveLength(3);
  expect(front.lines(/^(?!(GET|HEAD) .*manifests)/)).toEqual([]);
});

test('functions with the same code are pushed side by side', async () => {
  const folder = saying('same');
  const { images } = await published((chart) =>
    Array.from({ length: 12 }, (_, index) => imageFunction(chart, `fn${index}`, base('single'), folder)),
  );
  expect(await registry.tags(repository)).toHaveLength(images.length);
  expect(front.lines(/^PUT .*manifests\/sha256/)).toHaveLength(1);
});

test('a base that moves changes no image, and a pinned digest rolls the patch out', async () => {
  const folder = saying('one');
  await registry.pushBase('base:moving', { step: 'old' });
  const { image, digest, outdir } = await published((chart) => imageFunction(chart, 'fn', base('moving'), folder));
  const patched = await registry.pushBase('base:moving', { step: 'patched' });
  expect(JSON.parse((await cli(outdir, '-o', 'json')).stdout)).toEqual({
    images: [{ function: 'fn', image, status: 'present' }],
  });
  expect((await registry.pull(image)).digest).toBe(digest);

  const { platforms } = await published((chart) => imageFunction(chart, 'fn', `${base('moving')}@${patched}`, folder));
  expect(platforms.amd64.layers[0].get('etc/base')!.content.toString()).toBe('patched amd64');
});

test.each([
  ['nothing', undefined, /base image .*:nothing does not exist/],
  ['single', ['linux/amd64', 'linux/arm64'], /is not built for linux\/arm64/],
])('says what is wrong with the base "%s"', async (tag, platforms, message) => {
  const { manifests } = await app((chart) => imageFunction(chart, 'fn', base(tag), saying('a')), { platforms });
  expect(await failureOf(publish({ manifests }))).toMatchObject({
    code: 'registry',
    message: expect.stringMatching(message),
  });
});

test('a file too large for memory is streamed, and must not change after the synth', async () => {
  const folder = saying('a');
  const model = join(folder, 'model.bin');
  writeFileSync(model, 'start');
  truncateSync(model, 65 * 2 ** 20);
  const { manifests, image } = await app((chart) => imageFunction(chart, 'fn', base('single'), folder, {}));

  writeFileSync(model, 'other', { flag: 'r+' });
  expect((await failureOf(publish({ manifests }))).message).toMatch(/model.bin has changed since the synth/);
  writeFileSync(model, 'start', { flag: 'r+' });
  await publish({ manifests });
  const { content } = (await registry.pull(image)).platforms.amd64.layers[1].get('var/cdk8s-fn/code/model.bin')!;
  expect(content.equals(readFileSync(model))).toBe(true);
});

test("a shell job's scripts can be run", async () => {
  const folder = folderWith({ 'main.sh': './helper', helper: 'echo hi' });
  const { manifests } = await app((chart) => {
    const code = Code.fromAsset(folder, { packaging: Packaging.IMAGE });
    const target = new JobFunction(chart, 'job', { code, runtime: Runtime.shell({ image: base() }) });
    new Trigger(chart, 'nightly', { source: Source.schedule('0 0 * * *'), target });
  });
  const [{ image }] = (await publish({ manifests })).images;
  expect((await registry.pull(image)).platforms.amd64.layers[1].get('var/cdk8s-fn/code/helper')!.mode).toBe(0o755);
});

test('`publish` runs the app, and manifests without their side files say what is missing', async () => {
  const cwd = projectWith({
    'cdk8s.yaml': 'app: node main.js',
    'fn.js': handlerOf(),
    'main.js': `
      const { App, Chart } = require('cdk8s');
      const { Cluster, Code, Function, Packaging, Runtime } = require('cdk8s-fn');
      const app = new App();
      Cluster.configure(app, { imageRepository: '${front.host}/${repository}' });
      const code = Code.fromAsset('fn.js', { packaging: Packaging.IMAGE });
      new Function(new Chart(app, 'app'), 'fn', { code, runtime: Runtime.node({ image: '${base()}' }) });
      app.synth();`,
  });
  expect(await runCli(['publish'], { cwd })).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Pushed .*:fn-/),
  });

  appendFileSync(join(cwd, 'fn.js'), 'console.log(2);');
  await run(process.execPath, ['main.js'], { cwd });
  rmSync(join(cwd, 'dist/.cdk8s-fn'), { recursive: true });
  expect((await cli(join(cwd, 'dist'))).stderr).toMatch(/registry does not have .*:fn-.*cdk8s-fn publish/);
});
