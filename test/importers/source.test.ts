import { randomBytes } from 'node:crypto';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { OSCAR, resources, stack, zipOf } from './fixtures';
import { Files, importFiles, importPath, matching } from './support';
import { STAND_INS } from '../../src/importers/source/python-stand-ins';
import { ROOT } from '../support/run';
import { folderWith } from '../support/synth';

const HANDLER = 'module.exports = () => 1;';
const NODE = stack('lang: node22', 'handler: fn');

const importHandler = (files: Files, lang = 'node22') =>
  importFiles({
    'stack.yml': stack(`lang: ${lang}`, 'handler: fn'),
    ...Object.fromEntries(Object.entries(files).map(([path, content]) => [`fn/${path}`, content])),
  });

describe('what is not copied', () => {
  test('credentials, which are reported, and what tools made', async () => {
    const imported = await importHandler({
      'handler.js': HANDLER,
      'data/logo.png': Uint8Array.of(0, 255),
      '.env': 'A=hunter2',
      'config/prod.env': 'A=hunter2',
      'tls.txt': `-----BEGIN PRIVATE KEY-----\nhunter2${'a'.repeat(64)}`,
      '.git/config': 'hunter2',
      'node_modules/a/index.js': '',
    });
    expect(imported.sources).toEqual(['functions/fn/data/logo.png', 'functions/fn/handler.js']);
    expect([...imported.files.get('functions/fn/data/logo.png')!]).toEqual([0, 255]);
    expect(imported.notes).toEqual(matching(/^supply stack.yml:5 Not copied.*: .env, config\/prod.env, tls.txt\./));
    expect(imported.everything).not.toContain('hunter2');
  });

  test('files that git ignores, unless the whole folder is build output', async () => {
    const files = { 'handler.js': HANDLER, 'secrets/db-password': 'hunter2', 'config.local.json': '"hunter2"' };
    const imported = await importHandler({ ...files, '.gitignore': 'secrets/\n*.local.json' });
    expect(imported.sources).toEqual(['functions/fn/handler.js']);
    expect(imported.notes).toEqual(matching(/Not copied, as each is ignored by git.*: config.local.json, secrets\./));
    expect((await importHandler({ ...files, '.gitignore': '*' })).sources).toHaveLength(3);
  });

  test('the stack and its environment files, when they are beside the handler', async () => {
    const imported = await importFiles({
      'stack.yml': stack('lang: node22', 'handler: .', 'environment: { TOKEN: hunter2 }', 'environment_file: prod.yml'),
      'prod.yml': 'environment:\n  PASSWORD: hunter2\n',
      'handler.js': HANDLER,
    });
    expect(imported.sources).toEqual(['functions/fn/handler.js']);
    expect(imported.everything).not.toContain('hunter2');
  });

  test('a file of credentials, under the name of a link to it', async () => {
    const root = folderWith({
      'stack.yml': 'provider: { name: openfaas }\nfunctions: { fn: { lang: node22, handler: ./fn } }',
      'fn/handler.js': 'module.exports = () => 1;',
      'fn/.env': 'A=hush',
    });
    symlinkSync('.env', join(root, 'fn/settings.ini'));
    const { everything, notes } = await importPath(root);
    expect(everything).not.toContain('hush');
    expect(notes).toContainEqual(expect.stringContaining('may hold credentials: .env, settings.ini'));
  });

  test('what a link leads to outside the folder, though a link inside it is followed', async () => {
    const root = folderWith({
      'private.txt': 'hunter2',
      'app/stack.yml': NODE,
      'app/fn/handler.js': HANDLER,
      'app/shared.txt': 'shared',
    });
    symlinkSync('../../private.txt', join(root, 'app/fn/out.txt'));
    symlinkSync('../shared.txt', join(root, 'app/fn/in.txt'));
    symlinkSync('.', join(root, 'app/fn/loop'));
    symlinkSync('gone', join(root, 'app/fn/dangling'));
    const imported = await importPath(join(root, 'app'));
    expect(imported.sources).toEqual(['functions/fn/handler.js', 'functions/fn/in.txt']);
    expect(imported.notes).toEqual(matching(/Not copied.*: dangling, loop, out.txt\./));
  });

  test.each([
    ['a handler', { 'app/stack.yml': stack('lang: node22', 'handler: ../private') }],
    ['an environment file', { 'app/stack.yml': stack('image: a', 'environment_file: ../private/env.yml') }],
    ['a script', { 'app/fdl.yaml': OSCAR['fdl.yaml'].replace('resize.sh', '../private/handler.js') }],
  ])('%s outside the folder', async (_, files) => {
    const outside = {
      'private/handler.js': `${HANDLER} // private-text`,
      'private/env.yml': 'environment: { A: private-text }',
    };
    const imported = await importFiles({ ...files, ...outside }, 'app');
    expect(imported.everything).not.toContain('private-text');
    expect(imported.notes).toContainEqual(
      expect.stringMatching(/^supply .* is outside the imported folder and its repository/),
    );
    const inRepository = await importFiles({ ...files, ...outside, '.git/HEAD': '' }, 'app');
    expect(inRepository.everything).toContain('private-text');
  });

  test('entries of a zip that lead out of it', async () => {
    const zip = zipOf({
      'a.js': 'exports.run = 1',
      '../../main.ts': 'x',
      '/etc/x': 'x',
      'a\\..\\..\\y': 'x',
      'a.js/inner': 'x',
      'lib\\b.js': '',
    });
    const spec = {
      runtime: 'nodejs22',
      handler: 'a.run',
      'function-content-type': 'base64+zip',
      function: Buffer.from(zip).toString('base64'),
    };
    const imported = await importFiles({ 'a.yaml': resources('kubeless.io/v1beta1', ['Function', 'fn', spec]) });
    expect(imported.sources).toEqual(['functions/fn/a.js', 'functions/fn/lib/b.js']);
    expect(imported.notes).toEqual(
      matching(/is no path inside the function: ..\/..\/main.ts, \/etc\/x, ..\/y, a.js\/inner\./),
    );
  });

  test('the login of a package index, though a credential in code is only reported', async () => {
    const imported = await importHandler(
      {
        'handler.py': 'DB = "pg://me:other@db"\ndef handle(r): pass',
        'requirements.txt': '--index-url https://me:hunter2@example.com/simple\n',
      },
      'python3',
    );
    expect(imported.text('functions/fn/requirements.txt')).toBe('--index-url https://example.com/simple\n');
    expect(imported.notes).toEqual(
      matching(/handler.py was copied as it is, and seems to have a credential/, /A login was taken out/),
    );
  });
});

