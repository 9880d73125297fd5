import { Duration, Testing } from 'cdk8s';
import { TestApp } from 'cdk8s-fn/testing';
import { ApprovalChart } from './chart';

let app: TestApp;
beforeEach(async () => (app = await TestApp.start(new ApprovalChart(Testing.app(), 'approval'), { clock: 'manual' })));
afterEach(() => app.stop());

const place = () => app.request('/orders', { body: { cents: 450 }, headers: { 'idempotency-key': 'o1' } });
const payments = async () => ((await app.request('/bank')).body as { cents: number }[]).map(({ cents }) => cents);

test('an order is charged once, and waits for its approval', async () => {
  expect(await place()).toMatchObject({ status: 202, body: { id: 'o1' } });
  await place();
  await app.advance(Duration.days(2));
  expect((await app.workflow('order').get('o1')).steps).toEqual({ charge: 'succeeded', approval: 'waiting' });

  const { body } = await app.request('/desk/o1', { body: { by: 'finance' } });

  expect(body).toEqual({ id: 'o1', status: 'succeeded', result: { approvedBy: 'finance' } });
  expect(await payments()).toEqual([450]);
});

test('one that nobody approves in three days is refunded', async () => {
  await place();
  await app.advance(Duration.days(3));

  expect(await app.workflow('order').get('o1')).toMatchObject({ status: 'failed', error: 'Nobody approved it' });
  expect(await payments()).toEqual([450, -450]);
});

test('so is one that is cancelled', async () => {
  await place();

  expect((await app.workflow('order').cancel('o1')).status).toBe('cancelled');
  expect(await payments()).toEqual([450, -450]);
});
