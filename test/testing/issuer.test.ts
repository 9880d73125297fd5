import { generateKeyPairSync } from 'node:crypto';
import { SignJWT } from 'jose';
import { Auth, Channel, ChannelClass, Cluster, JetStream, type JwtOptions, Source, Trigger } from '../../src';
import type { TestAppOptions } from '../../src/testing';
import { inline, start } from '../local/support';
import { fn } from '../support/synth';

// A JWT issuer that is a function of the same app.

const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
const SERVICE = 'http://login.ns.svc.cluster.local';
const PUBLIC = 'https://login.localhost';

const code = inline(`({ http }) => http.path === '/keys'
  ? { keys: [${JSON.stringify(publicKey.export({ format: 'jwk' }))}] }
  : { issuer: process.env.ISSUER, jwks_uri: process.env.ISSUER + '/keys' }`);

function startWith(jwt: Pick<JwtOptions, 'issuer' | 'jwksUrl'>, options?: TestAppOptions, callsItself = jwt.issuer) {
  return start((chart) => {
    Cluster.configure(chart, { tlsInFront: true });
    const login = fn(chart, 'login', { code, env: { ISSUER: callsItself } });
    new Trigger(chart, 'sign-in', {
      source: Source.http({ host: 'login.localhost', auth: Auth.none() }),
      target: login,
    });
    const auth = Auth.jwt({ ...jwt, audience: 'shop' });
    const targets = {
      api: fn(chart, 'api', { code: inline('({ http }) => http.auth.subject') }),
      hub: new Channel(chart, 'hub', { channelClass: ChannelClass.jetStream(new JetStream(chart, 'events')) }),
    };
    new Trigger(chart, 'on-hub', { source: Source.channel(targets.hub), target: targets.api });
    for (const [id, target] of Object.entries(targets)) {
      new Trigger(chart, `to-${id}`, { source: Source.http({ host: 'shop.localhost', path: `/${id}`, auth }), target });
    }
  }, options);
}

async function from(iss: string) {
  const token = new SignJWT({ iss, aud: 'shop', sub: 'ada' })
    .setProtectedHeader({ alg: 'ES256' })
    .setExpirationTime('5m');
  return { method: 'POST', headers: { authorization: `Bearer ${await token.sign(privateKey)}` } };
}

test.each([
  ['its Service', { issuer: SERVICE }],
  ['its HTTP trigger', { issuer: PUBLIC }],
  ['a jwksUrl', { issuer: 'urn:shop', jwksUrl: `${SERVICE}/keys` }],
])('a function and a hub take tokens from an issuer that is named by %s', async (_, jwt) => {
  const app = await startWith(jwt);
  expect(await app.request('/api', await from(jwt.issuer))).toMatchObject({ status: 200, body: 'ada' });
  expect(await app.request('/api', await from('urn:other'))).toMatchObject({ status: 401 });
  expect(await app.request('/hub', await from(jwt.issuer))).toMatchObject({
    status: 202,
    deliveries: [{ to: 'hub', event: { extensions: { authid: 'ada' } } }, { to: 'api' }],
  });
});

test('a fake takes them too', async () => {
  const app = await startWith({ issuer: SERVICE }, { fakes: { api: ({ http }) => http.auth?.subject } });
  expect(await app.request('/api', await from(SERVICE))).toMatchObject({ status: 200, body: 'ada' });
});

test('an issuer that calls itself by another name gives no keys, as in a cluster', async () => {
  const app = await startWith({ issuer: SERVICE }, {}, PUBLIC);
  expect(await app.request('/api', await from(SERVICE))).toMatchObject({ status: 503 });
});
