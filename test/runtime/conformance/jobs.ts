import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { TRACEPARENT } from './publishing';
import { RuntimeEnv } from '../../../src/contract/runtime-config';
import { Pod, type PodOptions, type Program } from '../support/pod';
import { useSink } from '../support/sink';

const SCHEDULED = { specversion: '1.0', type: 'tick', source: '/nightly' };

export function scheduledJob(program: Program, action: string, data?: unknown, options: PodOptions = {}): Pod {
  const env = {
    ACTION: action,
    [RuntimeEnv.EVENT]: JSON.stringify({ ...SCHEDULED, data }),
    [RuntimeEnv.EVENT_ID]: 'nightly-1',
  };
  return new Pod(program, { ...options, args: ['job'], env: { ...env, ...options.env } });
}

export function jobs(program: Program): void {
  const sink = useSink();

  test.each([{ days: 7 }, undefined])('a schedule with the payload %j', async (data) => {
    const pod = scheduledJob(program, 'report', data);
    expect(await pod.exited).toBe(0);
    expect(pod.lines).toMatchObject([{ eventId: 'nightly-1' }, { message: 'The job succeeded' }]);
    expect(pod.lines[0].event).toEqual({
      id: 'nightly-1',
      type: 'tick',
      source: '/nightly',
      time: expect.any(String),
      extensions: {},
      data: data ?? null,
    });
  });

  test('a late run has the time for which it was scheduled, and one that was named by hand the present', async () => {
    const timeOf = async (name: string): Promise<string> => {
      const pod = scheduledJob(program, 'report', undefined, { env: { [RuntimeEnv.EVENT_ID]: name } });
      await pod.exited;
      return pod.lines[0].event.time;
    };
    expect(await timeOf('nightly-28928280')).toBe('2025-01-01T02:00:00.000Z');
    const start = Date.now();
    for (const name of ['nightly-20250101', 'nightly-99999999']) {
      const time = Date.parse(await timeOf(name));
      expect([time >= start, time <= Date.now()]).toEqual([true, true]);
    }
  });

  test('an event from a JobSink, whose trace it passes on', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'jobsink-'));
    const data = { alias: 'orders', event: { type: 'done' } };
    writeFileSync(join(folder, 'event'), JSON.stringify({ ...SCHEDULED, id: 'e9', traceparent: TRACEPARENT, data }));
    const config = { publish: { orders: sink.url('/') } };
    const pod = new Pod(program, { args: ['job'], config, env: { ACTION: 'publish', K_EVENT_PATH: folder } });
    const status = await pod.exited;
    rmSync(folder, { recursive: true });
    expect([status, pod.lines[0].eventId]).toEqual([0, 'e9']);
    expect(sink.received).toMatchObject([{ headers: { 'ce-type': 'done', traceparent: TRACEPARENT } }]);
  });

  test.each<[string, string, unknown, PodOptions, RegExp]>([
    ['a throw', 'fail', undefined, {}, /secret detail/],
    ['a throw in a generator', 'pieces', ['a', 'fail'], {}, /secret detail/],
    ['a failing Response', 'response', { status: 503 }, {}, /status 503/],
    ['code that does not load', 'echo', undefined, { code: {} }, /has no file/],
    ['no event', 'echo', undefined, { env: { [RuntimeEnv.EVENT]: undefined } }, /CDK8S_FN_EVENT is not set/],
  ])('%s exits with 1', async (_name, action, data, options, cause) => {
    const pod = scheduledJob(program, action, data, options);
    expect(await pod.exited).toBe(1);
    expect(pod.lines).toMatchObject([{ level: 'error', error: { message: expect.stringMatching(cause) } }]);
  });

  test('SIGTERM aborts the signal', async () => {
    const pod = scheduledJob(program, 'abortable');
    await pod.logged({ message: 'waiting' });
    pod.kill('SIGTERM');
    expect(await pod.exited).toBe(1);
    expect(pod.lines.map((line) => line.message)).toEqual(['waiting', 'aborted', 'The handler failed']);
  });

  test('a long log is written in full before the exit', async () => {
    const pod = scheduledJob(program, 'log', { message: 'x'.repeat(100_000), fields: {} });
    expect([await pod.exited, pod.lines.length]).toEqual([0, 5]);
  });
}
