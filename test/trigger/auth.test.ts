import { App, Chart } from 'cdk8s';
import { Secret } from 'cdk8s-plus-27';
import {
  Auth,
  Channel,
  ChannelClass,
  Code,
  JetStream,
  HandlerStyle,
  type HttpSourceOptions,
  type ITarget,
  type JwtOptions,
  Scaling,
  Source,
  Target,
  Trigger,
  WebhookScheme,
} from '../../src';
import { replay } from '../../src/runner';
import { TestApp } from '../../src/testing';
import { certificateIn, selfSigned } from '../runtime/auth/certificate';
import { bearer, ecKey, jwkOf, useIssuers } from '../runtime/auth/issuer';
import { type Define, fn, IMAGE, refuses, synth } from '../support/synth';

const host = 'shop.localhost';
const BARE_IMAGE = { ...IMAGE, code: Code.fromImage('example.com/app:1', { runtimeSidecar: false }) };
const JWT = { issuer: 'https://login.example.com', audience: 'shop' };
const keys = (chart: Chart, name = 'keys') => Secret.fromSecretName(chart, `secret${chart.node.children.length}`, name);
const route = (chart: Chart, target: ITarget, options: HttpSourceOptions, id = 'web') =>
  new Trigger(chart, id, { source: Source.http({ host, ...options }), target });
const filesOf = ({ one }: ReturnType<typeof synth>, pod: any) =>
  pod.volumes[1].projected.sources.flatMap(({ configMap }: any) => Object.keys(one('ConfigMap', configMap.name).data));

test.each([
  ['autoscaled', Scaling.autoscaled(), 'Deployment'],
  ['fixed', Scaling.fixed(2), 'Deployment'],
  [
    'KEDA',
    Scaling.keda({
      min: 1,
      scalers: [{ type: 'prometheus', metadata: { serverAddress: 'http://prometheus', query: 'up', threshold: '1' } }],
    }),
    'Deployment',
  ],
  ['Knative', Scaling.knative(), 'Service'],
])('%s pods get the route, the module and the Secret', (_, scaling, kind) => {
  const result = synth((chart) => route(chart, fn(chart, 'fn', { scaling }), { auth: Auth.apiKey(keys(chart)) }));
  const pod = result.one(kind, 'fn').spec.template.spec;
  expect(JSON.stringify(pod.containers[0].env)).toContain(
    JSON.stringify('"auth":{"kind":"api-key","secret":"keys"}').slice(1, -1),
  );
  expect(filesOf(result, pod)).toEqual(['runtime.cjs', 'auth.cjs']);
  const { name, secret } = pod.volumes.at(-1);
  expect(secret).toEqual({ secretName: 'keys', optional: true });
  expect(pod.containers[0].volumeMounts).toContainEqual({ name, mountPath: '/var/cdk8s-fn/auth/keys', readOnly: true });
});

test('each module and Secret is mounted once, and only where it is used', () => {
  const result = synth((chart) => {
    route(chart, fn(chart, 'open'), {}, 'to-open');
    const target = fn(chart, 'fn', { handlerStyle: HandlerStyle.FETCH });
    route(chart, target, { path: '/a', auth: Auth.jwt(JWT) }, 'a');
    route(chart, target, { path: '/b', auth: Auth.apiKey(keys(chart)) }, 'b');
    route(chart, target, { path: '/c', auth: Auth.webhook(WebhookScheme.STRIPE, keys(chart)) }, 'c');
  });
  expect(filesOf(result, result.pod())).toEqual(['runtime.cjs', 'adapter.cjs', 'auth.cjs', 'jwt.cjs']);
  expect(result.pod().volumes.filter(({ secret }: any) => secret)).toHaveLength(1);
  expect(result.pod('open').volumes.map(Object.keys).flat()).not.toContain('projected');
});

const withJwt =
  (options: Partial<JwtOptions>): Define =>
  (chart) =>
    route(chart, fn(chart), { auth: Auth.jwt({ ...JWT, ...options }) });
const auth = Auth.jwt(JWT);
const gateway = { name: 'gateway' };

test.each(['http://keycloak.auth.svc:8080/realms/a', 'http://localhost:9000', 'http://dex'])(
  '%s may be the issuer',
  (issuer) => {
    expect(synth(withJwt({ issuer })).config().routes[0].auth.issuer).toBe(issuer);
  },
);

const GITHUB = 'https://token.actions.githubusercontent.com';

