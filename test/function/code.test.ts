import { createCipheriv, generateKeyPairSync } from 'node:crypto';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { AssetOptions, Code, Runtime } from '../../src';
import { callOnce, shippedFiles } from '../support/pod-process';
import { Define, fn, folderWith, refuses, synth } from '../support/synth';

type Files = Parameters<typeof folderWith>[0];
const folder = (files: Files, options?: AssetOptions) => ({ code: Code.fromAsset(folderWith(files), options) });
const file = (name: string, files: Files, options?: AssetOptions) => ({
  code: Code.fromAsset(join(folderWith(files), name), options),
});
const using =
  (props: () => object): Define =>
  (chart) =>
    fn(chart, 'fn', props());
const noise = (bytes: number) =>
  createCipheriv('aes-128-ctr', Buffer.alloc(16), Buffer.alloc(16)).update(Buffer.alloc(bytes));

const HANDLER = 'exports.handler = () => "ok";';
const PACKAGES = {
  'node_modules/old/package.json': '{"name":"old"}',
  'node_modules/old/index.js': 'leaked = require("path").sep; module.exports = () => `old${leaked}`;',
  'node_modules/@new/one/package.json': '{"name":"@new/one","type":"module","exports":"./main.js"}',
  'node_modules/@new/one/main.js': 'export const modern = "new";',
};

describe('runs, as the pod would,', () => {
  test.each([
    ['inline CommonJS', () => ({ code: Code.fromInline(HANDLER) }), 'ok'],
    [
      'an inline module',
      () => ({ code: Code.fromInline('const text = await "ok"; export const run = () => text;'), handler: 'run' }),
      'ok',
    ],
    [
      'TypeScript with both kinds of package',
      () =>
        file('f.ts', {
          ...PACKAGES,
          'f.ts':
            'import old from "old"; import { modern } from "@new/one"; enum E { A = "!" }\nexport const handler = (): string => old() + modern + E.A;',
        }),
      'old/new!',
    ],
    [
      'CommonJS with a package',
      () => file('f.cjs', { ...PACKAGES, 'f.cjs': 'module.exports = { handler: require("old") };' }),
      'old/',
    ],
    [
      'a default export',
      () => ({ ...file('f.js', { 'f.js': 'module.exports = () => "ok";' }), handler: 'default' }),
      'ok',
    ],
    [
      'a module that awaits and makes its own require',
      () =>
        file('f.mjs', {
          'f.mjs':
            'import { createRequire } from "node:module"; import sep from "./sep.cjs"; const require = createRequire(import.meta.url);\n' +
            'const eol = await require("os").EOL; export const handler = () => sep + eol;',
          'sep.cjs': 'module.exports = require("path").sep;',
        }),
      '/\n',
    ],
    [
      'a folder whose files find their neighbours',
      () =>
        folder({
          'package.json': '{"type":"module"}',
          'index.ts':
            'import { page } from "./web/page.js"; import icon from "./web/img/icon.cjs"; export const handler = () => page + icon;',
          'web/page.js':
            'import { readFileSync } from "node:fs"; export const page = readFileSync(new URL("é page.html", import.meta.url), "utf8");',
          'web/é page.html': '<p>\u2028\r\n',
          'web/img/icon.cjs': 'module.exports = require("fs").readFileSync(__dirname + "/icon.png", "hex");',
          'web/img/icon.png': Buffer.from([0x89, 0, 0xff]),
        }),
      '<p>\u2028\r\n8900ff',
    ],
    [
      'a folder large enough to be compressed',
      () =>
        folder(
          {
            'src/app.js':
              'exports.handler = () => require("fs").readFileSync(`${__dirname}/../data/blob`).subarray(-4).toString("hex");',
            'data/blob': noise(150_000),
          },
          { entry: './src/app.js' },
        ),
      noise(150_000).subarray(-4).toString('hex'),
    ],
  ])('%s', async (_, props, body) => {
    expect(await callOnce(props())).toMatchObject({ status: 200, body });
  });

  test("and a stack trace names the user's function, file and line", async () => {
    const { status, log } = await callOnce(
      folder({
        'index.ts': 'import { chargeCard } from "./lib/pay";\nexport function handler(): void { chargeCard(); }',
        'lib/pay.ts': 'interface Unused {}\n\nexport function chargeCard(): void {\n  throw new Error("declined");\n}',
      }),
    );
    expect(status).toBe(500);
    expect(log).toMatch(/at chargeCard \([^)]*lib\/pay\.ts:4:9\)/);
  });
});

