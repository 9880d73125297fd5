import { TRACEPARENT } from './publishing';
import { REPLAY_HOST_HEADER } from '../../../src/contract/auth';
import { RuntimePath } from '../../../src/contract/pod-layout';
import { SCHEDULE_SOURCE, TRIGGER_HEADER } from '../../../src/contract/runtime-config';
import { Client, EVENT_HEADERS } from '../support/client';
import { Pod, type Program, usePod } from '../support/pod';

export function logs(program: Program): void {
  const pod = usePod(program, { config: { routes: [{ trigger: 'reset', path: '/users/{id}/reset/{resetToken}' }] } });
  const linesOf = (callId: string) => pod().lines.filter((line) => line.callId === callId);

  test('a line has the ids of its call, and fields cannot forge them', async () => {
    const message = 'a\n{"level":"error"}';
    const json = { message, fields: { sku: [1], level: 'forged', callId: 'forged', message: 'forged' } };
    await pod().internal.call({
      action: 'log',
      id: 'c1',
      headers: { ...EVENT_HEADERS, traceparent: TRACEPARENT },
      json,
    });
    await pod().logged({ callId: 'c1', level: 'error' });
    expect(linesOf('c1')).toEqual(
      ['debug', 'info', 'warn', 'error'].map((level) => ({
        time: expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/),
        level,
        message,
        callId: 'c1',
        eventId: 'e1',
        traceId: TRACEPARENT.split('-')[1],
        sku: [1],
      })),
    );
  });

  test('fields that JSON cannot hold do not fail the call', async () => {
    expect((await pod().internal.call({ action: 'log-cycle' })).status).toBe(204);
    expect((await pod().logged({ message: 'cycle' })).fields).toContain('cycle');
  });

  test('printed text goes to the call that printed it, among several', async () => {
    const ids = ['p1', 'p2', 'p3'];
    const calls = ids.map((id) => pod().internal.call({ action: 'print', id, json: `${id}\nmore` }));
    await Promise.all(ids.map((callId) => pod().logged({ callId })));
    for (const id of ids) pod().open(id);
    await Promise.all(calls);
    for (const callId of ids) {
      await pod().logged({ callId, level: 'error' });
      expect(linesOf(callId).slice(1)).toMatchObject([
        { level: 'info', message: `printed ${callId}\nmore` },
        { message: 'complained' },
      ]);
    }
  });

  test('a call that succeeds logs nothing, and one that is refused says why', async () => {
    await pod().internal.call({ id: 'quiet' });
    await pod().internal.call({ id: 'refused', headers: { 'ce-id': '1' } });
    expect(await pod().logged({ callId: 'refused' })).toMatchObject({
      level: 'warn',
      status: 400,
      reason: expect.stringContaining('CloudEvent'),
    });
    expect(linesOf('quiet')).toEqual([]);
  });

  test("a failed call's line has its method, path and trigger, and no credential", async () => {
    const path = '/users/7/reset/hush/now;jsessionid=hush?note=hush';
    const headers = { authorization: 'Bearer hush', [TRIGGER_HEADER]: 'forged' };
    await pod().public.call({ action: 'fail', id: 'failed', method: 'PUT', path, headers });
    expect(await pod().logged({ callId: 'failed' })).toMatchObject({
      message: 'The handler failed',
      method: 'PUT',
      path: '/users/7/reset/REDACTED/now',
      trigger: 'reset',
    });
    await pod().internal.call({ action: 'log-cycle', id: 'after-failed' });
    await pod().logged({ callId: 'after-failed' });
    expect(linesOf('failed')).toHaveLength(1);
    expect(JSON.stringify(linesOf('failed'))).not.toContain('hush');
  });

  test("an error's message, stack and cause, and a line of the level error, have no credential", async () => {
    await pod().internal.call({ action: 'fail-with', id: 'leaky', json: 'no postgres://ann:hush@db/shop?sig=hush' });
    const shown = 'no postgres://REDACTED@db/shop?sig=REDACTED';
    const { error } = await pod().logged({ callId: 'leaky', message: 'The handler failed' });
    expect(error).toMatchObject({ message: shown, stack: expect.stringContaining(shown) });
    expect(linesOf('leaky')[0]).toMatchObject({ message: shown, password: 'REDACTED', tried: [{ url: shown }] });
    expect(JSON.stringify(linesOf('leaky'))).not.toContain('hush');
  });

  test.each([
    ['nightly', { 'ce-source': `${SCHEDULE_SOURCE}/shop/nightly` }],
    ['on-order', { 'ce-source': `${SCHEDULE_SOURCE}/shop/nightly`, [TRIGGER_HEADER]: 'on-order' }],
  ])("a failed event's line names the trigger %s", async (trigger, headers) => {
    await pod().internal.call({ action: 'fail', id: trigger, json: {}, headers: { ...EVENT_HEADERS, ...headers } });
    expect(await pod().logged({ callId: trigger })).toMatchObject({ method: 'POST', path: '/', trigger });
  });

  test('an answer of 500 or more is logged as a failure, and one below is not', async () => {
    for (const status of [499, 503]) {
      await pod().internal.call({ action: 'response', id: `s${status}`, json: { status } });
    }
    await pod().logged({ callId: 's503', level: 'error', message: 'The call failed', status: 503, path: '/' });
    expect(linesOf('s499')).toEqual([]);
  });

  test('logLevel leaves out lower lines, but not recordings', async () => {
    const recording = { samplePercent: 100, maxBodyBytes: 1 };
    const quiet = await new Pod(program, { config: { logLevel: 'warn', recording } }).ready();
    quiet.open('printing');
    await quiet.internal.call({ action: 'print', id: 'printing', json: 'a' });
    await quiet.internal.call({ action: 'log', id: 'logging', json: { message: 'a', fields: {} } });
    await quiet.logged({ callId: 'logging', message: 'Recorded a call' });
    expect(quiet.lines.map(({ level, message }) => `${level} ${message}`)).toEqual([
      'info Listening',
      'error complained',
      'info Recorded a call',
      'warn a',
      'error a',
      'info Recorded a call',
    ]);
  });

  test.each(['two words', 'x'.repeat(129)])('an unfit x-request-id is replaced', async (id) => {
    expect((await pod().internal.call({ action: 'fail', id })).json.callId).toMatch(/^[0-9a-f]{12}-\d+$/);
  });
}

