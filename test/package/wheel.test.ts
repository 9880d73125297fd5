import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ControlPlane } from '../api/control-plane/control-plane';
import { startDev } from '../local/dev-process';
import { eventually } from '../runner/support/sandbox';
import { blocksOf, codeBlocks } from '../support/markdown';
import { projectWith } from '../support/project';
import { attempt, ROOT, run } from '../support/run';
import { folderWith } from '../support/synth';

jest.setTimeout(900_000);

const PAGE = 'docs/python.md';
const SAMPLE: Record<string, string> = Object.fromEntries(
  blocksOf(PAGE).flatMap(({ code }) => (code.startsWith('# ') ? [[/^# (\S+)/.exec(code)![1], code]] : [])),
);
const [[install], [, diff, apply]] = codeBlocks(PAGE, 'sh').map((block) => block.split('\n'));
const read = (...path: string[]) => readFileSync(join(...path), 'utf8');

const home = folderWith({});
const [pip, python, command] = ['pip', 'python', 'cdk8s-fn'].map((name) => join(home, 'venv/bin', name));
const env = {
  // The environment is not activated, and nothing of this checkout is in reach.
  PATH: process.env
    .PATH!.split(':')
    .filter((folder) => !folder.includes('node_modules'))
    .join(':'),
  VIRTUAL_ENV: undefined,
  NODE_PATH: undefined,
  XDG_CACHE_HOME: join(home, 'cache'),
};
const argumentsOf = (line: string) => line.split(' ').slice(1);
const edit = (cwd: string, file: string, from: string, to: string) =>
  writeFileSync(join(cwd, file), read(cwd, file).replace(from, to));

beforeAll(async () => {
  await run('npx', ['projen', 'package:python'], { cwd: ROOT });
  await run('python3', ['-m', 'venv', join(home, 'venv')]);
  await run(pip, argumentsOf(install), { cwd: join(ROOT, 'artifacts/python') });
});

test('an app in Python gives the bytes of its twin in JavaScript, and runs, once it has the esbuild that the error names', async () => {
  const files = {
    ...SAMPLE,
    'main.py': read(__dirname, 'twins/main.py'),
    'main.cjs': read(__dirname, 'twins/main.cjs'),
    'functions/typed.ts': 'export const handler = (): number => 1;',
  };
  const [cwd, twin] = [folderWith(files), projectWith(files)];
  const { status, stderr } = await attempt(python, ['main.py'], { cwd, env });
  const advice = /\[shop\/typed\] .*needs esbuild.* Run: (.+)/.exec(stderr)?.[1];
  const { esbuild } = JSON.parse(read(ROOT, 'package.json')).optionalDependencies;
  expect([status, advice]).toEqual([1, `npm install --save-dev --save-exact esbuild@${esbuild}`]);
  expect(stderr).not.toMatch(/\[shop\/(?!typed)/);
  expect(read(ROOT, PAGE)).toContain(advice);

  await run('npm', [...argumentsOf(advice!), '--prefer-offline'], { cwd, env });
  await Promise.all([run(python, ['main.py'], { cwd, env }), run('node', ['main.cjs'], { cwd: twin })]);
  expect(read(cwd, 'dist/shop.k8s.yaml')).toContain('kind: StatefulSet');
  expect(read(cwd, 'dist/shop.k8s.yaml')).toBe(read(twin, 'dist/shop.k8s.yaml'));

  const dev = startDev(cwd, { program: command, env });
  expect((await dev.call('/function/typed')).text).toBe('1');
  edit(cwd, 'functions/typed.ts', '=> 1', '=> 2');
  await eventually(async () => (await dev.call('/function/typed')).text === '2');
  dev.child.kill('SIGINT');
  await dev.ended;

  edit(cwd, 'node_modules/esbuild/lib/main.js', `var version = "${esbuild}"`, 'var version = "0.1.0"');
  expect((await attempt(python, ['main.py'], { cwd, env })).stderr).toContain('but 0.1.0 is installed');
});

test("a handler's unit test can import all that a pod has, and starts no Node", async () => {
  const program = [
    'import sys, cdk8s_fn, fn_multipart',
    'from functions.hello import handler',
    'cdk8s_fn.on_shutdown(print)',
    'print(handler(None, None), "jsii" in sys.modules)',
  ].join('\n');
  expect(await run(python, ['-c', program], { cwd: folderWith(SAMPLE), env })).toBe("{'message': 'Hello!'} False\n");
});

test('`dev` serves the sample, reloads a handler with no synth and the app with one, and ends on Ctrl-C', async () => {
  const cwd = folderWith(SAMPLE);
  const dev = startDev(cwd, { program: command, env });
  const answers = (text: string, path = '/') => eventually(async () => (await dev.call(path)).text.includes(text));
  expect(await dev.call('/')).toMatchObject({ status: 200, text: expect.stringContaining('Hello!') });

  edit(cwd, 'main.py', 'app.synth()', 'app.synth(broken)');
  await dev.prints(/NameError/);
  edit(cwd, 'functions/hello.py', 'Hello!', 'Edited!');
  await answers('Edited!');

  const inline = `Code.from_inline("def handler(event, context): return 'Inline!'")`;
  edit(cwd, 'main.py', 'Code.from_asset("functions/hello.py")', inline);
  edit(cwd, 'main.py', 'app.synth(broken)', 'app.synth()');
  await answers('Inline!');
  dev.child.kill('SIGINT');
  expect(await dev.ended).toEqual([0, null]);
});

test.each([
  ['name="Hello"', /^Validation failed.*\n +\[shop\/hello\] `name` is "Hello".*\n$/m, /Traceback|jsii\./],
  ['nam="hello"', /main\.py", line 7.*unexpected keyword argument 'nam'/s, /site-packages/],
])("the mistake %s is shown with no library's frames", async (prop, shown, hidden) => {
  const cwd = folderWith(SAMPLE);
  edit(cwd, 'main.py', 'runtime=', `${prop}, runtime=`);
  const { status, stderr } = await attempt(command, ['graph'], { cwd, env });
  expect([status, stderr]).toEqual([1, expect.stringMatching(shown)]);
  expect(stderr).not.toMatch(hidden);
});

test("`init` gives its project the wheel's own tarball, and not a name to look up", async () => {
  const cwd = folderWith({});
  await run(command, ['init', '--no-install'], { cwd, env });
  const tarball = /"cdk8s-fn": "file:(.+)"/.exec(read(cwd, 'package.json'))![1];
  expect(await run('tar', ['-tf', tarball])).toContain('package/dist/cli/main.js');
});

test('the command says what it lacks', async () => {
  expect(await attempt(command, ['diff'], { env: { ...env, PATH: home } })).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^Error: cdk8s-fn needs Node/),
  });
  expect(await attempt(command, ['list'], { env: { ...env, XDG_CACHE_HOME: command } })).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^Error: Cannot unpack .* Set XDG_CACHE_HOME/),
  });
});

