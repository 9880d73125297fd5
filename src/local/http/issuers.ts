import { type Answer, exchange } from './message';
import { isLoopbackHost, Routes } from './routes';
import type { JwtConfig } from '../../contract/auth';
import type { Endpoint } from '../../contract/topology';
import type { Backend, Side } from '../backend';
import type { Directory } from '../directory';

// A JWT issuer that is a function of the app. Its tokens name its address in the cluster, which leads nowhere from here.

interface Place {
  readonly to: Endpoint;
  readonly side: Side;
}

type Document = Readonly<Record<string, unknown>>;

const TIMEOUT_MS = 30_000;
const GET = { method: 'GET', body: Buffer.alloc(0) };

export function hasKeysInApp({ issuer, jwksUrl = issuer }: JwtConfig, directory: Directory): boolean {
  return placeOf(jwksUrl, directory) !== undefined;
}

/** Whether a route of the app takes tokens whose `iss` is at this origin. */
export function isIssuer(origin: string, { topology: { functions, hubs } }: Directory): boolean {
  const routes = [...functions.map(({ config }) => config), ...hubs.map(({ durable }) => durable)].flatMap(
    (owner) => owner?.routes ?? [],
  );
  return routes.some(({ auth }) => auth?.kind === 'jwt' && `${auth.issuer}/`.startsWith(`${origin}/`));
}

/** Gets an issuer's key set as a guard in the cluster would. */
export async function fetchKeys(
  { issuer, jwksUrl }: JwtConfig,
  directory: Directory,
  backendOf: (endpoint: Endpoint) => Backend,
): Promise<Document> {
  const get = (url: string): Promise<Document> => getDocument(url, placeOf(url, directory), backendOf);
  if (jwksUrl !== undefined) return get(jwksUrl);
  const url = `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`;
  const { issuer: named, jwks_uri: keysUrl } = await get(url);
  if (named !== issuer) throw new Error(`${url} is for the issuer ${JSON.stringify(named)}`);
  if (typeof keysUrl !== 'string') throw new Error(`${url} has no jwks_uri`);
  return get(keysUrl);
}

async function getDocument(
  address: string,
  place: Place | undefined,
  backendOf: (endpoint: Endpoint) => Backend,
): Promise<Document> {
  const url = new URL(address);
  const ask = async (origin: URL, target: string): Promise<Document> => {
    const request = { ...GET, target, headers: { host: url.host } };
    return documentIn(await exchange(origin, request, AbortSignal.timeout(TIMEOUT_MS)), address);
  };
  if (place === undefined) return ask(url, '');
  try {
    return await ask(await backendOf(place.to).origin(place.side), url.pathname + url.search);
  } catch (error) {
    if (place.side === 'internal') throw error;
    // Something outside the app may serve this path of the same host.
    return ask(url, '').catch(() => Promise.reject(error));
  }
}

function documentIn({ status, body }: Answer, url: string): Document {
  if (status !== 200) throw new Error(`${url} answered ${status}`);
  return Object(JSON.parse(body.toString()));
}

/** The function that has this address: that of its Service, or of an HTTP trigger that names the host. */
function placeOf(address: string, directory: Directory): Place | undefined {
  if (!URL.canParse(address)) return undefined;
  const { hostname, pathname } = new URL(address);
  if (isLoopbackHost(hostname)) return undefined;
  const [, name, namespace] = /^([^.]+)(?:\.([^.]+)\.svc(?:\..+)?)?$/.exec(hostname) ?? [];
  const { functions, triggers } = directory.topology;
  const node = functions.find(
    (one) =>
      one.kind === 'function' && one.name === name && (namespace ?? one.namespace) === (one.namespace ?? namespace),
  );
  if (node !== undefined) return { to: node.endpoint, side: 'internal' };
  const routes = new Routes(
    triggers.filter((trigger) => trigger.kind === 'http').filter(({ host }) => host === hostname),
  );
  const to = routes.choose(hostname, pathname, 'GET')?.trigger.backends[0].target;
  return to && directory.functionAt(to) && { to, side: 'public' };
}