export function metrics(program: Program): void {
  test('have a port of their own, which takes no call', async () => {
    const pod = await new Pod(program, { config: { routes: [{ trigger: 'all', path: '/' }] } }).ready();
    const scraper = new Client((await pod.logged({ message: 'Listening' })).metricsPort);
    await pod.internal.call();
    for (const headers of [{}, EVENT_HEADERS, { [REPLAY_HOST_HEADER]: 'a.test' }]) {
      expect((await scraper.call({ method: 'POST', headers })).status).toBe(403);
    }
    const text = await scraper.metric('cdk8s_fn_call_duration_seconds_count{function="probe"} 1');
    expect(text.match(/^cdk8s_fn_calls_total.*/gm)).toEqual([
      'cdk8s_fn_calls_total{function="probe",trigger="",code="200"} 1',
    ]);
  });

  test('say when the process started, which stays the same', async () => {
    const before = Date.now() / 1000;
    const pod = await new Pod(program).ready();
    const startTime = async () => {
      const { text } = await pod.internal.call({ path: RuntimePath.METRICS });
      return Number(/^cdk8s_fn_start_time_seconds (.+)$/m.exec(text)?.[1]);
    };
    const first = await startTime();
    expect(first).toBeGreaterThan(before - 1);
    expect(first).toBeLessThan(Date.now() / 1000 + 1);
    await pod.internal.call();
    expect(await startTime()).toBe(first);
  });

  test('count calls by trigger and status, and nothing that a caller chose', async () => {
    const pod = await new Pod(program, { config: { routes: [{ trigger: 'a"\\\n', path: '/users/{id}' }] } }).ready();
    for (const path of ['/users/1', '/users/2', '/unrouted']) await pod.public.call({ path });
    await pod.internal.call({ action: 'fail' });
    await pod.internal.call({ path: RuntimePath.READY });
    const held = pod.internal.call({ action: 'hold', id: 'held' });
    await pod.logged({ callId: 'held' });

    const lines = (await pod.internal.metric('cdk8s_fn_calls_in_flight{function="probe"} 1')).split('\n');
    const valuesOf = (name: string) =>
      lines.filter((line) => line.startsWith(name)).map((line) => Number(line.split(' ')[1]));
    expect(lines.filter((line) => line.startsWith('cdk8s_fn_calls_total'))).toEqual([
      'cdk8s_fn_calls_total{function="probe",trigger="a\\"\\\\\\n",code="200"} 2',
      'cdk8s_fn_calls_total{function="probe",trigger="",code="500"} 1',
    ]);
    expect(lines).toEqual(
      expect.arrayContaining([
        '# TYPE cdk8s_fn_calls_total counter',
        '# TYPE cdk8s_fn_call_duration_seconds histogram',
        'cdk8s_fn_call_duration_seconds_bucket{function="probe",le="300"} 3',
        'cdk8s_fn_call_duration_seconds_bucket{function="probe",le="+Inf"} 3',
        'cdk8s_fn_call_duration_seconds_count{function="probe"} 3',
      ]),
    );
    const buckets = valuesOf('cdk8s_fn_call_duration_seconds_bucket');
    expect(buckets).toEqual([...buckets].sort());
    expect(valuesOf('cdk8s_fn_call_duration_seconds_sum')[0]).toBeGreaterThan(0);
    expect((await pod.internal.call({ path: RuntimePath.METRICS })).headers['content-type']).toMatch(
      /^text\/plain; version=0.0.4/,
    );
    pod.open('held');
    await held;
  });
}
