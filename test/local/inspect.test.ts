import { writeFileSync } from 'node:fs';
import { createServer, get } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { attach } from './debugger';
import { startDev } from './dev-process';
import { close, listen } from '../../src/local';
import { runCli } from '../runner/support/cli';
import { projectWith } from '../support/project';

const priceOf = (factor: number, heading = '') => `${heading}interface Order {
  count: number;
}

export function priceOf(order: Order): number {
  const total: number = order.count * ${factor};
  return total;
}
`;

const project = () =>
  projectWith({
    'cdk8s.yaml': 'app: node main.js\n',
    'main.js': `
      const { App, Chart, Duration } = require('cdk8s');
      const { Channel, ChannelClass, Cluster, Code, Function, JobFunction, Packaging, Runtime, Source, Trigger } = require('cdk8s-fn');
      const app = new App();
      Cluster.configure(app, { imageRepository: 'example.com/shop' });
      const chart = new Chart(app, 'app');
      const [runtime, timeout] = [Runtime.NODE_24, Duration.seconds(1)];
      const target = new Function(chart, 'price', { code: Code.fromAsset('functions/price.ts', { minify: true }), runtime, timeout });
      new Trigger(chart, 'on-order', { source: Source.channel(new Channel(chart, 'orders', { channelClass: ChannelClass.IN_MEMORY })), target, delivery: { timeout } });
      const job = (id, props) => new Trigger(chart, 'run-' + id, { source: Source.schedule('@yearly'), target: new JobFunction(chart, id, props) });
      job('report', { code: Code.fromAsset('functions/price.ts', { packaging: Packaging.IMAGE }), runtime, timeout });
      job('plain', { code: Code.fromAsset('plain', { bundle: false }), runtime });
      job('snake', { code: Code.fromInline('def handler(event, context): pass'), runtime: Runtime.PYTHON_3_13 });
      new Function(chart, 'built', { code: Code.fromImage('example.com/built:1') });
      app.synth();`,
    'functions/price.ts':
      "import { priceOf } from '../my lib/price';\nexport const handler = () => ({ price: priceOf({ count: 2 }) });",
    'my lib/price.ts': priceOf(10),
    'plain/index.js': "const { twice } = require('./twice');\nexports.handler = () => twice(4);",
    'plain/twice.js': 'exports.twice = (number) => {\n  return 2 * number;\n};',
  });

async function inspect(name: string) {
  const cwd = project();
  const dev = startDev(cwd, { args: ['--inspect', name, '--inspect-port', '0'] });
  const port = Number((await dev.prints(/A debugger can attach to \w+ at 127.0.0.1:(\d+)/))[1]);
  await dev.prints(/Serving on/);
  return { cwd, dev, port, file: join(cwd, 'my lib/price.ts') };
}

/** Longer than the timeouts in the app. */
const outlastTimeouts = () => sleep(1200);

test('a breakpoint in TypeScript holds a call past its timeout, and the port leads to each new version', async () => {
  const { dev, port, file } = await inspect('price');
  expect((await dev.call('/function/price')).text).toBe('{"price":20}');

  const first = await attach(port);
  expect(new URL(first.url).host).toBe(`127.0.0.1:${port}`);
  await first.breakAt(`${file}:7`);
  let paused = first.nextPause('total');
  const held = dev.call('/function/price');
  expect(await paused).toEqual([`${file}:7`, 20]);
  await dev.call('/channel/orders?type=order', { method: 'POST', body: '{}' });
  await outlastTimeouts();

  // An edit ends the session, and the paused version then finishes its calls.
  writeFileSync(file, priceOf(100, '// One more line.\n'));
  await first.closed;
  const second = await attach(port);
  expect(await held).toEqual({ status: 200, text: '{"price":20}' });
  await dev.prints(/orders → price +order +20\d/);

  await second.breakAt(`${file}:8`);
  paused = second.nextPause('total');
  await second.send('Runtime.runIfWaitingForDebugger');
  const next = dev.call('/function/price');
  expect(await paused).toEqual([`${file}:8`, 200]);
  await second.send('Debugger.resume');
  expect(await next).toEqual({ status: 200, text: '{"price":200}' });

  // A debugger that does not come back holds nothing up for good.
  writeFileSync(file, priceOf(1000));
  await second.closed;
  expect((await dev.call('/function/price')).text).toBe('{"price":2000}');
  expect(dev.output()).not.toMatch(/Debugger|For help|timeout|no answer/);

  // Node's guard against DNS rebinding still holds.
  const status = await new Promise((resolve) =>
    get({ host: '127.0.0.1', port, path: '/json/list', headers: { host: 'shop.example' } }, ({ statusCode }) =>
      resolve(statusCode),
    ).on('error', () => resolve(400)),
  );
  expect(status).toBe(400);

  const last = await attach(port);
  dev.child.kill('SIGINT');
  expect(await dev.ended).toEqual([0, null]);
  await last.closed;
});

test.each([
  ['report', 'in an image', 'my lib/price.ts:7', 'total', 20],
  ['plain', 'that is not bundled', 'plain/twice.js:2', 'number', 4],
])('the job %s, with code %s, waits for a debugger and ends by itself', async (name, _, place, variable, value) => {
  const { cwd, dev, port } = await inspect(name);
  await dev.call(`/function/${name}`, { method: 'POST' });
  await dev.prints(new RegExp(`${name} waits for a debugger on port ${port}`));
  const session = await attach(port);
  await session.breakAt(join(cwd, place));
  const paused = session.nextPause(variable);
  await session.send('Runtime.runIfWaitingForDebugger');
  expect(await paused).toEqual([join(cwd, place), value]);
  if (name === 'report') await outlastTimeouts();
  void session.send('Debugger.resume');
  await session.closed;
  await dev.prints(new RegExp(`${name}.* done`));
  dev.child.kill('SIGINT');
});

test.each([
  [['--inspect', 'prise'], /--inspect: The app has no function named "prise".* Did you mean "price"\?/],
  [['--inspect', 'snake'], /snake is Python, and only Node functions can be inspected.* --forward snake=/],
  [['--inspect', 'built'], /built is a prebuilt image/],
  [['--inspect', 'price', '--forward', 'price=http://localhost:1'], /--forward replaces price/],
  [[], /--inspect-port needs a function/],
])('dev %j ends with an error', async (args, message) => {
  const { code, stderr } = await runCli(['dev', '--port', '0', '--inspect-port', '0', ...args], { cwd: project() });
  expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
  expect(stderr).not.toMatch(/^\s+at /m);
});

test('a port that is in use is an error', async () => {
  const server = createServer();
  const port = String(await listen(server, 0));
  const { code, stderr } = await runCli(['dev', '--inspect', 'price', '--inspect-port', port], { cwd: project() });
  await close(server);
  expect([code, stderr]).toEqual([1, expect.stringContaining(`port ${port}: it is in use. Choose another`)]);
});
