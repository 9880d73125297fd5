import { setTimeout as sleep } from 'node:timers/promises';
import { Chart, Size, Yaml } from 'cdk8s';
import { call, env, eventually, useNamespace } from './cluster';
import { Broker, BrokerClass, Code, Filter, JetStream, Scaling, Source, Trigger } from '../../src';
import { run } from '../support/run';
import { fn, synth } from '../support/synth';

// For a long run: E2E_DEPLOYS=20
const DEPLOYS = Number(process.env.E2E_DEPLOYS ?? 2);

const { namespace, kubectl, apply } = useNamespace('edits');
const host = `${namespace}.localhost`;

const SHOP = `exports.handler = async ({ http }, { publish }) => {
  await publish('orders', { type: process.env.TYPE, id: http.query.id, data: http.query.id });
  return process.env.TYPE;
};`;
const LEDGER = `const seen = new Set();
exports.handler = ({ type, id }) => (type ? void seen.add(type + ' ' + id) : [...seen]);`;

/** Each version publishes a type of its own, and adds the trigger for it. */
const version = (newest: number) => (chart: Chart) => {
  const events = new JetStream(chart, 'events', { size: Size.mebibytes(256), image: process.env.E2E_NATS_IMAGE });
  const orders = new Broker(chart, 'orders', { brokerClass: BrokerClass.jetStream(events) });
  const scaling = Scaling.fixed(1);
  const shop = fn(chart, 'shop', { code: Code.fromInline(SHOP), env: { TYPE: `v${newest}` }, scaling });
  const ledger = fn(chart, 'ledger', { code: Code.fromInline(LEDGER), scaling });
  orders.grantPublish(shop);
  new Trigger(chart, 'web', { source: Source.http({ host, path: '/shop' }), target: shop });
  new Trigger(chart, 'books', { source: Source.http({ host, path: '/ledger' }), target: ledger });
  for (let n = 0; n <= newest; n++) {
    new Trigger(chart, `on-v${n}`, { source: Source.broker(orders, { filter: Filter.type(`v${n}`) }), target: ledger });
  }
};

async function applyWithKubectl(define: (chart: Chart) => unknown) {
  const input = Yaml.stringify(...synth(define, { namespace }).objects);
  await run('kubectl', ['apply', '-f', '-'], { env, input });
  for (const name of ['shop', 'events-dispatcher']) await kubectl('rollout', 'status', `deployment/${name}`);
}

test(
  'deploys that each add a type and its trigger lose no event, by apply and by kubectl',
  async () => {
    await apply(version(0));
    await eventually(async () => expect((await call(host, '/shop?id=first')).status).toBe(200));
    const accepted: string[] = [];
    const refused: number[] = [];
    let isFlowing = true;
    const flow = (async () => {
      for (let id = 0; isFlowing; id++, await sleep(20)) {
        const { status, body } = await call(host, `/shop?id=${id}`);
        if (status === 200) accepted.push(`${body} ${id}`);
        else refused.push(status);
      }
    })();
    try {
      for (let n = 1; n <= 2 * DEPLOYS; n++) {
        await (n <= DEPLOYS ? apply : applyWithKubectl)(version(n));
        await eventually(async () => expect(accepted.at(-1)).toMatch(`v${n} `));
      }
    } finally {
      isFlowing = false;
      await flow;
    }
    await eventually(async () => {
      const handled = new Set(JSON.parse((await call(host, '/ledger')).body));
      expect(accepted.filter((event) => !handled.has(event))).toEqual([]);
    });
    expect(refused).toEqual([]);
    process.stderr.write(`${2 * DEPLOYS} deploys: ${accepted.length} events accepted, and 0 lost.\n`);
  },
  120_000 + DEPLOYS * 120_000,
);

test('the dispatcher follows its routing, and knows how full the disk is', async () => {
  await eventually(async () => {
    const script = "fetch('http://127.0.0.1:8083/_fn/metrics').then((answer) => answer.text()).then(console.log)";
    const metrics = await kubectl('exec', 'deployment/events-dispatcher', '--', 'node', '-e', script);
    expect(metrics).toMatch(/^cdk8s_fn_store_disk_used_bytes [1-9]\d{3,}$/m);
  });
  expect(await kubectl('logs', '-l', 'cdk8s-fn/dispatcher', '--tail=-1')).not.toContain('Cannot watch');
  expect(await kubectl('get', 'pod', 'events-nats-0', '-o', 'jsonpath={..restartCount}')).toBe('0 0 0');
});
