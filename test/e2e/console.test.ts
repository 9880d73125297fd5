import { ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { Duration, Size } from 'cdk8s';
import { env, eventually, useNamespace } from './cluster';
import { Channel, ChannelClass, Code, JetStream, Runtime, Scaling, Source, Trigger, Workflow } from '../../src';
import { goTo, picture, press, shows, useBrowser } from '../support/browser';
import { HANDLERS, MARKUP, approveRun, mendBilling, placeOrder, startRun } from '../support/console-app';
import { ROOT, run } from '../support/run';
import { folderWith, fn } from '../support/synth';

const { namespace, cli, kubectl, apply } = useNamespace('console');
const open = useBrowser();
const consoles: ChildProcess[] = [];
afterAll(() => consoles.forEach((child) => child.kill('SIGKILL')));

async function startConsole(cwd?: string, ...flags: string[]) {
  const args = [join(ROOT, 'dist/cli/main.js'), 'console', '-n', namespace, ...flags];
  const child = spawn(process.execPath, args, { cwd, env: { ...process.env, ...env } });
  consoles.push(child);
  const [line] = await once(child.stdout, 'data');
  return { child, url: String(line).trim() };
}

beforeAll(
  () =>
    apply((chart) => {
      const jetStream = new JetStream(chart, 'events', {
        size: Size.mebibytes(128),
        image: process.env.E2E_NATS_IMAGE,
      });
      const orders = new Channel(chart, 'orders', { channelClass: ChannelClass.jetStream(jetStream) });
      const scaling = Scaling.fixed(1);
      const api = fn(chart, 'api', { code: Code.fromInline(HANDLERS.api), scaling });
      orders.grantPublish(api);
      const source = Source.http({ host: `${namespace}.localhost`, path: '/orders', methods: ['POST'] });
      new Trigger(chart, 'checkout', { source, target: api });
      new Trigger(chart, 'to-billing', {
        source: Source.channel(orders),
        target: fn(chart, 'billing', { code: Code.fromInline(HANDLERS.billing), scaling }),
        delivery: { retries: 1, backoffDelay: Duration.millis(100) },
      });
      new Workflow(chart, 'review', {
        code: Code.fromInline(HANDLERS.review),
        runtime: Runtime.NODE_24,
        jetStream,
        scaling,
      });
    }),
  240_000,
);

test('it finds a failing function, reads the cause, redrives the event and approves a run', async () => {
  const context = (await run('kubectl', ['config', 'current-context'], { env })).trim();
  const { child, url } = await startConsole();
  const page = await open(url);
  await shows(page.locator('.node'), /billing.*1\/1 pods.*no calls/);
  expect(page.url()).not.toContain('token');

  await placeOrder(page, { id: 42, note: MARKUP });
  await mendBilling(page, 42, `On the context ${context}`, 'cluster');
  await shows(page.getByRole('log'), MARKUP);
  expect(await page.locator('#injected').count()).toBe(0);
  await startRun(page, 'claim-7', {});
  await approveRun(page, 'claim-7', 'cluster');
  await goTo(page, 'Functions');
  await picture(page, 'cluster-functions');
  await goTo(page, 'Releases');
  await shows(page.getByRole('table', { name: 'Revisions of console' }), /1Succeeded/);
  await picture(page, 'cluster-releases');

  child.kill('SIGINT');
  expect(await once(child, 'exit')).toEqual([0, null]);
}, 180_000);

test("it needs its token, keeps to its namespace, and obeys the project's pinned contexts", async () => {
  const { url } = await startConsole(folderWith({ 'package.json': '{"cdk8s-fn":{"contexts":["elsewhere"]}}' }));
  const { origin, hash } = new URL(url);
  const page = await open(origin);
  await shows(page.getByRole('alert'), 'It ends with a token');
  await picture(page, 'cluster-no-token');
  await page.goto(url);
  await shows(page.getByRole('complementary'), 'Read-only');
  await goTo(page, 'Runs');
  await expect(page.getByRole('button', { name: 'Start a run…' }).getAttribute('title')).resolves.toContain(
    'elsewhere',
  );

  const ask = async (operation: string, request: object) => {
    const headers = { authorization: `Bearer ${hash.split('=')[1]}`, 'content-type': 'application/json' };
    return (
      await fetch(`${origin}/api/${operation}`, { method: 'POST', headers, body: JSON.stringify(request) })
    ).text();
  };
  expect(await ask('startRun', { workflow: { name: 'review', namespace } })).toContain('may not be written to');
  expect(await ask('logs', { kind: 'function', name: 'api', namespace: 'default' })).toContain(
    'does not show the namespace',
  );
});

test('a user who may only look sees the app and its logs, and is told what is missing', async () => {
  await kubectl('create', 'serviceaccount', 'viewer');
  await kubectl('create', 'rolebinding', 'viewer', '--clusterrole=view', `--serviceaccount=${namespace}:viewer`);
  const config = JSON.parse(await kubectl('config', 'view', '--minify', '--flatten', '-o', 'json'));
  config.users[0].user = { token: (await kubectl('create', 'token', 'viewer')).trim() };
  const folder = folderWith({ config: JSON.stringify(config) });
  const page = await open((await startConsole(folder, '--kubeconfig', 'config')).url);
  await shows(page.getByRole('status'), /no backlogs.*portforward/s);
  await shows(page.getByRole('status'), /no rates or errors.*portforward/s);
  await shows(page.locator('.total'), 'Dead letters– not read');
  await shows(page.locator('.page-head'), 'See the warnings');
  await picture(page, 'cluster-viewer');
  await page.locator('.node', { hasText: 'billing' }).click();
  await shows(page.getByRole('log'), 'Billed order 42');
  await goTo(page, 'Releases');
  await shows(page.getByRole('alert'), /secrets/i);
});

test('it pages and deletes dead letters, as the commands do', async () => {
  const lines = Array.from({ length: 120 }, (_, index) => {
    const event = { specversion: '1.0', id: `e${index}`, source: '/test', type: 'order.placed' };
    const facts = { trigger: 'to-billing', state: 'dead', time: new Date().toISOString(), attempts: 1 };
    return JSON.stringify({ ...facts, id: `old-${index + 1}`, reason: `Failure ${index + 1}.`, event });
  });
  expect(await cli(['queues', 'import', '-', '--yes'], { input: lines.join('\n') })).toMatchObject({ status: 0 });
  const peek = async (...args: string[]) =>
    JSON.parse((await cli(['queues', 'peek', 'to-billing', '--state', 'dead', '-o', 'json', ...args])).stdout).events;
  expect((await peek('--after', (await peek()).at(-1).id))[0].reason).toBe('Failure 11.');

  const page = await open((await startConsole()).url);
  await page.getByRole('link', { name: /120 dead letters/ }).click();
  await press(page, 'Next');
  await shows(page.getByRole('table'), /Failure 51\..*Failure 100\./);
  await page.getByLabel('Select this page').check();
  await press(page, 'Delete 50 selected');
  await shows(page.getByRole('dialog'), `Delete 50 dead letters in the namespace "${namespace}"`);
  await picture(page, 'cluster-question');
  await press(page.getByRole('dialog'), 'Delete');
  await shows(page.getByRole('main'), '20 of 70');
});

test('top and graph --live tell what the page shows', async () => {
  await eventually(async () => {
    const measuring = cli(['top', '--interval', '4s', '-o', 'json']);
    await cli(['invoke', 'billing', '--path', '/mend', '-d', '']);
    await cli(['invoke', 'billing', '--path', '/mend', '-d', '']);
    const [, billing] = JSON.parse((await measuring).stdout).functions;
    expect(billing).toMatchObject({ name: 'billing', pods: 1, recent: { errors: 0 }, total: { errors: 2 } });
    expect([1, 2]).toContain(billing.recent.calls);
  });
  expect((await cli(['top', '--interval', '1ms'])).stdout).toMatch(/^billing +1 +0\.0 +0\.0 +- +0 +\d+ +2$/m);
  expect((await cli(['graph', '--live'])).stdout).toMatch(/^flowchart LR\n.*"billing".*"orders<br>channel"/s);
});
