import { join } from 'node:path';
import * as kplus from 'cdk8s-plus-27';
import { Channel, Code, Function, Runtime, Source, Target, Trigger } from '../../src';
import { Fake, TestApp } from '../../src/testing';
import { appOf, inline, start } from '../local/support';
import { ROOT, run } from '../support/run';
import { Define, DISCARD, fn, IMAGE, job } from '../support/synth';

const shop: Define = (chart) => {
  const orders = new Channel(chart, 'orders', { delivery: DISCARD });
  const checkout = new Function(chart, 'checkout', IMAGE);
  orders.grantPublish(checkout);
  new Trigger(chart, 'api', { source: Source.http({ host: 'shop.example.com' }), target: checkout });
  new Trigger(chart, 'on-order', {
    source: Source.channel(orders),
    target: fn(chart, 'invoice', { replyType: 'invoiced' }),
    replyTo: Target.fromUrl('https://hooks.example.com/billing?key=1'),
  });
};
const checkout: Fake = ({ data }, { publish, log }) => {
  log.info('ordering', { data });
  return publish('orders', { type: 'ordered', data });
};

test('fakes take the place of an image, a handler and an address, and can publish, reply and log', async () => {
  const hook = jest.fn();
  const app = await start(shop, { fakes: { checkout, invoice: ({ data }) => [data], 'hooks.example.com': hook } });
  const { status, deliveries, logs } = await app.request('/', { body: 'tea' });
  expect(status).toBe(204);
  expect(deliveries).toMatchObject([
    { from: 'checkout', to: 'orders', trigger: undefined, event: { source: '/functions/checkout', data: 'tea' } },
    { from: 'orders', to: 'invoice', trigger: 'on-order', role: 'event', status: 200 },
    { from: 'invoice', to: 'hooks.example.com', role: 'reply', event: { type: 'invoiced', data: ['tea'] } },
  ]);
  expect(hook.mock.calls[0][0].http).toMatchObject({ path: '/billing', query: { key: '1' } });
  expect(logs).toEqual([{ function: 'checkout', level: 'info', message: 'ordering', fields: { data: 'tea' } }]);
});

test('what cannot run fails the call that reaches it, and the app carries on', async () => {
  const app = await start(shop);
  await expect(app.request('/')).rejects.toThrow(/^checkout is an image.*fakes: \{ "checkout": handler \}/);
  await expect(app.send('orders', { type: 'ordered' })).rejects.toThrow(
    'hooks.example.com is outside the app, and is not called',
  );
  expect(await app.request('/function/invoice')).toMatchObject({ status: 200, body: 1, deliveries: [] });
});

test('an `expect` that fails in a fake fails the call, and any other throw is a 500', async () => {
  const app = await start(shop, {
    fakes: { checkout: ({ data }) => expect(data).toBe('tea'), invoice: () => Promise.reject(new Error('down')) },
  });
  await expect(app.request('/', { body: 'coffee' })).rejects.toThrow(/Expected.*tea/);
  const { deliveries, logs } = await app.send('invoice', { type: 'ordered' });
  expect(deliveries).toMatchObject([{ from: 'test', status: 500, attempts: 1 }]);
  expect(logs).toMatchObject([{ level: 'error', fields: { error: { message: 'down' } } }]);
});

test("calls made at once each get their own deliveries, under jest's fake timers too", async () => {
  const invoice = () => new Response(null, { status: 503 });
  const app = await start(shop, { fakes: { checkout, invoice } });
  jest.useFakeTimers();
  try {
    const responses = await Promise.all(['a', 'b'].map((body) => app.request('/', { body })));
    expect(responses.map(({ deliveries }) => deliveries.map(({ event, attempts }) => [event.data, attempts]))).toEqual(
      ['a', 'b'].map((data) => [
        [data, 1],
        [data, 11],
      ]),
    );
  } finally {
    jest.useRealTimers();
  }
});

test('a loop with no end fails, rather than spin', async () => {
  const app = await start((chart) => {
    const [first, second] = ['first', 'second'].map((id) => new Channel(chart, id, { delivery: DISCARD }));
    new Trigger(chart, 'there', { source: Source.channel(first), target: second, allowLoop: true });
    new Trigger(chart, 'back', { source: Source.channel(second), target: first });
  });
  await expect(app.send('first', { type: 'again' })).rejects.toThrow(
    /not idle after 5000 deliveries, the last of again/,
  );
});

test('a script is a job that only a fake can run', async () => {
  const define: Define = (chart) => {
    const target = job(chart, 'backup', {
      code: Code.fromInline('exit 1'),
      runtime: Runtime.shell({ image: 'busybox:1' }),
    });
    new Trigger(chart, 'nightly', { source: Source.schedule('@daily', { payload: { full: true } }), target });
  };
  await expect((await start(define)).fire('nightly')).rejects.toThrow('backup is a script in an image');
  const backup = jest.fn();
  expect((await (await start(define, { fakes: { backup } })).fire('nightly')).deliveries).toMatchObject([
    { succeeded: true },
  ]);
  expect(backup.mock.calls[0][0].data).toEqual({ full: true });
});

