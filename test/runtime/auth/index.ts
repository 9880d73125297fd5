import { cookies } from './cookies';
import { everyStyle } from './every-style';
import { jwt } from './jwt';
import { privateIssuers, slowIssuers } from './key-fetching';
import { expectRefusal, guarded, routesFor, untilStatus } from './support';
import { webhooks } from './webhooks';
import { type AuthConfig, CREDENTIAL_HEADERS, REPLAY_HOST_HEADER } from '../../../src/contract/auth';
import { Serving } from '../../../src/contract/pod-layout';
import { EVENT_HEADERS } from '../support/client';
import { Pod, type Program, usePod } from '../support/pod';

const keysIn = (secret: string): AuthConfig => ({ kind: 'api-key', secret });
const auth = keysIn('keys');
const [OLD, NEW] = ['old', 'new'].map((word) => word.padEnd(16, '!'));
const SHORT = 'fifteen-letters';
const secrets = {
  keys: { ada: 'the-long-key-of-ada\n', bob: 'the-long-key-of-bob', nobody: '', DEBUG: `${SHORT}\n` },
  rotating: { ada: OLD },
};
const asAda = { 'x-api-key': 'the-long-key-of-ada' };

/** How every runtime must guard a route. */
export function authConformance(program: Program): void {
  afterAll(Pod.stopAll);
  describe('API keys', () => apiKeys(program));
  describe('JWT', () => jwt(program));
  describe('JWT in a cookie', () => cookies(program));
  describe('a slow issuer', () => slowIssuers(program));
  describe('a private issuer', () => privateIssuers(program));
  describe('webhooks', () => webhooks(program));
  describe('in every style', () => everyStyle(program));
  describe('every way in', () => waysIn(program));
}

function apiKeys(program: Program): void {
  const routes = routesFor({ keys: auth, rotating: keysIn('rotating'), missing: keysIn('missing') });
  const pod = usePod(program, guarded(program, { config: { routes }, secrets, modules: ['auth'] }));

  test('a key comes in either header, and names its caller', async () => {
    const subjectOf = async (headers: {}) => (await pod().public.call({ path: '/keys', headers })).json.subject;
    expect(await subjectOf(asAda)).toBe('ada');
    expect(await subjectOf({ authorization: 'bearer the-long-key-of-bob' })).toBe('bob');
  });

  test('anything else gets 401, and is counted', async () => {
    const keys = [
      '',
      'ada',
      'the-long-key-of-ad',
      'the-long-key-of-adaa',
      'THE-LONG-KEY-OF-ADA',
      OLD,
      'é',
      ['the-long-key-of-ada', 'x'],
    ];
    for (const key of keys) await expectRefusal(pod(), 401, { path: '/keys', headers: { 'x-api-key': key } });
    await expectRefusal(pod(), 401, { path: '/keys?x-api-key=the-long-key-of-ada' });
    await pod().internal.metric('cdk8s_fn_calls_total{function="probe",trigger="keys",code="401"} 9');
    await pod().internal.metric('cdk8s_fn_calls_in_flight{function="probe"} 0');
  });

  test('a key under 16 characters lets nobody in, and the log names it once', async () => {
    await expectRefusal(pod(), 401, { path: '/keys', headers: { 'x-api-key': SHORT } });
    expect(pod().lines.filter(({ message }) => message.includes('"DEBUG" of the Secret "keys"'))).toHaveLength(1);
  });

  test('a body is not asked for until the key is known', async () => {
    const wire = pod().public.wire(
      'POST /keys HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n',
    );
    expect(await wire.until(/\r\n\r\n/)).toMatch(/^HTTP\/1.1 401/);
    wire.socket.destroy();
  });

  test('keys rotate with no restart, down to none', async () => {
    const using = (key: string) => ({ path: '/rotating', headers: { 'x-api-key': key } });
    expect((await pod().public.call(using(OLD))).status).toBe(200);
    pod().setSecret('rotating', { ada: NEW });
    await untilStatus(pod(), 200, using(NEW));
    await expectRefusal(pod(), 401, using(OLD));
    pod().setSecret('rotating', {});
    await untilStatus(pod(), 503, using(NEW));
  });

  test('a missing Secret gives 503, and the log names it once', async () => {
    await expectRefusal(pod(), 503, { path: '/missing', headers: asAda });
    expect(pod().lines.filter(({ message }) => message.includes('Secret "missing"'))).toHaveLength(1);
  });

  test.each([
    ['its module', { config: { routes }, modules: [] }],
    ['a kind that it knows', { config: { routes: routesFor({ a: { kind: 'new' } as any }) } }],
  ])('without %s, the pod does not start', async (_, options) => {
    expect(await new Pod(program, guarded(program, options)).exited).toBe(1);
  });
}

