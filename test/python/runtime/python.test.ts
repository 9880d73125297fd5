import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { PYTHON } from './program';
import { AUTH_DIR, REPLAY_HOST_HEADER } from '../../../src/contract/auth';
import {
  ATTEMPT_HEADER,
  BATCH_TYPE,
  ORDER_BY_HEADER,
  PARTIAL_STATUS,
  SKIPPED_STATUS,
} from '../../../src/contract/batch';
import * as layout from '../../../src/contract/pod-layout';
import {
  DEFAULT_MEMORY_LIMIT_BYTES,
  MAX_ANSWER_BYTES,
  NAMESPACE_PLACEHOLDER,
  SCHEDULE_SOURCE,
  TIME_LEFT_HEADER,
  TRIGGER_HEADER,
} from '../../../src/contract/runtime-config';
import { scheduledJob } from '../../runtime/conformance/jobs';
import { type Files, Pod, type PodOptions, type Program } from '../../runtime/support/pod';
import { useSink } from '../../runtime/support/sink';

const withCode = (code: Files): Program => ({ ...PYTHON, code, entry: Object.keys(code)[0] });
const serve = (source: string, options?: PodOptions) => new Pod(withCode({ 'main.py': source }), options).ready();

const sink = useSink();
afterEach(Pod.stopAll);

test('the constants that it copies from the contract are the same', () => {
  const { INTERNAL_PORT, PUBLIC_PORT, CODE_DIR, CODE_ARCHIVE_FILE, PYTHON_PACKAGES_DIR } = layout;
  const script = 'import json, fn_config; print(json.dumps({k: v for k, v in vars(fn_config).items() if k.isupper()}))';
  const copied = execFileSync('python3', ['-B', '-c', script], {
    cwd: join(__dirname, '../../../dist/pod/python'),
    encoding: 'utf8',
  });
  expect(JSON.parse(copied)).toEqual({
    INTERNAL_PORT,
    PUBLIC_PORT,
    ADMIN_PORT: layout.ADMIN_PORT,
    METRICS_PORT: layout.METRICS_PORT,
    SCHEDULE_SOURCE,
    CODE_DIR,
    CODE_ARCHIVE_FILE,
    PYTHON_PACKAGES_DIR,
    NAMESPACE_PLACEHOLDER,
    DEFAULT_MEMORY_LIMIT_BYTES,
    AUTH_DIR,
    REPLAY_HOST_HEADER,
    TRIGGER_HEADER,
    TIME_LEFT_HEADER,
    MAX_ANSWER_BYTES,
    BATCH_TYPE,
    ATTEMPT_HEADER,
    ORDER_BY_HEADER,
    PARTIAL_STATUS,
    SKIPPED_STATUS,
  });
});

test('an entry in a subfolder imports its neighbours, the code folder and vendored packages, and runs once', async () => {
  const pod = await new Pod(
    withCode({
      'shop/main.py': `
import beside, top, vendored
from . import relative
print("loaded")
def handler(event, context):
    import shop.main
    return [beside.NAME, top.NAME, vendored.NAME, relative.NAME]`,
      'shop/beside.py': 'NAME = "beside"',
      'shop/relative.py': 'NAME = "relative"',
      'top.py': 'NAME = "top"',
      'site-packages/vendored/__init__.py': 'NAME = "vendored"',
    }),
  ).ready();
  expect((await pod.internal.call()).json).toEqual(['beside', 'top', 'vendored', 'relative']);
  expect(pod.lines.filter((line) => line.message === 'loaded')).toHaveLength(1);
});

test("a user's modules cannot shadow the standard library, and the log says so", async () => {
  const pod = await new Pod(
    withCode({
      'queue.py':
        'import colorsys\ndef handler(event, context):\n    context.publish("orders", type="a")\n    return colorsys.ONE_THIRD',
      'colorsys.py': 'raise ImportError',
      'stringprep.py': 'raise ImportError',
    }),
    { config: { publish: { orders: sink.url('/') } } },
  ).ready();
  expect((await pod.internal.call()).json).toBe(1 / 3);
  expect(
    pod.lines
      .filter((line) => line.level === 'warn')
      .map((line) => line.message)
      .sort(),
  ).toEqual([expect.stringContaining('not colorsys.py. Rename'), expect.stringContaining('not stringprep.py. Rename')]);
});

