import { copyOfShop } from './project';
import { customer, keepCalling, loginAt, supplier } from './visitors';
import { Code, Scaling } from '../../../src';
import { fn } from '../../support/synth';
import { call, eventually, REGISTRY, useNamespace } from '../cluster';

// The name is also that of the issuer's release, which must differ from the shop's.
const { namespace, kubectl, cli, apply } = useNamespace('shop-login');
const host = `${namespace}.localhost`;
const issuer = `http://issuer.${namespace}.svc`;
/** Only a failure waits this long. */
const PATIENCE_SECONDS = 120;

const soon = <T>(check: () => Promise<T>) => eventually(check, PATIENCE_SECONDS);
const lines = (text: string) => text.split('\n').filter(Boolean);
const select = async (query: string) =>
  lines(await kubectl('exec', 'deployment/database', '--', 'psql', '-h', '127.0.0.1', '-U', 'postgres', '-Atc', query));
const names = async (kind: string, selector: string) => lines(await kubectl('get', kind, '-l', selector, '-o', 'name'));
const OF_FUNCTIONS = 'cdk8s-fn/function in (api, thumbnail)';
/** Two of the API and one of the worker. A pod that is still draining counts too. */
const oldPodsAreGone = () => soon(async () => expect(await names('pods', OF_FUNCTIONS)).toHaveLength(3));

test('examples/shop loses no order and no event over a good change, a failed migration and a failed smoke test', async () => {
  const shop = copyOfShop();
  const command = (args: string[], input?: string) => cli([...args, '--yes'], { cwd: shop.cwd, env: shop.env, input });
  const sharp = jest.requireActual(shop.sharp);
  const photo = await sharp({ create: { width: 800, height: 400, channels: 3, background: 'green' } })
    .png()
    .toBuffer();
  const thumbnailOf = (sku: string) =>
    soon(async () => {
      const { status, bytes } = await call(host, `/products/${sku}/thumbnail`);
      expect(status).toBe(200);
      return sharp(bytes).metadata();
    });
  const login = loginAt(issuer);
  const ada = customer(host, await login.tokenFor('ada'));
  const { secret, offer } = supplier(host, photo);

  // The first apply, as in the README.
  shop.edit('main.ts', 'registry.example.com/shop', `${REGISTRY}/${namespace}`);
  shop.edit('main.ts', 'shop.example.com', host);
  shop.edit('main.ts', 'https://login.example.com', issuer);
  shop.edit('main.ts', 'Runtime.NODE_24', `Runtime.node({ image: '${REGISTRY}/node:1' })`);
  expect(await command(['secret', 'set', 'database', 'password'], 'a password')).toMatchObject({ status: 0 });
  expect(await command(['secret', 'set', 'supplier', 'current'], secret)).toMatchObject({ status: 0 });
  const [first] = await Promise.all([
    command(['apply']),
    apply((chart) => fn(chart, 'issuer', { code: Code.fromInline(login.code), scaling: Scaling.fixed(1) })),
  ]);
  expect(first).toMatchObject({ status: 0, stderr: expect.stringMatching(/Migrating.*001-[^]*Passed.*\/products/) });
  expect(first.stderr).not.toContain('Acknowledge');

  await soon(async () => expect((await offer('tea')).status).toBe(202));
  expect(await thumbnailOf('tea')).toMatchObject({ format: 'webp', width: 200, height: 100 });
  await soon(async () => expect((await ada.order('tea')).status).toBe(201));
  expect(await select('SELECT customer, sku, cents FROM orders')).toEqual(['ada|tea|450']);
  expect(await customer(host, await login.tokenFor('grace')).orders()).toEqual([]);

  expect((await call(host, '/orders')).status).toBe(401);
  expect((await customer(host, await loginAt(issuer).tokenFor('ada')).order('tea')).status).toBe(401);
  expect((await supplier(host, photo).offer('forged')).status).toBe(401);

  // From here on, each version of the API writes its number into the orders that it takes.
  const versionServing = async () => JSON.parse((await ada.order('tea')).body).version;
  const busy = customer(host, await login.tokenFor('busy'));
  const orders = keepCalling(async () => (await busy.order('tea')).status, 50);
  const offers = keepCalling(async (count) => (await offer(`sku-${count}`)).status, 200);
  try {
    // A good change, to the schema, the API and the worker.
    shop.write('functions/migrate/002-version.sql', 'ALTER TABLE orders ADD version integer NOT NULL DEFAULT 1;');
    shop.edit('functions/api.ts', 'cents) SELECT $1, sku, cents', 'cents, version) SELECT $1, sku, cents, 2');
    shop.edit('functions/thumbnail.ts', 'resize(200, 200', 'resize(100, 100');
    expect(await command(['apply'])).toMatchObject({ status: 0 });
    await oldPodsAreGone();
    expect(await versionServing()).toBe(2);
    expect((await offer('coffee')).status).toBe(202);
    expect(await thumbnailOf('coffee')).toMatchObject({ width: 100, height: 50 });

    // A migration that fails on the rows that are there.
    const running = await names('replicasets,pods', OF_FUNCTIONS);
    shop.write('functions/migrate/003-address.sql', 'ALTER TABLE orders ADD address text NOT NULL;');
    shop.edit('functions/api.ts', 'cents, 2 FROM', 'cents, 3 FROM');
    expect(await command(['apply'])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/column "address" of relation "orders" contains null values[^]*before the rollout/),
    });
    expect(await names('replicasets,pods', OF_FUNCTIONS)).toEqual(running);
    expect(await versionServing()).toBe(2);
    expect(await select('SELECT file FROM migrations')).toHaveLength(2);

    // The migration is mended, but the catalogue breaks. That version still takes orders.
    shop.write('functions/migrate/003-address.sql', 'ALTER TABLE orders ADD address text;');
    shop.edit('functions/api.ts', 'cents, 3 FROM', 'cents, 4 FROM');
    shop.edit('functions/api.ts', 'SELECT sku, name', 'SELECT sku, title');
    expect(await command(['apply'])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(
        /GET \/products answered 500[^]*\[api\] .*column "title" does not exist[^]*Rolled back/,
      ),
    });
    await oldPodsAreGone();
    expect(await versionServing()).toBe(2);
    expect((await call(host, '/products')).status).toBe(200);
    expect(await select('SELECT file FROM migrations')).toHaveLength(3);
  } finally {
    await Promise.all([orders.stop(), offers.stop()]);
  }

  process.stdout.write(`During the rollouts: ${orders.outcomes.length} orders, ${offers.outcomes.length} webhooks\n`);
  expect(new Set(orders.outcomes)).toEqual(new Set([201]));
  expect(await select("SELECT count(*) FROM orders WHERE customer = 'busy'")).toEqual([`${orders.outcomes.length}`]);
  expect(await select("SELECT DISTINCT version FROM orders WHERE customer = 'busy' ORDER BY 1")).toEqual([
    '1',
    '2',
    '4',
  ]);

  expect(new Set(offers.outcomes)).toEqual(new Set([202]));
  const accepted = ['tea', 'coffee', ...offers.outcomes.map((_, count) => `sku-${count}`)];
  await soon(async () => expect((await select('SELECT sku FROM products')).sort()).toEqual(accepted.sort()));
}, 900_000);