describe('Node', () => {
  test('the packages that the code imports go in the project, and the rest are reported', async () => {
    const dependencies = { '@a/pad': '^1.2.0', unused: '1', canvas: '1', local: 'file:../local', child_process: '1' };
    const imports = ['@a/pad/left', 'canvas', 'local', 'unlisted', 'child_process', './gone'];
    const imported = await importHandler({
      'handler.js': `${imports.map((name) => `require('${name}');`).join('')}${HANDLER}`,
      'package.json': JSON.stringify({ dependencies }),
    });
    const listed = JSON.parse(imported.text('package.json')).dependencies;
    expect(Object.entries(listed).filter(([name]) => name in dependencies)).toEqual([['@a/pad', '^1.2.0']]);
    expect(imported.notes).toEqual(
      matching(
        /"canvas", which needs its install script/,
        /"local", which is not from a registry/,
        /"unlisted", which no package.json/,
        /".\/gone", which is not among/,
      ),
    );
    const app = imported.synth({ installed: { 'node_modules/@a/pad/left.js': 'console.log("from-pad")' } });
    expect(JSON.stringify(app.all('ConfigMap'))).toContain('from-pad');
  });

  test.each([
    ['^0.34.1', '^0.34.1', []],
    ['~0.29', '^0.33.0', [/sharp ~0.29 needs its install script, so the code gets \^0.33.0/]],
  ])('sharp %s goes into an image, by the lock file of the new project', async (range, version, guesses) => {
    const imported = await importHandler({
      'handler.js': `require('sharp');${HANDLER}`,
      'package.json': JSON.stringify({ dependencies: { sharp: range } }),
      'package-lock.json': '{ "lockfileVersion": 1 }',
    });
    expect(JSON.parse(imported.text('package.json')).dependencies.sharp).toBe(version);
    expect(imported.notes).toEqual(matching(...guesses, /needs sharp, so it goes into an image. Name a repository/));
    expect(imported.main).toMatch(/TODO\(supply\)[^]*imageRepository: 'registry.invalid\/functions'/);
    const installed = {
      'package-lock.json': JSON.stringify({ packages: { 'node_modules/sharp': { version: '0.34.1' } } }),
      'node_modules/sharp/package.json': '{}',
      'node_modules/sharp/binding.gyp': '',
      'node_modules/sharp/index.js': '',
    };
    expect(imported.synth({ installed }).container().image).toMatch(/^registry.invalid\/functions:fn-/);
  });

  test('two functions that want different versions are reported', async () => {
    const source = (name: string, version: string) => ({
      [`${name}/handler.js`]: `require('pad');${HANDLER}`,
      [`${name}/package.json`]: JSON.stringify({ dependencies: { pad: version } }),
    });
    const imported = await importFiles({
      'stack.yml': `${NODE}  two: { lang: node22, handler: two }`,
      ...source('fn', '1'),
      ...source('two', '2'),
    });
    expect(imported.notes).toEqual(matching(/^guess stack.yml:6 The code asks for pad 2, and gets .* 1\./));
  });

  test.each<[Files, RegExp]>([
    [
      { 'handler.js': 'module.exports = (\n\nhunter2 hunter2' },
      /placeholder stands in .* handler.js has an error on line 3\./,
    ],
    [{ 'handler.js': `read('/home/app/function/a');${HANDLER}` }, /handler.js names \/home\/app\/function, where/],
    [{ 'handler.js': 'console.log(1);' }, /placeholder stands in .* does not define a handler/],
    [{ 'handler.js': HANDLER, 'package.json': '{ broken' }, /not valid JSON, and was saved as package.json.txt/],
    [
      { 'handler.js': HANDLER, 'big [1].bin': randomBytes(1_100_000) },
      /too large for a ConfigMap, so it goes into an image/,
    ],
  ])('code that would not work is kept and reported (%#)', async (files, note) => {
    const imported = await importHandler(files);
    expect(imported.notes).toEqual(matching(note));
    expect(imported.sources).toHaveLength(Object.keys(files).length);
    expect(imported.synth().all('Deployment')).toHaveLength(1);
  });
});

