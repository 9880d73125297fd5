import { Duration, Testing } from 'cdk8s';
import { TestApp } from 'cdk8s-fn/testing';
import { LedgerChart } from './chart';

const chart = new LedgerChart(Testing.app(), 'ledger');

let app: TestApp;
beforeAll(async () => (app = await TestApp.start(chart)));
afterAll(() => app.stop());

const entry = (id: string, customer: string, currency = 'EUR') => ({ id, customer, cents: 100, currency });
const accountOf = async (customer: string) => (await app.request(`/accounts/${customer}`)).body;

test('entries are booked in batches, and in order for each customer', async () => {
  const body = Array.from({ length: 120 }, (_, n) => entry(`e${n}`, ['ann', 'bob', 'cyd'][n % 3]));

  const { status, deliveries } = await app.request('/entries', { body });

  expect(status).toBe(200);
  expect(deliveries.find(({ to }) => to === 'book')).toMatchObject({ batchSize: 50 });
  expect(await accountOf('bob')).toEqual({
    euroCents: 4000,
    entries: body.filter(({ customer }) => customer === 'bob').map(({ id }) => id),
  });
});

test('an entry that cannot be booked holds up only its customer, until it is a dead letter', async () => {
  const manual = await TestApp.start(chart, { clock: 'manual' });
  const entriesOf = async (customer: string) => (await manual.request(`/accounts/${customer}`)).body;
  try {
    await manual.request('/entries', {
      body: [entry('a1', 'ann'), entry('a2', 'ann', 'XAU'), entry('a3', 'ann'), entry('b1', 'bob', 'GBP')],
    });

    await manual.advance(Duration.seconds(1));
    expect(await entriesOf('ann')).toEqual({ euroCents: 100, entries: ['a1'] });
    expect(await entriesOf('bob')).toEqual({ euroCents: 115, entries: ['b1'] });

    await manual.advance(Duration.seconds(10));
    expect(await entriesOf('ann')).toEqual({ euroCents: 200, entries: ['a1', 'a3'] });
    expect(manual.deadLetters()).toMatchObject([
      { event: { id: 'a2' }, attempts: 6, reason: expect.stringContaining('No exchange rate for XAU') },
    ]);
  } finally {
    await manual.stop();
  }
});

test('the handler fails the entry that has no rate, and skips the next of its customer', async () => {
  const entries = [entry('d1', 'dan', 'XAU'), entry('d2', 'dan'), entry('e1', 'eve')];

  const { deliveries } = await app.send(
    'book',
    entries.map((data) => ({ type: 'entry.posted', subject: data.customer, data })),
  );

  expect(deliveries.map(({ status }) => status)).toEqual([500, 424, 202]);
});
