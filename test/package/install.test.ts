import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { startDev } from '../local/dev-process';
import { brokenLinks, filesOf, MANUAL, readmeApp } from '../support/markdown';
import { attempt, ROOT, run } from '../support/run';
import { folderWith } from '../support/synth';

jest.setTimeout(900_000);

const { version, devDependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const pinned = (...names: string[]) => names.map((name) => `${name}@${devDependencies[name]}`);
// Under `npm run`, PATH leads to this checkout's programs, which would hide one that a new project lacks.
const env = {
  PATH: process.env
    .PATH!.split(':')
    .filter((folder) => !folder.includes('node_modules'))
    .join(':'),
};

const SETTINGS = {
  'package.json': '{"name":"shop","private":true}',
  'cdk8s.yaml': 'language: typescript\napp: node --import tsx main.ts\n',
};

const manifestOf = (cwd: string) => readFileSync(join(cwd, 'dist/shop.k8s.yaml'), 'utf8');
// Made at once: with no folder, a hook that follows a failed one would run npm in this checkout.
const starter = folderWith({});
let cwd: string;

beforeAll(async () => {
  const destination = folderWith({});
  await run('npm', ['pack', '--pack-destination', destination], { cwd: ROOT });
  const tarball = join(destination, `cdk8s-fn-${version}.tgz`);
  const init = ['--yes', '--package', tarball, 'cdk8s-fn', 'init'];
  await run('npx', init, { cwd: starter, env: { ...env, npm_config_prefer_offline: 'true' } });

  // The README's app, with the packages that `init` installed.
  cwd = folderWith({ ...readmeApp(), ...SETTINGS });
  cpSync(join(starter, 'node_modules'), join(cwd, 'node_modules'), { recursive: true, verbatimSymlinks: true });
  await run('npx', ['cdk8s', 'synth', '--no-check-upgrade'], { cwd, env });
});

describe.each(['commonjs', 'module'])('the project that `init` makes in an empty folder, with the type %s', (type) => {
  beforeAll(async () => type === 'module' && run('npm', ['pkg', 'set', 'type=module'], { cwd: starter, env }));

  test('answers a request under `dev`', async () => {
    const dev = startDev(starter, { cli: join(starter, 'node_modules/.bin/cdk8s-fn'), env });
    expect(await dev.call('/hello?name=you')).toEqual({ status: 200, text: '{"message":"Hello, you!"}' });
    dev.child.kill('SIGINT');
    expect(await dev.ended).toEqual([0, null]);
  });

  test('passes its own tests, with the snapshot that it came with', async () => {
    const { status, stderr } = await attempt('npm', ['test', '--', '--ci'], { cwd: starter, env });
    expect([status, stderr]).toEqual([0, expect.stringMatching(/Tests: +2 passed.*\nSnapshots: +1 passed/)]);
  });

  test('type-checks and synthesizes', async () => {
    expect(await attempt('npx', ['tsc'], { cwd: starter, env })).toMatchObject({ status: 0, stdout: '' });
    expect(await run('npm', ['run', 'synth'], { cwd: starter, env })).toContain('.k8s.yaml');
  });
});

describe('from the tarball', () => {
  test("the README's app synthesizes under `cdk8s synth`", () => {
    const kinds = new Set(manifestOf(cwd).match(/(?<=^kind: ).+/gm));
    expect([...kinds]).toEqual(expect.arrayContaining(['Deployment', 'Service', 'Ingress']));
  });

  test("the tutorial's app synthesizes, with its JetStream", async () => {
    const tutorial = join(cwd, 'tutorial');
    cpSync(folderWith(filesOf('docs/tutorial.md')), tutorial, { recursive: true });
    for (const file of ['main.ts', 'functions/hello.ts']) cpSync(join(starter, file), join(tutorial, file));
    await run('node', ['--import', 'tsx', 'main.ts'], { cwd: tutorial, env });
    const [manifest] = readdirSync(join(tutorial, 'dist')).filter((name) => name.endsWith('.k8s.yaml'));
    expect(readFileSync(join(tutorial, 'dist', manifest), 'utf8')).toContain('kind: StatefulSet');
  });

  test('the manual is whole: each of its links leads to a file of the package', () => {
    const root = join(cwd, 'node_modules/cdk8s-fn');
    expect(brokenLinks(root, [...MANUAL, 'API.md', 'examples/README.md', 'examples/shop/README.md'])).toEqual([]);
    const needed = ['dist/pod/python/cdk8s_fn.py', 'examples/shop/functions/package-lock.json'];
    expect(needed.filter((file) => !existsSync(join(root, file)))).toEqual([]);
  });

  test('another folder, time zone and language give the same bytes', async () => {
    const copy = join(folderWith({}), 'some where/else');
    cpSync(cwd, copy, { recursive: true, verbatimSymlinks: true, filter: (path) => path !== join(cwd, 'dist') });
    await run('npx', ['cdk8s', 'synth', '--no-check-upgrade'], {
      cwd: copy,
      env: { ...env, TZ: 'Asia/Tokyo', LC_ALL: 'tr_TR.UTF-8' },
    });
    expect(manifestOf(copy)).toBe(manifestOf(cwd));
  });

  test('the command runs, and says what it lacks', async () => {
    expect(await run('npx', ['cdk8s-fn', '--version'], { cwd, env })).toBe(`${version}\n`);
    const result = await attempt('npx', ['cdk8s-fn', 'diff'], { cwd, env: { ...env, KUBECONFIG: join(cwd, 'none') } });
    expect(result).toMatchObject({ status: 2, stderr: expect.stringMatching(/kubeconfig/i) });
  });

  test('a mistake is shown with no stack trace', async () => {
    writeFileSync(join(cwd, 'bad.ts'), readmeApp()['main.ts'].replace("'orders');", "'orders', { name: 'Orders' });"));
    const { status, stderr } = await attempt('node', ['--import', 'tsx', 'bad.ts'], { cwd, env });
    expect([status, stderr]).toEqual([1, expect.stringContaining('[shop/orders] `name` is "Orders"')]);
    expect(stderr).not.toMatch(/^\s+at |node_modules/m);
  });

  test('importing the constructs loads neither esbuild nor the runner, which holds client-node', async () => {
    const loadedBy = (name: string) =>
      run('node', ['-p', `require('${name}'), Object.keys(require.cache).join()`], { cwd });
    const heavy = /node_modules\/esbuild|@kubernetes|dist\/runner/;
    expect(await loadedBy('cdk8s-fn')).not.toMatch(heavy);
    expect(await loadedBy('cdk8s-fn/runner')).toMatch(heavy);
  });

  test('a module can import by name', async () => {
    const program =
      "import { Function } from 'cdk8s-fn'; import { apply } from 'cdk8s-fn/runner'; console.log(typeof Function.isConstruct, typeof apply);";
    expect(await run('node', ['--input-type=module', '-e', program], { cwd })).toBe('function function\n');
  });

  test.each([
    ['node16', ['--module', 'node16']],
    [
      'the older one of `cdk8s init`',
      ['--module', 'commonjs', '--moduleResolution', 'node10', '--ignoreDeprecations', '6.0'],
    ],
  ])('the types of every entry point are whole under the resolution %s', async (_, flags) => {
    const imports = "export type { Plan } from 'cdk8s-fn/runner'; export { TestApp } from 'cdk8s-fn/testing';";
    writeFileSync(join(cwd, 'runner.ts'), imports);
    const files = ['runner.ts', ...Object.keys(readmeApp())];
    const result = await attempt('npx', ['tsc', '--noEmit', '--strict', '--types', 'node', ...flags, ...files], {
      cwd,
      env,
    });
    expect(result).toMatchObject({ status: 0, stdout: '' });
  });

  test('the licences of bundled packages come with it', () => {
    expect(readFileSync(join(cwd, 'node_modules/cdk8s-fn/dist/THIRD_PARTY_NOTICES'), 'utf8')).toContain(
      '@kubernetes/client-node',
    );
    expect(existsSync(join(cwd, 'node_modules/cdk8s-fn/node_modules/fflate/LICENSE'))).toBe(true);
  });
});

test('from git, the last commit builds itself, and its library and command work', async () => {
  const fromGit = folderWith({ ...readmeApp(), ...SETTINGS });
  const library = `git+${pathToFileURL(ROOT).href.replace(/\/$/, '')}`;
  const packages = [library, ...pinned('cdk8s', 'cdk8s-plus-27', 'constructs', 'tsx')];
  await run('npm', ['install', '--prefer-offline', ...packages], { cwd: fromGit, env });
  await run('node', ['--import', 'tsx', 'main.ts'], { cwd: fromGit, env });
  expect(manifestOf(fromGit)).toContain('kind: Deployment');
  expect(await run('npx', ['cdk8s-fn', '--help'], { cwd: fromGit, env })).toContain('rollback');
});
