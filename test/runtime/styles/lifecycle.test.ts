import { join } from 'node:path';
import { RuntimePath } from '../../../src/contract/pod-layout';
import { RECORDING_MESSAGE } from '../../../src/contract/recording';
import type { RuntimeConfig } from '../../../src/contract/runtime-config';
import { BROKEN_OFF } from '../support/client';
import { NODE, Pod, readFiles } from '../support/pod';

function podOf(style: string, config: Partial<RuntimeConfig> = {}): Pod {
  const files = readFiles(join(__dirname, 'handlers', style));
  const entry = 'bundle.cjs';
  const code = { ...files, [entry]: files['handler.js'] ?? files['index.js'] };
  return new Pod(NODE, { code, config: { style, entry, handler: 'default', ...config } });
}

afterEach(Pod.stopAll);

test("the runtime's limits, metrics and recording hold", async () => {
  const recording = { samplePercent: 100, maxBodyBytes: 100 };
  const pod = await podOf('openfaas', { maxBodyBytes: 10, recording }).ready();
  expect((await pod.internal.call({ body: 'x'.repeat(11) })).status).toBe(413);
  const { text } = await pod.internal.call({ path: '/function/old.ns/a?b[c]=1' });
  expect(JSON.parse(text)).toMatchObject({ path: '/a', query: { b: { c: '1' } } });
  await pod.internal.call({ action: 'fail', id: 'failed' });
  expect((await pod.logged({ message: RECORDING_MESSAGE, callId: 'failed' })).recording.response).toMatchObject({
    status: 500,
    body: { text: 'no good' },
  });
  await pod.internal.metric('cdk8s_fn_calls_total{function="probe",trigger="",code="500"} 1');
});

test.each([
  ['fission', 'silent'],
  ['openfaas-classic', 'spin'],
])('a %s handler that never answers gets 504, and frees its slot', async (style, action) => {
  const pod = await podOf(style, { timeoutMs: 100 }).ready();
  expect((await pod.internal.call({ action })).status).toBe(504);
  await pod.internal.metric('cdk8s_fn_calls_in_flight{function="probe"} 0');
});

test('a failure midway breaks the connection', async () => {
  const pod = await podOf('fission').ready();
  await expect(pod.internal.call({ action: 'broken' })).rejects.toMatchObject(BROKEN_OFF);
  expect((await pod.logged({ message: 'The handler failed' })).error.message).toBe('midway');
});

test('classic calls beyond the limit of processes wait their turn, each with its own variables', async () => {
  const pod = await podOf('openfaas-classic').ready();
  const queries = Array.from({ length: 10 }, (_, index) => `n=${index}`);
  const answers = await Promise.all(queries.map((query) => pod.internal.call({ path: `/?${query}` })));
  expect(answers.map(({ text }) => JSON.parse(text).query)).toEqual(queries);
});

test("func's cors, readiness and shutdown hooks are called", async () => {
  const pod = await podOf('knative-func').ready();
  const statusOf = async (path: string) => (await pod.internal.call({ path })).status;
  const allowed = async (origin: string) =>
    (await pod.internal.call({ headers: { origin } })).headers['access-control-allow-origin'];
  expect([await allowed('https://shop.example.com'), await allowed('https://example.com')]).toEqual([
    'https://shop.example.com',
    undefined,
  ]);
  expect(await statusOf(RuntimePath.READY)).toBe(200);
  await pod.internal.call({ action: 'unready' });
  expect([await statusOf(RuntimePath.READY), await statusOf(RuntimePath.LIVE)]).toEqual([503, 200]);
  pod.kill('SIGTERM');
  expect(await pod.exited).toBe(0);
  expect(pod.lines.slice(-2).map(({ message }) => message)).toEqual(['shut down', 'Stopped']);
});

test('a missing export stops the pod, and names those that there are', async () => {
  const pod = podOf('kubeless', { handler: 'other' });
  expect(await pod.exited).toBe(1);
  expect(pod.lines[0].error.message).toContain(
    'exports no function named "other". The functions it exports: handler, old.',
  );
});
