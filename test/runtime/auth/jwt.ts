import { createHmac, generateKeyPairSync, sign } from 'node:crypto';
import { bearer, ecKey, jwkOf, rsaKey, secondsFromNow, useIssuers } from './issuer';
import { expectRefusal, guarded, routesFor, untilStatus } from './support';
import { type Program, usePod } from '../support/pod';

const NOT_SIGNED = "The token is not a JWT that one of the issuer's keys has signed.";
const wrong = (claim: string) => `The token's "${claim}" is missing or wrong.`;
const encode = (value: object | string) =>
  Buffer.from(typeof value === 'string' ? value : JSON.stringify(value)).toString('base64url');

export function jwt(program: Program): void {
  const issuers = useIssuers();
  const [rsa, short] = [rsaKey('rsa'), rsaKey('short', 1024)];
  const [p256, twin, encrypting, stranger] = ['p256', 'twin', 'enc', 'stranger'].map((kid) => ecKey(kid));
  const [p384, p521] = [ecKey('p384', 'P-384'), ecKey('p521', 'P-521')];
  const edwards = { kid: 'ed', ...generateKeyPairSync('ed25519') };
  const NAMES = ['main', 'rotating', 'down', 'impostor', 'moved', 'huge', 'empty'];

  const pod = usePod(program, () => {
    issuers.publish('main', [
      ...[rsa, short, p256, twin, p384, p521, edwards].map(jwkOf),
      { ...jwkOf(encrypting), use: 'enc' },
      { ...jwkOf(rsa), kid: 'pinned', alg: 'RS256' },
      { ...jwkOf(p384), kid: 'both', key_ops: ['sign', 'verify'] },
      { ...jwkOf(p384), kid: 'wrapping', key_ops: ['wrapKey'] },
      null as never,
      { kty: 'oct', kid: 'shared', k: encode('secret') },
    ]);
    const auth = (name: string) => ({ kind: 'jwt', issuer: issuers.url(name), audience: 'shop' }) as const;
    const routes = routesFor({
      ...Object.fromEntries(NAMES.map((name) => [name, auth(name)])),
      scoped: { ...auth('main'), scopes: ['read', 'write'] },
      subjects: { ...auth('main'), subjects: ['bob', 'repo:acme/shop:*'] },
      claims: { ...auth('main'), claims: { azp: ['web'], roles: ['admin', 'owner'], email_verified: ['true'] } },
      direct: { ...auth('main'), issuer: 'urn:shop', jwksUrl: issuers.url('main/keys') },
    });
    return guarded(program, { config: { routes } });
  });
  const signed = (more = {}) => issuers.sign('main', p256, 'ES256', more);
  const call = async (path: string, token: string | Promise<string>) =>
    pod().public.call({ path, headers: bearer(await token) });
  /** What no library would sign. */
  const forge = (header: object, claims: object | string, signature: (text: string) => Buffer) => {
    const text = `${encode(header)}.${encode(claims)}`;
    return `${text}.${signature(text).toString('base64url')}`;
  };
  const byRsa = (key: typeof rsa) => (text: string) => sign('sha256', Buffer.from(text), key.privateKey);
  const byHmac = (key: string | Buffer) => (text: string) => createHmac('sha256', key).update(text).digest();
  const good = () => issuers.claims('main');

  test('calls that come together share one fetch of the keys, and keep their bodies', async () => {
    const request = { path: '/main', headers: bearer(await signed()), body: Buffer.alloc(300_000, 0xff) };
    const responses = await Promise.all([1, 2, 3].map(() => pod().public.call(request)));
    expect(responses.map(({ json }) => json.size)).toEqual([300_000, 300_000, 300_000]);
    expect(issuers.fetchesOf('main')).toBe(1);
  });

  test.each([
    ...['RS256', 'RS384', 'RS512', 'PS256', 'PS384', 'PS512'].map((alg) => [alg, rsa] as const),
    ['ES256', p256],
    ['ES384', p384],
    ['ES512', p521],
    ['EdDSA', edwards],
  ] as const)('%s is accepted, and refused once its claims are changed', async (alg, key) => {
    const token = await issuers.sign('main', key, alg, { name: 'Åda' });
    expect((await call('/main', token)).json).toMatchObject({ subject: 'ada', claims: { name: 'Åda', aud: 'shop' } });
    const changed = token.replace(/\..*\./, `.${encode({ ...good(), sub: 'root' })}.`);
    await expectRefusal(pod(), 401, { path: '/main', headers: bearer(changed) });
  });

  const ALLOWED = { azp: 'web', roles: ['reader', 'owner'], email_verified: true };
  test.each([
    ['/subjects', { sub: 'bob' }, 200],
    ['/subjects', { sub: 'repo:acme/shop:ref:refs/heads/main' }, 200],
    ['/subjects', { sub: 'repo:acme/shop-fork:ref:refs/heads/main' }, 403],
    ['/subjects', { sub: 'bobby' }, 403],
    ['/subjects', { sub: ['bob'] }, 403],
    ['/subjects', { sub: undefined }, 403],
    ['/claims', ALLOWED, 200],
    ['/claims', { ...ALLOWED, roles: 'admin', email_verified: 'true' }, 200],
    ['/claims', { ...ALLOWED, roles: ['reader'] }, 403],
    ['/claims', { ...ALLOWED, roles: [['admin']] }, 403],
    ['/claims', { ...ALLOWED, roles: { admin: true } }, 403],
    ['/claims', { ...ALLOWED, azp: 'we' }, 403],
    ['/claims', { ...ALLOWED, azp: undefined }, 403],
    ['/claims', { ...ALLOWED, email_verified: false }, 403],
    ['/claims', { ...ALLOWED, email_verified: 1 }, 403],
    ['/main', { events: { 'http://schemas.openid.net/event/backchannel-logout': {} } }, 401],
    ['/main', { events: ['concert'] }, 200],
  ])('on %s, a token with %j gets %i', async (path, claims, status) => {
    const request = { path, headers: bearer(await signed(claims)) };
    const response = await (status === 200 ? pod().public.call(request) : expectRefusal(pod(), status, request));
    expect(response.status).toBe(status);
  });

  test.each([
    ['logout+jwt', 401],
    ['application/secevent+JWT', 401],
    ['at+jwt', 200],
  ])('a token of the type %s gets %i', async (typ, status) => {
    expect((await call('/main', forge({ alg: 'RS256', kid: 'rsa', typ }, good(), byRsa(rsa)))).status).toBe(status);
  });

  test('ECDSA signatures are accepted whatever their leading bytes', async () => {
    // P-521 leaves the first byte of each half 0 or 1, and the second is then as likely to be over 127 as not.
    for (let n = 0; n < 20; n++) expect((await call('/main', issuers.sign('main', p521, 'ES512'))).status).toBe(200);
  });

  test.each<[string, () => Promise<string>]>([
    ['several audiences', () => signed({ aud: ['other', 'shop'] })],
    ['no audience, but our client', () => signed({ aud: undefined, client_id: 'shop' })],
    ['a key that may also sign', () => issuers.sign('main', { ...p384, kid: 'both' }, 'ES384')],
    ['no subject', () => signed({ sub: undefined })],
    ['no key id, among several keys', () => issuers.sign('main', { ...twin, kid: undefined }, 'ES256')],
  ])('a token with %s is accepted', async (_, token) => {
    expect((await call('/main', token())).status).toBe(200);
  });

  test('with a jwksUrl, the issuer need be no address', async () => {
    expect((await call('/direct', signed({ iss: 'urn:shop' }))).status).toBe(200);
  });

  const publicPem = rsa.publicKey.export({ type: 'spki', format: 'pem' });
  const RS256 = { alg: 'RS256', kid: 'rsa' };
  test.each<[string, () => string | Promise<string>, string]>([
    ['an expired token', () => signed({ exp: secondsFromNow(-10) }), 'The token has expired.'],
    ['no expiry', () => signed({ exp: undefined }), wrong('exp')],
    ['an expiry in text', () => forge(RS256, { ...good(), exp: '99999999999' }, byRsa(rsa)), wrong('exp')],
    ['an expiry of NaN', () => forge(RS256, JSON.stringify(good()).replace(/\d+}/, 'NaN}'), byRsa(rsa)), NOT_SIGNED],
    ['a token for later', () => signed({ nbf: secondsFromNow(600) }), wrong('nbf')],
    ['another audience', () => signed({ aud: 'shopping' }), wrong('aud')],
    ['no audience', () => signed({ aud: undefined }), wrong('aud')],
    ['no audience, and another client', () => signed({ aud: undefined, client_id: 'other' }), wrong('aud')],
    ['no audience, and a list of clients', () => signed({ aud: undefined, client_id: ['shop'] }), wrong('aud')],
    ['our client, but another audience', () => signed({ aud: 'other', client_id: 'shop' }), wrong('aud')],
    ['our client, but an empty audience', () => signed({ aud: [], client_id: 'shop' }), wrong('aud')],
    ['a key that may not verify', () => issuers.sign('main', { ...p384, kid: 'wrapping' }, 'ES384'), NOT_SIGNED],
    ['another issuer', () => signed({ iss: `${issuers.url('main')}/` }), wrong('iss')],
    ['"none"', () => forge({ alg: 'none' }, good(), () => Buffer.alloc(0)), NOT_SIGNED],
    ['"none" with a signature', () => forge({ alg: 'none', kid: 'rsa' }, good(), byRsa(rsa)), NOT_SIGNED],
    ['HS256 with the public key', () => forge({ alg: 'HS256', kid: 'rsa' }, good(), byHmac(publicPem)), NOT_SIGNED],
    ['HS256 with a published key', () => forge({ alg: 'HS256', kid: 'shared' }, good(), byHmac('secret')), NOT_SIGNED],
    ['an unknown key', () => issuers.sign('main', stranger, 'ES256'), NOT_SIGNED],
    [
      "another key under a known one's id",
      () => issuers.sign('main', { ...stranger, kid: 'p256' }, 'ES256'),
      NOT_SIGNED,
    ],
    ['a key for encryption', () => issuers.sign('main', encrypting, 'ES256'), NOT_SIGNED],
    ['a key for another algorithm', () => issuers.sign('main', { ...rsa, kid: 'pinned' }, 'PS256'), NOT_SIGNED],
    ['a short RSA key', () => forge({ alg: 'RS256', kid: 'short' }, good(), byRsa(short)), NOT_SIGNED],
    ['an RSA signature called ECDSA', () => forge({ alg: 'ES256', kid: 'rsa' }, good(), byRsa(rsa)), NOT_SIGNED],
    [
      'an ECDSA signature of zeros',
      () => forge({ alg: 'ES256', kid: 'p256' }, good(), () => Buffer.alloc(64)),
      NOT_SIGNED,
    ],
    ['a critical extension', () => forge({ ...RS256, crit: ['x'], x: 1 }, good(), byRsa(rsa)), NOT_SIGNED],
    ['claims that are a list', () => forge(RS256, [], byRsa(rsa)), NOT_SIGNED],
    ['an algorithm that is a list', () => forge({ alg: ['RS256'] }, good(), byRsa(rsa)), NOT_SIGNED],
    ['a header that is nested deeply', () => `${encode('['.repeat(20_000))}.e30.e30`, NOT_SIGNED],
    ['text', () => 'a.b.c', NOT_SIGNED],
  ])('%s gets 401', async (_, token, error) => {
    const { json, headers } = await expectRefusal(pod(), 401, { path: '/main', headers: bearer(await token()) });
    expect([json.error, headers['www-authenticate']]).toEqual([error, 'Bearer error="invalid_token"']);
  });

  test('no token gets 401, even with a body', async () => {
    for (const headers of [{}, { authorization: 'Basic YTpi' }, { authorization: 'Bearer' }]) {
      const response = await expectRefusal(pod(), 401, { path: '/main', headers, json: {} });
      expect(response.headers['www-authenticate']).toBe('Bearer');
    }
  });

  test('a token needs every scope', async () => {
    for (const claims of [{ scope: 'write a read' }, { scp: ['read', 'write'] }, { scp: 'read write' }]) {
      expect((await call('/scoped', signed(claims))).status).toBe(200);
    }
    for (const claims of [{}, { scope: 'read' }, { scope: 'readwrite' }, { scope: { read: 1, write: 1 } }]) {
      await expectRefusal(pod(), 403, { path: '/scoped', headers: bearer(await signed(claims)) });
    }
    await pod().internal.metric('cdk8s_fn_calls_total{function="probe",trigger="scoped",code="403"} 4');
  });

  test('a new key is fetched at once, which retires the old, and unknown keys do not flood the issuer', async () => {
    const token = (key: typeof p256) => issuers.sign('rotating', key, 'ES256');
    const [old, current, unknown] = await Promise.all([p256, twin, stranger].map(token));
    issuers.publish('rotating', [jwkOf(p256)]);
    expect((await call('/rotating', old)).status).toBe(200);
    issuers.publish('rotating', [jwkOf(twin)]);
    expect((await call('/rotating', current)).status).toBe(200);
    expect((await call('/rotating', old)).status).toBe(401);
    issuers.documents.set('/rotating/keys', 500);
    for (let n = 0; n < 30; n++) expect((await call('/rotating', unknown)).status).toBe(401);
    expect(issuers.fetchesOf('rotating')).toBeLessThan(15);
    expect((await call('/rotating', current)).status).toBe(200);
  });

  test.each<[string, () => unknown, string]>([
    ['down', () => undefined, 'answered 404'],
    ['impostor', () => issuers.publish('impostor', [jwkOf(p256)], { issuer: 'other' }), 'is for the issuer "other"'],
    ['moved', () => issuers.documents.set('/moved/.well-known/openid-configuration', 302), 'answered 302'],
    ['huge', () => issuers.publish('huge', [{ ...jwkOf(p256), pad: 'x'.repeat(2 ** 20) }]), 'is larger than'],
    ['empty', () => issuers.publish('empty', []), 'no keys'],
  ])('an issuer that is %s gives 503, and the log says why', async (name, prepare, reason) => {
    prepare();
    await expectRefusal(pod(), 503, { path: `/${name}`, headers: bearer(await issuers.sign(name, p256, 'ES256')) });
    expect((await pod().logged({ issuer: issuers.url(name) })).reason).toContain(reason);
  });

  test('an issuer that comes back is used', async () => {
    issuers.publish('down', [jwkOf(p256)]);
    const token = await issuers.sign('down', p256, 'ES256');
    await untilStatus(pod(), 200, { path: '/down', headers: bearer(token) });
    expect(JSON.stringify(pod().lines)).not.toContain('eyJ');
  });
}
