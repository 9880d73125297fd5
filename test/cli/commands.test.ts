import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { parseDuration } from '../../src/cli/flags';
import { CLI, folderWith, kubeconfigFor, runCli } from '../runner/support/cli';
import { configMap } from '../runner/support/objects';

const FILE = ['-f', 'app.json', '--release', 'app'];

/** A web server that is no cluster. */
const requests: (string | undefined)[] = [];
const server = createServer((request, response) => {
  requests.push(request.headers.authorization);
  response.end('<html>');
});
beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => server.close());

function project(files: object = {}): string {
  const cluster = { server: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
  return folderWith({
    '.kube/config': kubeconfigFor(cluster, { token: 'secret' }, 'staging'),
    'app.json': configMap('one'),
    ...files,
  });
}

test.each<[string[], object, number, string]>([
  [['diff', '--nope'], {}, 2, "unknown option '--nope'"],
  [['diff', '-f', 'app.json'], { 'package.json': { name: 'shop' } }, 2, 'With -f, name the release with --release'],
  [['diff'], {}, 2, 'There is no package.json or pyproject.toml with a name here'],
  [['diff'], { 'package.json': '{' }, 2, 'Cannot read'],
  [['diff', ...FILE, '--chart', 'a'], {}, 2, 'cannot be used with'],
  [['diff', ...FILE, '--kubeconfig', 'none'], {}, 2, 'Cannot read the kubeconfig none: it does not exist'],
  [['diff', '-f', 'app.json', '--release', 'My App'], {}, 2, '"My App" cannot be the name of a release'],
  [['diff', ...FILE], { 'app.json': '{\n"a": [}' }, 2, 'app.json:2: not valid YAML or JSON'],
  [['apply', ...FILE], {}, 1, 'Pass --yes'],
  [['destroy', '--release', 'app'], {}, 1, 'Pass --yes'],
  [['apply', ...FILE, '--timeout', '30'], {}, 1, 'with its unit'],
  [['rollback', 'last'], {}, 1, 'Give a number'],
  [['logs', 'fn', '-f', '-p'], {}, 1, 'cannot be used with'],
  [['logs', 'fn', '-n', 'My Space'], {}, 1, '"My Space" cannot be the name of a namespace'],
  [['scale', 'fn', '1.5', '--yes'], {}, 1, 'Give a whole number'],
  [['restart', 'fn'], {}, 1, 'Pass --yes'],
  [['invoke', 'fn', '-H', 'secret'], {}, 1, 'Give each header with a colon'],
  [['invoke', 'fn', '-f', 'none'], {}, 1, 'Cannot read none: it does not exist'],
  [['invoke', 'fn'], { 'package.json': { 'cdk8s-fn': { contexts: [] } } }, 1, 'may not be written to'],
  [['secret', 'set', 'db', 'key', '--yes'], {}, 1, 'No value was given'],
  [['secret', 'set', 'db', '--from-literal=key=sesame'], {}, 1, "unknown option '--from-literal'. Give the key"],
  [['logs', 'fn', '--since', 'noon'], {}, 1, 'or a time such as'],
  [['aply'], {}, 1, 'Did you mean apply?'],
  [
    ['apply', ...FILE, '--yes'],
    { 'package.json': { 'cdk8s-fn': { contexts: ['prod'] } } },
    1,
    'may not be written to the context "staging"',
  ],
  [['destroy', ...FILE, '--yes'], { 'package.json': { 'cdk8s-fn': { contexts: [] } } }, 1, 'may not be written to'],
  [
    ['rollback', ...FILE, '--yes'],
    { 'package.json': { 'cdk8s-fn': { context: ['prod'] } } },
    1,
    '"cdk8s-fn" must look like',
  ],
])('%j with %j fails before any request', async (args, files, code, message) => {
  requests.length = 0;
  const result = await runCli(args, { cwd: project(files) });
  expect(result).toMatchObject({ code, stdout: '', stderr: expect.stringContaining(message) });
  expect(result.stderr).not.toMatch(/^\s+at /m);
  expect(requests).toEqual([]);
});

test('a stdin that stays open is named, and is not waited for past the timeout', async () => {
  const cwd = project();
  const start = (...args: string[]) =>
    spawn(process.execPath, [CLI, ...args], { cwd, env: { HOME: cwd }, stdio: ['pipe', 'ignore', 'pipe'] });
  const [invoke, set] = [start('invoke', 'fn', '--timeout', '50ms'), start('secret', 'set', 'db', 'key', '--yes')];
  try {
    expect(
      await Promise.all([text(invoke.stderr), once(invoke, 'exit'), once(set.stderr, 'data').then(String)]),
    ).toEqual([
      "Error: stdin did not end in 0.05 s, so nothing was sent. Pass -d '' for no body.\n",
      [1, null],
      'Reading the value of key from stdin.\n',
    ]);
  } finally {
    [invoke, set].forEach((child) => child.kill('SIGKILL'));
  }
});

test('without a kubeconfig, it says where it looked', async () => {
  expect((await runCli(['history', '--release', 'app'])).stderr).toMatch(
    /^Error: There is no kubeconfig at .*\.kube.config\. Name one/,
  );
});

test('a pinned context is let through, to a server that gets no token over plain HTTP', async () => {
  const { stderr } = await runCli(['apply', ...FILE, '--yes'], {
    cwd: project({ 'package.json': { 'cdk8s-fn': { contexts: ['staging'] } } }),
  });
  expect(stderr).toMatch(/^Context "staging", server http:.*Is it a Kubernetes API server\?/s);
  expect(new Set(requests)).toEqual(new Set([undefined]));
});

test("the app's warnings are shown to a command that applies it, and not to one that wants its namespace", async () => {
  const cwd = project({ 'cdk8s.yaml': 'app: echo Beware >&2; cp app.json "$CDK8S_OUTDIR/app.k8s.yaml"' });
  const [diff, status] = await Promise.all([
    runCli(['diff', '--release', 'app'], { cwd }),
    runCli(['status'], { cwd }),
  ]);
  expect(diff.stderr).toContain('Beware');
  expect(status.stderr).toMatch(/^Error: .*Is it a Kubernetes API server\?/s);
});

test('a pin holds in the folders below it', async () => {
  const root = project({
    'package.json': { 'cdk8s-fn': { contexts: ['prod'] } },
    'apps/shop/package.json': { name: 'shop' },
  });
  expect((await runCli(['destroy', '--yes'], { cwd: join(root, 'apps/shop'), env: { HOME: root } })).stderr).toContain(
    'allows: prod',
  );
});

test("durations are Go's", () => {
  expect(['90s', '1h30m', '1.5s', '250ms'].map(parseDuration)).toEqual([90_000, 5_400_000, 1500, 250]);
  for (const given of ['', '5', '0s', '-1s', '5 m', '1d']) {
    expect(() => parseDuration(given)).toThrow('Give a duration');
  }
});