test.each<[Partial<JwtOptions>, object]>([
  [{ issuer: GITHUB, subjects: ['repo:acme/shop:*'] }, { subjects: ['repo:acme/shop:*'] }],
  [{ issuer: GITHUB, claims: { repository: 'acme/shop' } }, { claims: { repository: ['acme/shop'] } }],
  [{ issuer: `${GITHUB}/acme` }, {}],
  [{ claims: { roles: ['a', 'b'], verified: true } }, { claims: { roles: ['a', 'b'], verified: ['true'] } }],
])('%j says whose tokens count', (options, expected) => {
  expect(synth(withJwt(options)).config().routes[0].auth).toEqual({ kind: 'jwt', ...JWT, ...options, ...expected });
});

test("a cookie, a proxy and an authority's certificate reach the pod, and its private key does not", () => {
  const pem = selfSigned('login.test');
  const options = { cookie: '__Host-id', proxy: 'http://proxy.infra:3128' };
  const { routes } = synth(withJwt({ ...options, certificateAuthority: pem })).config();
  expect(routes[0].auth).toEqual({ kind: 'jwt', ...JWT, ...options, certificateAuthority: certificateIn(pem) });
});

refuses({
  'a cookie with its value': [withJwt({ cookie: 'id=hunter2' }), /^(?!.*hunter2).*only the name of a cookie/],
  'an authority by its path': [withJwt({ certificateAuthority: 'ca.crt' }), /text of certificates in PEM/],
  'a proxy with a password': [withJwt({ proxy: 'http://a:hunter2@proxy' }), /^(?!.*hunter2).*HTTPS_PROXY/],
  'a SOCKS proxy': [withJwt({ proxy: 'socks5://proxy' }), /`auth.proxy` .* an address such as/],
  'an image with no sidecar': [(chart) => route(chart, fn(chart, 'fn', BARE_IMAGE), { auth }), /nothing has checked/],
  'an image under Serving': [
    (chart) => route(chart, fn(chart, 'fn', { ...IMAGE, scaling: Scaling.knative() }), { auth }),
    /nothing has checked/,
  ],
  'a Service': [(chart) => route(chart, Target.fromService('old'), { auth }), /nothing has checked/],
  'a split with an image that has no sidecar': [
    (chart) => {
      const parts = [fn(chart), fn(chart, 'b', BARE_IMAGE)].map((target) => ({ target, weight: 1 }));
      return route(chart, Target.split(parts), { auth, gateway });
    },
    /nothing has checked/,
  ],
  'one route that is open through one proxy and guarded through another': [
    (chart) => {
      const target = fn(chart);
      route(chart, target, {}, 'a');
      route(chart, target, { auth, gateway }, 'b');
    },
    /cannot tell which proxy/,
  ],
  'what is no Auth': [(chart) => route(chart, fn(chart), { auth: JWT as any }), /`auth` .* an Auth/],
  'no audience': [withJwt({ audience: undefined }), /audience/],
  'an issuer over plain HTTP': [withJwt({ issuer: 'http://login.example.com' }), /must be an https/],
  'keys over plain HTTP': [withJwt({ jwksUrl: 'http://127.0.0.1.example.com/keys' }), /must be an https/],
  'no subject in the list': [withJwt({ subjects: [] }), /at least one subject/],
  'any subject': [withJwt({ subjects: ['*'] }), /may end in ":\*"/],
  'a wildcard that ends inside a name': [withJwt({ subjects: ['repo:acme*'] }), /may end in ":\*"/],
  'a claim with no value': [withJwt({ claims: { roles: [] } }), /`auth.claims.roles` .* at least one value/],
  'a claim from an unset variable': [withJwt({ claims: { azp: undefined as any } }), /`auth.claims.azp` is missing/],
  'anyone on GitHub': [withJwt({ issuer: GITHUB }), /Anyone can get a token from GitHub Actions.*`subjects`/],
  "anyone's main branch": [withJwt({ issuer: GITHUB, claims: { ref: 'refs/heads/main' } }), /Anyone can get/],
  "anyone's repository": [withJwt({ issuer: GITHUB, subjects: ['repo:acme/*', 'repo:*'] }), /Anyone can get/],
  'anyone with a scope': [withJwt({ issuer: 'https://accounts.google.com/', scopes: ['a'] }), /from Google/],
  'Google by its bare name': [
    withJwt({ issuer: 'accounts.google.com', jwksUrl: 'https://www.googleapis.com/oauth2/v3/certs' }),
    /from Google/,
  ],
  'anyone on GitLab': [withJwt({ issuer: 'https://gitlab.com' }), /from GitLab/],
  'two scopes in one': [withJwt({ scopes: ['a b'] }), /one scope/],
  'an unknown option': [withJwt({ roles: ['a'] } as any), /has no `roles`/],
  'an unknown scheme': [
    (chart) => route(chart, fn(chart), { auth: Auth.webhook('gitlab' as any, keys(chart)) }),
    /WebhookScheme.GITHUB/,
  ],
  'a Secret in another namespace': [
    (chart, app) =>
      route(chart, fn(chart), { auth: Auth.apiKey(new Secret(new Chart(app, 'b', { namespace: 'b' }), 's')) }),
    /must be in "ns"/,
  ],
});