function waysIn(program: Program): void {
  const origin = 'https://shop.example.com';
  const routes = [
    { trigger: 'order', path: '/orders/{id}', auth, cors: { origins: [origin] }, events: true },
    { trigger: 'secure', path: '/secure', auth, https: true },
    { trigger: 'exact', path: '/hook', exact: true, auth },
    { trigger: 'open', path: '/admin/login' },
    { trigger: 'admin', path: '/admin', auth },
    { trigger: 'site', path: '/' },
  ];
  const recording = { samplePercent: 100, maxBodyBytes: 100 };
  const pod = usePod(program, guarded(program, { config: { routes, recording }, secrets }));

  test('a preflight passes, and a browser may read the refusal', async () => {
    const preflight = { origin, 'access-control-request-method': 'POST' };
    expect((await pod().public.call({ method: 'OPTIONS', path: '/orders/1', headers: preflight })).status).toBe(204);
    const { headers } = await expectRefusal(pod(), 401, { path: '/orders/1', headers: { origin } });
    expect(headers['access-control-allow-origin']).toBe(origin);
    await expectRefusal(pod(), 401, { method: 'OPTIONS', path: '/admin', headers: preflight });
  });

  test('an event, a replay and an encoded path need the credential too', async () => {
    await expectRefusal(pod(), 401, { path: '/orders/1', headers: EVENT_HEADERS, json: {} });
    await expectRefusal(pod(), 401, { path: '/admin', headers: { [REPLAY_HOST_HEADER]: 'a' } });
    await expectRefusal(pod(), 401, { path: '/%61dmin/users' });
    expect((await pod().public.call({ method: 'HEAD', path: '/admin' })).status).toBe(401);
  });

  test.each([
    '/ADMIN',
    '/%41dmin/users',
    '/admin#',
    '/admin;a/users',
    '/hook/',
    '/Orders/1',
    '/a/..;/admin',
    '//admin',
  ])('%s does not slip by through the open route', async (path) =>
    expect((await pod().public.call({ path })).status).toBe(400),
  );

  test.each(['/', '/About/', '/administrator', '/hook/more', '/admin/login', '/a;b'])('%s is open', async (path) => {
    expect((await pod().public.call({ path, headers: asAda })).json).toMatchObject({ subject: null });
  });

  test('a route with TLS sends plain HTTP there, whatever its credential', async () => {
    const over = (scheme: string) => ({
      path: '/secure/a%20b?c=1',
      headers: { ...asAda, host: 'shop.example.com:80', 'x-forwarded-proto': scheme },
    });
    expect(await pod().public.call(over('http'))).toMatchObject({
      status: 308,
      headers: { location: 'https://shop.example.com/secure/a%20b?c=1' },
    });
    expect((await pod().public.call(over('https'))).json.subject).toBe('ada');
    expect((await pod().public.call({ ...over('http'), path: '/admin' })).json.subject).toBe('ada');
    const replayed = { path: '/secure', headers: { 'x-forwarded-proto': 'http', [REPLAY_HOST_HEADER]: 'a' } };
    expect((await pod().internal.call(replayed)).status).toBe(200);
  });

  test('a call from inside has no caller, even when it asks to be routed', async () => {
    const request = { path: '/orders/7', headers: asAda };
    expect((await pod().internal.call(request)).json).toMatchObject({ subject: null, params: {} });
    const routed = await pod().internal.call({ ...request, headers: { ...asAda, [REPLAY_HOST_HEADER]: 'a' } });
    expect(routed.json).toMatchObject({ subject: null, params: { id: '7' } });
  });

  test('no credential reaches the log or a recording', async () => {
    const headers = Object.fromEntries(CREDENTIAL_HEADERS.map((name) => [name, 'the-long-key-of-ada']));
    await pod().public.call({ id: 'good', path: '/admin', headers });
    await pod().public.call({ id: 'bad', path: '/admin', headers: { 'x-api-key': 'the-long-key-of-eve' } });
    const recorded = async (callId: string) => (await pod().logged({ callId, message: 'Recorded a call' })).recording;
    expect([(await recorded('good')).passedAuth, (await recorded('bad')).passedAuth]).toEqual([true, undefined]);
    expect(JSON.stringify(pod().lines)).not.toContain('key-of');
  });

  test("under Knative Serving, each header that names the route's host leads to its guard", async () => {
    const host = 'shop.example.com';
    const config = {
      routes: [{ trigger: 'web', host, path: '/', auth }],
      publicHostHeader: Serving.MAPPED_HOST_HEADER,
    };
    const { internal } = await new Pod(program, guarded(program, { config, secrets })).ready();
    const inside = { host: 'probe.shop.svc.cluster.local' };
    for (const way of [
      { host },
      { ...inside, [Serving.MAPPED_HOST_HEADER]: host },
      { ...inside, 'x-forwarded-host': host },
    ]) {
      expect((await internal.call({ headers: { ...way, [REPLAY_HOST_HEADER]: host } })).status).toBe(401);
      expect((await internal.call({ path: '/_fn/metrics', headers: way })).status).toBe(401);
      expect((await internal.call({ headers: { ...way, ...asAda } })).json.subject).toBe('ada');
    }
    expect((await internal.call({ headers: inside })).json.subject).toBe(null);
  });
}
