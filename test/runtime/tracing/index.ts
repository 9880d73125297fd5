import { useCollector } from './collector';
import { RuntimeEnv, SCHEDULE_SOURCE } from '../../../src/contract/runtime-config';
import { EVENT_HEADERS } from '../support/client';
import { Pod, type PodOptions, type Program, usePod } from '../support/pod';
import { closedUrl, useSink } from '../support/sink';

const CODE = {
  'traced.cjs': `exports.handler = async ({ data, http }, { publish, invoke, traceparent }) => {
    if (data?.callee) await invoke(data.callee);
    if (data?.alias) await publish(data.alias, { type: 'placed', id: 'p1', extensions: data.extensions });
    if (data?.fail) throw new RangeError('a secret');
    return { traceparent, header: http?.headers.traceparent };
  };`,
  'traced.py': `def handler(event, context):
    data = event.data or {}
    if "callee" in data:
        context.invoke(data["callee"])
    if "alias" in data:
        context.publish(data["alias"], type="placed", id="p1", extensions=data.get("extensions"))
    if "fail" in data:
        raise ValueError("a secret")
    return {"traceparent": context.traceparent, "header": event.http and event.http.headers.get("traceparent")}`,
};
const [SERVER, CLIENT, PRODUCER, CONSUMER] = [2, 3, 4, 5];
const parentOf = (digit: string, flags = '01') => `00-${digit.repeat(32)}-${digit.repeat(16)}-${flags}`;
const contextOf = ({ traceId, spanId }: { traceId: string; spanId: string }) => `00-${traceId}-${spanId}-01`;

