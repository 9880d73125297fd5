import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { AssetOptions, Code, Packaging, Runtime } from '../../src';
import { isListing } from '../../src/kube/manifests/side-files';
import { codeChanges } from '../../src/release/plan/display/code-changes';
import { codeLines } from '../../src/release/plan/display/format-code';
import { sourceChanges } from '../../src/release/plan/sources';
import { Manifest } from '../../src/runner';
import { synthTo } from '../images/support/app';
import { fn, folderWith } from '../support/synth';

type Files = Record<string, string | Uint8Array>;

const money = (rate: number, comment = 'In cents.') => `// ${comment}
export interface Money {
  cents: number;
}

export const taxOf = (price: Money): number => price.cents * ${rate};
`;
const library = (name: string, version: string) => ({
  [`node_modules/${name}/package.json`]: JSON.stringify({ name, version }),
  [`node_modules/${name}/index.js`]: `function helper() {\n  return 'inside ${name} ${version}';\n}\nexports.run = () => helper();\n`,
});
const handler = (shared: string, ...packages: string[]) =>
  `import { taxOf } from '${shared}';\n${packages.map((name) => `import '${name}';\n`).join('')}export const handler = () => taxOf({ cents: 1 });\n`;

const SHOP: Files = {
  'cdk8s.yaml': '',
  'lib/money.ts': money(2),
  'functions/a.ts': handler('../lib/money', 'old', 'same'),
  'functions/b/index.ts': handler('../../lib/money'),
  ...library('old', '1.0.0'),
  ...library('same', '1.0.0'),
  ...library('@acme/new', '3.1.4'),
};
const NODE = { a: 'functions/a.ts', b: 'functions/b' };

/** Each version is synthesized in a folder of its own, as on another machine. */
async function manifestsOf(
  files: Files,
  options: AssetOptions = {},
  assets: Record<string, string> = NODE,
  runtime = Runtime.NODE_24,
) {
  const folder = folderWith(files);
  const { manifests } = await synthTo({ imageRepository: 'example.com/shop' }, (chart) => {
    for (const [name, path] of Object.entries(assets)) {
      fn(chart, name, { code: Code.fromAsset(join(folder, path), options), runtime });
    }
  });
  return manifests;
}

type Version = Promise<Manifest[]>;

const objectsIn = async (version: Version) => (await version).map(({ object }) => object);
const codeIn = async (version: Version) =>
  (await objectsIn(version)).find(({ metadata }) => metadata.name.includes('-code-'));
const withoutListings = async (version: Version) => (await version).filter(({ object }) => !isListing(object));

async function changes(before: Version, after: Version) {
  const texts = Object.assign({}, ...[...(await before), ...(await after)].map(({ sourceTexts }) => sourceTexts));
  return sourceChanges(await objectsIn(before), await objectsIn(after), texts);
}
const shown = async (before: Version, after: Version) =>
  codeLines(await changes(before, after)).map(({ text }) => text);

const EDIT = [
  '~ lib/money.ts  # in a, b',
  '    @@ -3,4 +3,4 @@',
  '       cents: number;',
  '     }',
  '     ',
  '    -export const taxOf = (price: Money): number => price.cents * 2;',
  '    +export const taxOf = (price: Money): number => price.cents * 3;',
];
const EDITED = { ...SHOP, 'lib/money.ts': money(3) };
const REPACKAGED = {
  ...SHOP,
  'functions/a.ts': handler('../lib/money', '@acme/new', 'old', 'same'),
  ...library('old', '1.1.0'),
};
const IMAGE = { packaging: Packaging.IMAGE };

describe.each<[string, AssetOptions, AssetOptions]>([
  ['in a ConfigMap', {}, {}],
  ['that is minified', { minify: true }, { minify: true }],
  ['in an image', IMAGE, IMAGE],
  ['that moves into an image', {}, IMAGE],
])('Node code %s', (_, from, to) => {
  test('shows an edit of shared TypeScript once, by its name and lines', async () => {
    expect(await shown(manifestsOf(SHOP, from), manifestsOf(EDITED, to))).toEqual(EDIT);
  });

  test('shows packages as names and versions', async () => {
    const lines = await shown(manifestsOf(SHOP, from), manifestsOf(REPACKAGED, to));
    expect(lines.filter((line) => /^[-+~]/.test(line))).toEqual([
      '~ functions/a.ts  # in a',
      '+ package @acme/new 3.1.4  # in a',
      '~ package old 1.0.0 -> 1.1.0  # in a',
    ]);
    expect(lines.join()).not.toContain('inside');
  });
});

