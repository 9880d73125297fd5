import { join } from 'node:path';
import { RuntimePath } from '../../../src/contract/pod-layout';
import { RECORDING_MESSAGE } from '../../../src/contract/recording';
import type { RuntimeConfig } from '../../../src/contract/runtime-config';
import { type Files, Pod, readFiles } from '../../runtime/support/pod';
import { PYTHON } from '../runtime/program';

function podOf(style: string, handler: string, code: Files, config: Partial<RuntimeConfig> = {}): Pod {
  const entry = Object.keys(code).find((name) => /^(handler|main|func)\.py$/.test(name));
  return new Pod(PYTHON, { code, config: { style, entry, handler, ...config } });
}

const handlers = (folder: string) => readFiles(join(__dirname, 'handlers', folder));

afterEach(Pod.stopAll);

test("the runtime's limits, logs and recording hold", async () => {
  const recording = { samplePercent: 100, maxBodyBytes: 100 };
  const pod = await podOf('openfaas', 'handle', handlers('openfaas'), { maxBodyBytes: 10, recording }).ready();
  expect((await pod.internal.call({ body: 'x'.repeat(11) })).status).toBe(413);
  expect((await pod.internal.call({ path: '/function/old.ns/a' })).json.path).toBe('/a');
  await pod.internal.call({ action: 'tuple', id: 'gone' });
  expect((await pod.logged({ message: RECORDING_MESSAGE, callId: 'gone' })).recording.response).toMatchObject({
    status: 410,
    body: { text: 'gone' },
  });
  await pod.internal.call({ action: 'raise', id: 'raised' });
  expect((await pod.logged({ level: 'error', callId: 'raised' })).error.name).toBe('ZeroDivisionError');
});

test('a classic process is ended at the timeout', async () => {
  const pod = await podOf('openfaas-classic', 'handle', handlers('openfaas-classic'), { timeoutMs: 100 }).ready();
  expect((await pod.internal.call({ action: 'sleep' })).status).toBe(504);
  await pod.internal.metric('cdk8s_fn_calls_in_flight{function="probe"} 0');
});

test("func's handler is cancelled at the timeout, and its hooks are the pod's", async () => {
  const pod = await podOf('knative-func', 'new', handlers('knative-func/function'), { timeoutMs: 300 }).ready();
  const statusOf = async (path: string) => (await pod.internal.call({ path })).status;
  expect((await pod.internal.call({ action: 'sleep', id: 'slow' })).status).toBe(504);
  await pod.logged({ message: 'cancelled', callId: 'slow' });
  expect(await statusOf(RuntimePath.READY)).toBe(200);
  await pod.internal.call({ action: 'silent' });
  expect([await statusOf(RuntimePath.READY), await statusOf(RuntimePath.LIVE)]).toEqual([503, 200]);
  pod.kill('SIGTERM');
  expect(await pod.exited).toBe(0);
  expect(pod.lines.slice(-2).map(({ message }) => message)).toEqual(['stopped', 'Stopped']);
});

test.each([
  ['from flask import no_such_thing', /no_such_thing/],
  ['def main(context): pass', /main in main.py must take no arguments. Write it as main\(\)/],
])('%s stops the pod, and says why', async (source, message) => {
  const pod = podOf('fission', 'main', { 'main.py': source });
  expect(await pod.exited).toBe(1);
  expect(pod.lines[0].error.message).toMatch(message);
});

test('a Flask among the packages is used in place of the stand-in, through WSGI', async () => {
  const flask = `
from types import SimpleNamespace
request = SimpleNamespace()
class Flask:
    def __init__(self, name, **options): self.config = {}
    def before_request(self, hook): self.hook = hook
    def make_response(self, value): return value
    def __call__(self, environ, start_response):
        request.environ = environ
        start_response("201 CREATED", [("Content-Type", "text/plain")])
        return [self.hook(), environ["wsgi.input"].read()]`;
  const main = 'from flask import request\ndef main(): return request.environ["HTTP_X_ACTION"].encode()';
  const pod = await podOf('fission', 'main', { 'main.py': main, 'site-packages/flask.py': flask }).ready();
  expect(await pod.internal.call({ action: 'a', body: 'b' })).toMatchObject({ status: 201, text: 'ab' });
});
