import { Testing } from 'cdk8s';
import { FISSION, FUNC, JSFUNCTION, KUBELESS, OPENFAAS, resources } from './fixtures';
import { evaluate, Files, importFiles, inFolder } from './support';
import { TestApp } from '../../src/testing';

let app: TestApp | undefined;
// The fixtures' channels and claim give warnings.
beforeAll(() => jest.spyOn(process.stderr, 'write').mockReturnValue(true));
afterAll(() => jest.restoreAllMocks());
afterEach(() => app?.stop());

async function start(files: Files, given: Record<string, Record<string, string>> = {}): Promise<TestApp> {
  const imported = await importFiles(files);
  const chart = inFolder(imported.write(), () => new (evaluate(imported.main).ShopChart)(Testing.app(), 'shop'));
  const entries = Object.entries(given).flatMap(([name, keys]) =>
    Object.entries(keys).map(([key, value]) => [`${name}.${key}`, value]),
  );
  return (app = await TestApp.start(chart, { secrets: Object.fromEntries(entries) }));
}

test('an OpenFaaS handler answers on its old route', async () => {
  const files = { ...OPENFAAS, 'stack.yml': OPENFAAS['stack.yml'].replace(/topic: .*/, '') };
  const running = await start(files, { 'greet-credentials': { DB_PASSWORD: 'a' }, api: { key: 'b' } });
  const response = await running.request('http://faas.example.com/function/greet', { body: { name: 'Ada' } });
  expect(response).toMatchObject({ status: 201, body: 'Hello Ada' });
});

test("a Fission handler gets its route's parameter", async () => {
  const running = await start(FISSION, {
    'get-user-credentials': { API_TOKEN: 'a' },
    db: { key: 'b' },
    flags: { key: 'c' },
  });
  expect(await running.request('http://api.example.com/users/7')).toMatchObject({ status: 200, body: 'user 7' });
});

test('a Kubeless handler answers its route and its schedule', async () => {
  const running = await start(KUBELESS, {
    'echo-credentials': { SECRET: 'a' },
    db: { user: 'b' },
    flags: { key: 'c' },
  });
  const response = await running.request('http://echo.example.com/say', { body: { word: 'hi' } });
  expect(response).toMatchObject({ status: 200, body: 'reply got hi' });
  expect((await running.fire('tick')).deliveries).toMatchObject([{ to: 'echo', succeeded: true }]);
});

test('a Kubeless export whose name is no identifier is called', async () => {
  const spec = { runtime: 'nodejs22', handler: 'app.say-hi', function: "exports['say-hi'] = () => 'hi';" };
  const running = await start({ 'a.yaml': resources('kubeless.io/v1beta1', ['Function', 'fn', spec]) });
  expect(await running.request('/function/fn')).toMatchObject({ status: 200, body: 'hi' });
});

test("a JSFunction answers a request, and gets its channel's events", async () => {
  const running = await start(JSFUNCTION);
  expect(await running.request('/function/listener')).toMatchObject({ status: 200, body: 'a request' });
  expect((await running.send('channel/listener', { type: 'test' })).deliveries.at(-1)).toMatchObject({
    trigger: 'listener-events',
    succeeded: true,
  });
});

test('a func handler answers on its host', async () => {
  const secrets = {
    'notify-credentials': { SMTP_URL: 'a' },
    mail: { user: 'b' },
    flags: { mode: 'c' },
    extra: { D: 'd' },
  };
  const running = await start(FUNC, secrets);
  const response = await running.request('http://notify.shop.apps.example.com/?copy=Bo', { body: { to: 'Ada' } });
  expect(response).toMatchObject({ status: 202, body: { to: 'Ada', copy: 'Bo' } });
});
