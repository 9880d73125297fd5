import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Chart, Duration } from 'cdk8s';
import { ConfigMap, EnvFieldPaths, EnvValue, Secret } from 'cdk8s-plus-27';
import { appOf, inline, start } from './support';
import { Channel, Code, EnvSource, Mount, Runtime, Source, Trigger } from '../../src';
import { DISCARD, fn, folderWith, job } from '../support/synth';

const ENV = inline('() => process.env');
const fromSecret = (chart: Chart, name: string, key: string, optional = false) =>
  EnvValue.fromSecretValue({ secret: Secret.fromSecretName(chart, `${name}-${key}`, name), key }, { optional });

test("a function gets its pod's variables, and none of this machine's", async () => {
  process.env.PRIVATE_TO_THE_MACHINE = 'x';
  const secrets = {
    'db.password': 'by object',
    TOKEN: 'by variable',
    user: 'by key',
    'extra.A': '1',
    'settings.B': 'given',
  };
  const app = await start(
    (chart) => {
      const settings = new ConfigMap(chart, 'settings', {
        metadata: { name: 'settings' },
        data: { B: 'own', C: 'own' },
      });
      fn(chart, 'fn', {
        code: ENV,
        envFrom: [
          EnvSource.secret(Secret.fromSecretName(chart, 'extra', 'extra'), { prefix: 'X_' }),
          EnvSource.configMap(settings),
        ],
        env: {
          LITERAL: '$(HOME) costs $$5',
          PASSWORD: fromSecret(chart, 'db', 'password'),
          TOKEN: fromSecret(chart, 'api', 'token'),
          DB_USER: fromSecret(chart, 'db', 'user'),
          OPTIONAL: fromSecret(chart, 'none', 'none', true),
          WHERE: EnvValue.fromFieldRef(EnvFieldPaths.POD_NAMESPACE),
        },
      });
    },
    { secrets },
  );
  const { body } = await app.request('/function/fn');
  expect(body).toMatchObject({
    LITERAL: '$(HOME) costs $$5',
    PASSWORD: 'by object',
    TOKEN: 'by variable',
    DB_USER: 'by key',
    X_A: '1',
    B: 'given',
    C: 'own',
    WHERE: 'ns',
    TZ: 'UTC',
  });
  expect(Object.keys(body as object).filter((name) => /OPTIONAL|PRIVATE|^user$/.test(name))).toEqual([]);
});

test('a function that lacks a secret does not start, and the error says what to give', async () => {
  const app = await start((chart) => fn(chart, 'fn', { env: { PASSWORD: fromSecret(chart, 'db', 'password') } }));
  await expect(app.request('/function/fn')).rejects.toThrow('Add db.password to the `secrets` of TestApp.start().');
});

test('a mount is reached through a variable with its path, and goes when the app stops', async () => {
  const code = inline(`() => {
    const { KEY, HOME } = process.env, fs = require('node:fs');
    fs.writeFileSync(HOME + '/scratch', '');
    return { KEY, text: fs.readFileSync(KEY, 'utf8'), pid: process.pid };
  }`);
  const app = await start(
    (chart) => {
      const mounts = { '/etc/tls': Mount.secret(Secret.fromSecretName(chart, 'tls', 'tls')) };
      fn(chart, 'fn', { code, mounts, env: { KEY: '/etc/tls/tls.key' } });
    },
    { secrets: { 'tls.tls.key': 'private' } },
  );
  const { body }: any = await app.request('/function/fn');
  expect([body.text, existsSync(body.KEY)]).toEqual(['private', true]);
  await app.stop();
  expect(existsSync(body.KEY)).toBe(false);
  expect(() => process.kill(body.pid, 0)).toThrow('ESRCH');
});

test('code finds its mounts at their own paths, and writes nothing there on this machine', async () => {
  const folder = folderWith({
    'index.mjs': `
      import { existsSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
      import { readFile } from 'node:fs/promises';
      const key = await readFile(new URL('file:///var/openfaas/secrets/key'), 'utf8');
      export function handler() {
        writeFileSync('/cdk8s-fn-scratch/a', '');
        renameSync('/cdk8s-fn-scratch/a', '/cdk8s-fn-scratch/b');
        return [key, readdirSync('/cdk8s-fn-scratch'), existsSync('/var/openfaas/secrets-other')];
      }`,
  });
  const app = await start(
    (chart) => {
      const secret = Mount.secret(Secret.fromSecretName(chart, 'api', 'api'));
      const mounts = { '/var/openfaas/secrets': secret, '/cdk8s-fn-scratch': Mount.emptyDir() };
      fn(chart, 'fn', { code: Code.fromAsset(folder), mounts });
    },
    { secrets: { 'api.key': 'private' } },
  );
  expect((await app.request('/function/fn')).body).toEqual(['private', ['b'], false]);
  expect(existsSync('/cdk8s-fn-scratch')).toBe(false);
});

test.each([['ns'], [undefined]])('in the namespace %s, `url` leads to the function here', async (namespace) => {
  const app = await start(
    appOf(
      (chart) => {
        const prices = fn(chart, 'prices', { code: inline('({ http }) => http.path') });
        const code = inline(
          "async () => [await (await fetch(new URL('/tea', process.env.PRICES))).text(), process.env.OTHER]",
        );
        fn(chart, 'shop', { code, env: { PRICES: prices.url, OTHER: 'http://prices.example.com' } });
      },
      { namespace },
    ),
  );
  expect((await app.request('/function/shop')).body).toEqual(['/tea', 'http://prices.example.com']);
});

