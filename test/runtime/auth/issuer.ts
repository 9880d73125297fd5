import { generateKeyPairSync, type KeyObject } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { SignJWT } from 'jose';

export interface SigningKey {
  readonly kid?: string;
  readonly publicKey: KeyObject;
  readonly privateKey: KeyObject;
}

export const rsaKey = (kid: string, modulusLength = 2048) => ({
  kid,
  ...generateKeyPairSync('rsa', { modulusLength }),
});
export const ecKey = (kid: string, namedCurve = 'P-256') => ({ kid, ...generateKeyPairSync('ec', { namedCurve }) });
export const jwkOf = ({ kid, publicKey }: SigningKey) => ({ ...publicKey.export({ format: 'jwk' }), kid });
export const bearer = (token: string) => ({ authorization: `Bearer ${token}` });
export const secondsFromNow = (seconds: number) => Math.floor(Date.now() / 1000) + seconds;

/** OpenID providers on loopback, for the tests of the enclosing `describe`. Each name is an issuer of its own. */
export function useIssuers() {
  /** What each path answers: a status, JSON, or whatever a listener does. */
  const documents = new Map<string, number | object | RequestListener>();
  const requests: string[] = [];
  const server = createServer((request, response) => {
    const { url } = request;
    requests.push(url!);
    const document = documents.get(url!) ?? 404;
    if (typeof document === 'number') response.writeHead(document, { location: '/main/keys' }).end();
    else if (typeof document === 'function') document(request, response);
    else response.end(JSON.stringify(document));
  });
  beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
  afterAll(() => server.close().closeAllConnections());
  const url = (name: string) => `http://127.0.0.1:${(server.address() as AddressInfo).port}/${name}`;
  const claims = (name: string) => ({ iss: url(name), aud: 'shop', sub: 'ada', exp: secondsFromNow(3600) });
  return {
    documents,
    url,
    claims,
    fetchesOf: (name: string) => requests.filter((path) => path === `/${name}/keys`).length,
    publish(name: string, keys: object[], discovery: object = {}) {
      const found = { issuer: url(name), jwks_uri: url(`${name}/keys`), ...discovery };
      documents.set(`/${name}/.well-known/openid-configuration`, found).set(`/${name}/keys`, { keys });
    },
    sign: (name: string, { kid, privateKey }: SigningKey, alg: string, more: object = {}) =>
      new SignJWT({ ...claims(name), ...more })
        .setProtectedHeader({ alg, kid })
        .sign(privateKey.export({ format: 'jwk' })),
  };
}
