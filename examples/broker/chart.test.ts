import { Testing } from 'cdk8s';
import { snapshot, TestApp } from 'cdk8s-fn/testing';
import { PaymentsChart } from './chart';

const chart = new PaymentsChart(Testing.app(), 'broker');

let app: TestApp;
beforeAll(async () => (app = await TestApp.start(chart)));
afterAll(() => app.stop());

test('the manifests are the reviewed ones', () => {
  expect(snapshot(chart)).toMatchSnapshot();
});

const audited = async (region: string, cents: number) => {
  const { deliveries } = await app.request(`/payments/${region}`, { body: { cents } });
  return deliveries.filter(({ to }) => to === 'audit').map(({ event }) => event.type);
};

test('every charge is audited, and so is a request from the EU', async () => {
  expect(await audited('us', 100)).toEqual(['payment.charged']);
  expect(await audited('eu', 100)).toEqual(['payment.requested', 'payment.charged']);
});

test('a payment that cannot be charged is parked', async () => {
  const { deliveries } = await app.request('/payments/us', { body: { cents: 0 } });
  expect(deliveries.slice(1)).toMatchObject([
    { to: 'charge', succeeded: false, attempts: 4 },
    { to: 'park', succeeded: true },
  ]);
});
