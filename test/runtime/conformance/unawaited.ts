import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { scheduledJob } from './jobs';
import { senderOf, useCallee } from '../support/callee';
import { EVENT_HEADERS, BROKEN_OFF } from '../support/client';
import { Pod, type Program, usePod } from '../support/pod';
import { useSink } from '../support/sink';

const CARELESS = ['direct', 'helper', 'gathered', 'wrapped', 'early', 'response'];

/** For a handler that can leave a publish or an invoke unawaited. */
export function unawaitedSends(probe: Program): void {
  afterAll(Pod.stopAll);
  const program = senderOf(probe);
  const [sink, callee] = [useSink(), useCallee()];
  const options = (more: object = {}) => {
    const addresses = { ok: sink.url('/'), full: sink.url('/status/503'), mock: callee.url() };
    return { config: { publish: addresses, invoke: addresses, ...more } };
  };
  const pod = usePod(program, options);

  describe.each(['publish', 'invoke'])('%s', (verb) => {
    const call = (action: string, alias: string, more: object = {}) =>
      pod().internal.call({ action, id: `${verb}-${action}-${alias}`, json: { verb, alias }, ...more });

    test.each(CARELESS)('%s: the call waits, and fails with it', async (action) => {
      expect((await call(action, 'ok')).status).toBeLessThan(300);
      expect(sink.received).toHaveLength({ helper: 2, gathered: 4 }[action] ?? 1);
      expect((await call(action, 'full')).status).toBe(500);
      const line = await pod().logged({ callId: `${verb}-${action}-full`, message: 'The handler failed' });
      expect(JSON.stringify(line.error)).toMatch(/"full\\" .*503/);
    });

    test('an event is not acknowledged, even for an alias that does not exist', async () => {
      for (const alias of ['full', 'unknown']) {
        expect((await call('helper', alias, { headers: EVENT_HEADERS })).status).toBe(500);
      }
    });

    test.each(['caught', 'caught-later'])('%s: a failure that the handler catches fails nothing', async (action) => {
      expect((await call(action, 'full')).status).toBe(204);
      const callId = `${verb}-${action}-full`;
      await pod().logged({ callId, message: 'caught' });
      expect(pod().lines.filter((line) => line.callId === callId)).toHaveLength(1);
    });

    test('a stream begins at once, and breaks off if it fails', async () => {
      for (const [status, expected] of [
        [202, 'firstsecond'],
        [503, BROKEN_OFF.code],
      ] as const) {
        const request = { action: 'stream', json: { verb, alias: 'mock' } };
        const [stream, held] = await Promise.all([pod().internal.begin(request), callee.next()]);
        const body = text(stream).catch(({ code }) => code);
        held.writeHead(status).end();
        expect(await body).toBe(expected);
      }
    });

    test("the wait ends with the call's timeout", async () => {
      const hasty = await new Pod(program, options({ timeoutMs: 300 })).ready();
      const [answer] = await Promise.all([
        hasty.internal.call({ action: 'direct', json: { verb, alias: 'mock' } }),
        callee.next(),
      ]);
      expect(answer.status).toBe(504);
    });

    test('one that begins after its call is sent, a stopping pod waits for it, and its failure is logged', async () => {
      const own = await new Pod(program, options()).ready();
      const json = { verb, alias: 'mock', gate: 'late' };
      expect((await own.internal.call({ action: 'late', id: 'late', json })).status).toBe(204);
      own.open('late');
      const held = await callee.next();
      own.kill('SIGTERM');
      await own.logged({ message: 'Draining' });
      await once(AbortSignal.timeout(200), 'abort');
      held.writeHead(503).end();
      await own.exited;
      expect(own.lines.filter(({ callId }) => callId === 'late').slice(0, 2)).toMatchObject([
        { level: 'warn', message: expect.stringContaining('began after its call had ended') },
        { level: 'error', error: { message: expect.stringContaining('503') } },
      ]);
    });

    test('a job waits, and fails with it', async () => {
      const run = (action: string, alias: string) => scheduledJob(program, action, { verb, alias }, options()).exited;
      expect([await run('helper', 'ok'), sink.received.length]).toEqual([0, 2]);
      expect(await Promise.all([run('helper', 'full'), run('caught-later', 'full')])).toEqual([1, 0]);
    });
  });
}