describe('against an API server', () => {
  let plane: ControlPlane;
  beforeAll(async () => void (plane = await ControlPlane.start()));
  afterAll(() => plane.stop());
  const optionsFor = (cwd: string) => ({ cwd, env: { ...env, KUBECONFIG: plane.kubeconfig } });

  test('the sample is planned and applied under the name in pyproject.toml, and Ctrl-C frees the lock', async () => {
    const options = optionsFor(folderWith(SAMPLE));
    const cli = (line: string) => attempt(command, argumentsOf(line), options);
    expect(await cli(diff)).toMatchObject({ status: 1, stdout: expect.stringContaining('Deployment') });
    expect(await cli(`${apply} --yes --no-wait`)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('The release "shop" in namespace "shop" is now at revision 1.'),
    });
    expect(await cli(diff)).toMatchObject({ status: 0, stdout: expect.stringContaining('No changes') });
    edit(options.cwd, 'functions/hello.py', 'Hello!', 'Edited!');
    expect(await cli(diff)).toMatchObject({ status: 1, stdout: expect.stringMatching(/\+ .*"Edited!"/) });

    // No pod ever starts here, so this one waits.
    const waiting = spawn(command, ['apply', '--yes'], { ...options, env: { ...process.env, ...options.env } });
    const ended = once(waiting, 'close');
    await eventually(async () =>
      /generation: 2/.test(await plane.kubectl('get', 'deploy', '-n', 'shop', '-o', 'yaml')),
    );
    waiting.kill('SIGINT');
    expect([await ended, await plane.kubectl('get', 'leases', '-n', 'shop', '-o', 'name')]).toEqual([[1, null], '']);
  });

  test('the runner learns the charts of an app that writes one file', async () => {
    const cwd = folderWith(SAMPLE);
    edit(
      cwd,
      'main.py',
      'app = App()',
      'from cdk8s import YamlOutputType\napp = App(yaml_output_type=YamlOutputType.FILE_PER_APP)',
    );
    const args = ['diff', '--chart', 'shop', '--release', 'other', '--create-namespace', '--adopt'];
    expect(await attempt(command, args, optionsFor(cwd))).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('Deployment'),
    });
  });
});
