import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { resources } from './fixtures';
import { attempt, ROOT } from '../support/run';
import { folderWith } from '../support/synth';

const SPEC = { runtime: 'nodejs22', handler: 'app.run', function: 'exports.run = () => 1;' };
const FILES = {
  'clean.yaml': resources('kubeless.io/v1beta1', ['Function', 'fn', SPEC]),
  'odd.yaml': resources('kubeless.io/v1beta1', ['Function', 'fn', { ...SPEC, 'red\x1b[31m': 1 }]),
};

async function runImport(args: string[], files: Record<string, string> = {}) {
  const cwd = folderWith({ ...FILES, ...files });
  return { cwd, ...(await attempt(process.execPath, [join(ROOT, 'dist/cli/main.js'), 'import', ...args], { cwd })) };
}

test('it writes a project, and prints each report with its file and line', async () => {
  const { cwd, ...result } = await runImport(['odd.yaml', '--out', 'new/My Shop']);
  expect(result).toEqual({
    status: 0,
    stderr: '',
    stdout: expect.stringContaining(
      'Left out (1):\n  odd.yaml:1: `red\\u001b[31m` has no equivalent, and was left out.\n\nImported 1 function from Kubeless into new/My Shop.',
    ),
  });
  expect(readFileSync(join(cwd, 'new/My Shop/main.ts'), 'utf8')).toContain("new MyShopChart(app, 'my-shop');");
});

test('a report that holds in several places is printed once', async () => {
  const old = { ...SPEC, runtime: 'nodejs8' };
  const two = resources('kubeless.io/v1beta1', ['Function', 'a', old], ['Function', 'b', old]);
  const { stdout } = await runImport(['two.yaml', '--out', 'app'], { 'two.yaml': two });
  expect(stdout).toMatch(
    /^Check these guesses \(2\):\n {2}two.yaml:1: The code ran on Node 8.*\n {4}and two.yaml:3\n\n/,
  );
});

test('--strict passes when nothing is reported, and -o json lists the files', async () => {
  const { cwd, status, stdout } = await runImport(['clean.yaml', '--out', 'app', '--strict', '-o', 'json']);
  const files = [
    '.gitignore',
    '.npmrc',
    'cdk8s.yaml',
    'functions/fn/app.js',
    'main.test.ts',
    'main.ts',
    'package.json',
    'tsconfig.json',
  ];
  expect([status, JSON.parse(stdout)]).toEqual([
    0,
    { platforms: ['Kubeless'], functions: [{ name: 'fn' }], reports: [], files },
  ]);
  expect(files.filter((file) => !existsSync(join(cwd, 'app', file)))).toEqual([]);
});

test('--strict fails on a report, and writes nothing', async () => {
  const { cwd, status, stdout, stderr } = await runImport(['odd.yaml', '--out', 'app', '--strict', '-o', 'json']);
  expect([status, existsSync(join(cwd, 'app'))]).toEqual([1, false]);
  expect(JSON.parse(stdout)).toMatchObject({ reports: [{ kind: 'dropped', file: 'odd.yaml', line: 1 }], files: [] });
  expect(stderr).toBe('Error: --strict allows no report, and there is 1, so nothing was written.\n');
});

test('it writes over no file', async () => {
  const { cwd, status, stderr } = await runImport(['clean.yaml', '--out', 'app'], { 'app/main.ts': 'mine' });
  expect([status, readdirSync(join(cwd, 'app')), readFileSync(join(cwd, 'app/main.ts'), 'utf8')]).toEqual([
    1,
    ['main.ts'],
    'mine',
  ]);
  expect(stderr).toMatch(/^Error: .* already has main.ts, so nothing was written\. .*\n$/);
});

test('an empty --out is refused', async () => {
  const { cwd, status, stderr } = await runImport(['clean.yaml', '--out', '']);
  expect([status, readdirSync(cwd)]).toEqual([1, Object.keys(FILES)]);
  expect(stderr).toContain('Name a folder');
});

test('a file of another kind gets one line', async () => {
  const { status, stderr } = await runImport(['a.yml', '--out', 'app'], { 'a.yml': 'services: { a: { image: b } }' });
  expect([status, stderr]).toEqual([
    1,
    expect.stringMatching(/^Error: a.yml is a Docker Compose or Swarm file\. .*\n$/),
  ]);
});
