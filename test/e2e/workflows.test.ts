import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { call, eventually, useNamespace } from './cluster';
import { projectWith } from '../support/project';
import { ROOT, run } from '../support/run';

const { namespace, cli, kubectl } = useNamespace('workflows');
const host = `${namespace}.localhost`;
const PATIENCE_SECONDS = 30;

const cwd = projectWith({});
cpSync(join(ROOT, 'examples/approval'), cwd, { recursive: true });
const CHART = readFileSync(join(cwd, 'chart.ts'), 'utf8');
const ORDER = readFileSync(join(cwd, 'functions/order.ts'), 'utf8');

/** The example, with this code for the workflow. Each version also rolls the dispatcher. */
function synth(code: string, version: number, name = 'order'): Promise<string> {
  writeFileSync(join(cwd, 'chart.ts'), CHART.replace("Workflow(this, 'order'", `Workflow(this, '${name}'`));
  writeFileSync(join(cwd, 'functions/order.ts'), code);
  const program = `
    const { App, Duration, JsonPatch } = require('cdk8s');
    const { ApprovalChart } = require('./chart');
    const app = new App();
    const chart = new ApprovalChart(app, 'approval', { namespace: '${namespace}', patience: Duration.seconds(${PATIENCE_SECONDS}) });
    const { dispatcher } = chart.node.findAll().find((construct) => construct.statefulSet);
    dispatcher.addJsonPatch(JsonPatch.add('/spec/template/metadata/labels/version', 'v${version}'));
    const image = process.env.E2E_NATS_IMAGE;
    const yaml = app.synthYaml().replaceAll('approval.localhost', '${host}');
    console.log(image ? yaml.replace(/image: nats:\\S+/g, 'image: ' + image) : yaml);`;
  return run(process.execPath, ['--import', 'tsx', '-e', program], { cwd });
}

const release = (verb: string[], input: string) => cli([...verb, '--release', 'approval', '-f', '-'], { input });
const post = (path: string, body: object, headers = {}) =>
  call(host, path, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify(body),
  });
const place = (id: string) => post('/orders', { cents: 450 }, { 'idempotency-key': id });
const runsWith = async (status: string): Promise<any[]> =>
  JSON.parse((await cli(['runs', 'list', 'order', '--status', status, '--limit', '9999', '-o', 'json'])).stdout).runs;

test('orders are charged once, and approved or refunded, through a redeploy in mid-run', async () => {
  const edited = ORDER.replace('  return {', "  await workflow.step('ship', () => 'shipped');\n  return {");
  const [first, second] = [await synth(ORDER, 1), await synth(edited, 2)];
  const renamed = await synth(ORDER.replace("'charge'", "'pay'"), 1);
  const replaced = await synth(ORDER, 1, 'purchase');
  expect(await release(['apply', '--yes'], first)).toMatchObject({ status: 0 });
  await eventually(async () => expect((await call(host, '/desk/none')).body).toBe('There is no such order.'));

  // The workflow has no pod yet, and a run wakes it.
  await eventually(async () => expect(await place('ignored')).toMatchObject({ status: 202, body: '{"id":"ignored"}' }));
  await eventually(async () =>
    expect(await runsWith('waiting')).toMatchObject([{ id: 'ignored', waitsFor: 'approval' }]),
  );
  const refused = await release(['apply', '--yes'], replaced);
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining('"order" has 1 open run') });
  // Its timer is no event that the user could move.
  expect(refused.stdout + refused.stderr).not.toContain('order/turns');
  expect((await release(['diff'], renamed)).stdout).toMatch(/would pause 1 of 1 open run/);
  expect(await cli(['runs', 'check', '-f', '-'], { input: renamed })).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('"pay"'),
  });

  const approved: string[] = [];
  const answers = new Set<number>();
  let isFlowing = true;
  const flow = (async () => {
    const approvals: Promise<unknown>[] = [];
    for (; isFlowing; await sleep(100)) {
      const id = `o${approved.length}`;
      approved.push(id);
      answers.add((await place(id)).status);
      approvals.push(sleep(2000).then(async () => answers.add((await post(`/desk/${id}`, { by: 'finance' })).status)));
    }
    await Promise.all(approvals);
  })();
  try {
    expect(await release(['apply', '--yes'], second)).toMatchObject({ status: 0 });
    await sleep(8000);
  } finally {
    isFlowing = false;
    await flow;
  }

  expect([...answers].sort()).toEqual([200, 202]);
  await eventually(async () => expect(await runsWith('succeeded')).toHaveLength(approved.length));
  await eventually(
    async () => expect(await runsWith('failed')).toMatchObject([{ id: 'ignored' }]),
    PATIENCE_SECONDS + 30,
  );
  const payments = JSON.parse((await call(host, '/bank')).body).map(({ order, cents }: any) => `${order} ${cents}`);
  expect(payments.sort()).toEqual([...approved.map((id) => `${id} 450`), 'ignored -450', 'ignored 450'].sort());

  expect((await cli(['runs', 'show', 'order', 'ignored'])).stdout).toMatch(
    /charge .*\n *approval .*timed-out.*\n *undo:charge .*succeeded/,
  );
  expect((await cli(['runs', 'show', 'order', approved.at(-1)!])).stdout).toMatch(/ship +step +succeeded/);
  expect((await cli(['status'])).stdout).toMatch(new RegExp(`order +yes +0 +0 +0 +${approved.length} +1 +0`));
  const lines = (await cli(['queues', 'export'])).stdout.trimEnd().split('\n');
  expect(lines).toHaveLength(approved.length + 1);
  expect(await cli(['queues', 'purge', 'order/turns', '--yes'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('its runs need it. Use "cdk8s-fn runs cancel order ID"'),
  });
}, 420_000);

test("only those with a grant reach the runs, and only the dispatcher the workflow's pod", async () => {
  const attempt = (from: string, url: string) =>
    kubectl(
      ...['exec', `deploy/${from}`, '--', 'node', '-e'],
      `fetch('${url}', { method: 'POST', body: '{"id":"ignored"}', signal: AbortSignal.timeout(2000) }).then((r) => r.status, () => 'closed').then(console.log)`,
    ).then((output) => output.trim());
  const runs = 'http://order-runs/cdk8s-fn/Workflow/order/get';
  const answers = await Promise.all([attempt('desk', runs), attempt('bank', runs), attempt('desk', 'http://order')]);
  expect(answers).toEqual(['200', 'closed', 'closed']);
});
