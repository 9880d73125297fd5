import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { AssetOptions, Cluster, Code, Packaging, Runtime } from '../../src';
import { synthTo } from '../images/support/app';
import { shippedFiles } from '../support/pod-process';
import { Define, errorsOf, fn, folderWith } from '../support/synth';

type Files = Record<string, string>;

const HANDLER = 'exports.handler = () => 1;';
const LOCAL = {
  '.gitignore': 'secrets/\n*.local.*\n',
  'fn/secrets/db-password': 'hunter2',
  'fn/secrets/api-key': 'hunter2',
  'fn/config.local.json': '{ "region": "eu", "dbPassword": "hunter2" }',
};

function propsOf(files: Files, options?: AssetOptions, path = 'fn') {
  const runtime = 'fn/main.py' in files ? Runtime.PYTHON_3_13 : Runtime.NODE_24;
  return { code: Code.fromAsset(join(folderWith({ '.git/HEAD': '', ...files }), path), options), runtime };
}
const using =
  (props: object): Define =>
  (chart) => {
    Cluster.configure(chart, { imageRepository: 'example.com/shop' });
    fn(chart, 'fn', props);
  };
const namesOf = (props: object) => Object.keys(shippedFiles(props)).filter((name) => !name.startsWith('bundle.'));

describe.each<[string, Files, AssetOptions]>([
  ['a bundle', { 'fn/index.js': HANDLER }, {}],
  ['unbundled files', { 'fn/index.js': HANDLER }, { bundle: false }],
  ['an image', { 'fn/index.js': HANDLER }, { packaging: Packaging.IMAGE }],
  ['Python', { 'fn/main.py': 'def handler(event, context): pass' }, {}],
])('a folder for %s', (_, code, options) => {
  test('with files that git ignores is refused, and the advice leaves them out', async () => {
    const [error, ...others] = errorsOf(using(propsOf({ ...LOCAL, ...code }, options)));
    expect([error, ...others]).toEqual([
      expect.stringMatching(/git ignores.*"config.local.json", "secrets\/" \(see .*\.gitignore/),
    ]);
    const exclude = JSON.parse(/exclude: (\[.*?\])/.exec(error)![1]);
    const props = propsOf({ ...LOCAL, ...code }, { ...options, exclude });
    const { manifests } = await synthTo({ imageRepository: 'example.com/shop' }, (chart) => fn(chart, 'fn', props));
    const inImages = manifests.flatMap(({ imageBuild }) => imageBuild?.files.map(([path]) => path) ?? []);
    expect(JSON.stringify([manifests, inImages])).not.toMatch(/hunter2|secrets\/|config\.local/);
  });
});

test('`exclude` can ship an ignored file or folder, and decides only what it names', () => {
  const files = { ...LOCAL, 'fn/index.js': HANDLER };
  expect(namesOf(propsOf(files, { exclude: ['!secrets', 'api-key', '*.local.json'] }))).toEqual([
    'secrets/db-password',
  ]);
  expect(errorsOf(using(propsOf(files, { exclude: ['!config.local.json'] })))).toEqual([
    expect.stringContaining('secrets: "secrets/" (see'),
  ]);
});

test('a link does not hide that its file is ignored', () => {
  const root = folderWith({ ...LOCAL, 'fn/index.js': HANDLER });
  symlinkSync('secrets/db-password', join(root, 'fn/settings'));
  const code = Code.fromAsset(join(root, 'fn'), { exclude: ['secrets', '*.local.json'] });
  expect(errorsOf(using({ code }))).toEqual([expect.stringContaining('secrets: "settings" (see')]);
});

test('ignored files that would not be shipped anyway are no error', () => {
  const files = {
    '.gitignore': 'node_modules\n.env\n*.js\n*.d.ts\n__pycache__\n',
    'fn/index.ts': 'export const handler = () => 1;',
    ...Object.fromEntries(['index.js', 'index.d.ts', '.env', 'node_modules/a/b'].map((name) => [`fn/${name}`, ''])),
  };
  expect(namesOf(propsOf(files))).toEqual([]);
});

describe('build output', () => {
  const BUILT = {
    'dist/fn/index.js': 'exports.handler = require("../lib/a");',
    'dist/lib/a.js': '',
    'dist/fn/page.html': '',
  };

  test.each<Files>([
    { '.gitignore': 'dist' },
    { '.gitignore': '/dist/*\n*.html' },
    { '.gitignore': 'dist/**' },
    { 'dist/.gitignore': '*' },
  ])('is shipped if the asset is in a folder that %j ignores', (lists) => {
    expect(namesOf(propsOf({ ...BUILT, ...lists }, {}, 'dist/fn'))).toEqual(['page.html']);
  });

  test('is what the pattern of the entry ignores, and no other ignored file beside it', () => {
    const files = { ...LOCAL, 'fn/.gitignore': 'out', 'fn/out/index.js': HANDLER, 'fn/out/page.html': '' };
    expect(errorsOf(using(propsOf(files, { entry: 'out/index.js' })))).toEqual([
      expect.stringContaining('secrets: "config.local.json", "secrets/" (see'),
    ]);
  });

  test('is not all that a list of exceptions ignores', () => {
    const files = { '.gitignore': '*\n!*/\n!*.js', 'fn/index.js': HANDLER, 'fn/token': 'hunter2' };
    expect(errorsOf(using(propsOf(files)))).toEqual([expect.stringContaining('secrets: "token" (see')]);
  });
});

describe('an import', () => {
  const importing = (code: string, options?: AssetOptions, files?: Files) =>
    propsOf(
      { ...LOCAL, 'db.local.js': 'exports.password = "hunter2";', 'fn/f.js': code, ...files },
      options,
      'fn/f.js',
    );

  test.each([
    ['./config.local.json', 'import all from "./config.local.json"; export const handler = () => all.region;'],
    ['./config.local.json', 'exports.handler = () => require("./config.local.json").region;'],
    ['../db.local.js', 'exports.handler = () => require("../db.local.js");'],
  ])('of the whole of %s is refused, and the advice ships it: %s', (_, code) => {
    const errors = errorsOf(using(importing(code)));
    expect(errors).toEqual([expect.stringMatching(/imports ".*local.*", which git ignores/)]);
    const exclude = JSON.parse(/exclude: (\[.*?\])/.exec(errors[0])![1]);
    expect(String(shippedFiles(importing(code, { exclude }))['bundle.cjs'])).toContain('hunter2');
  });

  test('of JSON by name ships only what it names', () => {
    const files = shippedFiles(
      importing('import { region } from "./config.local.json"; export const handler = () => region;'),
    );
    expect(Object.values(files).join()).toContain('"eu"');
    expect(Object.values(files).join()).not.toContain('hunter2');
  });

  test('of generated code is shipped', () => {
    const files = { 'fn/.gitignore': '/generated', 'fn/generated/client.js': 'module.exports = "client";' };
    const props = importing('exports.handler = () => require("./generated/client");', {}, files);
    expect(String(shippedFiles(props)['bundle.cjs'])).toContain('"client"');
  });
});

describe('a workspace', () => {
  function workspaceProps(options: AssetOptions) {
    const root = folderWith({
      '.gitignore': 'dist\n*.local.json',
      'package.json': '{ "dependencies": { "shared": "*" } }',
      'package-lock.json': JSON.stringify({
        packages: { 'node_modules/shared': { link: true, resolved: 'libs/shared' } },
      }),
      'libs/shared/package.json': '{ "exports": { ".": "./dist/index.js", "./package.json": "./package.json" } }',
      'libs/shared/dist/index.js': 'module.exports = require("./word");',
      'libs/shared/dist/word.js': 'module.exports = "built";',
      'libs/shared/db.local.json': '"hunter2"',
      'fn/index.js': 'exports.handler = () => require("shared");',
    });
    mkdirSync(join(root, 'node_modules'));
    symlinkSync('../libs/shared', join(root, 'node_modules/shared'));
    return { code: Code.fromAsset(join(root, 'fn'), options) };
  }

  test('is bundled from its ignored build folder', () => {
    expect(String(shippedFiles(workspaceProps({}))['bundle.cjs'])).toContain('"built"');
  });

  test('keeps the text of an ignored file that it ships from every plan', async () => {
    const props = workspaceProps({ bundle: false, exclude: ['!db.local.json'] });
    const { manifests } = await synthTo({ imageRepository: 'example.com/shop' }, (chart) => fn(chart, 'fn', props));
    const { imageBuild, sourceTexts } = manifests.find((manifest) => manifest.imageBuild)!;
    expect(imageBuild!.files.map(([path]) => path)).toContain('node_modules/shared/db.local.json');
    expect(JSON.stringify(sourceTexts)).toContain('built');
    expect(JSON.stringify(sourceTexts)).not.toContain('hunter2');
  });

  test('goes into an image with its build folder, once its other ignored files are decided', async () => {
    const [error] = errorsOf(using(workspaceProps({ bundle: false })));
    expect(error).toContain('exclude: ["/node_modules/shared/db.local.json"]');
    const props = workspaceProps({ bundle: false, exclude: ['/node_modules/shared/db.local.json'] });
    const { manifests } = await synthTo({ imageRepository: 'example.com/shop' }, (chart) => fn(chart, 'fn', props));
    expect(manifests.flatMap(({ imageBuild }) => imageBuild?.files.map(([path]) => path) ?? [])).toEqual([
      'index.js',
      'node_modules/shared/dist/index.js',
      'node_modules/shared/dist/word.js',
      'node_modules/shared/package.json',
    ]);
  });
});
