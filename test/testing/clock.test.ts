import { Duration } from 'cdk8s';
import { Channel, ChannelClass, JetStream, Source, Trigger } from '../../src';
import type { Outcome, TestAppOptions } from '../../src/testing';
import { start } from '../local/support';
import { Define, fn, job } from '../support/synth';

const DAY = 86_400;

const define: Define = (chart) => {
  const target = fn(chart, 'work');
  const delivery = { retries: 2, backoffDelay: Duration.minutes(1) };
  const classes = { orders: ChannelClass.jetStream(new JetStream(chart, 'events')), plain: ChannelClass.IN_MEMORY };
  for (const [name, channelClass] of Object.entries(classes)) {
    const channel = new Channel(chart, name, { channelClass });
    new Trigger(chart, `on-${name}`, { source: Source.channel(channel), target, delivery });
    channel.grantPublish(fn(chart, `to-${name}`));
  }
  new Trigger(chart, 'nightly', { source: Source.schedule('@daily'), target: job(chart, 'report', { retries: 1 }) });
};

const manual = (fakes: TestAppOptions['fakes']) => start(define, { clock: 'manual', fakes });
const typesIn = ({ deliveries }: Outcome) =>
  deliveries.filter(({ to }) => to === 'work').map(({ event }) => event.type);

test('delays and retries end in their order, after all that is due now', async () => {
  const seen: unknown[] = [];
  const app = await start(define, {
    fakes: {
      'to-orders': async (_, { publish }) => {
        for (const [type, delaySeconds] of Object.entries({ day: DAY, soon: 90, failing: 0, now: 0 })) {
          await publish('orders', { type, delaySeconds });
        }
      },
      work: ({ type }) => (seen.push(type), type === 'failing' ? Promise.reject(new Error('no')) : undefined),
    },
  });
  await app.request('/function/to-orders');
  expect(seen).toEqual(['failing', 'now', 'failing', 'soon', 'failing', 'day']);
});

test('Retry-After is waited for', async () => {
  const work = jest.fn().mockReturnValueOnce(new Response(null, { status: 429, headers: { 'retry-after': '30' } }));
  const app = await manual({ work });
  await app.send('orders', { type: 'x' });
  expect((await app.advance(Duration.seconds(29))).deliveries).toEqual([]);
  expect((await app.advance(Duration.seconds(1))).deliveries).toMatchObject([{ succeeded: true, backoffMs: [30_000] }]);
});

test('a manual clock holds a delayed event until enough time has passed', async () => {
  const app = await manual({ work() {} });
  expect(typesIn(await app.send('orders', { type: 'day', delaySeconds: DAY }))).toEqual([]);
  expect(typesIn(await app.advance(Duration.hours(23)))).toEqual([]);
  await app.send('orders', { type: 'half', delaySeconds: 1800 });
  expect(typesIn(await app.advance(Duration.hours(1)))).toEqual(['half', 'day']);
});

test.each(['orders', 'plain'])(
  'a manual clock holds the retries of "%s", and an outcome counts all tries so far',
  async (hub) => {
    const app = await manual({ work: () => new Response(null, { status: 503 }) });
    const first = await app.send(hub, { type: 'x' });
    expect((await app.advance(Duration.seconds(59))).deliveries).toEqual([]);
    expect((await app.advance(Duration.seconds(121))).deliveries).toMatchObject([
      { to: 'work', succeeded: false, attempts: 3, backoffMs: [60_000, 120_000] },
    ]);
    expect(first.deliveries.at(-1)).toMatchObject({ to: 'work', succeeded: false, attempts: 1, backoffMs: [60_000] });
    expect(app.deadLetters()).toHaveLength(hub === 'orders' ? 1 : 0);
  },
);

test("a manual clock holds a job's retry", async () => {
  const app = await manual({ report: jest.fn().mockRejectedValueOnce(new Error('no')) });
  expect((await app.fire('nightly')).deliveries).toMatchObject([{ succeeded: false, attempts: 1 }]);
  expect((await app.advance(Duration.seconds(10))).deliveries).toMatchObject([{ succeeded: true, attempts: 2 }]);
});

test('a repeat is an event of its own once the clock has passed the window for repeats', async () => {
  const app = await start(define, { fakes: { work() {} } });
  const send = async () => typesIn(await app.send('orders', { type: 'x', id: '1' }));
  expect([await send(), await send()]).toEqual([['x'], []]);
  await app.advance(Duration.minutes(2));
  expect(await send()).toEqual(['x']);
});

test('a mistaken call leaves what waits for the clock, and a failed one drops it', async () => {
  const app = await manual({ work: ({ type }) => expect(type).not.toBe('wrong') });
  await app.send('orders', { type: 'kept', delaySeconds: 1 });
  await app.send('orders', { type: 'dropped', delaySeconds: DAY });
  await expect(app.request('nowhere')).rejects.toThrow('needs a path');
  expect(typesIn(await app.advance(Duration.seconds(1)))).toEqual(['kept']);
  await expect(app.send('orders', { type: 'wrong' })).rejects.toThrow('wrong');
  expect(typesIn(await app.advance(Duration.days(2)))).toEqual([]);
  expect(typesIn(await app.send('orders', { type: 'next' }))).toEqual(['next']);
});

test('mistakes name their fix', async () => {
  await expect(start(define, { clock: 'fake' as never })).rejects.toThrow('must be "auto" or "manual"');
  await expect((await manual({})).advance(1000 as never)).rejects.toThrow('such as Duration.minutes(5)');
});
