import { App, Chart } from 'cdk8s';
import { Secret } from 'cdk8s-plus-27';
import {
  Auth,
  Cluster,
  type ClusterOptions,
  type FunctionProps,
  type HttpSourceOptions,
  Scaling,
  Source,
  Trigger,
} from '../../src';
import { TestApp } from '../../src/testing';
import { type Define, fn, refuses, synth } from '../support/synth';

const auth = Auth.jwt({ issuer: 'https://login.example.com', audience: 'shop' });
const gateway = { name: 'edge' };
const KNATIVE = { scaling: Scaling.knative() };
type Options = HttpSourceOptions & { readonly hasSecret?: boolean };

const route =
  ({ hasSecret, ...options }: Options, cluster: ClusterOptions = {}, props?: Partial<FunctionProps>): Define =>
  (chart) => {
    Cluster.configure(chart, cluster);
    const tlsSecret = hasSecret ? Secret.fromSecretName(chart, 'certificate', 'tls') : undefined;
    const source = Source.http({ host: 'shop.example.com', tlsSecret, ...options });
    new Trigger(chart, 'web', { source, target: fn(chart, 'fn', props) });
  };

const NO_TLS = /`auth` and no TLS.*`tlsSecret`.*tlsInFront: true.*localhost/;

refuses({
  'a guarded Ingress with no TLS': [route({ auth }), NO_TLS],
  'one for any host': [route({ auth, host: undefined, anyHost: true }), NO_TLS],
  'one in a shared Ingress': [route({ auth }, { sharedIngress: true }), NO_TLS],
  'a host that only looks local': [route({ auth, host: 'localhost.example.com' }), NO_TLS],
  'a host that only ends like it': [route({ auth, host: 'notlocalhost' }), NO_TLS],
  'a guarded DomainMapping with no TLS': [route({ auth }, {}, KNATIVE), NO_TLS],
});

test.each<[string, boolean, Options, ClusterOptions?]>([
  ['a guarded route with a certificate', true, { auth, hasSecret: true }],
  ['an open route with a certificate', true, { hasSecret: true }],
  ['a guarded route on a Gateway', true, { auth, gateway }],
  ['an open route', false, {}],
  ['a route that is open on purpose', false, { auth: Auth.none() }],
  ['an open route on a Gateway', false, { gateway }],
  ['localhost', false, { auth, host: 'localhost' }],
  ['a name below localhost', false, { auth, host: '*.shop.localhost' }],
  ['a Gateway on localhost', false, { auth, gateway, host: 'shop.localhost' }],
  ['TLS in front', false, { auth }, { tlsInFront: true }],
  ['TLS in front, and a certificate', false, { auth, hasSecret: true }, { tlsInFront: true }],
  ['TLS in front of a Gateway', false, { auth, gateway }, { tlsInFront: true }],
])('for %s, that plain HTTP is redirected is %s', (...[, redirects, options, cluster]) => {
  expect(synth(route(options, cluster)).config().routes[0].https ?? false).toBe(redirects);
});

test("under Knative Serving, the redirect is its gateway's", () => {
  const { one } = synth(route({ auth, hasSecret: true }, {}, KNATIVE));
  expect(one('DomainMapping').metadata.annotations).toEqual({ 'networking.knative.dev/http-protocol': 'redirected' });
  expect(JSON.stringify(one('Service', 'fn').spec)).not.toContain('\\"https\\"');
  const inFront = synth(route({ auth }, { tlsInFront: true }, KNATIVE));
  expect(inFront.one('DomainMapping').metadata.annotations).toBeUndefined();
});

test('a local run serves a route with TLS over plain HTTP', async () => {
  const root = new App();
  const chart = new Chart(root, 'app', { namespace: 'ns' });
  route({ hasSecret: true })(chart, root);
  const app = await TestApp.start(chart);
  try {
    expect(await app.request('/')).toMatchObject({ status: 200, body: 1 });
  } finally {
    await app.stop();
  }
});
