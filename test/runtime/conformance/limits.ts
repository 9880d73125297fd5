import { RuntimePath } from '../../../src/contract/pod-layout';
import { FULL_REFUSAL, MAX_REFUSAL_BYTES } from '../../../src/runtime/proxy/passage';
import { Pod, type Program, usePod } from '../support/pod';

const IDLE = 'cdk8s_fn_calls_in_flight{function="probe"} 0';
const counted = (code: number) => `cdk8s_fn_calls_total{function="probe",trigger="",code="${code}"} 1`;

export function limits(program: Program): void {
  describe('on size and concurrency', () => {
    const pod = usePod(program, { config: { maxBodyBytes: 1000, maxConcurrency: 2 } });
    afterEach(() => pod().internal.metric(IDLE));

    test.each([{}, { 'transfer-encoding': 'chunked' }])(
      'a body may reach the limit but not pass it, with %j',
      async (headers) => {
        const send = (size: number) => pod().internal.call({ action: 'size', headers, body: Buffer.alloc(size) });
        expect((await send(1000)).json).toBe(1000);
        expect(await send(1001)).toMatchObject({
          status: 413,
          json: { error: expect.stringContaining('larger than 1000 bytes') },
        });
        expect((await send(4_000_000)).status).toBe(413);
      },
    );

    test('a body that is too large is never asked for', async () => {
      const wire = pod().internal.wire(
        'POST / HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 1001\r\n\r\n',
      );
      expect(await wire.closed).toMatch(/^HTTP\/1.1 413 /);
    });

    test('a client that closes after each request, and reads only once it has sent all, gets its 413', async () => {
      const wire = pod().internal.wire();
      const head = 'POST / HTTP/1.1\r\nHost: a\r\nConnection: close\r\nContent-Length: 20000000\r\n\r\n';
      wire.socket.pause();
      const failure = await new Promise((resolve) => wire.socket.write(head + 'x'.repeat(20_000_000), resolve));
      wire.socket.resume();
      expect([failure ?? undefined, await wire.closed]).toEqual([undefined, expect.stringMatching(/^HTTP\/1.1 413 /)]);
    });

    test('calls run at once up to the limit, and then get 429 while health checks pass', async () => {
      const { internal } = pod();
      const held = ['a', 'b'].map((id) => internal.call({ action: 'hold', id }));
      await Promise.all(['a', 'b'].map((callId) => pod().logged({ callId })));
      const refusal = await internal.call({ json: {} });
      expect(refusal).toMatchObject({ status: 429, headers: { 'retry-after': '1' } });
      // A waker knows it by these.
      expect(refusal.text).toMatch(FULL_REFUSAL);
      expect(Number(refusal.headers['content-length'])).toBeLessThanOrEqual(MAX_REFUSAL_BYTES);
      for (const path of Object.values(RuntimePath)) expect((await internal.call({ path })).status).toBe(200);
      pod().open('a');
      await held[0];
      expect((await internal.call()).status).toBe(200);
      pod().open('b');
      await held[1];
      await internal.metric(counted(429));
    });

    test('a slot is free by the time its stream has ended', async () => {
      const held = pod().internal.call({ action: 'hold', id: 'other' });
      await pod().logged({ callId: 'other' });
      const request = 'POST / HTTP/1.1\r\nHost: a\r\nx-action: pieces\r\nContent-Length: 5\r\n\r\n["a"]';
      const wire = pod().internal.wire();
      for (let round = 0; round < 20; round++) {
        expect(
          await wire
            .forget()
            .send(request)
            .until(/\r\n0\r\n\r\n$|}$/),
        ).not.toContain(' 429 ');
      }
      pod().open('other');
      await held;
    });

    test('a caller that hangs up aborts the signal', async () => {
      const wire = pod().internal.wire(
        'GET / HTTP/1.1\r\nHost: a\r\nx-action: abortable\r\nx-request-id: gone\r\n\r\n',
      );
      await pod().logged({ callId: 'gone' });
      wire.socket.destroy();
      await pod().logged({ callId: 'gone', message: 'aborted' });
      expect(await pod().internal.metric(counted(499))).toContain('code="499"');
    });

    test('a hang-up ends the pipelined calls that are still waiting for their turn', async () => {
      const request = (id: string) => `GET / HTTP/1.1\r\nHost: a\r\nx-action: abortable\r\nx-request-id: ${id}\r\n\r\n`;
      const wire = pod().internal.wire(request('front') + request('behind'));
      await pod().logged({ callId: 'front' });
      wire.socket.destroy();
      await pod().logged({ callId: 'front', message: 'aborted' });
      await pod().internal.metric(IDLE);
    });

    test('half a body never reaches the handler', async () => {
      const wire = pod().internal.wire(
        'POST / HTTP/1.1\r\nHost: a\r\nx-action: report\r\nx-request-id: half\r\nContent-Length: 9\r\n\r\nhalf',
      );
      await pod().internal.metric('cdk8s_fn_calls_in_flight{function="probe"} 1');
      wire.socket.destroy();
      await pod().internal.metric(IDLE);
      expect(pod().lines.filter((line) => line.callId === 'half')).toEqual([]);
    });
  });

  describe('on time', () => {
    let pod: Pod;
    beforeEach(async () => {
      pod = await new Pod(program, { config: { timeoutMs: 300, maxConcurrency: 1 } }).ready();
    });

    test('a slow handler gives 504 and sees its signal abort', async () => {
      const { status, json } = await pod.internal.call({ action: 'abortable' });
      expect([status, json.error]).toEqual([504, 'The function did not finish within its timeout of 300 ms.']);
      await pod.logged({ callId: json.callId, message: 'aborted' });
      expect(await pod.internal.metric(IDLE)).toContain(counted(504));
    });

    test('each call has its own deadline, and one that has ended has none', async () => {
      await pod.internal.call({ id: 'quick' });
      for (const id of ['second', 'third']) {
        expect((await pod.internal.call({ action: 'abortable', id })).status).toBe(504);
        await pod.logged({ callId: id, message: 'aborted' });
        await pod.internal.metric(IDLE);
      }
      expect(pod.lines.filter((line) => line.message === 'The call timed out').map((line) => line.callId)).toEqual([
        'second',
        'third',
      ]);
    });

    test('a handler that ignores its timeout keeps its slot, and fails both checks if it has them all', async () => {
      expect((await pod.internal.call({ action: 'hold', id: 'stuck' })).status).toBe(504);
      expect((await pod.internal.call()).status).toBe(429);
      expect((await pod.internal.call({ path: RuntimePath.LIVE })).status).toBe(503);
      expect((await pod.internal.call({ path: RuntimePath.READY })).status).toBe(503);
      pod.open('stuck');
      expect(await pod.logged({ message: 'released' })).toMatchObject({ aborted: true });
      await pod.internal.metric(IDLE);
      expect((await pod.internal.call({ path: RuntimePath.LIVE })).status).toBe(200);
    });

    test('a slow body gives 408 and frees its slot', async () => {
      const wire = pod.internal.wire('POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nhalf');
      expect(await wire.closed).toMatch(/^HTTP\/1.1 408 /);
      expect(await pod.internal.metric(IDLE)).toContain(counted(408));
    });

    test('a stream that nobody reads is held back, and then broken off', async () => {
      const response = await pod.internal.begin({ action: 'endless' });
      await pod.logged({ message: 'cleaned up' });
      expect(await pod.internal.metric(IDLE)).toContain(counted(504));
      let size = 0;
      await expect(response.forEach((piece) => void (size += piece.length))).rejects.toThrow('aborted');
      expect(size).toBeLessThan(20_000_000);
    });
  });
}
