import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Duration, Size, Yaml } from 'cdk8s';
import { Cpu } from 'cdk8s-plus-27';
import { call, eventually, GATEWAY, useNamespace } from './cluster';
import { Code, Scaling, Source, Target, Trigger } from '../../src';
import { startDev } from '../local/dev-process';
import { folderWith } from '../runner/support/cli';
import { keepCliRunning } from '../runner/support/running-cli';
import { eventually as until } from '../runner/support/sandbox';
import { fn, synth } from '../support/synth';

const { namespace, kubectl, cli } = useNamespace('traffic');
const host = `shop.${namespace}.test`;
const SPLITS = ['works', 'fails', 'hangs', 'quiet', 'crashes'];
const RELEASE = ['--release', 'traffic'];
const folder = folderWith({ 'cdk8s.yaml': 'app: cp app.yaml "$CDK8S_OUTDIR/app.k8s.yaml"' });
const source = join(folder, 'app.yaml');

const OLD = `exports.handler = ({ http }) => {
  if (http.path === '/orders/broken') throw new Error('no');
  if (!http.path.startsWith('/orders')) return 'old';
  const { authorization = null } = http.headers;
  return { version: 'old', authorization, query: http.rawQuery, body: http.rawBody.toString('hex', 0, 4) };
};`;
const NEXT = `exports.handler = ({ http }) => {
  if (http.path === '/fails' || http.path === '/elsewhere') throw new Error('no');
  if (http.path === '/hangs') return new Promise(() => {});
  if (http.path === '/crashes') process.exit(1);
  return 'next';
};`;

function writeSource(weights: Record<string, number> = { fails: 10 }) {
  const { objects } = synth(
    (chart) => {
      const small = { resources: { cpu: { request: Cpu.millis(10) } }, timeout: Duration.seconds(1) };
      const recording = { maxBodySize: Size.kibibytes(1) };
      const old = fn(chart, 'old', { ...small, scaling: Scaling.fixed(1), code: Code.fromInline(OLD), recording });
      const next = fn(chart, 'next', { ...small, scaling: Scaling.fixed(2), code: Code.fromInline(NEXT) });
      const route = (name: string) => Source.http({ host, path: `/${name}`, gateway: GATEWAY });
      for (const name of SPLITS) {
        const weight = weights[name] ?? 0;
        const target = Target.split([
          { target: old, weight: 100 - weight },
          { target: next, weight },
        ]);
        new Trigger(chart, name, { source: route(name), target });
      }
      new Trigger(chart, 'elsewhere', { source: route('elsewhere'), target: next });
      new Trigger(chart, 'orders', { source: route('orders'), target: old });
    },
    { namespace },
  );
  writeFileSync(source, Yaml.stringify(...objects));
}

const start = (...args: string[]) =>
  keepCliRunning([...args, ...RELEASE, '-n', namespace, '--yes'], { env: { KUBECONFIG: process.env.E2E_KUBECONFIG } });
const startCanary = (trigger: string, ...args: string[]) =>
  start('canary', trigger, '--steps', '50', '--interval', '300ms', '--min-requests', '5', '-o', 'json', ...args);
const outcomeOf = async ({ result }: ReturnType<typeof start>) => {
  const { code, stdout, stderr } = await result;
  if (!stdout) throw new Error(stderr);
  return { code, stderr, ...JSON.parse(stdout) };
};
const weightsOf = (trigger: string) =>
  kubectl('get', 'httproute', trigger, '-o', 'jsonpath={.spec.rules[0].backendRefs[*].weight}');
const untilWeights = (trigger: string, weights: string) => until(async () => (await weightsOf(trigger)) === weights);
const history = async () => JSON.parse((await cli(['history', ...RELEASE, '-o', 'json'])).stdout).revisions;
const answersOf = async (path: string) =>
  new Set((await Promise.all(Array.from({ length: 20 }, () => call(host, path)))).map(({ body }) => body));

/** Sends requests through the Gateway for as long as a task runs, without waiting for their answers. */
async function underTraffic<T>(paths: string[], task: () => Promise<T>): Promise<T> {
  const timer = setInterval(() => paths.forEach((path) => void call(host, path).catch(() => {})), 40);
  return task().finally(() => clearInterval(timer));
}

beforeAll(async () => {
  writeSource();
  expect(await start('apply', '-f', source).result).toMatchObject({ code: 0 });
  await eventually(async () => expect((await call(host, '/orders')).status).toBe(200));
}, 120_000);

