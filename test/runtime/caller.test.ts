import { type CloudEvent, HTTP } from 'cloudevents';
import { NODE, Pod } from './support/pod';
import { closedUrl, useSink } from './support/sink';
import { PodProgram } from '../../src/contract/pod-layout';
import { RuntimeEnv, type ScheduledEvent } from '../../src/contract/runtime-config';

const sink = useSink();
afterEach(Pod.stopAll);

function call(url: string, payload: Partial<ScheduledEvent> = {}, timeoutMs = '20000'): Pod {
  const env = {
    [RuntimeEnv.EVENT]: JSON.stringify({ specversion: '1.0', type: 'tick', source: '/nightly', ...payload }),
    [RuntimeEnv.EVENT_ID]: 'nightly-28928280',
    [RuntimeEnv.TARGET_URL]: url,
    [RuntimeEnv.TARGET_TIMEOUT_MS]: timeoutMs,
  };
  return new Pod({ ...PodProgram.caller, command: NODE.command }, { env });
}

test('sends a binary-mode event that the SDK accepts, and logs no query', async () => {
  const caller = call(sink.url('/{namespace}?token=private'), {
    datacontenttype: 'application/json',
    data: { days: 7 },
  });
  expect(await caller.exited).toBe(0);
  const [{ path, headers, text }] = sink.received;
  const event = HTTP.toEvent({ headers, body: text }) as CloudEvent;
  expect([path, event.validate()]).toEqual(['/shop?token=private', true]);
  expect(event).toMatchObject({ id: 'nightly-28928280', type: 'tick', source: '/nightly', data: { days: 7 } });
  expect(event.time).toBe('2025-01-01T02:00:00.000Z');
  expect(caller.lines).toMatchObject([
    { level: 'info', status: 202, eventId: 'nightly-28928280', target: sink.url('/shop') },
  ]);
});

test.each<Partial<ScheduledEvent>>([
  {},
  { data: [0] },
  { datacontenttype: 'application/json', data: 'quoted' },
  { datacontenttype: 'text/plain', data: 'é "plain"' },
])('a function gets the payload of %j', async (payload) => {
  const code = { [NODE.entry!]: 'exports.handler = ({ data }, { log }) => log.info("got", { data });' };
  const target = await new Pod(NODE, { code }).ready();
  expect(await call(`http://127.0.0.1:${target.internal.port}`, payload).exited).toBe(0);
  expect((await target.logged({ message: 'got' })).data).toEqual(payload.data);
});

test.each<[string, () => Pod | Promise<Pod>, RegExp, number]>([
  ['an error', () => call(sink.url('/status/500')), /the answer was 500 the reason/, 1],
  ['a redirect', () => call(sink.url('/status/302')), /the answer was 302/, 1],
  ['half an answer', () => call(sink.url('/broken')), /the answer broke off/, 1],
  ['a closed port', async () => call(await closedUrl()), /ECONNREFUSED/, 0],
  ['a bad setting', () => call(sink.url('/'), {}, '5s'), /TARGET_TIMEOUT_MS must be a whole number/, 0],
])('fails on %s, without a retry', async (_name, start, reason, requests) => {
  const caller = await start();
  expect(await caller.exited).toBe(1);
  expect(caller.lines.map((line) => line.reason ?? line.error.message)).toEqual([expect.stringMatching(reason)]);
  expect(sink.received).toHaveLength(requests);
});

test('fails on silence, without a retry', async () => {
  // On a slow machine, a short limit passes before the request is sent.
  for (let limitMs = 100; sink.received.length === 0; limitMs *= 2) {
    const caller = call(sink.url('/unanswered'), { source: `/${limitMs}` }, String(limitMs));
    expect(await caller.exited).toBe(1);
    expect(caller.lines).toMatchObject([{ reason: expect.stringContaining(`no answer came within ${limitMs} ms`) }]);
  }
  const callers = sink.received.map(({ headers }) => headers['ce-source']);
  expect(callers).toEqual([...new Set(callers)]);
});
