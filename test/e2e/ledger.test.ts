import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { call, eventually, useNamespace } from './cluster';
import { ROOT, run } from '../support/run';

const { namespace, cli } = useNamespace('ledger');
const host = `${namespace}.localhost`;
const CUSTOMERS = ['ann', 'bob', 'cyd', 'dan', 'eve'];

/** The example as it is. Each version rolls `book` and the dispatcher. */
const programOf = (version: number) => `
  const { App, JsonPatch } = require('cdk8s');
  const { LedgerChart } = require('./chart');
  const app = new App();
  const chart = new LedgerChart(app, 'ledger', { namespace: '${namespace}' });
  const events = chart.node.findAll().find((construct) => construct.statefulSet);
  const image = process.env.E2E_NATS_IMAGE;
  const mark = JsonPatch.add('/spec/template/metadata/labels/version', 'v${version}');
  chart.node.findChild('book').node.defaultChild.addJsonPatch(mark);
  events.dispatcher.addJsonPatch(mark);
  const yaml = app.synthYaml().replaceAll('ledger.localhost', '${host}');
  console.log(image ? yaml.replace(/image: nats:\\S+/g, 'image: ' + image) : yaml);`;

async function deploy(version: number): Promise<void> {
  const input = await run(process.execPath, ['--import', 'tsx', '-e', programOf(version)], {
    cwd: join(ROOT, 'examples/ledger'),
  });
  expect(await cli(['apply', '--yes', '--release', 'ledger', '-f', '-'], { input })).toMatchObject({ status: 0 });
}

const post = (entries: object[]) =>
  call(host, '/entries', {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(entries),
  });

test('the ledger is booked in order for each customer, through a redeploy', async () => {
  await deploy(1);
  await eventually(async () => expect((await post([])).status).toBe(200));
  const ids: string[] = [];
  const statuses = new Set<number>();
  let isFlowing = true;
  const flow = (async () => {
    for (; isFlowing; await sleep(50)) {
      const round = [ids.length, ids.length + 1].map(String);
      const entries = round.flatMap((id) => CUSTOMERS.map((customer) => ({ id, customer, cents: 1, currency: 'EUR' })));
      ids.push(...round);
      statuses.add((await post(entries)).status);
    }
  })();
  try {
    await post([{ id: 'gold', customer: 'ann', cents: 1, currency: 'XAU' }]);
    await deploy(2);
  } finally {
    isFlowing = false;
    await flow;
  }

  expect([...statuses]).toEqual([200]);
  for (const customer of CUSTOMERS) {
    await eventually(async () => {
      const account = JSON.parse((await call(host, `/accounts/${customer}`)).body);
      expect(account).toEqual({ euroCents: ids.length, entries: ids });
    }, 90);
  }
  const { deadLetters } = JSON.parse((await cli(['dead-letters', 'list', '-o', 'json'])).stdout);
  expect(deadLetters).toMatchObject([{ event: { id: 'gold' }, reason: expect.stringContaining('No exchange rate') }]);
}, 420_000);