describe('recordings', () => {
  const recordsOf = async (...args: string[]) =>
    JSON.parse((await cli(['records', 'old', '-o', 'json', ...args])).stdout).recordings;
  const recorded = (path: string) =>
    until(async () => (await recordsOf()).find(({ request }: any) => request.url.startsWith(path)));

  beforeAll(async () => {
    const headers = { authorization: 'Bearer sesame' };
    await call(host, '/orders/1?token=sesame&page=2', { method: 'POST', headers, body: '\x00\x01\x02' });
    await call(host, '/orders/large', { method: 'POST', body: 'x'.repeat(2000) });
    await call(host, '/works');
    await call(host, '/orders/broken');
  });

  test('are listed by status, trigger and time', async () => {
    const broken = await recorded('/orders/broken');
    const [table, byTrigger, earlier, misspelt, off] = await Promise.all([
      cli(['records', 'old', '--status', '404,5xx']),
      recordsOf('--trigger', 'works', '--since', '10m'),
      recordsOf('--until', '1h'),
      cli(['records', 'old', '--trigger', 'ordres']),
      cli(['records', 'next']),
    ]);
    expect(table.stdout).toMatch(new RegExp(`^ID .*\n${broken.id} .* orders +500 .* GET /orders/broken\n$`));
    expect(byTrigger).toMatchObject([{ request: { url: '/works' }, response: { body: { text: 'old' } } }]);
    expect(earlier).toEqual([]);
    expect(misspelt).toMatchObject({ status: 1, stderr: expect.stringContaining('Did you mean "orders"?') });
    expect(off).toMatchObject({ status: 1, stderr: expect.stringContaining('does not record its calls') });
  });

  test('are replayed without what was redacted, unless it is given', async () => {
    const { id } = await recorded('/orders/1');
    const [bare, whole] = await Promise.all([
      cli(['replay', id, '--yes']),
      cli(['replay', id.slice(0, 8), '--yes', '-H', 'Authorization: Bearer sesame', '--query', 'token=sesame']),
    ]);
    expect(bare.stderr).toMatch(/header "authorization" was redacted.*parameter "token" was redacted/s);
    expect(bare.stdout).toMatch(
      /-  "authorization": "REDACTED",.*\+  "authorization": null,\n +\+  "query": "page=2"/s,
    );
    expect(whole).toMatchObject({ status: 0, stdout: expect.stringContaining('The answer is the same: status 200') });
    expect(whole.stderr).toContain('The recorded answer was redacted');
    expect(whole.stderr + bare.stdout).not.toMatch(/sesame|is left out/);
  });

  test('are replayed from a file, to another function, and when truncated only on request', async () => {
    const [broken, large] = await Promise.all([recorded('/orders/broken'), recorded('/orders/large')]);
    const input = JSON.stringify({ recordings: [{ ...broken, port: 'internal' }] });
    const [again, fixed, refused, cut] = await Promise.all([
      cli(['replay', broken.id, '--yes']),
      cli(['replay', broken.id, '--yes', '-f', '-', '--to', 'next'], { input }),
      cli(['replay', large.id, '--yes']),
      cli(['replay', large.id, '--yes', '--allow-truncated']),
    ]);
    expect(again).toMatchObject({ status: 1, stdout: expect.stringContaining('is the same: status 500') });
    expect(fixed).toMatchObject({ status: 0, stdout: expect.stringMatching(/~ status: 500 -> 200.*\+next/s) });
    expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining('it has 1024 of 2000 bytes') });
    expect(cut).toMatchObject({ status: 0, stderr: expect.stringContaining('only 1024 of its 2000 bytes are sent') });
  });

  test('of a request and of an event are replayed to a local dev', async () => {
    const dev = startDev(folder);
    await cli(['invoke', 'old', '--type', 'order.created', '--path', '/event', '-d', '{}']);
    const [request, event] = await Promise.all([recorded('/orders/broken'), recorded('/event')]);
    const [, url] = await dev.prints(/Serving on (http:\/\/localhost:\d+)/);
    const answers = await Promise.all([request, event].map(({ id }) => cli(['replay', id, '--url', url, '--yes'])));
    dev.child.kill();
    expect(answers.map(({ stdout }) => stdout)).toEqual([
      expect.stringContaining('The answer is the same: status 500'),
      expect.stringContaining('The answer is the same: status 202'),
    ]);
    await dev.ended;
    expect(dev.output()).toContain('The handler failed');
  });
});

