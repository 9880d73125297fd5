import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ATTEMPT_HEADER, BATCH_TYPE, ORDER_BY_HEADER } from '../../../src/contract/batch';
import { RECORDING_MESSAGE } from '../../../src/contract/recording';
import { RuntimeEnv } from '../../../src/contract/runtime-config';
import { EVENT_HEADERS, type Request } from '../support/client';
import { Pod, type Program, usePod } from '../support/pod';
import { useSink } from '../support/sink';
import { useCollector } from '../tracing/collector';

const BY_SUBJECT = { [ORDER_BY_HEADER]: 'subject' };
const SKIPPED = { status: 424, reason: 'An earlier event of its key failed.' };

export const batchEntryOf = ({ folder }: Program): string => (folder === 'node' ? 'batches.cjs' : 'batches.py');

/** The letter of an id is the event's subject, and `-` stands for none. */
const eventOf = (id: string, members: object = {}) => ({
  specversion: '1.0',
  type: 'entry',
  source: '/shop',
  id,
  subject: id.startsWith('-') ? undefined : id[0],
  ...members,
});
const failing = (id: string, fail: string = 'no', isError = false) => eventOf(id, { data: { fail, isError } });
const batchOf = (json: unknown, headers: object = {}, action?: string): Request => ({
  action,
  json,
  headers: { 'content-type': BATCH_TYPE, ...headers },
});

