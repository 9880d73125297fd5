import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CLI, ROOT } from './support/cli';

const EXPORTS = [
  'RunnerError',
  'apply',
  'canary',
  'cancelRun',
  'checkRuns',
  'connect',
  'deleteSecret',
  'destroy',
  'diff',
  'exportQueues',
  'formatPlan',
  'getDeadLetter',
  'getRun',
  'graph',
  'history',
  'importQueues',
  'invoke',
  'listDeadLetters',
  'listQueues',
  'listReleases',
  'listRuns',
  'listSecrets',
  'logs',
  'moveQueue',
  'parseManifests',
  'peekQueue',
  'publish',
  'purgeDeadLetters',
  'purgeQueue',
  'purgeRuns',
  'readManifests',
  'records',
  'redriveDeadLetters',
  'replay',
  'restart',
  'retryPausedRuns',
  'retryRun',
  'rollback',
  'scale',
  'setSecret',
  'signalRun',
  'startRun',
  'status',
  'synthesize',
  'traffic',
  'watch',
];
const node = (...args: string[]) => execFileSync(process.execPath, args, { cwd: ROOT, encoding: 'utf8' }).trim();

test.each(['require', 'await import'])('%s gives the public API, and no more', (load) => {
  const script = `(async () => console.log(Object.keys(${load}('cdk8s-fn/runner')).sort().join()))()`;
  expect(
    node('-e', script)
      .split(',')
      .filter((name) => !['default', 'module.exports'].includes(name)),
  ).toEqual(EXPORTS);
});

test('the public types need no other package', () => {
  const files = new Set([join(ROOT, 'dist/runner/index.d.ts')]);
  for (const file of files) {
    for (const [, path] of readFileSync(file, 'utf8').matchAll(/(?:from |import\()['"]([^'"]+)['"]/g)) {
      expect(path).toMatch(/^\./);
      files.add([`${path}.d.ts`, `${path}/index.d.ts`].map((name) => join(dirname(file), name)).find(existsSync)!);
    }
  }
  expect(files.size).toBeGreaterThan(5);
});

test('--help loads neither the runner nor the console', () => {
  const script = `process.on('exit', () => console.log(Object.keys(require.cache).join())); process.argv = ['', '--help']; require(${JSON.stringify(CLI)})`;
  expect(node('-e', script).split('\n').at(-1)).toBe(CLI);
});

test('the licences of the bundled packages are shipped', () => {
  const notices = readFileSync(join(ROOT, 'dist/THIRD_PARTY_NOTICES'), 'utf8');
  for (const name of ['@kubernetes/client-node', 'commander', 'js-yaml', 'preact', '@dagrejs/dagre']) {
    expect(notices).toMatch(new RegExp(`^${name} \\d`, 'm'));
  }
});