describe.each(['its own code', 'a fake'])('in a TestApp, with %s', (kind) => {
  const issuers = useIssuers();
  const key = ecKey('a');
  let app: TestApp;
  beforeAll(async () => {
    issuers.publish('main', [jwkOf(key)]);
    const chart = new Chart(new App(), 'app', { namespace: 'ns' });
    const code = Code.fromInline('exports.handler = ({ http }) => ({ subject: http.auth?.subject });');
    const target = fn(chart, 'fn', { code });
    route(chart, target, { path: '/keys', auth: Auth.apiKey(keys(chart)) }, 'a');
    route(chart, target, { path: '/unset', auth: Auth.apiKey(keys(chart, 'unset')) }, 'b');
    route(chart, target, { path: '/jwt', auth: Auth.jwt({ ...JWT, issuer: issuers.url('main') }) }, 'c');
    route(chart, target, {}, 'd');
    const hooks = new Channel(chart, 'hooks', { channelClass: ChannelClass.jetStream(new JetStream(chart, 'events')) });
    route(chart, hooks, { path: '/hooks', auth: Auth.apiKey(keys(chart)) }, 'e');
    new Trigger(chart, 'on-hook', { source: Source.channel(hooks), target });
    app = await TestApp.start(chart, {
      secrets: { 'keys.ada': 'the-long-key-of-ada', DEBUG: '1' },
      fakes: kind === 'a fake' ? { fn: ({ http }) => ({ subject: http.auth?.subject }) } : {},
    });
  });
  afterAll(() => app.stop());

  test('a route is guarded', async () => {
    const answers = [
      await app.request('/keys', { headers: { 'x-api-key': 'the-long-key-of-ada' } }),
      await app.request('/jwt', { headers: bearer(await issuers.sign('main', key, 'ES256')) }),
    ];
    expect(answers.map(({ body }) => body)).toEqual([{ subject: 'ada' }, { subject: 'ada' }]);
    const statuses = await Promise.all(
      ['/keys', '/jwt', '/KEYS'].map(async (path) => (await app.request(path)).status),
    );
    expect(statuses).toEqual([401, 401, 400]);
  });

  test('so is a route into a durable channel', async () => {
    expect(await app.request('/hooks', { body: {} })).toMatchObject({ status: 401, deliveries: [] });
    const { status, deliveries } = await app.request('/hooks', {
      body: {},
      headers: { 'x-api-key': 'the-long-key-of-ada' },
    });
    expect([status, deliveries.at(-1)!.to]).toEqual([202, 'fn']);
  });

  test('a value that was given for another use is no key', async () => {
    expect((await app.request('/unset', { headers: { 'x-api-key': '1' } })).status).toBe(503);
  });
});

test('a replay needs no credential, and has a caller only with one', async () => {
  const chart = new Chart(new App(), 'app', { namespace: 'ns' });
  const code = Code.fromInline('exports.handler = ({ http }) => `${http.params.id} ${http.auth?.subject}`;');
  route(chart, fn(chart, 'fn', { code, recording: {} }), { path: '/orders/{id}', auth: Auth.apiKey(keys(chart)) });
  const app = await TestApp.start(chart, { secrets: { 'keys.ada': 'the-long-key-of-ada' } });
  const again = async (key: string, headers?: Record<string, string>) => {
    const { logs } = await app.request('/orders/7', { headers: { 'x-api-key': key } });
    const recording: any = logs.findLast(({ fields }) => fields.recording)!.fields.recording;
    const url = `http://localhost:${(app as any).port}`;
    return (await replay(undefined, { id: recording.id, saved: JSON.stringify(recording), url, headers })).response;
  };
  try {
    expect(await again('the-long-key-of-ada')).toMatchObject({ status: 200, body: { text: '7 undefined' } });
    expect(await again('the-long-key-of-ada', { 'X-Api-Key': 'the-long-key-of-ada' })).toMatchObject({
      body: { text: '7 ada' },
    });
    expect(await again('the-long-key-of-ada', { cookie: 'theme=dark' })).toMatchObject({ status: 200 });
    expect(await again('the-long-key-of-ada', { cookie: 'id=eyJhbGci' })).toMatchObject({ status: 401 });
    expect(await again('wrong')).toMatchObject({ status: 401 });
  } finally {
    await app.stop();
  }
});
