import { Chart, Duration } from 'cdk8s';
import { Secret } from 'cdk8s-plus-27';
import { Channel, HttpSourceOptions, ITarget, Scaling, Source, Target, Trigger } from '../../src';
import { Define, errorsOf, fn, IMAGE, refuses, synth } from '../support/synth';

const host = 'shop.test';
const gateway = { name: 'edge', namespace: 'infra' };
const route = (chart: Chart, id: string, options: HttpSourceOptions, target: ITarget) =>
  new Trigger(chart, id, { source: Source.http({ host, ...options }), target });
const routed =
  (options: HttpSourceOptions, props = {}): Define =>
  (chart) =>
    route(chart, 'web', options, fn(chart, 'fn', props));
const toOne =
  (...routes: HttpSourceOptions[]): Define =>
  (chart) => {
    const target = fn(chart);
    routes.forEach((options, index) => route(chart, `r${index}`, options, target));
  };
const toEach =
  (...routes: HttpSourceOptions[]): Define =>
  (chart) =>
    routes.forEach((options, index) => route(chart, `r${index}`, options, fn(chart, `f${index}`)));

describe('an Ingress', () => {
  test('leads to the public port by the literal prefix, and the runtime is told the rest', () => {
    const cors = { origins: ['https://a.test'], maxAge: Duration.hours(1) };
    const { one, config } = synth((chart, app) =>
      routed({
        host: 'Shop.Test',
        path: '/users/{id}',
        methods: ['post', 'GET'],
        exact: true,
        cors,
        ingressClass: 'nginx',
        annotations: { a: 'b' },
        tlsSecret: Secret.fromSecretName(chart, 'tls', 'cert'),
      })(chart, app),
    );
    expect(one('Ingress').metadata.annotations).toEqual({ a: 'b' });
    expect(one('Ingress').spec).toEqual({
      ingressClassName: 'nginx',
      tls: [{ hosts: [host], secretName: 'cert' }],
      rules: [
        {
          host,
          http: {
            paths: [
              { path: '/users', pathType: 'Prefix', backend: { service: { name: 'fn', port: { number: 8081 } } } },
            ],
          },
        },
      ],
    });
    expect(config().routes).toEqual([
      {
        trigger: 'web',
        host,
        path: '/users/{id}',
        exact: true,
        methods: ['GET', 'POST'],
        cors: { origins: cors.origins, maxAgeSeconds: 3600 },
        https: true,
      },
    ]);
  });

  test('can take any host, an exact path and events', () => {
    const { one, config } = synth(
      routed({ host: undefined, anyHost: true, path: '/hook', exact: true, acceptEvents: true }),
    );
    expect(one('Ingress').spec.rules).toEqual([
      { http: { paths: [expect.objectContaining({ path: '/hook', pathType: 'Exact' })] } },
    ]);
    expect(config().routes).toEqual([{ trigger: 'web', path: '/hook', exact: true, events: true }]);
  });

  test("is in its target's namespace", () => {
    expect(
      synth((chart) => route(chart, 'web', {}, Target.fromService('old', { namespace: 'legacy', port: 8000 }))).one(
        'Ingress',
      ),
    ).toMatchObject({
      metadata: { namespace: 'legacy' },
      spec: { rules: [{ http: { paths: [{ backend: { service: { name: 'old', port: { number: 8000 } } } }] } }] },
    });
  });

  test('is shared by routes that it cannot tell apart, which the runtime gets most specific first', () => {
    const { one, config } = synth(
      toOne({ path: '/users', methods: ['POST'] }, { path: '/users/{id}' }, { path: '/users/{id}/orders' }),
    );
    expect(one('Ingress').metadata.name).toBe('r0');
    expect(config().routes.map(({ path }: any) => path)).toEqual(['/users/{id}/orders', '/users/{id}', '/users']);
  });

  test('that is shared can be patched through any of its triggers', () => {
    const { one } = synth((chart) => {
      const target = fn(chart);
      const triggers = ['PUT', 'POST', 'GET'].map((method) => route(chart, method, { methods: [method] }, target));
      triggers.forEach((trigger) => trigger.apiObjects[0].metadata.addAnnotation(trigger.name, 'seen'));
    });
    expect(one('Ingress', 'get').metadata.annotations).toEqual({ get: 'seen', post: 'seen', put: 'seen' });
  });

  test('of each function may differ by host, path or class', () => {
    const define = toEach(
      {},
      { path: '/a' },
      { path: '/a', exact: true },
      { host: '*.shop.test' },
      { ingressClass: 'private' },
    );
    expect(synth(define).all('Ingress')).toHaveLength(5);
  });
});

