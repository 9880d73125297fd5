import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { scheduledJob } from './jobs';
import { TRACEPARENT } from './publishing';
import { RuntimePath } from '../../../src/contract/pod-layout';
import { MAX_ANSWER_BYTES, TIME_LEFT_HEADER } from '../../../src/contract/runtime-config';
import { senderOf, useCallee } from '../support/callee';
import type { Request } from '../support/client';
import { Pod, type Program, usePod } from '../support/pod';
import { closedUrl } from '../support/sink';

const JSON_TYPE = { 'content-type': 'application/json' };

export function invoking(program: Program): void {
  const callee = useCallee();
  let closed: string;
  beforeAll(async () => {
    closed = await closedUrl();
  });
  const probe = usePod(program, { config: { routes: [{ trigger: 'web', path: '/' }] } });
  const invoked = () => ({ mock: callee.url(), probe: `http://127.0.0.1:${probe().internal.port}`, closed });
  const pod = usePod(senderOf(program), () => ({ config: { invoke: invoked(), timeoutMs: 20_000 } }));

  const invoke = async (json: object = {}, request: Request = {}) =>
    (await pod().internal.call({ action: 'invoke', json: { alias: 'mock', ...json }, ...request })).json;
  const answering = async (answer: (response: ServerResponse) => unknown, json?: object) =>
    (await Promise.all([invoke(json), callee.next().then(answer)]))[0];
  const timeLeft = () => Number(callee.received.at(-1)!.headers[TIME_LEFT_HEADER]);

  test("a function gets the data as a plain request, with its caller's id and trace", async () => {
    const headers = { traceparent: TRACEPARENT, tracestate: 'a=1' };
    const { answer } = await invoke({ alias: 'probe', data: { sku: 'é' } }, { id: 'c1', headers });
    expect(answer).toMatchObject({ data: { sku: 'é' }, http: { method: 'POST', path: '/' } });
    expect(answer.http.headers).toMatchObject({ 'x-request-id': 'c1', ...headers });
    expect(answer).not.toHaveProperty('type');
  });

  test.each([
    ['application/json', '[1]', [1]],
    ['application/json', 'false', false],
    ['text/plain', 'é', 'é'],
    ['image/png', 'AB', [65, 66]],
    ['application/json', '', null],
  ])('an answer of %s %j is parsed', async (type, body, answer) => {
    expect(await answering((response) => response.setHeader('content-type', type).end(body))).toEqual({ answer });
  });

  test.each([
    [422, JSON_TYPE, '{"error":"no sku"}', '"mock" answered 422: no sku', { error: 'no sku' }],
    [
      503,
      { 'content-type': 'text/plain' },
      'x'.repeat(600),
      `"mock" answered 503: ${'x'.repeat(500)}`,
      'x'.repeat(600),
    ],
    [502, JSON_TYPE, '<html>', '"mock" answered 502: <html>', null],
    [307, { location: '/' }, '', '"mock" answered 307', null],
    [200, JSON_TYPE, '{', '"mock" answered with a body that is not valid application/json.', null],
  ])('%i with %j is an error, and is not tried again', async (status, headers, body, message, data) => {
    const error = await answering((response) => response.writeHead(status, headers).end(body));
    expect([error, callee.received.length]).toEqual([{ name: 'InvokeError', status, message, data }, 1]);
  });

  test.each([
    [{ alias: 'constructor' }, /cannot invoke "constructor". Its aliases: mock, probe, closed. .*grantInvoke/],
    [{ alias: 'closed' }, /^Invoking "closed" failed: .*refused/i],
    [{ timeoutSeconds: 0 }, /must be a number above 0/],
  ])('%j is an error with no status', async (json, message) => {
    expect(await invoke(json)).toMatchObject({ status: null, message: expect.stringMatching(message) });
  });

  test('an answer has a largest size', async () => {
    const sized = (size: number) => answering((response) => response.end(`"${'x'.repeat(size - 2)}"`));
    expect((await sized(MAX_ANSWER_BYTES)).answer).toHaveLength(MAX_ANSWER_BYTES - 2);
    expect((await sized(MAX_ANSWER_BYTES + 1)).message).toMatch(/over 6291456 bytes. .*raise the caller's maxBodySize/);
  });

  test.each([{}, { 'content-length': 9 }])('an answer with %j that breaks off is an error', async (headers) => {
    const error = await answering((response) => response.writeHead(200, headers).write('12', () => response.destroy()));
    expect(error.message).toBe('Invoking "mock" failed: the answer broke off.');
  });

  describe('time', () => {
    test("the callee is told the sooner of its caller's timeout, the time left to that one, and the option", async () => {
      await invoke();
      expect(timeLeft()).toBeGreaterThan(9000);
      expect(timeLeft()).toBeLessThanOrEqual(20_000);
      await invoke({}, { headers: { [TIME_LEFT_HEADER]: '9000' } });
      expect(timeLeft()).toBeLessThanOrEqual(9000);
      await invoke({}, { headers: { [TIME_LEFT_HEADER]: '90000' } });
      expect(timeLeft()).toBeLessThanOrEqual(20_000);
      await invoke({ timeoutSeconds: 7.5 });
      expect(timeLeft()).toBe(7500);
    });

    test('the option leaves the handler time to go on, and without it the call times out', async () => {
      const { message } = await answering(() => {}, { timeoutSeconds: 0.3 });
      expect(message).toBe('Invoking "mock" failed: no answer came within 300 ms.');
      const headers = { [TIME_LEFT_HEADER]: '300' };
      const call = pod().internal.call({ action: 'awaited', json: { verb: 'invoke', alias: 'mock' }, headers });
      await once(await callee.next(), 'close');
      expect((await call).status).toBe(504);
    });

    test('a callee stops when its caller has no time left, but a request from outside cannot say so', async () => {
      const headers = { [TIME_LEFT_HEADER]: '200' };
      const outside = probe().public.call({ action: 'hold', id: 'outside', headers });
      await probe().logged({ callId: 'outside', message: 'waiting' });
      expect(await probe().internal.call({ action: 'abortable', id: 'inside', headers })).toMatchObject({
        status: 504,
        json: { error: 'The function did not finish within the 200 ms that its caller had left.' },
      });
      await probe().logged({ callId: 'inside', message: 'aborted' });
      probe().open('outside');
      expect((await outside).text).toBe('released');
    });

    test("a handler that outlasts only its caller's time does not fail the pod's health", async () => {
      const single = await new Pod(program, { config: { maxConcurrency: 1 } }).ready();
      const headers = { [TIME_LEFT_HEADER]: '200' };
      expect((await single.internal.call({ action: 'hold', id: 'held', headers })).status).toBe(504);
      expect((await single.internal.call({ path: RuntimePath.LIVE })).status).toBe(200);
    });
  });

  describe('connections', () => {
    test.each(['destroy', 'resetAndDestroy'] as const)(
      'a call that the callee has read is not sent again after a %s',
      async (end) => {
        await invoke();
        expect(await answering((response) => response.socket![end]())).toMatchObject({ name: 'InvokeError' });
        expect(callee.received).toHaveLength(2);
      },
    );

    test('one that was closed while the caller could not notice is replaced', async () => {
      const json = { verb: 'invoke', alias: 'mock', gate: 'closed' };
      const call = pod().internal.call({ action: 'blocking', json });
      await pod().logged({ message: 'blocking' });
      callee.server.closeIdleConnections();
      pod().open('closed');
      expect([(await call).status, callee.received.length]).toEqual([204, 2]);
    });

    test('one that closes as the request is on its way is replaced', async () => {
      await invoke();
      // What such a close looks like on the wire: the end of the stream, and then a reset for the request.
      const crossing = ({ socket }: ServerResponse) => socket!.end(() => socket!.resetAndDestroy());
      expect(await answering(crossing)).toEqual({ answer: null });
    });

    test('one is used again, but not for long', async () => {
      const portOf = async () => {
        const [response] = await Promise.all([
          callee.next().then((next) => [next.socket!.remotePort, next.end()]),
          invoke(),
        ]);
        return response[0];
      };
      const ports = [await portOf(), await portOf(), await portOf()];
      expect(new Set(ports).size).toBeLessThan(3);
      for (let count = 0; count < 5; count++) await sleep(500).then(portOf);
      expect(ports).not.toContain(await portOf());
    });

    test('a callee that refuses connections for a moment is waited for', async () => {
      const { port } = callee.server.address() as AddressInfo;
      callee.server.close().closeAllConnections();
      const call = invoke();
      await sleep(50);
      await once(callee.server.listen(port, '127.0.0.1'), 'listening');
      expect(await call).toEqual({ answer: null });
    });
  });

  test('a job invokes, and fails with the callee', async () => {
    const run = (alias: string) =>
      scheduledJob(senderOf(program), 'awaited', { verb: 'invoke', alias }, { config: { invoke: invoked() } }).exited;
    expect(await Promise.all([run('mock'), run('closed')])).toEqual([0, 1]);
  });
}