/** How every runtime must trace. Gives the collector, with all that was sent. */
export function tracingConformance(program: Program): ReturnType<typeof useCollector> {
  afterAll(Pod.stopAll);
  const [collector, sink] = [useCollector(), useSink()];
  const traced = ({ config, env, ...rest }: PodOptions = {}, tracing: object = {}): PodOptions => ({
    code: CODE,
    modules: ['tracing'],
    config: {
      entry: program.folder === 'node' ? 'traced.cjs' : 'traced.py',
      routes: [
        { trigger: 'api', path: '/users/{id}' },
        { trigger: 'reset', path: '/reset/{token}' },
      ],
      publish: { orders: sink.url('/'), full: sink.url('/status/503') },
      invoke: { prices: sink.url('/') },
      replyType: 'seen',
      ...config,
    },
    env: {
      [RuntimeEnv.TRACING]: JSON.stringify({
        service: 'probe',
        url: `${collector.endpoint()}/v1/traces`,
        samplePercent: 100,
        ...tracing,
      }),
      ...env,
    },
    ...rest,
  });
  const pod = usePod(program, () => traced({ config: { maxBodyBytes: 1000 } }));

  test("a span has no credential of a path or of an event's source", async () => {
    await pod().public.call({ id: 'reset', path: '/reset/hush/now;jsessionid=hush' });
    expect((await collector.ofCall('reset')).attributes['url.path']).toBe('/reset/REDACTED/now;jsessionid=REDACTED');
    const headers = { ...EVENT_HEADERS, 'ce-source': 'amqp://ann:hush@mq/orders' };
    await pod().internal.call({ id: 'sourced', headers, json: {} });
    expect((await collector.ofCall('sourced')).attributes['cloudevents.event_source']).toBe(
      'amqp://REDACTED@mq/orders',
    );
  });

  test('a request is a server span, which the handler can be the child of', async () => {
    const before = Date.now();
    const { json } = await pod().public.call({ id: 'get', path: '/users/7?token=hidden' });
    const span = await collector.ofCall('get');
    expect(span).toMatchObject({ name: 'GET /users/{id}', kind: SERVER, resource: { 'service.name': 'probe' } });
    expect(span.attributes).toEqual({
      'http.request.method': 'GET',
      'http.route': '/users/{id}',
      'http.response.status_code': 200,
      'url.path': '/users/7',
      'url.scheme': 'http',
      'faas.invocation_id': 'get',
    });
    expect([span.parentSpanId, span.status]).toEqual([undefined, undefined]);
    expect(json).toEqual({ traceparent: contextOf(span), header: contextOf(span) });
    const times = [
      before - 1000,
      Number(span.startTimeUnixNano) / 1e6,
      Number(span.endTimeUnixNano) / 1e6,
      Date.now() + 1000,
    ];
    expect(times).toEqual([...times].sort((a, b) => a - b));
  });

  test("an invoke is the call's child, and the callee's parent", async () => {
    await pod().public.call({ id: 'invoke', path: '/users/7', json: { callee: 'prices' } });
    const call = await collector.ofCall('invoke');
    const [invoke] = await collector.matching(({ parentSpanId }) => parentSpanId === call.spanId, 1);
    expect(invoke).toMatchObject({
      name: 'invoke prices',
      kind: CLIENT,
      attributes: { 'faas.invoked_name': 'prices', 'http.response.status_code': 202 },
    });
    expect(sink.received[0].headers.traceparent).toBe(contextOf(invoke));
  });

  test("a publish is the call's child, and the event carries it", async () => {
    const headers = { traceparent: parentOf('a'), tracestate: 'v=1' };
    await pod().public.call({ id: 'publish', path: '/users/7', json: { alias: 'orders' }, headers });
    const call = await collector.ofCall('publish');
    const [publish] = await collector.matching(({ parentSpanId }) => parentSpanId === call.spanId, 1);
    expect(call).toMatchObject({ traceId: 'a'.repeat(32), parentSpanId: 'a'.repeat(16) });
    expect(publish).toMatchObject({
      name: 'publish orders',
      kind: PRODUCER,
      traceId: call.traceId,
      attributes: { 'messaging.destination.name': 'orders', 'cloudevents.event_id': 'p1' },
    });
    const traceparent = contextOf(publish);
    expect(sink.received[0].headers).toMatchObject({
      traceparent,
      'ce-traceparent': traceparent,
      'ce-tracestate': 'v=1',
    });
  });

  test("a publish can be the child of the handler's own span", async () => {
    await pod().internal.call({ json: { alias: 'orders', extensions: { traceparent: parentOf('b') } } });
    const [publish] = await collector.matching(({ parentSpanId }) => parentSpanId === 'b'.repeat(16), 1);
    expect(sink.received[0].headers['ce-traceparent']).toBe(contextOf(publish));
  });

  test("an event continues its own trace, rather than the request's, and so does its reply", async () => {
    const headers = { ...EVENT_HEADERS, 'ce-traceparent': parentOf('c'), traceparent: parentOf('d') };
    const reply = await pod().internal.call({ id: 'event', json: {}, headers });
    const span = await collector.ofCall('event');
    expect(span).toMatchObject({ name: 'process order.created', kind: CONSUMER, parentSpanId: 'c'.repeat(16) });
    expect(reply.headers['ce-traceparent']).toBe(contextOf(span));
  });

  test('failures are errors, a refused request is not, and no message is sent', async () => {
    await pod().internal.call({ id: 'throws', json: { fail: true } });
    await pod().internal.call({ id: 'unsent', json: { alias: 'full' } });
    await pod().internal.call({ id: 'large', body: 'x'.repeat(1001) });
    expect(await collector.ofCall('throws')).toMatchObject({
      status: { code: 2 },
      attributes: { 'error.type': '500' },
    });
    expect(await collector.matching(({ name }) => name === 'publish full', 1)).toMatchObject([{ status: { code: 2 } }]);
    const refused = await collector.ofCall('large');
    expect([refused.status, refused.attributes['http.response.status_code']]).toEqual([undefined, 413]);
    expect(JSON.stringify(collector.requests)).not.toMatch(/a secret|hidden/);
  });

  test("a caller's text stays text, and short", async () => {
    const body = `{"specversion":"1.0","id":"\\ud800\\"\\n","source":"${'é'.repeat(300)}","type":"a\\\\"}`;
    await pod().internal.call({ id: 'odd', body, headers: { 'content-type': 'application/cloudevents+json' } });
    const { name, attributes } = await collector.ofCall('odd');
    expect([name, attributes['cloudevents.event_source']]).toEqual(['process a\\', 'é'.repeat(256)]);
  });

  test('an id of zeros starts a new trace', async () => {
    await pod().internal.call({ id: 'zeros', headers: { traceparent: parentOf('0') } });
    expect((await collector.ofCall('zeros')).parentSpanId).toBeUndefined();
  });

  test('a new trace is sampled by chance, any other as its parent was, and a stopping pod sends what is left', async () => {
    const env = {
      OTEL_SERVICE_NAME: 'half',
      OTEL_RESOURCE_ATTRIBUTES: 'team=a%2Cb',
      OTEL_EXPORTER_OTLP_HEADERS: 'x-key=a%3D',
    };
    const half = await new Pod(program, traced({ env }, { samplePercent: 50 })).ready();
    const contexts: string[] = [];
    for (let n = 0; n < 60; n++) contexts.push((await half.internal.call()).json.traceparent);
    for (const flags of ['00', '01']) {
      const { json } = await half.internal.call({ headers: { traceparent: parentOf('f', flags) } });
      expect(json.traceparent.slice(-2)).toBe(flags);
      contexts.push(json.traceparent);
    }
    half.kill('SIGTERM');
    expect(await half.exited).toBe(0);
    const sent = collector.spans.filter(
      ({ resource }) => resource['service.name'] === 'half' && resource.team === 'a,b',
    );
    expect(sent.map(contextOf)).toEqual(contexts.filter((context) => context.endsWith('-01')));
    expect([sent.length > 5, sent.length < 56]).toEqual([true, true]);
    expect(collector.requests.some(({ headers }) => headers['x-key'] === 'a=')).toBe(true);
  });

  test("each try of a job's run is a span of one trace", async () => {
    const run = (data: object) => {
      const event = JSON.stringify({ specversion: '1.0', type: 'nightly', source: `${SCHEDULE_SOURCE}/a`, data });
      return new Pod(
        program,
        traced({ args: ['job'], env: { [RuntimeEnv.EVENT]: event, [RuntimeEnv.EVENT_ID]: 'run' } }),
      ).exited;
    };
    expect([await run({ fail: true }), await run({})]).toEqual([1, 0]);
    const [failed, retried] = collector.spans.filter(({ name }) => name === 'process nightly');
    expect(failed.attributes).toMatchObject({
      'faas.trigger': 'timer',
      'error.type': expect.stringMatching(/^\w+Error$/),
    });
    expect([retried.traceId, retried.status]).toEqual([failed.traceId, undefined]);
  });

  test.each([
    ['is down', closedUrl],
    ['never answers', async () => sink.url('/silent')],
  ])('a collector that %s costs only its spans', async (_, url) => {
    const alone = await new Pod(program, traced({}, { url: await url() })).ready();
    for (let n = 0; n < 20; n++) expect((await alone.internal.call()).status).toBe(200);
    alone.kill('SIGTERM');
    expect(await alone.exited).toBe(0);
    expect(alone.lines.filter(({ level }) => level !== 'info').length).toBeLessThanOrEqual(1);
  });

  test('spans outlast a collector that is busy, and are dropped if it refuses them', async () => {
    const alone = await new Pod(program, traced()).ready();
    collector.refusals.push(503, 429);
    await alone.internal.call({ id: 'patient' });
    await collector.ofCall('patient');
    expect(collector.refusals).toEqual([]);
    collector.refusals.push(400);
    await alone.internal.call({ id: 'malformed' });
    await alone.logged({ reason: 'the answer was 400' });
    await alone.internal.call({ id: 'next' });
    expect((await alone.logged({ message: 'Spans were dropped' })).count).toBe(1);
    collector.refusals.push(503);
    await alone.internal.call({ id: 'last' });
    alone.kill('SIGTERM');
    expect(await alone.exited).toBe(0);
    await collector.ofCall('last');
    expect(JSON.stringify(collector.spans)).not.toContain('malformed');
  });

  test("the cluster's headers are sent below the function's own, and a malformed one is not logged", async () => {
    const env = {
      [RuntimeEnv.TRACING_HEADERS]: 'Authorization=Bearer%20a,X-Team=all,X-Key: Basic hush=\n',
      OTEL_EXPORTER_OTLP_HEADERS: 'x-team=shop',
    };
    const alone = await new Pod(program, traced({ env })).ready();
    await alone.internal.call({ id: 'headed' });
    await collector.ofCall('headed');
    const { headers } = collector.requests.find(({ body }) => body.includes('headed'))!;
    expect(headers).toMatchObject({ authorization: 'Bearer a', 'x-team': 'shop' });
    await alone.logged({ level: 'warn', variable: RuntimeEnv.TRACING_HEADERS });
    expect(JSON.stringify(alone.lines)).not.toContain('hush');
  });

  test('OTEL_SDK_DISABLED turns it off, and the module is not loaded', async () => {
    const off = await new Pod(program, traced({ modules: [], env: { OTEL_SDK_DISABLED: 'true' } })).ready();
    await off.internal.call({ json: { alias: 'orders' } });
    expect(Object.keys(sink.received[0].headers).join()).not.toContain('trace');
  });

  return collector;
}
