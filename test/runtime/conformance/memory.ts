import { once } from 'node:events';
import { RuntimePath } from '../../../src/contract/pod-layout';
import { Pod, type Program, usePod } from '../support/pod';

const MI = 1024 * 1024;
const NOTHING_HELD = 'cdk8s_fn_bytes_in_flight{function="probe"} 0';
const inFlight = (calls: number) => `cdk8s_fn_calls_in_flight{function="probe"} ${calls}`;
const BYTES = { 'content-type': 'application/octet-stream' };
const JSON_TYPE = { 'content-type': 'application/json' };
const FRAMINGS = [{}, { 'transfer-encoding': 'chunked' }];
const emptyObjects = (bytes: number) => `[${'{},'.repeat(bytes / 3)}{}]`;

export function memoryBudget(program: Program): void {
  // Uploads start below 6 MiB, all calls fit in 10 MiB, and one call alone in 20 MiB.
  const memoryLimitBytes = 30 * MI;
  const upload = (pod: Pod, action: string, id?: string, headers = {}) =>
    pod.internal.call({ action, id, headers: { ...BYTES, ...headers }, body: Buffer.alloc(6 * MI) });

  describe('within its time', () => {
    const pod = usePod(program, { config: { memoryLimitBytes } });
    afterEach(() => pod().internal.metric(NOTHING_HELD));

    test.each(FRAMINGS)('an upload waits for room while small calls go on, with %j', async (framing) => {
      const id = `first${Object.keys(framing).length}`;
      const first = upload(pod(), 'hold', id, framing);
      await pod().logged({ callId: id });
      const second = upload(pod(), 'size', undefined, framing);
      await pod().internal.metric(inFlight(2));
      expect((await pod().internal.call({ action: 'data', json: [1] })).json).toEqual([1]);
      await pod().internal.metric(inFlight(2));
      pod().open(id);
      expect([(await first).status, (await second).json]).toEqual([200, 6 * MI]);
    });

    test('a caller that hangs up while it waits holds nothing', async () => {
      const first = upload(pod(), 'hold', 'ahead');
      await pod().logged({ callId: 'ahead' });
      const wire = pod().internal.wire(`POST / HTTP/1.1\r\nHost: a\r\nContent-Length: ${MI}\r\n\r\nsome`);
      await pod().internal.metric(inFlight(2));
      wire.socket.destroy();
      pod().open('ahead');
      await first;
    });

    const base64 = Buffer.from(emptyObjects(MI)).toString('base64');
    const event = { specversion: '1.0', id: '1', source: '/a', type: 'a', data_base64: base64 };
    test.each([
      ['many small values', JSON_TYPE, emptyObjects(MI)],
      ['deep nesting', JSON_TYPE, '['.repeat(MI)],
      ['no content type', {}, emptyObjects(MI)],
      ['many fields', { 'content-type': 'application/x-www-form-urlencoded' }, 'a&'.repeat(MI / 2)],
      ['the payload of an event', { 'content-type': 'application/cloudevents+json' }, JSON.stringify(event)],
    ])('what parsing would cost is counted: %s', async (_name, headers, body) => {
      expect(await pod().internal.call({ action: 'size', headers, body })).toMatchObject({
        status: 413,
        json: { error: expect.stringMatching(/about \d+ MiB, too much for a memory limit of 30 MiB/) },
      });
    });

    test('JSON that is cheap to parse may be far larger', async () => {
      expect((await pod().internal.call({ action: 'size', json: 'x'.repeat(3 * MI) })).json).toBe(3 * MI + 2);
    });

    test('a response counts until its caller has read it', async () => {
      const response = await pod().internal.begin({ action: 'large', json: 24 * MI });
      const next = pod().internal.call({ action: 'data', json: 1 });
      // A call that had room would be answered between two of these.
      for (let look = 0; look < 3; look++) await pod().internal.metric(inFlight(2));
      await once(response.resume(), 'end');
      expect((await next).json).toBe(1);
    });
  });

  test('a call that finds no room gets 429, and stuck calls that keep uploads out fail both checks', async () => {
    const pod = await new Pod(program, { config: { memoryLimitBytes, timeoutMs: 2000 } }).ready();
    const first = upload(pod, 'hold', 'stuck');
    await pod.logged({ callId: 'stuck' });
    expect(await upload(pod, 'size')).toMatchObject({
      status: 429,
      headers: { 'retry-after': '1' },
      json: { error: expect.stringContaining('no memory free') },
    });
    expect((await first).status).toBe(504);
    const health = () =>
      Promise.all(
        [RuntimePath.LIVE, RuntimePath.READY].map(async (path) => (await pod.internal.call({ path })).status),
      );
    expect(await health()).toEqual([503, 503]);
    pod.open('stuck');
    await pod.internal.metric(NOTHING_HELD);
    expect(await health()).toEqual([200, 200]);
  });

  test('past the limit on connections, the oldest without a call makes way', async () => {
    const pod = await new Pod(program, { config: { memoryLimitBytes: 2 * MI, maxConcurrency: 2 } }).ready();
    const held = pod.internal.call({ action: 'hold', id: 'busy' });
    await pod.logged({ callId: 'busy' });
    const idle = [];
    for (let count = 0; count < 5; count++) {
      idle.push(pod.internal.wire(`GET ${RuntimePath.LIVE} HTTP/1.1\r\nHost: a\r\n\r\nGET /unfinished`));
      await idle[count].until(/ok$/);
    }
    expect((await pod.internal.call({ path: RuntimePath.LIVE })).status).toBe(200);
    await idle[0].closed;
    pod.open('busy');
    expect([(await held).status, idle[4].socket.closed]).toEqual([200, false]);
  });
}

export function unreadLog(program: Program): void {
  test('blocks no call, and each line is written or counted as dropped', async () => {
    const pod = await new Pod(program, { config: { memoryLimitBytes: 16 * MI } }).ready();
    pod.log.pause();
    const json = { message: 'x'.repeat(20_000), fields: {} };
    for (let call = 0; call < 40; call++) expect((await pod.internal.call({ action: 'log', json })).status).toBe(204);
    const { text } = await pod.internal.call({ path: RuntimePath.METRICS });
    const dropped = Number(/^cdk8s_fn_log_lines_dropped_total.* (\d+)$/m.exec(text)?.[1]);
    expect(dropped).toBeGreaterThan(80);

    pod.log.resume();
    const report = await pod.logged({ message: 'Dropped log lines, as the log was not read fast enough' });
    expect(report).toMatchObject({ level: 'warn', lines: dropped });
    expect(pod.lines.filter(({ message }) => message === json.message)).toHaveLength(160 - dropped);
    await pod.internal.call({ action: 'log', json: { message: 'again', fields: {} } });
    await pod.logged({ message: 'again' });
  });
}