test('another folder and Windows line ends give the same objects', async () => {
  const windows = Object.entries(SHOP).map(([path, text]) => [path, String(text).replaceAll('\n', '\r\n')]);
  const read = async (files: Files) =>
    (await manifestsOf(files)).map(({ object, sourceTexts }) => [object, sourceTexts]);
  expect(await read(Object.fromEntries(windows))).toEqual(await read(SHOP));
});

test('with no cdk8s.yaml, a shared edit is still shown once', async () => {
  const outside = ({ 'cdk8s.yaml': _, ...files }: Files) => manifestsOf(files);
  expect(await shown(outside(SHOP), outside(EDITED))).toEqual([
    '~ ../../lib/money.ts, ../lib/money.ts  # in a, b',
    ...EDIT.slice(1),
  ]);
});

test.each([{}, IMAGE])('a comment that moves no line is shown, and changes no workload, with %j', async (options) => {
  const [before, after] = [SHOP, { ...SHOP, 'lib/money.ts': money(2, 'In euro cents.') }].map((files) =>
    manifestsOf(files, options),
  );
  expect(await objectsIn(withoutListings(after))).toEqual(await objectsIn(withoutListings(before)));
  expect(await shown(before, after)).toEqual(
    expect.arrayContaining([
      '    +// In euro cents.',
      '# a, b: The code that runs is the same, so these edits restart no pods.',
    ]),
  );
});

test('a handler that moves to another folder leaves the files that it imports unchanged', async () => {
  const [before, after] = [NODE.a, NODE.b].map((a) => manifestsOf(SHOP, {}, { a }));
  expect((await changes(before, after))[0].files.map(({ action, path }) => `${action} ${path}`)).toEqual([
    'delete functions/a.ts',
    'create functions/b/index.ts',
  ]);
});

