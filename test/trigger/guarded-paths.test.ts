import { Secret } from 'cdk8s-plus-27';
import {
  Auth,
  Channel,
  ChannelClass,
  Cluster,
  HandlerStyle,
  type HttpSourceOptions,
  type ITarget,
  JetStream,
  type JwtOptions,
  Source,
  Target,
  Trigger,
} from '../../src';
import { Router, takesMethod } from '../../src/runtime/server/router';
import { type Define, errorsOf, fn, IMAGE, refuses, synth } from '../support/synth';

const token = (options?: Partial<JwtOptions>) => Auth.jwt({ issuer: 'https://a.test', audience: 'shop', ...options });
const AUTHS: Record<string, Auth> = {
  user: token(),
  admin: token({ scopes: ['admin'] }),
  ada: token({ subjects: ['ada'] }),
  owner: token({ claims: { roles: 'owner' } }),
  partner: token({ issuer: 'https://b.test' }),
  none: Auth.none(),
};

/** A route is written as "HOST/PATH", with `$` after an exact path, and then its methods and the name of its `auth`. */
function optionsOf(route: string): HttpSourceOptions {
  const [address, ...words] = route.split(' ');
  const [, host, path, exact] = /^([^/]*)([^$]*)(\$?)$/.exec(address)!;
  const methods = words.filter((word) => !(word in AUTHS));
  return {
    ...(host ? { host: `${host}.test` } : { anyHost: true }),
    path,
    exact: exact !== '',
    methods: methods.length > 0 ? methods : undefined,
    auth: AUTHS[words.find((word) => word in AUTHS)!],
  };
}

type Targets = (chart: Parameters<Define>[0]) => ITarget[];

/** The last of the targets also gets the routes that are left over. */
const app =
  (routes: string[], targetsIn: Targets = (chart) => [fn(chart)]): Define =>
  (chart) => {
    Cluster.configure(chart, { gateway: { name: 'edge' } });
    const targets = targetsIn(chart);
    routes.forEach((route, index) => {
      const target = targets[index] ?? targets.at(-1);
      new Trigger(chart, `r${index}`, { source: Source.http(optionsOf(route)), target });
    });
  };
const styled =
  (handlerStyle: HandlerStyle): Targets =>
  (chart) => [fn(chart, 'fn', { handlerStyle })];
const channels =
  (...names: string[]): Targets =>
  (chart) => {
    const channelClass = ChannelClass.jetStream(new JetStream(chart, 'events'));
    return names.map((name) => {
      const channel = new Channel(chart, name, { channelClass });
      new Trigger(chart, `on-${name}`, { source: Source.channel(channel), target: fn(chart, `${name}-reader`) });
      return channel;
    });
  };

const OPEN = /^\[app\/r0\] The open route .* reaches paths that the trigger app\/r\d guards at .*Auth\.none\(\)/;
const WEAKER = /^\[app\/r0\] The route .* the trigger app\/r1 guards at .* lets other callers in/;

describe('an open route', () => {
  const reaching = [
    ['b/', 'a/admin user'],
    ['b/', 'a/ user'],
    ['b/health$', 'a/ user'],
    ['/', 'a/admin user'],
    ['a/', '/admin user'],
    ['*.a/', 'x.a/admin user'],
    ['x.a/', '*.a/admin user'],
    ['b/ADMIN', 'a/%61dmin user'],
    ['b/{page}', 'a/admin/users user'],
    ['b/users/me', 'a/users/{id} user'],
    ['a/users/me', 'a/users/{id}/secrets user'],
    ['a/public', 'a/{tenant}/admin user'],
    ['b/ HEAD', 'a/ GET user'],
    ['b/', 'a/admin user', 'b/admin GET user'],
    ['b/', 'a/admin user', 'b/admin$ user', 'b/admin/{page}$ user'],
  ];
  test.each(reaching.map((routes) => [routes]))('is refused in %j, unless it says Auth.none()', (routes) => {
    expect(errorsOf(app(routes))).toEqual([expect.stringMatching(OPEN)]);
    const { routes: written } = synth(app([`${routes[0]} none`, ...routes.slice(1)])).config();
    expect(written.filter(({ auth }: any) => !auth).map(({ trigger }: any) => trigger)).toEqual(['r0']);
  });

  test.each(
    [
      ['a/', 'a/admin user'],
      ['a/admin/login', 'a/admin user'],
      ['a/users/me', 'a/users/{id} user'],
      ['a/orders GET', 'a/orders POST user'],
      ['b/ GET', 'a/ POST PUT user'],
      ['b/public', 'a/admin user'],
      ['b/$', 'a/admin user'],
      ['b/health', 'a/ user', 'a/health'],
      ['b/', 'b/admin user', 'a/', 'a/admin user'],
    ].map((routes) => [routes]),
  )('is allowed in %j', (routes) => {
    expect(synth(app(routes)).config().routes).toHaveLength(routes.length);
  });

  test.each<[string, string[], Targets]>([
    ['another function', ['b/', 'a/ user'], (chart) => [fn(chart, 'b'), fn(chart, 'a')]],
    ['another channel', ['b/', 'a/ user'], channels('b', 'a')],
    ['an image', ['b/ none'], (chart) => [fn(chart, 'fn', IMAGE)]],
    ['OpenFaaS', ['a/', 'a/admin user'], styled(HandlerStyle.OPENFAAS)],
    ["OpenFaaS's prefix", ['a/function/f', 'a/function/f/admin user'], styled(HandlerStyle.OPENFAAS)],
    ['OpenFaaS and a parameter', ['a/{page}/public', 'a/admin user'], styled(HandlerStyle.OPENFAAS)],
    ['Fission, by method', ['a/list GET', 'a/add POST user'], styled(HandlerStyle.FISSION)],
  ])('is allowed with %s', (_, routes, targets) => {
    expect(synth(app(routes, targets)).all('HTTPRoute')).toHaveLength(routes.length);
  });

  refuses({
    'a split with the guarded function': [
      app(['b/', 'a/admin user'], (chart) => {
        const guarded = fn(chart);
        return [Target.split([guarded, fn(chart, 'next')].map((target) => ({ target, weight: 1 }))), guarded];
      }),
      OPEN,
    ],
    'a second way into a channel': [app(['b/', 'a/hooks user'], channels('hooks')), OPEN],
    "a way around OpenFaaS's prefix": [app(['a/', 'a/function/f/admin user'], styled(HandlerStyle.OPENFAAS)), OPEN],
    "a parameter that takes OpenFaaS's prefix": [
      app(['a/{page}/public', 'a/function/f/admin$ user'], styled(HandlerStyle.OPENFAAS)),
      OPEN,
    ],
    "a way through OpenFaaS's prefix": [app(['a/function/f', 'a/admin user'], styled(HandlerStyle.OPENFAAS)), OPEN],
    'Fission, whose handler gets the same paths from both': [
      app(['a/', 'a/admin user'], styled(HandlerStyle.FISSION)),
      /takes a route's prefix off/,
    ],
  });
});

