import { Source, Trigger } from '../../src';
import type { InvokeError } from '../../src/runtime/shared/handler';
import type { Fake } from '../../src/testing';
import { inline, start } from '../local/support';
import { Define, fn, IMAGE, job } from '../support/synth';

const shop: Define = (chart) => {
  const checkout = fn(chart, 'checkout', {
    code: inline(`async ({ data }, { invoke, log }) => (log.info('asking'), { cents: await invoke('prices', data) })`),
  });
  const prices = fn(chart, 'prices', {
    code: inline(`({ data }, { log }) =>
      (log.info('pricing'), data.sku === 'tea' ? 450 : Response.json({ error: 'no such sku' }, { status: 404 }))`),
  });
  const report = job(chart, 'report', { code: inline(`(_, { invoke }) => invoke('list', { sku: 'tea' })`) });
  prices.grantInvoke(checkout);
  prices.grantInvoke(report, { alias: 'list' });
  new Trigger(chart, 'nightly', { source: Source.schedule('@daily'), target: report });
};
const order = (sku: string) => ['/function/checkout', { body: { sku } }] as const;

test('a function and a job invoke another, whose lines have the id of their call', async () => {
  const app = await start(shop);
  const { body, logs } = await app.request(...order('tea'));
  expect(body).toEqual({ cents: 450 });
  expect(logs.map(({ message }) => message).sort()).toEqual(['asking', 'pricing']);
  expect(logs[0].fields.callId).toBe(logs[1].fields.callId);
  expect((await app.request(...order('gold'))).status).toBe(500);
  expect((await app.fire('nightly')).deliveries).toMatchObject([{ to: 'report', succeeded: true }]);
});

test('a fake is invoked', async () => {
  const prices = jest.fn((..._: Parameters<Fake>) => 1);
  const app = await start(shop, { fakes: { prices } });
  expect((await app.request(...order('tea'))).body).toEqual({ cents: 1 });
  expect(prices.mock.calls[0][0].data).toEqual({ sku: 'tea' });
});

test("a fake invokes, and gets the callee's status and message", async () => {
  const checkout: Fake = ({ data }, { invoke }) =>
    invoke('prices', data).catch(({ status, message }: InvokeError) => [status, message]);
  const app = await start(shop, { fakes: { checkout } });
  expect((await app.request(...order('tea'))).body).toBe(450);
  expect((await app.request(...order('gold'))).body).toEqual([404, '"prices" answered 404: no such sku']);
});

test("a fake's answer waits for an invoke that it does not await", async () => {
  const checkout: Fake = ({ data }, { invoke }) => void invoke('prices', data);
  const app = await start(shop, { fakes: { checkout } });
  expect((await app.request(...order('tea'))).logs).toMatchObject([{ message: 'pricing' }]);
});

test('a callee that cannot run here fails the test, and asks for a fake', async () => {
  const app = await start((chart) => {
    fn(chart, 'ocr', IMAGE).grantInvoke(fn(chart, 'fn', { code: inline(`(_, { invoke }) => invoke('ocr')`) }));
  });
  await expect(app.request('/function/fn')).rejects.toThrow(/ocr is an image.*Give it a fake/);
});
