import { createHmac } from 'node:crypto';
import { Testing } from 'cdk8s';
import { Cluster, Runtime } from 'cdk8s-fn';
import { TestApp } from 'cdk8s-fn/testing';
import { ShopChart } from './chart';

const SIGNING_KEY = Buffer.from('only for this test');
const TEA = { sku: 'tea', name: 'Green tea', cents: 450, photo: '' };

const root = Testing.app();
Cluster.configure(root, { imageRepository: 'registry.example.com/shop', tlsInFront: true });
const chart = new ShopChart(root, 'shop', {
  host: 'shop.example.com',
  issuer: 'https://login.example.com',
  runtime: Runtime.NODE_24,
});

// The worker is faked, so these tests need no database.
let app: TestApp;
beforeAll(async () => {
  const secrets = { 'database.password': 'unused', 'supplier.current': `whsec_${SIGNING_KEY.toString('base64')}` };
  app = await TestApp.start(chart, { secrets, fakes: { thumbnail: () => undefined } });
}, 60_000);
afterAll(() => app.stop());

function webhook(key: Buffer) {
  const [id, timestamp, body] = ['1', `${Math.floor(Date.now() / 1000)}`, JSON.stringify(TEA)];
  const signature = createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64');
  const headers = { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': `v1,${signature}` };
  return app.request('/webhook', { body, headers: { ...headers, 'content-type': 'application/json' } });
}

test('ordering needs a login, also from inside the cluster', async () => {
  expect(await app.request('/orders')).toMatchObject({ status: 401 });
  expect(await app.request('/function/api/orders')).toMatchObject({ status: 401 });
});

test("the supplier's product reaches the worker", async () => {
  const { status, deliveries } = await webhook(SIGNING_KEY);
  expect(status).toBe(202);
  expect(deliveries.at(-1)).toMatchObject({ from: 'products', to: 'thumbnail', event: { data: TEA } });
});

test('a forged webhook reaches nothing', async () => {
  expect(await webhook(Buffer.from('a guess'))).toMatchObject({ status: 401, deliveries: [] });
});
