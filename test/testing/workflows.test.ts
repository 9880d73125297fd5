import { Duration } from 'cdk8s';
import { Channel, ChannelClass, Code, Runtime, Source, Trigger } from '../../src';
import { inline, start } from '../local/support';
import { fn, job, workflow } from '../support/synth';

test('code that is not repeatable shows at once', async () => {
  const code = inline(
    'async (_, w) => { await w.step(`at ${Math.random()}`, () => 1); await w.step("next", () => 2); }',
  );
  const app = await start((chart) => workflow(chart, 'flow', { code }));
  expect(await app.workflow('flow').start()).toMatchObject({
    status: 'paused',
    error: expect.stringContaining('has stored "at 0.'),
  });
});

test('a year passes by itself, or by hand', async () => {
  const code = inline('async ({ data }, w) => { await w.sleep("year", 365 * 86400); return data; }');
  const auto = await start((chart) => workflow(chart, 'flow', { code }));
  expect(await auto.workflow('flow').start({ data: 5 })).toMatchObject({ status: 'succeeded', result: 5 });

  const manual = await start((chart) => workflow(chart, 'flow', { code }), { clock: 'manual' });
  const { id } = await manual.workflow('flow').start();
  await manual.advance(Duration.days(364));
  expect(await manual.workflow('flow').get(id)).toEqual({ id, status: 'waiting', steps: { year: 'waiting' } });
  await manual.advance(Duration.days(1));
  expect((await manual.workflow('flow').get(id)).status).toBe('succeeded');
});

test("a trigger's event starts a run, whose calls to a fake and a job are deliveries", async () => {
  const code = inline(
    'async ({ type }, w) => [type, await w.invoke("price", "prices", { sku: "tea" }), await w.invoke("print", "printer")]',
  );
  const prices = jest.fn().mockRejectedValueOnce(new Error('Not yet')).mockReturnValue(450);
  const app = await start(
    (chart) => {
      const target = workflow(chart, 'flow', { code });
      fn(chart, 'prices').grantInvoke(target);
      job(chart, 'printer').grantInvoke(target);
      new Trigger(chart, 'on-in', {
        source: Source.channel(new Channel(chart, 'in', { channelClass: ChannelClass.jetStream() })),
        target,
      });
    },
    { fakes: { prices } },
  );
  const { deliveries } = await app.send('in', { type: 'order.placed', id: 'o1' });
  expect(await app.workflow('flow').list()).toMatchObject([
    { id: 'o1', status: 'succeeded', result: ['order.placed', 450, null] },
  ]);
  const calls = deliveries.filter(({ role }) => role === 'call').map(({ to, succeeded }) => `${to} ${succeeded}`);
  expect(calls).toEqual(['prices false', 'prices true', 'printer true']);
  const keys = prices.mock.calls.map(([{ http }]) => http.headers['idempotency-key']);
  expect(keys).toEqual([expect.stringMatching(/^[\da-f]{32}$/), keys[0]]);
});

test('a workflow takes no fake', async () => {
  await expect(start((chart) => workflow(chart, 'flow'), { fakes: { flow: jest.fn() } })).rejects.toThrow(
    'is a workflow',
  );
});

test('a script starts a run and reads it, and reaches nothing else by that address', async () => {
  const script = `for path in start get ../flow/cancel; do
    curl -s --path-as-is -o - -w ' %{http_code}|' -d '{"id":"o1","data":"7","waitMs":5000}' "$CDK8S_FN_INVOKE_FLOW/$path"
  done`;
  const app = await start((chart) => {
    const caller = fn(chart, 'caller', {
      runtime: Runtime.shell({ image: 'alpine:3' }),
      code: Code.fromInline(script),
    });
    workflow(chart, 'flow', { code: inline('async ({ data }) => data * 6') }).grantInvoke(caller);
    new Trigger(chart, 'web', { source: Source.http({ host: 'shop.example.com' }), target: caller });
  });
  const [started, read, stray] = String((await app.request('http://shop.example.com/')).body)
    .trim()
    .replaceAll('\n', '')
    .split('|');
  expect(started).toMatch(/"id":"o1".* 20\d$/);
  expect(read).toMatch(/"result":"42".* 200$/);
  expect(stray).toMatch(/End a workflow's address with.* 404$/);
});
