import { once } from 'node:events';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { IncomingMessage, OutgoingHttpHeaders, request as plainRequest } from 'node:http';
import { request as tlsRequest } from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { OidcConfig, readUser } from './kubeconfig';
import { agentFactory, identityCheck } from './proxy';
import { trusting } from './trust';
import { proxyFor } from '../../rules/proxy';
import { RunnerError, fileProblem, messageOf } from '../errors';
import { at, parseJson } from '../objects/object';

// A kubeconfig's `auth-provider: oidc`, as client-go's plugin/pkg/client/auth/oidc reads it. client-node's version sends
// no client secret, ignores the issuer's authority, and forgets the new refresh token.

/** A token is renewed a little early, as clocks differ. */
const EXPIRY_MARGIN_MS = 10_000;
const TIMEOUT_MS = 30_000;
const LOCK_POLL_MS = 100;
const LOCK_WAIT_MS = 10_000;

export interface IdToken {
  readonly token: string;
  readonly expirationTimestamp: string;
}

/** A user's ID token. An expired one is renewed and saved in the kubeconfig, since a refresh token may be good only once. */
export async function idTokenOf(userName: string, kubeconfig: string): Promise<IdToken> {
  // Read each time, as kubectl or another run may have renewed it.
  const read = (): OidcConfig => readUser(kubeconfig, userName)['auth-provider']?.config ?? {};
  try {
    return (
      validToken(read()) ?? (await whileLocked(kubeconfig, async () => validToken(read()) ?? renew(read(), kubeconfig)))
    );
  } catch (error) {
    throw new RunnerError(
      'kubeconfig',
      `The OIDC token of the user "${userName}" has expired, and cannot be renewed: ${messageOf(error)}. Log in again.`,
    );
  }
}

function validToken({ 'id-token': token = '' }: OidcConfig): IdToken | undefined {
  const found = withExpiry(token);
  return Date.parse(found.expirationTimestamp) > Date.now() ? found : undefined;
}

function withExpiry(token: string): IdToken {
  const claims = parseJson(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
  const expiry = (Number(at(claims, 'exp')) || 0) * 1000 - EXPIRY_MARGIN_MS;
  return { token, expirationTimestamp: new Date(expiry).toISOString() };
}

async function renew(config: OidcConfig, kubeconfig: string): Promise<IdToken> {
  const { 'idp-issuer-url': issuer, 'client-id': id, 'client-secret': secret, 'refresh-token': refreshToken } = config;
  if (!issuer || !id || !refreshToken) throw new Error('it needs an idp-issuer-url, a client-id and a refresh-token');
  // Proves that the new token can be saved, before the old one is spent.
  await writeFile(kubeconfig, '', { flag: 'a' });

  const discovery = await call(config, `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`);
  const endpoint = at<string>(discovery, 'token_endpoint');
  if (!endpoint) throw new Error(`${issuer} names no token endpoint`);
  const grant = { grant_type: 'refresh_token', refresh_token: refreshToken };
  const basic = Buffer.from([id, secret ?? ''].map(encodeURIComponent).join(':')).toString('base64');
  // Providers take the client's credentials in one of two places, and Go's oauth2 tries them in this order.
  let answer = await call(config, endpoint, grant, { Authorization: `Basic ${basic}` });
  if (!at(answer, 'id_token') && !at(answer, 'access_token')) {
    answer = await call(config, endpoint, { ...grant, client_id: id, ...(secret && { client_secret: secret }) });
  }
  const [token, nextRefreshToken] = ['id_token', 'refresh_token'].map((field) => at<string>(answer, field));
  await save(kubeconfig, [
    [config['id-token'], token],
    [refreshToken, nextRefreshToken],
  ]);
  if (!token) throw new Error(`${issuer} answered with ${at(answer, 'error') ?? 'no ID token'}`);
  return withExpiry(token);
}

async function call(
  config: OidcConfig,
  address: string,
  form?: Record<string, string>,
  headers?: OutgoingHttpHeaders,
): Promise<unknown> {
  const url = new URL(address);
  const { 'idp-certificate-authority': file, 'idp-certificate-authority-data': data } = config;
  const ca = data ? Buffer.from(data, 'base64') : file ? await readFile(file) : undefined;
  const agent = (await agentFactory(url, proxyFor(url, process.env)))();
  try {
    const request = (url.protocol === 'https:' ? tlsRequest : plainRequest)(url, {
      ...trusting(ca),
      ...identityCheck(url.hostname),
      agent,
      method: form ? 'POST' : 'GET',
      headers: { ...headers, ...(form && { 'Content-Type': 'application/x-www-form-urlencoded' }) },
      signal: AbortSignal.timeout(TIMEOUT_MS),
    }).end(form && new URLSearchParams(form).toString());
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    return parseJson(await text(response));
  } finally {
    agent.destroy();
  }
}

/** Replaces the tokens in the text, which keeps the file's comments and layout. */
async function save(kubeconfig: string, changes: readonly (readonly (string | undefined)[])[]): Promise<void> {
  const before = await readFile(kubeconfig, 'latin1');
  const after = changes.reduce((content, [old, next]) => {
    if (!old || !next) return content;
    const literal = old.replace(/\W/g, '\\$&');
    const entry = new RegExp(`(-token["']?\\s*:\\s*)(["']?)${literal}\\2(?=[\\s,}]|$)`, 'g');
    return content.replace(entry, (_, key: string) => key + JSON.stringify(next));
  }, before);
  if (after !== before) await writeFile(kubeconfig, after, 'latin1');
}

/** Holds the lock that kubectl takes to write a kubeconfig. */
async function whileLocked<T>(kubeconfig: string, work: () => Promise<T>): Promise<T> {
  const lock = `${kubeconfig}.lock`;
  for (const deadline = Date.now() + LOCK_WAIT_MS; ; await sleep(LOCK_POLL_MS)) {
    try {
      await writeFile(lock, '', { flag: 'wx' });
      break;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') {
        throw new Error(`cannot create ${lock}, as ${fileProblem(error)}`);
      }
      if (Date.now() > deadline) throw new Error(`${lock} exists. Delete it if no kubectl is running`);
    }
  }
  try {
    return await work();
  } finally {
    await rm(lock, { force: true });
  }
}