test('a form goes as a form, and cookies come back one by one', async () => {
  const cookies = ['a=1; Expires=Wed, 21 Oct 2026 07:28:00 GMT', 'b=2'];
  const headers = cookies.map((cookie): [string, string] => ['set-cookie', cookie]);
  const app = await start(shop, { fakes: { checkout: ({ data }) => Response.json(data, { headers }) } });
  expect(await app.request('/', { body: new URLSearchParams({ sku: 'a b' }) })).toMatchObject({
    body: { sku: 'a b' },
    headers: { 'set-cookie': cookies },
  });
});

test('a program that forgets to stop its app gets its answers, and still ends', async () => {
  const program = `
    const { Testing } = require('cdk8s'), { TestApp } = require('cdk8s-fn/testing'), { OrdersChart } = require('./chart.ts');
    TestApp.start(new OrdersChart(Testing.app(), 'app'), { fakes: { notify() {} } })
      .then((app) => app.request('/checkout', { body: { sku: 'tea' } }))
      .then(({ deliveries }) => console.log(deliveries.length));`;
  expect(await run(process.execPath, ['--import', 'tsx', '-e', program], { cwd: join(ROOT, 'examples/orders') })).toBe(
    '3\n',
  );
});

test('a program lasts through a call that only waits for a process, and ends though a retry waits for the clock', async () => {
  const program = `
    const { Testing } = require('cdk8s'), { TestApp } = require('cdk8s-fn/testing');
    const { Code, JobFunction, Runtime, Source, Trigger } = require('cdk8s-fn');
    const chart = Testing.chart(), code = Code.fromInline('exports.handler = () => { throw new Error("no") }');
    const target = new JobFunction(chart, 'report', { runtime: Runtime.NODE_24, code, retries: 1 });
    new Trigger(chart, 'nightly', { source: Source.schedule('@daily'), target });
    TestApp.start(chart, { clock: 'manual' })
      .then((app) => app.request('/trigger/nightly', { method: 'POST' }))
      .then(({ deliveries }) => console.log(deliveries.map(({ backoffMs }) => backoffMs).join()));`;
  expect(await run(process.execPath, ['-e', program], { cwd: join(ROOT, 'examples/orders') })).toBe('10000\n');
});

test('mistakes name their fix', async () => {
  const twins: Define = (chart) => [
    new Channel(chart, 'orders'),
    fn(chart, 'handler', { name: 'orders', code: inline('() => 1') }),
  ];
  const app = await start(twins);
  await expect(app.send('orders', { type: 'x' })).rejects.toThrow('Say which: channel/orders or function/orders.');
  expect((await app.send('channel/orders', { type: 'x' })).deliveries).toHaveLength(1);
  await expect(app.send('channel/orders', {} as any)).rejects.toThrow('"type" must be a string');
  await expect(app.send('channel/orders', { type: 'x', extensions: { tenantId: 1 } })).rejects.toThrow(
    'cannot name an extension',
  );
  await expect(app.send('channel/orders', { type: 'x', payload: 1 } as any)).rejects.toThrow(
    'An event has no "payload"',
  );
  await expect(app.request('/', { json: 1 } as any)).rejects.toThrow('request() has no option "json"');
  await expect(app.fire('nightly')).rejects.toThrow(
    'no schedule, ping or rollout trigger named "nightly". It has none.',
  );
  await expect(app.request('checkout')).rejects.toThrow('needs a path such as "/checkout"');
  await app.stop();
  await expect(app.request('/')).rejects.toThrow('has been stopped');

  const chart = appOf(twins);
  await expect(TestApp.start(chart, { fakes: { order: jest.fn() } })).rejects.toThrow(
    'a fake for "order", but the app has orders.',
  );
  await expect(TestApp.start(chart, { fakes: { orders: 1 as any } })).rejects.toThrow('must be a function');
  await expect(TestApp.start(chart, { fake: {} } as any)).rejects.toThrow('no option "fake"');
  await expect(TestApp.start(chart, { secrets: { port: 1 as any } })).rejects.toThrow('"port" must be a string');
  await expect(TestApp.start(undefined as any)).rejects.toThrow('takes a Chart or an App');
  await expect(TestApp.start(appOf((scope) => fn(scope, 'fn', { maxConcurrency: 0 })))).rejects.toThrow('[app/fn]');
});

test("an outcome has its own call's recording, and no late line of the call before", async () => {
  const code = inline(`(event, { log }) => {
    globalThis.logLate?.();
    globalThis.logLate = () => log.info('late');
    log.info('own');
  }`);
  const app = await start((chart) => fn(chart, 'chatty', { code, recording: {} }));
  for (let call = 0; call < 20; call++) {
    const { logs } = await app.request('/function/chatty');
    expect(logs.map(({ message }) => message)).toEqual(['own', 'Recorded a call']);
  }
});

test('a Service of the app is not said to be outside it', async () => {
  const app = await start((chart) => {
    const service = new kplus.Service(chart, 'legacy', { metadata: { name: 'legacy' }, ports: [{ port: 80 }] });
    new Trigger(chart, 'api', { source: Source.http({ host: 'a.example' }), target: Target.fromService(service.name) });
  });
  await expect(app.request('/')).rejects.toThrow('legacy is a Service that is no function, and does not run here');
});
