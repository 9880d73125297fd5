import { TRACEPARENT } from './publishing';
import { RuntimePath } from '../../../src/contract/pod-layout';
import { EVENT_HEADERS } from '../support/client';
import { Pod, type Program, usePod } from '../support/pod';

export function logs(program: Program): void {
  const pod = usePod(program);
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

  test.each(['two words', 'x'.repeat(129)])('an unfit x-request-id is replaced', async (id) => {
    expect((await pod().internal.call({ action: 'fail', id })).json.callId).toMatch(/^[0-9a-f]{12}-\d+$/);
  });
}

export function metrics(program: Program): void {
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