describe('a canary', () => {
  test("promotes a good version, heedless of another trigger's errors, and a watch lets it", async () => {
    const watch = start('apply', '--watch', '-f', source);
    await watch.says('Watching for changes');
    const outcome = await underTraffic(['/works', '/elsewhere'], () => outcomeOf(startCanary('works')));
    expect(outcome).toMatchObject({ code: 0, status: 'promoted', revision: 2 });
    expect(outcome.steps).toMatchObject([50, 100].map((percent) => ({ percent, errors: 0 })));
    expect(Math.min(...outcome.steps.map(({ requests }: any) => requests))).toBeGreaterThanOrEqual(5);
    await watch.says('are kept until the source changes');
    await eventually(async () => expect(await answersOf('/works')).toEqual(new Set(['next'])));

    const { uid } = JSON.parse(await kubectl('get', 'deployment', 'old', '-o', 'json')).metadata;
    await kubectl('delete', 'deployment', 'old');
    await watch.says('Undid the drift');
    await kubectl('rollout', 'status', 'deployment', 'old');
    expect(JSON.parse(await kubectl('get', 'deployment', 'old', '-o', 'json')).metadata.uid).not.toBe(uid);
    await eventually(async () => expect(await answersOf('/quiet')).toEqual(new Set(['old'])));
    expect((await watch.stop()).code).toBe(0);
    expect(await weightsOf('works')).toBe('0 100');

    // The source that it asks for is just what is there.
    expect((await start('canary', 'works').result).stdout).toMatch(/already.*old +weight: 0\n +next +weight: 100/s);
    writeSource({ fails: 10, works: 100 });
    expect((await start('apply', '-f', source).result).stdout).toContain('No changes');
    expect(await history()).toHaveLength(2);
  });

  test('backs out of a failing version before the interval is over, and leaves it no traffic', async () => {
    const outcome = await underTraffic(['/fails'], () => outcomeOf(startCanary('fails', '--interval', '1h')));
    expect(outcome).toMatchObject({ code: 1, status: 'reverted', failure: { cause: 'errors' } });
    expect(outcome.weights).toEqual([
      { target: 'old', weight: 100 },
      { target: 'next', weight: 0 },
    ]);
    await eventually(async () => expect(await answersOf('/fails')).toEqual(new Set(['old'])));
    expect((await history()).slice(-2)).toMatchObject([
      { status: 'failed', error: expect.stringContaining('At 50%, "next" failed') },
      { status: 'succeeded', canary: { trigger: 'fails', to: 'old' } },
    ]);
  });

  test('backs out of a version that hangs', async () => {
    const outcome = await underTraffic(['/hangs'], () => outcomeOf(startCanary('hangs')));
    expect(outcome).toMatchObject({ status: 'reverted', failure: { cause: 'errors' }, steps: [{ percent: 50 }] });
  });

  test('does not take no traffic for success', async () => {
    const outcome = await outcomeOf(startCanary('quiet', '--timeout', '5s'));
    expect(outcome).toMatchObject({ code: 1, failure: { cause: 'no-traffic' }, steps: [{ requests: 0 }] });
    expect(await weightsOf('quiet')).toBe('100 0');
  });

  test('holds and renews the lock, and backs out on Ctrl-C', async () => {
    const canary = startCanary('quiet');
    await untilWeights('quiet', '50 50');
    const blocked = await start('apply', '-f', source, '--timeout', '1ms').result;
    expect(blocked).toMatchObject({ code: 1, stderr: expect.stringContaining('is locked by') });
    await canary.stop();
    expect(await outcomeOf(canary)).toMatchObject({ code: 1, status: 'reverted', failure: { cause: 'interrupted' } });
    expect(await weightsOf('quiet')).toBe('100 0');
    expect(await kubectl('get', 'leases', '-o', 'name')).toBe('');
  });

  test('that is killed is started over by the next, which backs out when it loses the lock', async () => {
    const killed = startCanary('quiet');
    await untilWeights('quiet', '50 50');
    await killed.stop('SIGKILL');
    // In place of waiting for it to expire.
    await kubectl('delete', 'lease', 'cdk8s-fn.traffic');
    expect((await history()).at(-1)).toMatchObject({ status: 'applying', canary: { trigger: 'quiet' } });
    expect((await startCanary('hangs').result).stderr).toContain('did not succeed. Apply again or roll back first.');

    const next = startCanary('quiet', '--steps', '20');
    await untilWeights('quiet', '80 20');
    await kubectl('delete', 'lease', 'cdk8s-fn.traffic');
    const outcome = await outcomeOf(next);
    expect(outcome).toMatchObject({
      status: 'reverted',
      failure: { message: expect.stringContaining('lost the lock') },
    });
    expect(outcome.stderr).toMatch(/did not finish.*This one starts over/);
    expect(await weightsOf('quiet')).toBe('100 0');
  });

  test('backs out of a version that crashes, and so counts no error', async () => {
    const outcome = await underTraffic(['/crashes'], () => outcomeOf(startCanary('crashes')));
    expect(outcome).toMatchObject({ status: 'reverted', failure: { cause: 'unhealthy' }, steps: [{ errors: 0 }] });
  });
});
