import { RuntimePath } from '../../../src/contract/pod-layout';
import { type RecordedCall, RECORDING_MESSAGE, RECORDING_VERSION, REDACTED } from '../../../src/contract/recording';
import { SCHEDULE_SOURCE } from '../../../src/contract/runtime-config';
import { EVENT_HEADERS, type Request, BROKEN_OFF } from '../support/client';
import { Pod, type Program, usePod } from '../support/pod';

export function recording(program: Program): void {
  const pod = usePod(program, {
    config: {
      maxBodyBytes: 1000,
      routes: [{ trigger: 'api', path: '/api' }],
      recording: { samplePercent: 100, maxBodyBytes: 16, redact: ['x-tenant', 'e mail'] },
    },
  });
  let calls = 0;
  const recordOf = async (callId: string): Promise<RecordedCall> =>
    (await pod().logged({ message: RECORDING_MESSAGE, callId })).recording;
  const record = async (request: Request, port: 'internal' | 'public' = 'internal') => {
    const id = `r${++calls}`;
    await pod()[port].call({ ...request, id });
    return recordOf(id);
  };

  test('a call is one line, with its request and its response', async () => {
    const recorded = await record({ action: 'data', path: '/api/a%20b?n=1&n=2', json: { é: 1 } }, 'public');
    expect(recorded).toEqual({
      version: RECORDING_VERSION,
      id: expect.stringMatching(/^[0-9a-f]{12}$/),
      time: expect.stringMatching(/^\d{4}-.*\.\d{3}Z$/),
      function: 'probe',
      trigger: 'api',
      port: 'public',
      durationMs: expect.any(Number),
      request: {
        method: 'POST',
        url: '/api/a%20b?n=1&n=2',
        headers: expect.objectContaining({ 'content-type': 'application/json', host: expect.any(String) }),
        body: { text: '{"é":1}', size: 8 },
      },
      response: { status: 200, headers: { 'content-type': 'application/json' }, body: { text: '{"é":1}', size: 8 } },
    });
  });

  test('only a schedule names its trigger on the internal port', async () => {
    const headers = { ...EVENT_HEADERS, 'ce-source': `${SCHEDULE_SOURCE}/shop/nightly` };
    expect(await record({ headers })).toMatchObject({ trigger: 'nightly', port: 'internal' });
    expect(await record({ headers, path: '/api' }, 'public')).toMatchObject({ trigger: 'api', port: 'public' });
    const event = await record({ headers: EVENT_HEADERS });
    expect(event).not.toHaveProperty('trigger');
    expect(event.request).not.toHaveProperty('body');
    expect(event.response).toEqual({ status: 202, headers: {} });
  });

  test.each([
    ['bytes', Buffer.of(255, 0, 1), { base64: '/wAB', size: 3 }],
    ['control characters', Buffer.from('\x1b[2J'), { base64: 'G1sySg==', size: 4 }],
    ['half a character', Buffer.of(97, 0xc3), { base64: 'YcM=', size: 2 }],
    ['a byte order mark', Buffer.from('\uFEFFa\r\n'), { text: '\uFEFFa\r\n', size: 6 }],
    ['text of the limit', Buffer.alloc(16, 'x'), { text: 'x'.repeat(16), size: 16 }],
    ['text cut in a character', Buffer.from('€'.repeat(9)), { text: '€'.repeat(5), size: 27, truncated: true }],
    ['long bytes', Buffer.alloc(20, 255), { base64: `${'/'.repeat(21)}w==`, size: 20, truncated: true }],
  ])('keeps %s', async (_, body, expected) => {
    const { request, response } = await record({ action: 'data', body });
    expect([request.body, response.body]).toEqual([expected, expected]);
  });

  test.each([
    ['sec-websocket-protocol', 'bearer, hush', REDACTED],
    ['referer', 'https://ann:hush@shop.example/a?b=c@d', `https://${REDACTED}@shop.example/a?b=c@d`],
    ['x-callback', 'https://hush@shop.example/?token=hush', `https://${REDACTED}@shop.example/?token=${REDACTED}`],
  ])('leaves the credential out of %s', async (name, value, shown) => {
    const { request } = await record({ action: 'size', headers: { [name]: value } });
    expect([request.headers[name], request.redactedHeaders]).toEqual([shown, [name]]);
  });

  test('leaves credentials out of headers and URLs, both ways', async () => {
    const secret = [
      'authorization',
      'proxy-authorization',
      'cookie',
      'x-api-key',
      'x-hub-signature-256',
      'x-amzn-oidc-data',
      'x-tenant',
    ];
    const kept = { 'x-author': 'a', 'idempotency-key': 'b', 'x-monkey': 'c' };
    const recorded = await record({
      action: 'response',
      path: '/?page=2&Access_Token=hush&api%4Bey=hush?x=hush&E+mail=hush&code=hush&zipcode=1',
      headers: {
        ...Object.fromEntries(secret.map((name) => [name, 'hush'])),
        ...kept,
        referer: '/a?sig=hush',
        'x-envoy-original-path': '/b?token=hush',
      },
      json: {
        status: 302,
        headers: [
          ['set-cookie', 'a=hush'],
          ['set-cookie', 'b=hush'],
          ['location', '/in?next=1#id_token=hush'],
        ],
      },
    });
    expect(JSON.stringify(recorded)).not.toContain('hush');
    expect(recorded.request).toMatchObject({
      url: `/?page=2&Access_Token=${REDACTED}&api%4Bey=${REDACTED}&E+mail=${REDACTED}&code=${REDACTED}&zipcode=1`,
      redactedQuery: ['Access_Token', 'apiKey', 'E mail', 'code'],
      headers: { ...kept, cookie: REDACTED, referer: `/a?sig=${REDACTED}` },
      redactedHeaders: [...secret, 'referer', 'x-envoy-original-path'],
    });
    expect(recorded.response.headers).toEqual({ 'set-cookie': REDACTED, location: `/in?next=1#id_token=${REDACTED}` });
    expect([...recorded.response.redactedHeaders!].sort()).toEqual(['location', 'set-cookie']);
  });

  describe('with room for a body', () => {
    const roomy = usePod(program, {
      config: {
        routes: [
          { trigger: 'reset', path: '/reset/{token}' },
          { trigger: 'api', path: '/api' },
          { trigger: 'links', path: '/{code}', exact: true },
        ],
        recording: { samplePercent: 100, maxBodyBytes: 1000, redact: ['ssn'] },
      },
    });
    const recordPublic = async (request: Request): Promise<RecordedCall> => {
      const id = `r${++calls}`;
      await roomy().public.call({ ...request, id });
      return (await roomy().logged({ message: RECORDING_MESSAGE, callId: id })).recording;
    };

    test("leaves out a route's credential, in the path and in a referer", async () => {
      const { request } = await recordPublic({ action: 'size', path: '/reset/hush/now' });
      expect(request.url).toBe(`/reset/${REDACTED}/now`);
      const next = await recordPublic({ action: 'size', path: '/api/7', headers: { referer: 'http://a/reset/hush' } });
      expect([next.request.url, next.request.redactedHeaders]).toEqual(['/api/7', ['referer']]);
      expect(next.request.headers.referer).not.toContain('hush');
    });

    test('leaves credentials out of bodies, both ways, and names the fields', async () => {
      const json = { user: 'é', password: 'hush', ssn: 'hush' };
      const { request, response } = await recordPublic({ action: 'data', path: '/api', json });
      const body = {
        text: JSON.stringify(json).replaceAll('hush', REDACTED),
        size: Buffer.byteLength(JSON.stringify(json)),
        redactedFields: ['password', 'ssn'],
      };
      expect([request.body, response.body]).toEqual([body, body]);
    });

    test('leaves a password out of a form that has a binary file', async () => {
      const part = (name: string) => `--b\r\ncontent-disposition: form-data; name="${name}"\r\n\r\n`;
      const form = (password: string) =>
        Buffer.from(`${part('photo')}\xff\0\r\n${part('password')}${password}\r\n--b--`, 'latin1');
      const headers = { 'content-type': 'multipart/form-data; boundary=b' };
      const { request } = await recordPublic({ action: 'size', path: '/api', headers, body: form('hush') });
      expect(request.body).toMatchObject({ base64: form(REDACTED).toString('base64'), redactedFields: ['password'] });
    });

    test('keeps only the size of a compressed body', async () => {
      const json = { status: 200, headers: [['content-encoding', 'br']], body: 'packed' };
      const { response } = await recordPublic({ action: 'response', path: '/api', json });
      expect(response.body).toEqual({ text: '', size: 6, truncated: true });
    });
  });

  test('the handler still gets what is redacted', async () => {
    const { json } = await pod().internal.call({ path: '/?token=a', headers: { authorization: 'b' } });
    expect(json.http).toMatchObject({ query: { token: 'a' }, headers: { authorization: 'b' } });
  });

  test('follows a stream to its end, or to where it broke off', async () => {
    const { response } = await record({ action: 'pieces', json: ['0123456789', 'abcdefghij', 'k'] });
    expect(response).toMatchObject({ status: 200, body: { text: '0123456789abcdef', size: 21, truncated: true } });
    expect(response).not.toHaveProperty('incomplete');

    await expect(pod().internal.call({ action: 'pieces', id: 'broken', json: ['a', 'fail'] })).rejects.toMatchObject(
      BROKEN_OFF,
    );
    expect((await recordOf('broken')).response).toMatchObject({ status: 500, body: { text: 'a' }, incomplete: true });
  });

  test('records what the runtime answers, and a caller that hangs up', async () => {
    expect((await record({ action: 'fail' })).response.status).toBe(500);
    expect((await record({ method: 'HEAD' })).response).not.toHaveProperty('body');
    expect(await record({ body: 'x'.repeat(1001) })).toMatchObject({
      request: { body: { text: '', size: 1001, truncated: true } },
      response: { status: 413 },
    });
    const wire = pod().internal.wire('GET / HTTP/1.1\r\nhost: a\r\nx-action: abortable\r\nx-request-id: gone\r\n\r\n');
    await pod().logged({ callId: 'gone' });
    wire.socket.destroy();
    expect((await recordOf('gone')).response).toEqual({ status: 499, headers: {}, incomplete: true });
  });

  test('health checks and unrouted requests are not recorded', async () => {
    await pod().internal.call({ path: RuntimePath.READY, id: 'no-call' });
    await pod().public.call({ path: '/other', id: 'no-call' });
    await record({});
    expect(pod().lines.filter(({ callId }) => callId === 'no-call')).toEqual([]);
  });

  test('takes a sample, and gives each call its own id', async () => {
    const sampled = await new Pod(program, { config: { recording: { samplePercent: 25, maxBodyBytes: 1 } } }).ready();
    for (let call = 0; call < 200; call++) await sampled.internal.call({ id: 'same' });
    sampled.kill('SIGTERM');
    await sampled.exited;
    const ids = sampled.lines.flatMap((line) => line.recording?.id ?? []);
    // Chance alone leaves these bounds less than once in 10^12 runs.
    expect(ids.length).toBeGreaterThan(9);
    expect(ids.length).toBeLessThan(100);
    expect(new Set(ids).size).toBe(ids.length);
  });
}