test('a change that no file explains is not passed over', async () => {
  const patched = { ...SHOP, 'node_modules/old/index.js': 'exports.run = 1;' };
  expect(await shown(manifestsOf(SHOP), manifestsOf(patched))).toEqual([
    expect.stringMatching(/^# a: The code differs.* a patched package/),
  ]);
});

test('a file too large for the record is named', async () => {
  const large = () => ({ ...EDITED, 'functions/b/data.json': JSON.stringify(randomBytes(200_000).toString('hex')) });
  const after = manifestsOf(large());
  expect(await shown(manifestsOf({ ...large(), 'lib/money.ts': money(2) }), after)).toEqual([
    '~ functions/b/data.json (lines not shown)  # in b',
    ...EDIT,
  ]);
  expect(
    JSON.stringify((await after).filter(({ object }) => isListing(object)).map(({ sourceTexts }) => sourceTexts))
      .length,
  ).toBeLessThan(2000);
});

test('inline code gets no listing', async () => {
  const inline = async (value: number) =>
    (await synthTo({}, (chart) => fn(chart, 'a', { code: Code.fromInline(`exports.handler = () => ${value};\n`) })))
      .manifests;
  expect((await objectsIn(inline(1))).filter(isListing)).toEqual([]);
  expect(await shown(inline(1), inline(2))).toEqual([
    '~ index.cjs  # in a',
    '    @@ -1,1 +1,1 @@',
    '    -exports.handler = () => 1;',
    '    +exports.handler = () => 2;',
  ]);
});

test('a file whose text is not known is named', async () => {
  const bare = async (files: Files) => (await objectsIn(manifestsOf(files))).map((object) => ({ object }));
  expect(await shown(bare(SHOP), manifestsOf(EDITED))).toEqual(['~ lib/money.ts (lines not shown)  # in a, b']);
});

test('a bundle with no listing is one file', async () => {
  const [{ files }] = await changes(withoutListings(manifestsOf(SHOP)), manifestsOf(EDITED));
  expect(files.map(({ action, path }) => `${action} ${path}`)).toEqual([
    'delete bundle.cjs',
    'delete bundle.cjs.map',
    'create functions/a.ts',
    'create lib/money.ts',
  ]);
});

test.each<AssetOptions>([{}, { bundle: false }, IMAGE])(
  'an ignored file that is shipped with %j is only named',
  async (options) => {
    const [before, after] = ['hunter2', 'hunter3'].map((password) =>
      manifestsOf(
        { 'cdk8s.yaml': '', '.gitignore': 'local', 'a/index.js': 'exports.handler = 1;', 'a/local/db': password },
        { ...options, exclude: ['!local'] },
        { a: 'a' },
      ),
    );
    expect(await shown(before, after)).toEqual(['~ a/local/db (lines not shown)  # in a']);
    const code = await codeIn(after);
    expect(
      JSON.stringify([code && codeChanges(undefined, code), await changes(Promise.resolve([]), after)]),
    ).not.toContain('hunter');
  },
);

describe('an imported file', () => {
  const importing = (name: string, code: string, content: string, options: AssetOptions = {}) =>
    manifestsOf({ 'cdk8s.yaml': '', '.gitignore': '*.local.*', 'a.ts': code, [name]: content }, options, { a: 'a.ts' });
  const json = (rate: number) => `{\n  "rate": ${rate},\n  "dbPassword": "hunter${rate}"\n}\n`;
  const script = (rate: number) => `export const rate = ${rate};\nexport const dbPassword = "hunter${rate}";\n`;

  const named = (name: string) => `import { rate } from './${name}';\nexport const handler = () => rate;\n`;

  test('is shown only as far as it is bundled, if it is JSON', async () => {
    const [before, after] = [2, 3].map((rate) => importing('config.json', named('config.json'), json(rate)));
    expect(await shown(before, after)).toEqual([
      '~ config.json  # in a',
      '    @@ -1,1 +1,1 @@',
      '    -var rate = 2;',
      '    +var rate = 3;',
    ]);
  });

  test.each<[string, typeof json, AssetOptions]>([
    ['config.local.json', json, {}],
    ['config.local.js', script, { exclude: ['!config.local.js'] }],
    ['credentials.json', json, { exclude: ['!credentials.json'] }],
  ])('is only named, and so is its bundle, if it is %s', async (name, content, options) => {
    const [before, after] = [2, 3].map((rate) => importing(name, named(name), content(rate), options));
    expect(await shown(before, after)).toEqual([`~ ${name} (lines not shown)  # in a`]);
    expect(codeChanges(await codeIn(before), (await codeIn(after))!)).toEqual([
      { path: 'bundle.cjs', action: 'update' },
    ]);
  });

  test('that is bundled whole is shown as it is written', async () => {
    const code = "import all from './config.json';\nexport const handler = () => all;\n";
    const lines = await shown(importing('config.json', code, json(2)), importing('config.json', code, json(3)));
    expect(lines).toContain('    +  "rate": 3,');
  });
});

describe('Python code', () => {
  const python = (rate: number, more: Files, options: AssetOptions) =>
    manifestsOf(
      {
        'cdk8s.yaml': '',
        'py/handler.py': 'def handler(event, context): pass\n',
        'py/lib/tax_rates.py': `RATE = ${rate}\n`,
        ...more,
      },
      options,
      { a: 'py', b: 'py' },
      Runtime.PYTHON_3_13,
    );
  const RATE = ['~ py/lib/tax_rates.py  # in a, b', '    @@ -1,1 +1,1 @@', '    -RATE = 2', '    +RATE = 3'];

  test.each([
    [{}, {}],
    [{}, IMAGE],
    [IMAGE, {}],
  ])('from %j to %j is shown by its path', async (from, to) => {
    expect(await shown(python(2, {}, from), python(3, {}, to))).toEqual(RATE);
  });

  test('has its unpacked and its installed packages as names and versions', async () => {
    const unpacked = (version: string) => ({
      [`py/site-packages/my_lib-${version}.dist-info/METADATA`]: 'Name: my-lib\n',
      'py/site-packages/my_lib/__init__.py': `VERSION = '${version}'\n`,
    });
    const installed = { 'py/requirements.txt': 'My.Lib[fast] == 1.1\nsix==1.17.0\n' };
    expect(await shown(python(2, unpacked('1.0'), {}), python(2, unpacked('1.1'), {}))).toEqual([
      '~ package my-lib 1.0 -> 1.1  # in a, b',
    ]);
    expect(await shown(python(2, unpacked('1.1'), {}), python(2, installed, IMAGE))).toEqual([
      '+ package six 1.17.0  # in a, b',
    ]);
  });
});
