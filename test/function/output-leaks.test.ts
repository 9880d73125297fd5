import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { AssetOptions, Code, Packaging, Runtime } from '../../src';
import { filesOf } from '../../src/release/plan/display/code-changes';
import { hideAddresses } from '../../src/rules/package-addresses';
import { readManifests } from '../../src/runner';
import { synthTo } from '../images/support/app';
import { Contents } from '../images/support/archives';
import { withPixels } from '../images/support/installed';
import { errorsOf, fn, folderWith } from '../support/synth';

const IMAGE = { packaging: Packaging.IMAGE };
const PYTHON = { 'fn/main.py': 'def handler(event, context): pass' };

/** Synthesizes a project, and gives all the text in its output folder, with each ConfigMap unpacked. */
async function outputOf(files: Contents, options: AssetOptions, path = 'fn') {
  const root = folderWith(files);
  const runtime = 'fn/main.py' in files ? Runtime.PYTHON_3_13 : Runtime.NODE_24;
  const code = Code.fromAsset(join(root, path), options);
  const { outdir, manifests } = await synthTo({ imageRepository: 'example.com/shop' }, (chart) =>
    fn(chart, 'fn', { code, runtime }),
  );
  const written = readdirSync(outdir, { recursive: true }).map((name) => join(outdir, String(name)));
  const text = [
    ...written.filter((file) => statSync(file).isFile()).map((file) => readFileSync(file, 'utf8')),
    ...manifests.flatMap(({ object }) => [...filesOf(object).values()].map((file) => Object.values(file)[0])),
  ].join('\n');
  const inlineMaps = [...text.matchAll(/json;base64,([\w+/=]+)/g)].map(([, map]) => atob(map));
  const { imageBuild, sourceTexts } = manifests.find(({ object }) => object.metadata.name.includes('-sources-')) ?? {};
  return { root, outdir, text: [text, ...inlineMaps].join('\n'), manifests, imageBuild, sourceTexts };
}

describe.each<[string, AssetOptions]>([
  ['a ConfigMap', {}],
  ['a ConfigMap, minified', { minify: true }],
  ['an image', IMAGE],
])('for code in %s', (_, options) => {
  const project = (password: string) => ({
    'fn/config.json': JSON.stringify({ region: 'eu-shipped', dbPassword: password }),
    'fn/lib.ts': '// hunter2 in a comment\nexport const unused = "hunter2";\nexport const used = 1;\n',
    'fn/index.ts':
      'import { region } from "./config.json"; import { used } from "./lib"; export const handler = () => region + used;',
  });

  test.each(['fn', 'fn/index.ts'])('no file of the output holds what the bundle of %s left out', async (path) => {
    const { text, sourceTexts } = await outputOf(project('hunter2'), options, path);
    expect(text).toContain('eu-shipped');
    expect(text).not.toContain('hunter2');
    expect(Object.values(sourceTexts!)).toContain(project('')['fn/lib.ts']);
    expect(JSON.stringify(sourceTexts)).not.toContain('dbPassword');
  });

  test('no hash depends on an unused key', async () => {
    const [first, second] = [await outputOf(project('one'), options), await outputOf(project('other'), options)];
    expect(first.manifests.map(({ object }) => object)).toEqual(second.manifests.map(({ object }) => object));
  });
});

test('JSON that the code may also read from the disk stays beside the bundle', async () => {
  const code =
    'import { a } from "./en.json"; import fs from "node:fs"; export const handler = () => a + fs.readdirSync(__dirname);';
  expect((await outputOf({ 'fn/index.js': code, 'fn/en.json': '{ "a": 1, "b": "second" }' }, {})).text).toContain(
    'second',
  );
});

test('a file that is edited after the synth has no text', async () => {
  const { root, outdir, sourceTexts } = await outputOf({ 'fn/index.ts': 'export const handler = 1;' }, {});
  expect(Object.values(sourceTexts!)).toEqual(['export const handler = 1;']);
  writeFileSync(join(root, 'fn/index.ts'), 'export const handler = 2;');
  expect((await readManifests([outdir])).map((manifest) => manifest.sourceTexts).filter(Boolean)).toEqual([{}]);
});

test.each<AssetOptions>([{}, { bundle: false }, { bundle: false, ...IMAGE }])(
  "with %j, a compiler's source maps lose the sources that they embed",
  async (options) => {
    const map = JSON.stringify({
      version: 3,
      sources: ['page.ts'],
      sourcesContent: ['hunter2'],
      names: [],
      mappings: 'AAAA',
    });
    const files = {
      'fn/index.js': 'exports.handler = () => 1;\n//# sourceMappingURL=index.js.map',
      'fn/index.js.map': map,
      'fn/static/page.js': `1;\n//# sourceMappingURL=data:application/json;base64,${btoa(map)}\n`,
      'fn/static/page.css.map': map,
    };
    const { text } = await outputOf(files, options);
    expect(text).toContain('"sources":["page.ts"],"names":[],"mappings":"AAAA"');
    expect(text).not.toContain('hunter2');
    expect((await outputOf(files, { ...options, exclude: ['!*.css.map'] })).text).toContain('hunter2');
  },
);

