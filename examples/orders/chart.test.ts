import { Testing } from 'cdk8s';
import { snapshot, TestApp } from 'cdk8s-fn/testing';
import { OrdersChart } from './chart';

const chart = new OrdersChart(Testing.app(), 'orders');

let app: TestApp;
beforeAll(async () => (app = await TestApp.start(chart)));
afterAll(() => app.stop());

test('the manifests are the reviewed ones', () => {
  expect(snapshot(chart)).toMatchSnapshot();
});

test('an order is invoiced, and the customer told', async () => {
  const { status, deliveries } = await app.request('/checkout', { body: { sku: 'tea', quantity: 2 } });
  expect(status).toBe(200);
  expect(deliveries).toMatchObject([
    { from: 'checkout', to: 'orders', event: { type: 'order.created' } },
    { from: 'orders', to: 'invoice', succeeded: true },
    { from: 'invoice', to: 'notify', succeeded: true, event: { type: 'invoice.issued', data: { cents: 900 } } },
  ]);
});

test('an order with no price is retried, and then raises an alert', async () => {
  const { deliveries } = await app.send('orders', { type: 'order.created', data: { id: '1', sku: 'gold' } });
  expect(deliveries.slice(1)).toMatchObject([
    { to: 'invoice', succeeded: false, attempts: 6, backoffMs: [200, 400, 800, 1600, 3200] },
    { to: 'alert', role: 'dead-letter', event: { extensions: { knativeerrorcode: '500' } } },
  ]);
});