test('the manifests do not depend on the folder, or on where packages are installed', () => {
  const source =
    'import old from "old"; import { modern } from "@new/one"; export const handler = () => old() + modern + __dirname;';
  const hoisted = folderWith({ ...PACKAGES, 'a/b/f.ts': source });
  const linked = folderWith({ 'f.ts': source });
  symlinkSync(join(folderWith(PACKAGES), 'node_modules'), join(linked, 'node_modules'));
  const [first, second] = [join(hoisted, 'a/b/f.ts'), join(linked, 'f.ts')].map(
    (path) => synth(using(() => ({ code: Code.fromAsset(path) }))).objects,
  );
  expect(first).toEqual(second);
});

test('compressed code is always these bytes', () => {
  const { all } = synth(using(() => ({ code: Code.fromInline(HANDLER + '\n// padding'.repeat(12_000)) })));
  expect(all('ConfigMap')[0]).toMatchSnapshot();
});

test("secrets, tools' folders, sources and tests are not swept in", () => {
  const hidden = [
    '.env',
    '.env.local',
    'prod.env',
    '.git/config',
    'sub/.npmrc',
    'node_modules/x/index.js',
    'venv/pyvenv.cfg',
    'venv/lib/x.py',
    'dist/app.k8s.yaml',
    'index.test.js',
    'unused.ts',
    'terraform.tfstate',
    'secrets.yaml',
    'prod.env.local',
    'server.key',
    'id_rsa',
    'pip.conf',
    'notes.md',
  ];
  const files = {
    'index.js': HANDLER,
    'static/app.js': '',
    '.well-known/a': '',
    ...Object.fromEntries(hidden.map((path) => [path, 'x'])),
  };
  expect(Object.keys(shippedFiles(folder(files, { exclude: ['*.md', '!.well-known'] }))).sort()).toEqual([
    '.well-known/a',
    'bundle.cjs',
    'bundle.cjs.map',
    'static/app.js',
  ]);
});

test('running tsc beside the sources changes nothing', () => {
  const sources = { 'index.ts': 'export { handler } from "./price";', 'price.ts': 'export const handler = 2;' };
  const compiled = { 'index.js': HANDLER, 'index.d.ts': '', 'price.js': HANDLER, 'price.js.map': '{}' };
  expect(shippedFiles(folder({ ...sources, ...compiled }))).toEqual(shippedFiles(folder(sources)));
});

test('a single file may ask whether it is the main script', () => {
  const code =
    'import "node:fs"; import { fileURLToPath } from "node:url";\nexport const handler = () => process.argv[1] === fileURLToPath(import.meta.url);';
  expect(shippedFiles(file('f.mjs', { 'f.mjs': code }))).toHaveProperty(['bundle.cjs']);
});

const pythonFile = (code: string, options?: AssetOptions) => ({
  ...file('f.py', { 'f.py': `${code}\nhandler = 1`, 'requirements.txt': 'PyYAML==6.0.2' }, options),
  runtime: Runtime.PYTHON_3_13,
});

test.each<[string, AssetOptions]>([
  ['import json', {}],
  ['import yaml', { exclude: ['requirements.txt'] }],
])('a Python file with "%s" and %j does without the requirements beside it', (code, options) => {
  expect(Object.keys(shippedFiles(pythonFile(code, options)))).toEqual(['f.py']);
});

test('a package that the image provides is left out', () => {
  const files = shippedFiles(file('f.js', { 'f.js': 'exports.handler = require("sharp");' }, { external: ['sharp'] }));
  expect(files['bundle.cjs'].toString()).toContain('require("sharp")');
});

test('inline Python loses the indentation of its template literal', () => {
  const code = Code.fromInline('\n    def handler(event, context):\n        return 1\n  ');
  expect(shippedFiles({ code, runtime: Runtime.PYTHON_3_13 })['handler.py'].toString()).toBe(
    '\ndef handler(event, context):\n    return 1\n  ',
  );
});

test('past 256 kB it warns about kubectl apply', () => {
  const idsAt = (bytes: number) => synth(using(() => folder({ 'index.js': HANDLER, blob: noise(bytes) }))).warnings;
  expect(idsAt(180_000)).toEqual([]);
  expect(idsAt(200_000)).toEqual([expect.stringMatching(/--server-side.*'large-code'/)]);
});

const privateKey = () => generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }) as string;

test('a private key is shipped only when named', () => {
  expect(
    shippedFiles(folder({ 'index.js': HANDLER, 'test.pem': privateKey() }, { exclude: ['!test.pem'] })),
  ).toHaveProperty(['test.pem']);
});