describe('the token of a package index', () => {
  const OPTIONS = [
    '--extra-index-url https://ci:hunter2@index.example/simple',
    '--index-url=https://index.example/hunter2/simple',
    '-f https://index.example/links?token=hunter2',
  ];

  test('stays in the requirements files, where the build finds it', async () => {
    const files = {
      ...PYTHON,
      'fn/requirements.txt': `# Ünïcode\r\n${OPTIONS[0]}\r\n-r lists/base.txt\r\nsix==1.17.0`,
      'fn/lists/base.txt': OPTIONS.slice(1).join('\n'),
      'fn/pyproject.toml': '[[tool.uv.index]]\nurl = "https://ci:hunter2@index.example/simple"',
      'fn/Pipfile.lock': 'https://ci:hunter2@index.example/simple',
    };
    const { root, outdir, text, imageBuild } = await outputOf(files, IMAGE);
    expect(text).not.toContain('hunter2');
    expect(imageBuild!.dependencies).toMatchObject({ options: OPTIONS });

    writeFileSync(join(root, 'fn/lists/base.txt'), '--index-url=https://other.example/hunter2/simple');
    expect((await readManifests([outdir])).filter((manifest) => manifest.imageBuild)).toEqual([]);
  });

  test("stays in npm's lock file and .npmrc, where the build finds it", async () => {
    const resolved = 'https://ci:hunter2@npm.example/hunter2/pixels/-/pixels-1.0.0.tgz';
    const files = withPixels({
      'index.js': 'exports.handler = require("pixels").describe;',
      '.npmrc': '_authToken=hunter2',
    });
    const lock = JSON.parse(String(files['package-lock.json']));
    lock.packages['node_modules/pixels'].resolved = resolved;
    const manifest = JSON.stringify({ dependencies: { pixels: 'https://ci:hunter2@npm.example/pixels.tgz' } });
    const { text, imageBuild } = await outputOf(
      { ...files, 'package.json': manifest, 'npm-shrinkwrap.json': JSON.stringify(lock) },
      {},
      '.',
    );
    expect(text).not.toContain('hunter2');
    expect(JSON.stringify(imageBuild!.dependencies)).toContain(resolved);
  });

  test('is not bundled with a package.json', () => {
    const root = folderWith({
      'package.json': '{ "dependencies": { "a": "git+https://hunter2@git.example/a.git" } }',
      'index.js': 'exports.handler = () => require("./package.json").version;',
    });
    expect(errorsOf((chart) => fn(chart, 'fn', { code: Code.fromAsset(root) }))).toEqual([
      expect.stringMatching(/"package.json" has a login in an address.*import \{ version \}/),
    ]);
  });

  test.each([
    'a @ https://index.example/hunter2/a-1-py3-none-any.whl',
    'a @ https://ci:hunter2;x@index.example/a.whl',
    '-e git+https://hunter2@git.example/a.git',
    'a==1 ; os_name == "posix" --index-url https://hunter2@index.example',
    'a==1 --hash=sha256:00 -i https://hunter2@index.example',
    '-r https://hunter2@index.example/requirements.txt',
  ])('is not in the error for %s', (line) => {
    const code = Code.fromAsset(join(folderWith({ ...PYTHON, 'fn/requirements.txt': line }), 'fn'));
    const errors = errorsOf((chart) => fn(chart, 'fn', { code, runtime: Runtime.PYTHON_3_13 }));
    expect(errors).toEqual([expect.stringMatching(/requirements.txt:1 .*an address/)]);
    expect(errors.join()).not.toContain('hunter2');
  });

  test.each([
    [
      '401 - GET https://ci:hunter2@npm.example/a/-/a-1.tgz?key=hunter2 - no',
      '401 - GET https://npm.example/.../a-1.tgz - no',
    ],
    ['Could not fetch URL https://index.example/hunter2/', 'Could not fetch URL https://index.example/...'],
    ['at https://ci:hun/ter2@index.example/simple', 'at (an address)'],
    ["broken by 'NewConnectionError('refused')': /hunter2/six/", "broken by 'NewConnectionError('refused')': /..."],
    ['Max retries exceeded with url: /hunter2/six/ (Caused', 'Max retries exceeded with url: /... (Caused'],
  ])('is hidden in what pip or npm printed: %s', (output, shown) => {
    expect(hideAddresses(output)).toBe(shown);
  });
});