test("in any app that synth accepts, the runtime's router opens no request that another host guards", () => {
  let seed = 1;
  const pick = <T>(...items: T[]): T => items[(seed = (seed * 48_271) % 2_147_483_647) % items.length];
  const randomRoute = () =>
    pick('', 'a', 'b', '*.a', 'x.a') +
    pick('/', '/p', '/q', '/{id}', '/p/q', '/p/{id}', '/{id}/q') +
    pick('', '', '$') +
    pick('', '', ' GET', ' POST') +
    pick('', ' user');
  const paths = ['/', '/p', '/q', '/z', '/p/q', '/p/z', '/q/q', '/z/q', '/z/z', '/p/q/z'];
  const hosts = ['a', 'b', 'x.a', 'y.a', 'z'].map((name) => `${name}.test`);
  const outcomes = { accepted: 0, bypassed: 0 };
  for (let run = 0; run < 150; run++) {
    const written = [randomRoute(), randomRoute(), randomRoute()];
    let router: Router;
    try {
      router = new Router(synth(app(written)).config().routes);
    } catch (error) {
      if (!/^Validation failed/.test((error as Error).message)) throw error;
      outcomes.bypassed += Number((error as Error).message.includes('The open route'));
      continue;
    }
    outcomes.accepted++;
    for (const [path, method] of paths.flatMap((each) => ['GET', 'POST', 'PUT'].map((verb) => [each, verb]))) {
      const chosen = hosts.flatMap(
        (host) => router.match(host, path).find(({ route }) => takesMethod(route, method)) ?? [],
      );
      const kinds = new Set(chosen.map(({ route }) => route.auth !== undefined));
      if (kinds.size > 1) throw new Error(`${method} ${path} is both open and guarded in ${written.join(', ')}`);
    }
  }
  expect(Math.min(outcomes.accepted, outcomes.bypassed)).toBeGreaterThan(20);
});

describe('a route with another guard', () => {
  test.each(
    [
      ['b/ user', 'a/admin admin'],
      ['b/ partner', 'a/admin user'],
      ['b/ user', 'a/ admin'],
      ['b/ user', 'a/ ada'],
      ['b/ user', 'a/ owner'],
      ['b/orders partner', 'a/orders POST user'],
    ].map((routes) => [routes]),
  )('is refused in %j', (routes) => {
    expect(errorsOf(app(routes))).toEqual([expect.stringMatching(WEAKER)]);
  });

  test.each(
    [
      ['a/ user', 'a/admin admin'],
      ['b/ admin', 'a/orders user', 'a/orders/{id}/refund admin'],
      ['b/ partner', 'a/ user'],
      ['b/me user', 'a/ admin'],
      ['b/ partner', 'b/admin partner', 'a/admin user'],
    ].map((routes) => [routes]),
  )('is allowed in %j', (routes) => {
    expect(synth(app(routes)).config().routes).toHaveLength(routes.length);
  });

  test('an API key and a token may guard the same paths', () => {
    const { config } = synth((chart) => {
      const auths = { a: AUTHS.user, b: Auth.apiKey(Secret.fromSecretName(chart, 'keys', 'keys')) };
      const target = fn(chart);
      for (const [name, auth] of Object.entries(auths)) {
        new Trigger(chart, name, { source: Source.http({ host: `${name}.localhost`, auth }), target });
      }
    });
    expect(config().routes.map(({ auth }: any) => auth.kind)).toEqual(['jwt', 'api-key']);
  });
});
