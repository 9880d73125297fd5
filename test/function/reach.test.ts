import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { AssetOptions, Code, Runtime } from '../../src';
import { findUses } from '../../src/constructs/function/packaging/path-uses';
import { callOnce, shippedFiles } from '../support/pod-process';
import { errorsOf, fn, folderWith } from '../support/synth';

type Files = Record<string, string>;

const propsOf = (files: Files, options?: AssetOptions, path = 'fn') => ({
  code: Code.fromAsset(join(folderWith({ 'package.json': '{}', ...files }), path), options),
  runtime: 'fn/main.py' in files ? Runtime.PYTHON_3_13 : Runtime.NODE_24,
});
const errorsIn = (...args: Parameters<typeof propsOf>) => errorsOf((chart) => fn(chart, 'fn', propsOf(...args)));
const using = (expression: string, lead = ''): Files => ({
  'fn/index.js': `const fs = require('fs'), path = require('path');\n${lead}\nexports.handler = (name) => ${expression};`,
});
const MIGRATION = { 'fn/migrations/1-users.ts': 'export const up = (): number => 1;' };
const UNBUNDLED = { bundle: false };

describe('refuses a path that finds less in the pod:', () => {
  test.each([
    'run(`${__dirname}/migrations`)',
    'run(__dirname + "/migrations/*{.ts,.js}")',
    'run(path.join(__dirname, "migrations", "*.{js,ts}"))',
    'run(path.resolve(\n  __dirname, // here\n  "./migrations",\n))',
    'run(require("path").join(__dirname, "migrations"))',
    'run(path.join(__dirname, "**", "!(*.d).ts"))',
    'run(path.join(process.cwd(), "migrations", name))',
    'run(["migrations/**/*.ts"])',
    'run({ directory: "./migrations" })',
    'fs.readdirSync("migrations")',
    'knex.migrate.latest()',
    'run(path.join(settings.root, "migrations"))',
    'run(`${ROOT}/migrations/*.ts`)',
    'log(`ran ${run({ in: `${__dirname}/migrations` })}`)',
    'log("ran " + run(__dirname + "/migrations"))',
    'run(name ? __dirname + "/migrations" : [])',
    'run([/["`]/, `${process.cwd()}/migrations`])',
    'run(path.join(__dirname, name ? "a" : "b")) + run(nodePath.posix.join(__dirname, "migrations"))',
  ])('%s', (expression) => {
    expect(errorsIn({ ...using(expression), ...MIGRATION })).toEqual([
      expect.stringMatching(/"migrations\/1-users.ts" is not shipped as a file.*`bundle: false`/),
    ]);
  });

  test.each<[string, Files, RegExp, AssetOptions?]>([
    [
      'through variables, in a module',
      {
        'fn/index.ts': `import { dirname, join } from 'node:path'; import { fileURLToPath } from 'node:url';
          const here = dirname(fileURLToPath(import.meta.url));
          const folder = 'migrations';
          export const handler = () => run(join(here, folder));`,
        ...MIGRATION,
      },
      /"index.ts" looks for "migrations"/,
    ],
    [
      "in a library's settings",
      { ...using('1'), ...MIGRATION, 'fn/ormconfig.json': '{ "migrations": ["migrations/*.ts"] }' },
      /"ormconfig.json" looks for "migrations\/\*.ts"/,
    ],
    [
      'by a URL',
      { 'fn/index.ts': 'export const handler = () => run(new URL("./migrations", import.meta.url));', ...MIGRATION },
      /"index.ts" looks for "migrations"/,
    ],
    [
      'a module that is in the bundle too',
      { ...using('run(__dirname + "/**/*.entity.js")', 'require("./a.entity");'), 'fn/a.entity.js': 'exports.a = 1;' },
      /"a.entity.js" is not shipped as a file/,
    ],
    [
      'a script that imports from the bundle',
      {
        ...using('run(__dirname + "/routes")', 'require("./db");'),
        'fn/db.js': 'exports.a = 1;',
        'fn/routes/a.js': 'require("../db");',
      },
      /"routes\/a.js" there imports "..\/db".*`bundle: false`/,
    ],
    [
      'a pattern for sources, in compiled code',
      { ...using('run(__dirname + "/migrations/*.ts")'), 'fn/migrations/1.js': '' },
      /misses the compiled "migrations\/1.js"/,
      UNBUNDLED,
    ],
    [
      "a pattern from the project's folder",
      { ...using('run(["fn/migrations/*.js"])'), 'fn/migrations/1.js': '' },
      /from the working directory.*Start the path with `__dirname`/,
      UNBUNDLED,
    ],
    [
      'a folder beside the asset',
      { ...using('serve(path.join(__dirname, "..", "views"))'), 'views/a.html': '' },
      /looks for "..\/views", which is not in the asset.*exclude: \["\/views"\]/,
    ],
    [
      'an import from beside an unbundled asset',
      { ...using('require("../shared")'), 'shared.js': '' },
      /imports "..\/shared", which is outside the asset/,
      UNBUNDLED,
    ],
    [
      "a package's folder",
      { ...using('serve(__dirname + "/../node_modules/css/dist")'), 'node_modules/css/dist/a.css': '' },
      /List "css" in `install`/,
    ],
    [
      'a hidden folder that the code names',
      { ...using('fs.readFileSync(".data/a")'), 'fn/.data/a': '' },
      /".data\/", which is left out.*exclude: \["!\/.data\/"\]/,
    ],
    [
      'the same in Python',
      { 'fn/main.py': 'def handler(event, context): open(".data/a")', 'fn/.data/a': '' },
      /names ".data\/", which is left out/,
    ],
    [
      'a hidden folder in one that is read',
      { ...using('serve(__dirname + "/public")'), 'fn/public/.vite/manifest.json': '' },
      /"public\/.vite\/", which is left out/,
    ],
    ["a framework's build", { ...using('1'), 'fn/.next/BUILD_ID': '' }, /a framework's build in ".next\/"/],
    [
      'native code for another system',
      { ...using('1'), 'fn/node_modules/a/a.node': 'MZ' },
      /another system than Linux/,
      { ...UNBUNDLED, exclude: ['!node_modules'] },
    ],
  ])('%s', (_name, files, error, options = {}) => {
    expect(errorsIn(files, options)).toEqual([expect.stringMatching(error)]);
  });

  test('a folder beside a single file', () => {
    expect(errorsIn({ ...using('run(["migrations/*.ts"])'), ...MIGRATION }, {}, 'fn/index.js')).toEqual([
      expect.stringMatching(/looks for "migrations\/\*.ts", which is not in the asset/),
    ]);
  });
});

test.each<[string, Files, AssetOptions?]>([
  [
    'routes and words that are named like a folder',
    { ...using('[use("/migrations"), "migrations", "*/*"]'), ...MIGRATION },
  ],
  ['an address that ends like a folder', { ...using('fetch(`${api}/migrations`)'), ...MIGRATION }],
  ['a path in a comment', { ...using('1', '// run(__dirname + "/migrations")'), ...MIGRATION }],
  ['a file of any name beside the script', { ...using('fs.readFileSync(path.join(__dirname, name))'), ...MIGRATION }],
  ['a pattern for data', { ...using('run(`${__dirname}/migrations/${name}.sql`)'), ...MIGRATION }],
  ['an import by a pattern', { ...using('require(`./migrations/${name}.ts`)'), ...MIGRATION }],
  [
    'templates beside their module, its types and its test',
    {
      ...using('run(__dirname + "/mail")', 'require("./mail/send");'),
      'fn/mail/send.ts': 'export const send = 1;',
      'fn/mail/types.ts': 'export interface Mail {}',
      ...Object.fromEntries(['a.html', 'send.test.ts', '.gitkeep'].map((name) => [`fn/mail/${name}`, ''])),
    },
  ],
  ["tools' folders", { ...using('[".git", ".cache"]'), 'fn/.cache/a': '', 'fn/.unnamed/a': '' }],
  [
    'sources that `exclude` leaves out',
    { ...using('run(__dirname + "/migrations")'), ...MIGRATION },
    { exclude: ['migrations'] },
  ],
  [
    'a folder outside that `exclude` names',
    { ...using('run(__dirname + "/../views")'), 'views/a': '' },
    { exclude: ['/views'] },
  ],
])('accepts %s', (_name, files, options = {}) => {
  expect(Object.keys(shippedFiles(propsOf(files, options)))).toContain('bundle.cjs');
});

test('ships .well-known, and what a "!" asks for', () => {
  const files = {
    ...using('run(__dirname + "/migrations")'),
    ...MIGRATION,
    'fn/public/.well-known/a': '',
    'fn/.next/a': '',
  };
  expect(Object.keys(shippedFiles(propsOf(files, { exclude: ['!/.next/', '!migrations'] }))).sort()).toEqual([
    '.next/a',
    'bundle.cjs',
    'bundle.cjs.map',
    'migrations/1-users.ts',
    'public/.well-known/a',
  ]);
});

test('a build that brings its node_modules has nothing installed', async () => {
  const files = {
    ...using('require("a")'),
    'fn/package.json': '{ "dependencies": { "a": "1", "compiled-in": "1" } }',
    'fn/node_modules/a/package.json': '{}',
    'fn/node_modules/a/index.js': 'module.exports = "from a";',
  };
  expect((await callOnce(propsOf(files, { ...UNBUNDLED, exclude: ['!node_modules'] }))).body).toBe('from a');
});

test('a node_modules of links into a store is refused', () => {
  const root = folderWith({ ...using('require("a")'), 'fn/node_modules/.pnpm/a@1/node_modules/a/index.js': '' });
  symlinkSync('.pnpm/a@1/node_modules/a', join(root, 'fn/node_modules/a'));
  const code = Code.fromAsset(join(root, 'fn'), { ...UNBUNDLED, exclude: ['!node_modules'] });
  expect(errorsOf((chart) => fn(chart, 'fn', { code }))).toEqual([expect.stringContaining('node-linker=hoisted')]);
});

describe('a bundled workspace', () => {
  const WORKSPACE = {
    'fn/index.js': 'exports.handler = () => require("shared").read("a.md");',
    'node_modules/.keep': '',
    'libs/shared/package.json': '{ "name": "shared", "main": "src/index.js" }',
    'libs/shared/src/index.js':
      'exports.read = (name) => require("fs").readFileSync(`${__dirname}/../data/${name}`, "utf8");',
    'libs/shared/data/a.md': 'table',
    'libs/shared/.env': 'hush',
    'libs/shared/test/fixture.json': '',
  };
  function linked(files: Files, path = 'fn') {
    const root = folderWith({ ...WORKSPACE, ...files });
    symlinkSync('../libs/shared', join(root, 'node_modules/shared'));
    return { code: Code.fromAsset(join(root, path)) };
  }

  test.each(['fn', 'fn/index.js'])('reads its data files in the pod of %s', async (path) => {
    expect((await callOnce(linked({}, path))).body).toBe('table');
  });

  test('is shipped without its sources, secrets and tests', () => {
    const names = Object.keys(shippedFiles(linked({}))).map((path) => path.replace(/^\.bundled\/[^/]+\//, ''));
    expect(names.sort()).toEqual(['bundle.cjs', 'bundle.cjs.map', 'data/a.md', 'package.json', 'src/.keep']);
  });

  test.each<[Files, RegExp]>([
    [{ '.git/HEAD': '', '.gitignore': 'local.txt', 'libs/shared/local.txt': 'hush' }, /what git ignores.*"local.txt"/],
    [{ 'libs/shared/data/b.ts': 'export const b = 1;' }, /data\/b.ts" is not shipped as a file/],
  ])('is checked as an asset is: %j', (files, error) => {
    expect(errorsOf((chart) => fn(chart, 'fn', linked(files)))).toEqual([expect.stringMatching(error)]);
  });
});

test.each(['"\\', '/*', '`${', 'join(', '=/\\', 'const a = a + a + "/";', 'path'])(
  'a script of only %s is read to its end',
  (text) => {
    const source = `const a = __dirname;\n${text.repeat(50_000)}`;
    expect(findUses(source, 'a.js').paths[0]).toEqual({ from: 'script', path: '.', isStored: true });
  },
);