describe('an HTTPRoute', () => {
  test('matches each method, HEAD with GET, and the preflights for them', () => {
    const { spec } = synth(
      routed({ gateway: { ...gateway, listener: 'https' }, path: '/a', methods: ['GET'], cors: { origins: ['*'] } }),
    ).one('HTTPRoute');
    expect(spec).toMatchObject({ hostnames: [host], parentRefs: [{ ...gateway, sectionName: 'https' }] });
    expect(spec.rules[0].matches.map(({ method, headers }: any) => [method, headers?.[0].value])).toEqual([
      ['GET', undefined],
      ['HEAD', undefined],
      ['OPTIONS', 'GET'],
      ['OPTIONS', 'HEAD'],
    ]);
  });

  test('can lead each method to its own function, and enforce methods for an image', () => {
    expect(synth(toEach({ gateway, methods: ['GET'] }, { gateway, methods: ['POST'] })).all('HTTPRoute')).toHaveLength(
      2,
    );
    expect(synth(routed({ gateway, methods: ['PUT'] }, IMAGE)).one('HTTPRoute').spec.rules[0].backendRefs[0].port).toBe(
      80,
    );
  });

  test('splits by weight, and every function knows the route', () => {
    const { one, config } = synth((chart) =>
      route(
        chart,
        'web',
        { gateway, path: '/a' },
        Target.split([
          { target: fn(chart, 'old'), weight: 9 },
          { target: fn(chart, 'new'), weight: 0 },
          { target: Target.fromService('other'), weight: 1 },
        ]),
      ),
    );
    expect(
      one('HTTPRoute').spec.rules[0].backendRefs.map(({ name, port, weight }: any) => [name, port, weight]),
    ).toEqual([
      ['old', 8081, 9],
      ['new', 8081, 0],
      ['other', 80, 1],
    ]);
    expect(config('new').routes).toEqual(config('old').routes);
  });
});

test('a function under Serving gets one DomainMapping for a host', () => {
  const { one, all } = synth((chart) => {
    const target = fn(chart, 'fn', { scaling: Scaling.knative() });
    route(chart, 'b', { path: '/b' }, target);
    route(chart, 'a', { path: '/a' }, target);
  });
  expect(one('DomainMapping', host).spec).toEqual({
    ref: { apiVersion: 'serving.knative.dev/v1', kind: 'Service', name: 'fn', namespace: 'ns' },
  });
  expect(all('Ingress')).toEqual([]);
});

test('an image takes events beside requests only if its route accepts events', () => {
  const both =
    (options: HttpSourceOptions): Define =>
    (chart) => {
      const target = fn(chart, 'fn', IMAGE);
      route(chart, 'web', options, target);
      new Trigger(chart, 'nightly', { source: Source.schedule('@daily'), target });
    };
  expect(errorsOf(both({}))).toEqual([expect.stringMatching(/looks like an event.*`acceptEvents: true`/)]);
  expect(synth(both({ acceptEvents: true })).all('Ingress')).toHaveLength(1);
});

const splitting =
  (options: HttpSourceOptions, parts: (chart: Chart, app: any) => Array<[ITarget, number]>): Define =>
  (chart, app) =>
    route(chart, 'web', options, Target.split(parts(chart, app).map(([target, weight]) => ({ target, weight }))));