test.each([
  ["const db = { password: 'hunter22' };", 1],
  ["const password = process.env.PASSWORD, secret = '/var/secrets/db1', token = 'Bearer';", 0],
])('code with %j gets %i reports', async (code, count) => {
  const { notes } = await importHandler({ 'handler.js': code + HANDLER });
  expect(notes).toEqual(Array(count).fill(expect.stringMatching(/seems to have a credential/)));
});

describe('Python', () => {
  const HANDLE = 'def handle(event, context): pass';
  const VIA = '\n    # via -r requirements.in\n';

  test.each([
    ['requests\nidna>=1 # names\n', /needs requests, idna, not shipped yet. To ship them, pin them/],
    ['Flask==3.0\n', /^guess .* Flask is not shipped: a stand-in/],
    ['bottle==0.13\n', /needs bottle, not shipped yet/],
    ['requests==2.0\n', /needs requests, not shipped yet. To ship them, take requirements.txt out/],
  ])('the requirements %j are kept, and left for the user to switch on', async (requirements, note) => {
    const imported = await importHandler({ 'handler.py': HANDLE, 'requirements.txt': requirements }, 'python3-http');
    expect(imported.text('functions/fn/requirements.txt')).toBe(requirements);
    expect(imported.main).toContain("{ exclude: ['requirements.txt'] }");
    expect(imported.notes).toEqual(matching(note));
    expect(imported.synth().config().entry).toBe('handler.py');
  });

  test.each([`six==1.0${VIA}`, 'six==1.0 \\\n    --hash=sha256:00\n'])('the compiled list %j ships', async (list) => {
    const files = { 'handler.py': `import six\n${HANDLE}`, 'requirements.txt': list };
    const { main, notes } = await importHandler(files, 'python3-http');
    expect(main).toContain("Code.fromAsset('functions/fn'),");
    expect(notes).toEqual([]);
  });

  test('a compiled list with a native package goes into an image', async () => {
    const files = { 'handler.py': HANDLE, 'requirements.txt': `six==1.0${VIA}Pillow==11.0${VIA}` };
    const imported = await importHandler(files, 'python3-http');
    expect(imported.notes).toEqual(matching(/needs Pillow, so it goes into an image/));
    expect(imported.synth().container().image).toMatch(/^registry.invalid/);
  });

  test('what the code imports and would not find is reported', async () => {
    const files = {
      'handler.py': `"""\nimport prose\n"""\nimport os.path, cgi as c\nfrom flask import (\n  request,\n  url_for)\nfrom . import db\ntry:\n  import ujson\nexcept: pass\n${HANDLE}`,
      'db.py': 'from __future__ import annotations\nfrom mysql.connector import connect\nfrom function.lib import a',
      'lib/__init__.py': 'import redis',
      'handler_test.py': 'import pytest',
    };
    expect((await importHandler(files, 'python3-http')).notes).toEqual(
      matching(/^supply .* The stand-in for Flask has no url_for\./, /^supply .* imports cgi, mysql, redis, which/),
    );
  });

  test("the members of Flask that pass are the stand-in's", () => {
    const adapter = readFileSync(join(ROOT, 'src/runtime/python/styles/fn_flask.py'), 'utf8');
    expect(/members = \{([^}]*)/.exec(adapter)![1].match(/(?<=")\w+(?=":)/g)).toEqual(STAND_INS.flask.members);
  });

  test.each([
    ['from flask import request\na = request.accept_mimetypes, request.args', 'request.accept_mimetypes'],
    ['import flask\na = flask.jsonify, flask.url_for', 'url_for'],
    ['from flask.views import MethodView', 'views.MethodView'],
  ])('what %j wants of a stand-in that lacks it is reported', async (code, gap) => {
    const { notes } = await importHandler({ 'handler.py': `${code}\n${HANDLE}` }, 'python3-http');
    expect(notes).toEqual([expect.stringContaining(`The stand-in for Flask has no ${gap}.`)]);
  });

  test.each([
    ['function/func.py', 'def new(): pass', /The code needs flask, not shipped yet/],
    ['func.py', 'def main(context): pass', /flask is not shipped: a stand-in/],
  ])("of func's handlers, only the older are promised a stand-in for Flask: %s", async (entry, code, note) => {
    const { notes } = await importFiles({
      'func.yaml': 'specVersion: 0.36.0\nname: hook\nruntime: python',
      'requirements.txt': 'flask>=3',
      [entry]: `import flask\n${code}`,
    });
    expect(notes.filter((text) => /flask/.test(text))).toEqual(matching(note));
  });

  test('a package of pyproject.toml that only tests use is not asked for', async () => {
    const files = {
      'handler.py': `import redis\n${HANDLE}`,
      'tests/test_it.py': 'import httpx',
      'pyproject.toml': '[project]\ndependencies = ["httpx", "redis"]',
    };
    expect((await importHandler(files, 'python3-http')).notes).toEqual(matching(/The code needs redis, not/));
  });
});