test('compressed code runs, with the files of its folder', async () => {
  const folder = folderWith({
    'index.js': "exports.handler = () => require('node:fs').readFileSync(__dirname + '/data/big.txt').length;",
    'data/big.txt': 'x'.repeat(200_000),
  });
  const app = await start((chart) => fn(chart, 'fn', { code: Code.fromAsset(folder) }));
  expect((await app.request('/function/fn')).body).toBe(200_000);
});

test("the project's packages stand in for those of a base image, and the stock image has none", async () => {
  const code = inline("() => typeof require('picocolors').red");
  const app = await start((chart) => {
    fn(chart, 'stock', { code });
    fn(chart, 'based', { code, runtime: Runtime.node({ image: 'example.com/base:1' }) });
  });
  expect(await app.request('/function/stock')).toMatchObject({ status: 500 });
  expect(await app.request('/function/based')).toMatchObject({ body: 'function' });
});

test("a handler's stack has its own frames alone", async () => {
  const folder = folderWith({ 'boom.ts': 'export function handler(): void {\n  throw new Error("boom");\n}' });
  const app = await start((chart) => fn(chart, 'fn', { code: Code.fromAsset(`${folder}/boom.ts`) }));
  const { logs } = await app.request('/function/fn');
  expect(logs).toMatchObject([
    { fields: { error: { stack: expect.stringMatching(/^Error: boom\n +at handler \(boom.ts:2:9\)\s*$/) } } },
  ]);
});

test('code that fails to load fails the call with the cause, and a crashed function starts again', async () => {
  const app = await start((chart) => {
    fn(chart, 'broken', { code: Code.fromInline('throw new Error("no settings"); exports.handler = () => 1;') });
    fn(chart, 'fragile', { code: inline('({ http }) => (http.query.die ? process.exit(3) : "alive")') });
  });
  await expect(app.request('/function/broken')).rejects.toThrow('broken could not start: no settings');
  for (let crashes = 0; crashes < 5; crashes++) {
    expect(await app.request('/function/fragile?die=1')).toMatchObject({ status: 502 });
    expect(await app.request('/function/fragile')).toMatchObject({ body: 'alive' });
  }
});

test('a function that failed to load is tried again by the next call', async () => {
  const file = join(folderWith({}), 'database');
  const code = Code.fromInline(
    `const text = require('node:fs').readFileSync(${JSON.stringify(file)}, 'utf8'); exports.handler = () => text;`,
  );
  const app = await start((chart) => fn(chart, 'fn', { code }));
  await expect(app.request('/function/fn')).rejects.toThrow('ENOENT');
  writeFileSync(file, 'up');
  expect((await app.request('/function/fn')).body).toBe('up');
});

test('functions of one name in two namespaces are told apart', async () => {
  const fakes = { 'fn.ns': () => 'first', 'fn.other': () => 'second' };
  const app = await start((chart, root) => [fn(chart), fn(new Chart(root, 'other', { namespace: 'other' }))], {
    fakes,
  });
  expect((await app.request('/function/fn.other')).body).toBe('second');
  expect((await app.request('/function/fn')).body).toEqual({ error: expect.stringContaining('fn.ns or fn.other') });
});

describe('jobs', () => {
  const code = inline(`async ({ data, type }) => {
    console.log(type, data);
    if (data === 'fail') throw new Error('no');
    if (data === 'hang') await new Promise((resolve) => setTimeout(resolve, 60_000));
  }`);
  const started = () =>
    start((chart) => {
      const target = job(chart, 'report', { code, retries: 1 });
      const slow = job(chart, 'slow', { code, timeout: Duration.seconds(1) });
      new Trigger(chart, 'nightly', { source: Source.schedule('@daily', { payload: 'night' }), target });
      new Trigger(chart, 'stuck', { source: Source.schedule('@daily', { payload: 'hang' }), target: slow });
      new Trigger(chart, 'on-ask', { source: Source.channel(new Channel(chart, 'asks')), target, delivery: DISCARD });
    });

  test('a schedule runs one to its end', async () => {
    const { deliveries, logs } = await (await started()).fire('nightly');
    expect(deliveries).toMatchObject([{ from: 'nightly', to: 'report', role: 'job', succeeded: true }]);
    expect(logs.map(({ message }) => message)).toEqual(['cdk8s-fn.schedule night', 'The job succeeded']);
  });

  test('an event is accepted whatever becomes of its job, which runs once for it', async () => {
    const app = await started();
    const event = { type: 'ask', id: '1', data: 'fail' };
    expect((await app.send('asks', event)).deliveries.slice(1)).toMatchObject([
      { to: 'report', role: 'event', status: 202 },
      { role: 'job', succeeded: false, attempts: 2, backoffMs: [10_000] },
    ]);
    expect((await app.send('asks', event)).deliveries.map(({ role }) => role)).toEqual(['event', 'event']);
  });

  test('its timeout ends a run and its retries', async () => {
    expect((await (await started()).fire('stuck')).deliveries).toMatchObject([{ succeeded: false, attempts: 1 }]);
  });
});

test("a schedule's call is retried as its Job would be, whatever the status", async () => {
  const app = await start(
    (chart) =>
      new Trigger(chart, 'tick', { source: Source.schedule('@hourly'), target: fn(chart), delivery: { retries: 7 } }),
    { fakes: { fn: () => new Response(null, { status: 400 }) } },
  );
  const [{ backoffMs }] = (await app.fire('tick')).deliveries;
  expect(backoffMs.map((ms) => ms / 1000)).toEqual([10, 20, 40, 80, 160, 320, 360]);
});