refuses({
  'a single file that uses its folder': [
    using(() => file('f.js', { 'f.js': 'exports.handler = () => require("fs").readdirSync(__dirname);' })),
    /"f.js" is shipped alone. Give Code.fromAsset\(\) the folder/,
  ],
  'a Python file that needs the requirements beside it': [
    using(() => pythonFile('def load():\n    import yaml')),
    /"f.py" imports "yaml".*requirements.txt beside it.*requirements: "/,
  ],
  'a missing asset': [
    using(() => ({ code: Code.fromAsset('no/such.ts') })),
    /"no\/such.ts" does not exist at .*relative to where the app runs/,
  ],
  'empty inline code': [using(() => ({ code: Code.fromInline(' ') })), /needs the handler's source/],
  'inline TypeScript': [
    using(() => ({ code: Code.fromInline('\nexports.handler = (e: Event) => 1;') })),
    /inline code:2:21: .*for TypeScript use Code.fromAsset/,
  ],
  'inline code with no handler': [
    using(() => ({ code: Code.fromInline('exports.main = () => 1;') })),
    /does not export "handler"/,
  ],
  'a module with no handler': [
    using(() => file('f.ts', { 'f.ts': 'export const main = () => 1;' })),
    /"f.ts" does not export "handler"/,
  ],
  'CommonJS with no handler': [
    using(() => file('f.js', { 'f.js': 'exports.main = 1;' })),
    /"f.js" does not export "handler"/,
  ],
  'an empty file': [using(() => file('f.ts', { 'f.ts': '\n' })), /"f.ts" is empty/],
  'a syntax error': [
    using(() => file('f.ts', { 'f.ts': '\nexport const handler = (;' })),
    /f\.ts:2:25: Unexpected ";"/,
  ],
  'a package that is not installed': [
    using(() => file('f.js', { 'f.js': 'exports.handler = require("absent");' })),
    /"absent"\n.*Install the package/,
  ],
  'a folder with no entry': [using(() => folder({ 'app.js': HANDLER })), /Name the file with the handler in `entry`/],
  'an entry outside the folder': [
    using(() => folder({ 'index.js': HANDLER }, { entry: '../x.js' })),
    /Give a path inside it/,
  ],
  'Python under Node': [using(() => file('f.py', { 'f.py': 'pass' })), /is not TypeScript or JavaScript/],
  'Node under Python': [
    using(() => ({ ...file('f.js', { 'f.js': HANDLER }), runtime: Runtime.PYTHON_3_13 })),
    /is not Python/,
  ],
  'a private key': [
    using(() => folder({ 'index.js': HANDLER, 'sa.json': JSON.stringify({ key: privateKey() }) })),
    /"sa.json" holds a private key/,
  ],
  'a private key that is imported': [
    using(() =>
      file('f.js', {
        'f.js': 'exports.handler = require("./sa.json");',
        'sa.json': JSON.stringify({ key: privateKey() }),
      }),
    ),
    /"sa.json" holds a private key/,
  ],
  'credentials that are left out and imported': [
    using(() => folder({ 'index.js': 'exports.handler = require("./credentials.json");', 'credentials.json': '{}' })),
    /named like a file of credentials/,
  ],
  'what tsc wrote, in place of its source': [
    using(() =>
      folder({
        'index.ts': 'export { handler } from "./price.js";',
        'price.ts': 'export const handler = 2;',
        'price.js': 'exports.handler = 1;',
      }),
    ),
    /"price.js" would be bundled in place of "price.ts"/,
  ],
  'a link out of the folder': [
    using(() => {
      const path = folderWith({ 'index.js': HANDLER });
      symlinkSync(folderWith({ secret: 'x' }), join(path, 'shared'));
      return { code: Code.fromAsset(path) };
    }),
    /"shared" in .* is a link to/,
  ],
  'more than a ConfigMap holds': [
    using(() => folder({ 'index.js': HANDLER, 'model.bin': noise(1_100_000) })),
    /holds 1024 kB.*model.bin \(1075 kB\).*imageRepository/s,
  ],
  'an addon': [
    using(() => file('f.js', { 'f.js': 'exports.handler = require("./a.node");', 'a.node': 'x' })),
    /native code.*bundle: false/,
  ],
  'a package that loads an addon at run time': [
    using(() =>
      file('f.js', {
        ...PACKAGES,
        'node_modules/old/binding.gyp': '',
        'f.js': 'exports.handler = require("old");',
      }),
    ),
    /"old" needs native code.*imageRepository/s,
  ],
});