export function batches(program: Program): void {
  const entry = batchEntryOf(program);
  const [collector, sink] = [useCollector(), useSink()];
  const routes = [
    { trigger: 'events', path: '/events', events: true },
    { trigger: 'api', path: '/api' },
  ];
  const pod = usePod(program, { config: { entry, routes } });
  const observed = usePod(program, () => ({
    modules: ['tracing'],
    config: {
      entry,
      replyType: 'booked',
      publish: { hub: sink.url('/') },
      delays: ['hub'],
      recording: { samplePercent: 100, maxBodyBytes: 4096, redact: ['ce-tenant'] },
    },
    env: {
      [RuntimeEnv.TRACING]: JSON.stringify({
        service: 'a',
        url: `${collector.endpoint()}/v1/traces`,
        samplePercent: 100,
      }),
    },
  }));
  let calls = 0;
  const call = async (request: Request, to = pod(), port: 'internal' | 'public' = 'internal') => {
    const callId = `b${++calls}`;
    const answer = await to[port].call({ ...request, id: callId });
    return { ...answer, callId, logged: (fields: object) => to.logged({ callId, ...fields }) };
  };
  const bookedBy = async ({ logged }: Awaited<ReturnType<typeof call>>): Promise<string[]> =>
    (await logged({ message: 'booked' })).booked.map(({ id }: { id: string }) => id);

  test('each event has its own data and attempt', async () => {
    const events = [
      eventOf('a1', { data: { n: 'é' } }),
      eventOf('a2', { datacontenttype: 'text/plain', data: 'text' }),
      eventOf('a3', { datacontenttype: 'application/octet-stream', data_base64: 'AP8=' }),
      eventOf('a4'),
    ];
    const { status, text, logged } = await call(batchOf(events, { [ATTEMPT_HEADER]: '3,1, 12' }));
    expect([status, text]).toEqual([202, '']);
    expect((await logged({ message: 'booked' })).booked).toEqual([
      { id: 'a1', attempt: 3, data: { n: 'é' } },
      { id: 'a2', attempt: 1, data: 'text' },
      { id: 'a3', attempt: 12, data: [0, 255] },
      { id: 'a4', data: null },
    ]);
  });

  test('a failed event is listed by its place and logged by its id, with no credential', async () => {
    const events = [failing('a1', 'postgres://ann:hush@db is down', true), eventOf('a2'), failing('a3', '')];
    const answer = await call(batchOf(events, { [ATTEMPT_HEADER]: '2,1,1' }));
    expect([answer.status, await bookedBy(answer)]).toEqual([207, ['a2']]);
    expect(answer.json.failed).toEqual([
      { index: 0, reason: expect.stringMatching(/^postgres:\/\/.*@db is down$/) },
      { index: 2, reason: 'The handler failed the event.' },
    ]);
    const line = await answer.logged({ eventId: 'a1' });
    expect(line).toMatchObject({ level: 'error', attempt: 2, error: { message: expect.stringContaining('is down') } });
    expect(answer.text + JSON.stringify(line)).not.toContain('hush');
  });

  test('in order, a loop passes over the later events of a failed key, and of no other', async () => {
    const events = [
      eventOf('a1'),
      failing('a2'),
      eventOf('b1'),
      eventOf('a3'),
      failing('-1'),
      eventOf('-2'),
      eventOf('a4'),
    ];
    const answer = await call(batchOf(events, BY_SUBJECT));
    expect(await bookedBy(answer)).toEqual(['a1', 'b1', '-2']);
    expect((await answer.logged({ message: 'booked' })).skipped).toEqual(['a3', 'a4']);
    expect(answer.json).toEqual({
      failed: [
        { index: 1, reason: 'no' },
        { index: 3, ...SKIPPED },
        { index: 4, reason: 'no' },
        { index: 6, ...SKIPPED },
      ],
    });
  });

  test('an event that cannot be read fails alone, and holds back its key', async () => {
    const broken = eventOf('a1', { datacontenttype: 'application/json', data_base64: 'ew==' });
    const answer = await call(batchOf([broken, null, eventOf('b1'), eventOf('a2'), eventOf('a3')], BY_SUBJECT));
    expect(await bookedBy(answer)).toEqual(['b1']);
    expect(answer.json.failed).toEqual([
      { index: 0, status: 400, reason: expect.stringContaining('not valid JSON') },
      { index: 1, status: 400, reason: expect.stringContaining('JSON object') },
      { index: 3, ...SKIPPED },
      { index: 4, ...SKIPPED },
    ]);
  });

  test.each<[string, Request, number]>([
    ['an empty batch calls no handler', batchOf([], {}, 'throw'), 202],
    ['nor does one with no readable event', batchOf([{}], {}, 'throw'), 207],
    ["one event's data cannot pose as a batch", batchOf([eventOf('a1')], EVENT_HEADERS), 415],
    ['a batch must be an array', batchOf({}), 400],
    ['a throw fails the whole batch', batchOf([failing('a1'), eventOf('b1')], {}, 'throw'), 500],
    ["Lambda's list of failures is not taken for a success", batchOf([eventOf('a1')], {}, 'lambda'), 500],
    ['nor is the return of a handler for single events', batchOf([eventOf('a1')], {}, 'single'), 500],
    ['a handler may be for both', batchOf([eventOf('a1')], {}, 'either'), 202],
    ['or need no event', batchOf([eventOf('a1')], {}, 'poke'), 202],
  ])('%s', async (_, request, status) => {
    expect((await call(request)).status).toBe(status);
  });

  test('failing an event after its call throws', async () => {
    await call(batchOf([eventOf('a1')], {}, 'keep'));
    const { logged } = await call({ action: 'fail-kept' });
    expect((await logged({ message: 'The handler failed' })).error.message).toMatch(/too late for the event a1/);
  });

  test.each<['internal' | 'public', string, string | undefined, number | null]>([
    ['internal', '/', '4', 4],
    ['internal', '/', undefined, null],
    ['internal', '/', '0', null],
    ['internal', '/', '1e3', null],
    ['public', '/events', '4', null],
    ['public', '/api', '4', null],
  ])('on the %s port at %s, the attempt %j is %j', async (port, path, sent, attempt) => {
    const headers = { ...EVENT_HEADERS, ...(sent && { [ATTEMPT_HEADER]: sent }) };
    const { logged } = await call({ action: 'attempt', method: 'POST', path, headers }, pod(), port);
    expect(await logged({ message: 'seen' })).toMatchObject({ attempt, isBatch: false });
  });

  test('a public request is never a batch', async () => {
    const send = (path: string) => call({ ...batchOf([eventOf('a1')], {}, 'attempt'), path }, pod(), 'public');
    expect(await send('/events')).toMatchObject({ status: 415, json: { error: expect.stringMatching(/one event a/) } });
    expect(await (await send('/api')).logged({ message: 'seen' })).toMatchObject({ isBatch: false });
  });

  test('metrics count the events of batches', async () => {
    const fresh = await new Pod(program, { config: { entry } }).ready();
    await call(batchOf([failing('a1'), eventOf('a2'), eventOf('b1'), eventOf('c1')], BY_SUBJECT), fresh);
    await call(batchOf([eventOf('a1'), eventOf('a2')], {}, 'throw'), fresh);
    const series = (result: string) => `cdk8s_fn_batch_events_total{function="probe",result="${result}"}`;
    const text = await fresh.internal.metric(`${series('failed')} 3`);
    expect(text).toContain(`${series('handled')} 2\n${series('failed')} 3\n${series('skipped')} 1\n`);
  });

  test('a reply has one id for one outcome, and goes with the failures', async () => {
    const whole = () => call(batchOf([eventOf('a1'), eventOf('b1')]), observed());
    const [first, again] = [await whole(), await whole()];
    const partial = await call(batchOf([eventOf('a1'), failing('b1')]), observed());
    expect(first).toMatchObject({ status: 200, json: { count: 2 }, headers: { 'ce-type': 'booked' } });
    expect(again.headers['ce-id']).toBe(first.headers['ce-id']);
    expect([partial.status, partial.headers['ce-type']]).toEqual([207, undefined]);
    expect(partial.json.reply).toMatchObject({
      specversion: '1.0',
      type: 'booked',
      source: '/functions/probe',
      data: { count: 1 },
    });
    expect(partial.json.reply.id).not.toBe(first.headers['ce-id']);
  });

  test('a generator can fail an event until it ends', async () => {
    const { json } = await call(batchOf([eventOf('a1')], {}, 'stream'), observed());
    expect(json).toMatchObject({ failed: [{ index: 0, reason: 'late' }], reply: { data: 'ab' } });
  });

  test("a batch's span links to its events, and continues only a trace that they all share", async () => {
    const parent = (trace: string, span: string) => ({ traceparent: `00-${trace.repeat(32)}-${span.repeat(16)}-01` });
    const spanOf = async (...events: object[]) => collector.ofCall((await call(batchOf(events), observed())).callId);
    const [mixed, shared] = await Promise.all([
      spanOf(eventOf('a1', parent('1', '2')), eventOf('a2', parent('3', '4')), failing('a3')),
      spanOf(eventOf('a1', parent('5', '6')), eventOf('a2', parent('5', '7'))),
    ]);
    expect(mixed).toMatchObject({
      links: ['12', '34'].map(([trace, span]) => ({ traceId: trace.repeat(32), spanId: span.repeat(16) })),
      attributes: { 'messaging.batch.message_count': 3, 'error.type': 'events_failed' },
    });
    expect([mixed.parentSpanId, shared.traceId, shared.status]).toEqual([undefined, '5'.repeat(32), undefined]);
  });

  test('publishing many is one span, which each event names unless it has a trace of its own', async () => {
    const own = `00-${'8'.repeat(32)}-${'9'.repeat(16)}-01`;
    const events = [{ type: 'a' }, { type: 'b', extensions: { traceparent: own } }];
    const { callId } = await call({ action: 'publish', json: { alias: 'hub', events } }, observed());
    const [span] = await collector.matching(({ name }) => name === 'publish hub', 1);
    expect(span).toMatchObject({
      parentSpanId: (await collector.ofCall(callId)).spanId,
      attributes: { 'messaging.batch.message_count': 2 },
    });
    expect(JSON.parse(sink.received[0].text)).toMatchObject([
      { traceparent: `00-${span.traceId}-${span.spanId}-01` },
      { traceparent: own },
    ]);
  });

  test('a recording hides in a batch what it hides in each event by itself', async () => {
    const form = Buffer.from('user=ann&password=hush').toString('base64');
    const events = [
      eventOf('a1', { tenant: 'hush', apitoken: 'hush', data: { password: 'hush', sku: 'tea' } }),
      eventOf('a2', { datacontenttype: 'text/plain', data: '{"password":"hush"}' }),
      eventOf('a3', { datacontenttype: 'application/x-www-form-urlencoded', data_base64: form }),
    ];
    const { logged } = await call(batchOf(events, { [ATTEMPT_HEADER]: '1,2,3', ...BY_SUBJECT }), observed());
    const { headers, body } = (await logged({ message: RECORDING_MESSAGE })).recording.request;
    const recorded = JSON.parse(body.text);
    expect(body.text + Buffer.from(recorded[2].data_base64, 'base64')).not.toContain('hush');
    expect([recorded[0].data.sku, headers[ATTEMPT_HEADER], headers[ORDER_BY_HEADER]]).toEqual([
      'tea',
      '1,2,3',
      'subject',
    ]);
  });

  test.each<[object[], number, string[]]>([
    [[eventOf('a1'), eventOf('b1')], 0, ['a1', 'b1']],
    [[eventOf('a1'), failing('b1'), eventOf('c1')], 1, ['a1']],
  ])('a job takes a batch, and stops and fails with its first failed event', async (events, status, ids) => {
    const folder = mkdtempSync(join(tmpdir(), 'batch-'));
    writeFileSync(join(folder, 'event'), JSON.stringify(events));
    const job = new Pod(program, { args: ['job'], config: { entry }, env: { K_EVENT_PATH: folder } });
    const exited = await job.exited;
    rmSync(folder, { recursive: true });
    expect([exited, job.lines[0].booked]).toEqual([status, ids.map((id) => ({ id, data: null }))]);
  });
}
