import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { imageFunction, synthTo } from './support/app';
import { Contents, elf } from './support/archives';
import { withPixels } from './support/installed';
import { AssetOptions, Cluster, ClusterOptions, Code, Packaging, Runtime } from '../../src';
import { snapshot } from '../../src/testing';
import { appOf } from '../local/support';
import { callOnce, shippedFiles } from '../support/pod-process';
import { Define, fn, folderWith, refuses, synth } from '../support/synth';

const CLUSTER = { imageRepository: 'example.com/shop' };
const PLAIN = { 'index.js': 'exports.handler = () => 1;' };
const USES_PIXELS = { 'index.js': "exports.handler = require('pixels').describe;" };
const NATIVE = withPixels(USES_PIXELS);
const LARGE = { ...PLAIN, 'model.bin': randomBytes(2_500_000) };
const TAG = /^example.com\/shop:fn-[0-9a-f]{10}-[0-9a-f]{24}$/;

const define =
  (files: Contents, options: AssetOptions = {}, cluster: ClusterOptions = CLUSTER, runtime = Runtime.NODE_24): Define =>
  (chart) => {
    Cluster.configure(chart, cluster);
    return fn(chart, 'fn', { code: Code.fromAsset(folderWith(files), options), runtime });
  };
const imageOf = (...args: Parameters<typeof define>): string => synth(define(...args)).container().image;
const python = (list: string) => ({ 'handler.py': 'def handler(): pass', 'requirements.txt': list });

test.each<[string, Contents, AssetOptions?]>([
  ['small code', PLAIN],
  ['files with no packages', PLAIN, { bundle: false }],
  ['a native package that the base provides', NATIVE, { external: ['pixels'] }],
  [
    'a native package for another system',
    {
      'index.js': "try { require('mac'); } catch {} exports.handler = () => 1;",
      'node_modules/mac/package.json': '{ "os": ["darwin"] }',
      'node_modules/mac/index.js': "require('./a.node');",
      'node_modules/mac/a.node': '',
    },
  ],
])('a ConfigMap holds %s, as it does with no repository', (_, files, options = {}) => {
  expect(imageOf(files, options)).toBe('node:24-slim');
  expect(synth(define(files, options)).objects).toEqual(synth(define(files, options, {})).objects);
});

test.each<[string, Contents, AssetOptions?]>([
  ['a native package', NATIVE],
  ['large code', LARGE],
  ['a package in `install`', withPixels(PLAIN), { install: ['color'] }],
  ['files with packages', withPixels(PLAIN), { bundle: false }],
  ['whatever `packaging` sends there', PLAIN, { packaging: Packaging.IMAGE }],
  [
    'a native package whose loader cannot be bundled',
    withPixels({
      ...USES_PIXELS,
      'node_modules/pixels/index.js': "require('node-pre-gyp');",
      'node_modules/node-pre-gyp/index.js': "require('nock');",
    }),
  ],
])('an image holds %s, and the runtime stays in its ConfigMap', (_, files, options = {}) => {
  const { container, pod, objects, warnings } = synth(define(files, options));
  expect(container().image).toMatch(TAG);
  expect(pod().volumes.map(({ name }: any) => name)).toEqual(['runtime', 'tmp']);
  expect(JSON.stringify(objects).length).toBeLessThan(200_000);
  expect(warnings).toEqual([]);
});

test('Python that is known to be native, or is sent to an image, needs no pip at synth', () => {
  process.env.CDK8S_FN_PYTHON = 'no-such-python';
  try {
    expect(imageOf(python('NumPy==2.3.0'), {}, CLUSTER, Runtime.PYTHON_3_13)).toMatch(TAG);
    expect(
      imageOf(python('a==1 ; os_name == "posix"'), { packaging: Packaging.IMAGE }, CLUSTER, Runtime.PYTHON_3_13),
    ).toMatch(TAG);
  } finally {
    delete process.env.CDK8S_FN_PYTHON;
  }
});

test('the tag follows every input, and its middle only the packages and the base', () => {
  const [, packages, all] = imageOf(NATIVE).split('-');
  const changed = (image: string) => [image.split('-')[1] !== packages, image.split('-')[2] !== all];
  expect(changed(imageOf(NATIVE))).toEqual([false, false]);
  const builtHere = { 'node_modules/color/addon.node': elf('arm64'), 'node_modules/color/build/config.gypi': '/home' };
  expect(changed(imageOf({ ...NATIVE, ...builtHere }))).toEqual([false, false]);
  expect(changed(imageOf({ ...NATIVE, 'node_modules/color/index.js': '// patched' }))).toEqual([true, true]);
  expect(changed(imageOf({ ...NATIVE, 'data.txt': 'more' }))).toEqual([false, true]);
  expect(changed(imageOf(NATIVE, {}, { ...CLUSTER, platforms: ['linux/arm64'] }))).toEqual([false, true]);
  expect(changed(imageOf(withPixels(USES_PIXELS, 'sha512-b')))).toEqual([true, true]);
  expect(changed(imageOf(NATIVE, {}, CLUSTER, Runtime.node({ image: 'node:24.1', version: '24' })))).toEqual([
    true,
    true,
  ]);
});

