import { once } from 'node:events';
import { createServer, type RequestListener, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { type AddressInfo, connect, type Server } from 'node:net';
import { pipeline } from 'node:stream';
import { certificateIn, selfSigned } from './certificate';
import { bearer, ecKey, jwkOf, useIssuers } from './issuer';
import { expectRefusal, guarded, routesFor, untilStatus } from './support';
import type { JwtConfig } from '../../../src/contract/auth';
import { type Program, usePod } from '../support/pod';

const [known, next] = ['known', 'next'].map((kid) => ecKey(kid));
const portOf = (server: Server) => (server.address() as AddressInfo).port;

export function slowIssuers(program: Program): void {
  const issuers = useIssuers();
  const pod = usePod(program, () => {
    const auth = (name: string) => ({ kind: 'jwt', issuer: issuers.url(name), audience: 'shop' }) as const;
    const routes = routesFor({ hanging: auth('hanging'), trickling: auth('trickling') });
    return guarded(program, { config: { routes, maxConcurrency: 4 } });
  });
  const request = async (name: string, key = known) => ({
    path: `/${name}`,
    headers: bearer(await issuers.sign(name, key, 'ES256')),
  });

  test('tokens with an unknown key leave the slots to valid ones', async () => {
    const [valid, early] = await Promise.all([request('hanging'), request('hanging', next)]);
    issuers.publish('hanging', [jwkOf(known)]);
    expect((await pod().public.call(valid)).status).toBe(200);
    const asked = new Promise<ServerResponse>((resolve) => {
      issuers.documents.set('/hanging/keys', ((_, response) => resolve(response)) satisfies RequestListener);
    });
    const waiting = pod().public.call(early);
    const held = await asked;
    for (let n = 0; n < 4; n++) {
      expect(await pod().public.call(early)).toMatchObject({ status: 503, headers: { 'retry-after': '1' } });
    }
    expect((await pod().public.call(valid)).status).toBe(200);
    held.end(JSON.stringify({ keys: [known, next].map(jwkOf) }));
    expect((await waiting).status).toBe(200);
  });

  test('an answer that trickles is cut off, and the next one is used', async () => {
    issuers.publish('trickling', []);
    const closed = new Promise((resolve) => {
      const trickle: RequestListener = (_, response) => {
        const timer = setInterval(() => response.write(' '), 200);
        response.on('close', () => resolve(clearInterval(timer)));
      };
      issuers.documents.set('/trickling/keys', trickle);
    });
    await expectRefusal(pod(), 503, await request('trickling'));
    expect((await pod().logged({ issuer: issuers.url('trickling') })).reason).toContain('no whole answer within');
    await closed;
    issuers.publish('trickling', [jwkOf(known)]);
    await untilStatus(pod(), 200, await request('trickling'));
  });
}

export function privateIssuers(program: Program): void {
  const issuers = useIssuers();
  const pem = selfSigned('login.test');
  const certificateAuthority = certificateIn(pem);
  const issuer = createTlsServer({ key: pem, cert: pem }, (_, response) =>
    response.end(JSON.stringify({ keys: [jwkOf(known)] })),
  );
  const tunnels: string[] = [];
  // Whatever host is asked for, it connects to the issuer above.
  const proxy = createServer().on('connect', ({ url, headers }, client) => {
    tunnels.push(`${url} ${atob(headers['proxy-authorization']?.slice('Basic '.length) ?? '')}`.trim());
    if (url!.startsWith('refused')) return void client.end('HTTP/1.1 407 Login\r\n\r\n');
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(client, connect(portOf(issuer), '127.0.0.1'), client, () => client.destroy());
  });
  beforeAll(() => Promise.all([issuer, proxy].map((server) => once(server.listen(0, '127.0.0.1'), 'listening'))));
  afterAll(() => [issuer, proxy].forEach((server) => server.close().closeAllConnections()));

  const pod = usePod(program, () => {
    const direct = `https://127.0.0.1:${portOf(issuer)}/keys`;
    const auth = (name: string, jwksUrl: string, more?: Partial<JwtConfig>): [string, JwtConfig] => [
      name,
      { kind: 'jwt', issuer: issuers.url(name), audience: 'shop', jwksUrl, certificateAuthority, ...more },
    ];
    const auths = [
      auth('direct', direct),
      auth('untrusted', direct, { certificateAuthority: undefined }),
      auth('other', direct, { certificateAuthority: certificateIn(selfSigned('login.test')) }),
      auth('variable', 'https://login.test/keys'),
      auth('option', 'https://login.test:8443/keys', { proxy: `http://127.0.0.1:${portOf(proxy)}` }),
      auth('misnamed', 'https://other.test/keys'),
      auth('refused', 'https://refused.test/keys'),
    ];
    const env = { HTTPS_PROXY: `http://ann:hush%21@127.0.0.1:${portOf(proxy)}`, NO_PROXY: 'gin.test,login.test:1' };
    return guarded(program, { config: { routes: routesFor(Object.fromEntries(auths)) }, env });
  });
  const call = async (name: string) => {
    tunnels.length = 0;
    return pod().public.call({ path: `/${name}`, headers: bearer(await issuers.sign(name, known, 'ES256')) });
  };

  test.each([
    ['direct', []],
    ['variable', ['login.test:443 ann:hush!']],
    ['option', ['login.test:8443']],
  ])('the keys of %s come through the tunnels %j', async (name, expected) => {
    expect([(await call(name)).status, tunnels]).toEqual([200, expected]);
  });

  test.each([
    ['untrusted', /certificate/],
    ['other', /certificate/],
    ['misnamed', /certificate/],
    ['refused', /407/],
  ])('%s gives 503, and the log says why, with no password', async (name, reason) => {
    expect((await call(name)).status).toBe(503);
    expect((await pod().logged({ issuer: issuers.url(name) })).reason).toMatch(reason);
    expect(JSON.stringify(pod().lines)).not.toContain('hush');
  });
}