test('a handler with the wrong parameters fails at the start', async () => {
  const pod = new Pod(withCode({ 'main.py': 'def handler(event): pass' }));
  expect([await pod.exited, pod.lines[0].error.message]).toEqual([
    1,
    expect.stringContaining('handler(event, context)'),
  ]);
});

test('an async handler may hide behind a plain decorator, and top-level code may run a loop of its own', async () => {
  const pod = await serve(`
import asyncio
value = asyncio.run(asyncio.sleep(0, 7))
async def inner(event, context): return value
handler = lambda *arguments: inner(*arguments)`);
  expect((await pod.internal.call()).json).toBe(7);
});

test("Python's common types are sent as JSON, but not NaN", async () => {
  const pod = await serve(`
import dataclasses, datetime, decimal, uuid
@dataclasses.dataclass
class Order:
    day: datetime.date
    total: decimal.Decimal
    id: uuid.UUID
def handler(event, context):
    return float(event.data) if event.data else Order(datetime.date(2024, 1, 2), decimal.Decimal("1.10"), uuid.UUID(int=0))`);
  expect((await pod.internal.call()).json).toEqual({
    day: '2024-01-02',
    total: '1.10',
    id: '00000000-0000-0000-0000-000000000000',
  });
  expect((await pod.internal.call({ json: 'nan' })).status).toBe(500);
});

test('logging keeps its levels, and an unfinished print is not lost', async () => {
  const pod = await serve(`
import logging, sys
sys.stdout.reconfigure(line_buffering=True)
def handler(event, context):
    logging.debug("hidden")
    logging.getLogger("shop").warning("low on %s", "tea")
    print("no newline", end="")`);
  await pod.internal.call({ id: 'c1' });
  await pod.logged({ message: 'no newline', callId: 'c1' });
  expect(pod.lines.slice(1, -1)).toMatchObject([
    { level: 'warn', message: 'low on tea', logger: 'shop', callId: 'c1' },
  ]);
});

test.each(['def', 'async def'])('sys.exit in %s fails only its call', async (keyword) => {
  const pod = await serve(`import sys\n${keyword} handler(event, context): return event.data or sys.exit(3)`);
  expect([(await pod.internal.call()).status, (await pod.internal.call({ json: 1 })).status]).toEqual([500, 200]);
});

test.each([
  [0, 0],
  [3, 1],
])('sys.exit(%i) ends a job with %i', async (code, status) => {
  expect(
    await scheduledJob(withCode({ 'main.py': 'import sys\ndef handler(e, c): sys.exit(e.data)' }), '', code).exited,
  ).toBe(status);
});

test('a timeout cancels an async handler', async () => {
  const pod = await serve('import asyncio\nasync def handler(e, c): await asyncio.sleep(600)', {
    config: { timeoutMs: 50 },
  });
  expect((await pod.internal.call()).status).toBe(504);
  await pod.internal.metric('cdk8s_fn_calls_in_flight{function="probe"} 0');
});

test('SIGTERM ends a load that hangs', async () => {
  const pod = new Pod(withCode({ 'main.py': 'import time\nprint("loading")\nwhile True: time.sleep(0.01)' }));
  await pod.logged({ message: 'loading' });
  pod.kill('SIGTERM');
  expect([await pod.exited, pod.lines[1].error.message]).toEqual([1, 'Received SIGTERM while the code was loading']);
});

test('a client that sends nothing, or drips its headers, is cut off', async () => {
  const pod = await serve('import fn_server\nfn_server.HEAD_SECONDS = 0.1\ndef handler(e, c): pass', {
    config: { idleTimeoutMs: 100 },
  });
  const [silent, slow] = [pod.internal.wire(), pod.internal.wire('GET / HTTP/1.1\r\nx-a: ')];
  const drip = setInterval(() => slow.send('a'), 20);
  const received = await Promise.all([silent.closed, slow.closed]).finally(() => clearInterval(drip));
  expect(received).toEqual(['', '']);
});

test.each([
  [undefined, ['info', 'warn']],
  ['debug', ['debug', 'info', 'warn']],
  ['warn', ['warn']],
] as const)('with the logLevel %s, `logging` writes %j', async (logLevel, levels) => {
  const source = `
import logging
for level in (logging.DEBUG, logging.INFO, logging.WARNING):
    logging.getLogger("shop").log(level, "loading")
def handler(event, context): pass`;
  const pod = await serve(source, { config: { logLevel } });
  expect(pod.lines.filter(({ logger }) => logger === 'shop').map(({ level }) => level)).toEqual(levels);
});