refuses({
  'no host': [routed({ host: undefined }), /either a `host`, or `anyHost: true`/],
  'a host and any host': [routed({ anyHost: true }), /either a `host`/],
  'a URL as the host': [routed({ host: 'https://shop.test' }), /no scheme, port or path/],
  'an address as the host': [routed({ host: '203.0.113.1' }), /set `anyHost`/],
  'an exact path with a trailing slash': [routed({ path: '/hook/', exact: true }), /cannot end in a slash/],
  'losing a patch to a shared Ingress': [
    (chart) => {
      const target = fn(chart);
      route(chart, 'write', { methods: ['POST'] }, target).apiObjects[0].metadata.addAnnotation('auth', 'on');
      route(chart, 'read', { methods: ['GET'] }, target);
    },
    /Ingress was patched, and is now shared with the trigger app\/read/,
  ],
  'a relative path': [routed({ path: 'users' }), /starts with "\/"/],
  "a parameter in Express's form": [routed({ path: '/users/:id' }), /"\/users\/\{id\}"/],
  'a parameter within a segment': [routed({ path: '/file-{id}.png' }), /a whole segment/],
  'one parameter twice': [routed({ path: '/{a}/{a}' }), /two parameters of one name/],
  'a glob': [routed({ path: '/api/*' }), /no wildcard/],
  dots: [routed({ path: '/a/../b' }), /proxies refuse/],
  'a query': [routed({ path: '/a?b=c' }), /Leave out any query/],
  'an unknown method': [routed({ methods: ['FETCH'] }), /`methods` has "FETCH"/],
  'no methods': [routed({ methods: [] }), /at least one method/],
  'an origin with a path': [routed({ cors: { origins: ['https://a.test/'] } }), /which no browser sends/],
  'credentials for every origin': [routed({ cors: { origins: ['*'], credentials: true } }), /List the origins/],
  'what nothing would enforce for an image': [
    routed({ path: '/{id}', methods: ['GET'], cors: { origins: ['*'] } }, IMAGE),
    /an Ingress cannot enforce the path "\/\{id\}" or `methods` or `cors`/,
  ],
  'a certificate on a gateway route': [
    (chart, app) => routed({ gateway, tlsSecret: Secret.fromSecretName(chart, 's', 's') })(chart, app),
    /Gateway holds the certificates/,
  ],
  'any host under Serving': [
    routed({ host: undefined, anyHost: true }, { scaling: Scaling.knative() }),
    /needs one full `host`/,
  ],
  'one route twice': [
    toEach({ path: '/u/{id}' }, { path: '/u/{name}', methods: ['GET'] }),
    /^\[app\/r1\] The route shop.test\/u\/\{name\} is also claimed by the trigger app\/r0/,
  ],
  'HEAD beside GET': [toOne({ methods: ['GET'] }, { methods: ['HEAD'] }), /also claimed/],
  'one route in two namespaces': [
    (chart, app) => {
      routed({})(chart, app);
      routed({})(new Chart(app, 'staging', { namespace: 'staging' }), app);
    },
    /^\[staging\/web\].*also claimed/,
  ],
  'two functions by method on an Ingress': [
    toEach({ methods: ['GET'] }, { methods: ['POST'] }),
    /A `gateway` can route by method/,
  ],
  'two functions that differ after a parameter': [
    toEach({ gateway, path: '/u/{id}/a' }, { gateway, path: '/u/{id}/b' }),
    /sees both as "\/u"/,
  ],
  'a shared Ingress with two sets of annotations': [
    toOne({ methods: ['GET'] }, { methods: ['PUT'], annotations: { auth: 'on' } }),
    /Make them the same/,
  ],
  'events on one proxy and not on another': [
    toOne({ ingressClass: 'a' }, { ingressClass: 'b', acceptEvents: true }),
    /cannot tell which proxy/,
  ],
  'a channel': [
    (chart) => route(chart, 'web', {}, Channel.fromName(chart, 'c', 'orders')),
    /cannot reach the channel "orders"/,
  ],
  'a URL': [(chart) => route(chart, 'web', {}, Target.fromUrl('https://example.com')), /cannot reach the address/],
  delivery: [
    (chart) => new Trigger(chart, 't', { source: Source.http({ host }), target: fn(chart), delivery: {} }),
    /Source.http cannot retry/,
  ],
  'a split on an Ingress': [splitting({}, (chart) => [[fn(chart), 1]]), /cannot split requests by weight/],
  'a split with no weight': [splitting({ gateway }, (chart) => [[fn(chart), 0]]), /Every weight/],
  'a split to Serving': [
    splitting({ gateway }, (chart) => [[fn(chart, 'fn', { scaling: Scaling.knative() }), 1]]),
    /not under Scaling.knative/,
  ],
  'a split over namespaces': [
    splitting({ gateway }, (chart) => [
      [fn(chart), 1],
      [Target.fromService('s', { namespace: 'far' }), 1],
    ]),
    /different namespaces/,
  ],
  'a split of 17': [
    splitting({ gateway }, () => Array.from({ length: 17 }, (_, index) => [Target.fromService(`s${index}`), 1])),
    /takes 16/,
  ],
});