test('two checkouts write the same bytes, and no side file looks like a manifest', async () => {
  const outputs = [];
  for (const folder of [folderWith(NATIVE), folderWith(NATIVE)]) {
    const outdir = join(folder, 'dist');
    await synthTo(CLUSTER, (chart) => imageFunction(chart, 'fn', 'node:24', join(folder, 'index.js')), outdir);
    const side = readdirSync(join(outdir, '.cdk8s-fn')).map((name) => `.cdk8s-fn/${name}`);
    expect(side.filter((name) => /\.(json|ya?ml)$/.test(name))).toEqual([]);
    outputs.push(['app.k8s.yaml', ...side].map((name) => [name, readFileSync(join(outdir, name), 'utf8')]));
  }
  expect(outputs[0]).toEqual(outputs[1]);
});

test('the listing of very many, or very large, sources stays small', () => {
  const files = Object.fromEntries(
    Array.from({ length: 1500 }, (_, index) => [`${index}.txt`, randomBytes(900).toString('base64')]),
  );
  const listing = synth(define({ ...PLAIN, ...files }))
    .all('ConfigMap')
    .find(({ metadata }) => metadata.name.startsWith('fn-sources-'));
  expect(JSON.stringify(listing).length).toBeLessThan(200_000);
});

test('a snapshot changes with neither the code nor the packages', () => {
  const text = snapshot(appOf(define(NATIVE)));
  expect(text).toContain('image: example.com/shop:fn-<hash>');
  expect(snapshot(appOf(define(withPixels({ ...USES_PIXELS, 'a.txt': '' }, 'sha512-b'))))).toBe(text);
});

describe('minify', () => {
  const files = {
    'index.ts':
      "import { check } from 'big';\n\nfunction validateOrder(): void {\n  check();\n}\nexport const handler = () => validateOrder();",
    'node_modules/big/index.js': `${Array.from({ length: 500 }, (_, n) => `exports.f${n} = (aLongParameter) => {\n  return aLongParameter + ${n};\n};`).join('\n')}
      exports.check = function check() { throw new Error('no'); };`,
  };
  const props = (minify: boolean) => ({
    code: Code.fromAsset(folderWith(files), { minify }),
    runtime: Runtime.node({ image: 'node:20' }),
  });
  const sizeOf = (minify: boolean) =>
    Object.values(shippedFiles(props(minify))).reduce((sum, { length }) => sum + length, 0);

  test('makes the code and its map much smaller', () => expect(sizeOf(true)).toBeLessThan(sizeOf(false) / 2));

  test("keeps names, the user's lines and the packages' files in a stack trace", async () => {
    const { status, log } = await callOnce(props(true));
    expect(status).toBe(500);
    expect(log).toMatch(/check\d* \([^)]*node_modules\/big\/index.js.*validateOrder \([^)]*index.ts:4:3\)/);
  });

  test('gives the same bytes in any folder', () =>
    expect(shippedFiles(props(true))).toEqual(shippedFiles(props(true))));
});

refuses({
  'a native package with no repository': [
    define(NATIVE, {}, {}),
    /"pixels" needs native code.*Cluster.configure\(app, \{ imageRepository: /s,
  ],
  'large packages with no repository': [
    define(
      {
        'index.js': "exports.handler = () => [require('big'), require('@acme/less')];",
        'node_modules/big/index.js': `module.exports = '${randomBytes(900 * 1024).toString('base64')}';`,
        'node_modules/@acme/less/index.js': `module.exports = '${randomBytes(300 * 1024).toString('base64')}';`,
      },
      {},
      {},
    ),
    /Largest before compression: big \(1201 kB\), @acme\/less \(401 kB\).*minify.*imageRepository/s,
  ],
  'an image with no repository': [
    define(PLAIN, { packaging: Packaging.IMAGE }, {}),
    /asks for an image.*imageRepository/s,
  ],
  'a ConfigMap that cannot be': [
    define(NATIVE, { packaging: Packaging.CONFIG_MAP }),
    /"pixels" needs native.*Remove `packaging`/,
  ],
  'a file that would delete another in a layer': [
    define({ ...PLAIN, '.wh.x': '' }, { packaging: Packaging.IMAGE, exclude: ['!.wh.x'] }),
    /No image can hold a file named ".wh.x"/,
  ],
  'an unknown packaging': [define(PLAIN, { packaging: 'zip' as Packaging }), /must be one of Packaging.AUTO/],
  'a version in `install`': [define(PLAIN, { install: ['sharp@1'] }), /takes names such as "sharp"/],
  'an `install` that the lock file lacks': [
    define(withPixels(PLAIN), { install: ['sharp'] }),
    /does not have the package "sharp"/,
  ],
  'a package both installed and external': [define(NATIVE, { install: ['pixels'], external: ['pixels'] }), /in both/],
  'TypeScript with no bundle': [
    define({ 'index.ts': 'export const handler = 1;' }, { bundle: false }),
    /compiles nothing/,
  ],
  'minifying no bundle': [define(PLAIN, { bundle: false, minify: true }), /`minify` is for a bundle/],
  "Node's options for Python": [
    define(python(''), { install: [] }, CLUSTER, Runtime.PYTHON_3_13),
    /`install` is for Node/,
  ],
  'a repository with a tag': [define(PLAIN, {}, { imageRepository: 'example.com/shop:1' }), /with no tag/],
  'a repository with no registry': [define(PLAIN, {}, { imageRepository: 'acme/shop' }), /docker.io\/acme\/shop/],
  'an unknown platform': [define(PLAIN, {}, { platforms: ['arm64'] }), /has "arm64", but takes linux\/amd64/],
  'no platforms': [define(PLAIN, {}, { platforms: [] }), /at least one platform/],
});
