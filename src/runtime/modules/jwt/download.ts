import { once } from 'node:events';
import { type ClientRequest, request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { isIP, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { connect } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import type { JwtConfig } from '../../../contract/auth';
import { proxyFor } from '../../../rules/proxy';

const TIMEOUT_MS = 5000;
const MAX_BYTES = 1024 * 1024;

/** Gets one of an issuer's documents. The time limit is for all of it. */
export async function getJson(address: string, config: JwtConfig): Promise<Record<string, unknown>> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  let request: ClientRequest | undefined;
  try {
    request = await open(new URL(address), config, signal);
    const [response] = (await once(request.on('error', () => {}).end(), 'response', { signal })) as [IncomingMessage];
    if (response.statusCode !== 200) throw new Error(`${address} answered ${response.statusCode}`);
    const pieces: Buffer[] = [];
    let size = 0;
    for await (const piece of response as AsyncIterable<Buffer>) {
      if ((size += piece.length) > MAX_BYTES) throw new Error(`${address} is larger than ${MAX_BYTES} bytes`);
      pieces.push(piece);
    }
    return Object(JSON.parse(Buffer.concat(pieces).toString()));
  } catch (error) {
    if (signal.aborted) throw new Error(`${address} gave no whole answer within ${TIMEOUT_MS} ms`);
    // A host with several addresses fails with an AggregateError, whose message is empty.
    throw error instanceof AggregateError ? error.errors[0] : error;
  } finally {
    request?.destroy();
  }
}

async function open(url: URL, config: JwtConfig, signal: AbortSignal): Promise<ClientRequest> {
  // Some providers' firewalls refuse a request with no User-Agent.
  const options = { signal, headers: { host: url.host, 'user-agent': 'cdk8s-fn' } };
  if (url.protocol === 'http:') return httpRequest(url, { ...options, agent: false });
  const ca = config.certificateAuthority;
  const proxy = config.proxy ?? proxyFor(url, process.env);
  if (proxy === undefined) return httpsRequest(url, { ...options, ca, agent: false });
  const socket = await tunnel(proxy, `${url.hostname}:${url.port || 443}`, signal);
  const host = urlToHttpOptions(url).hostname!;
  const servername = isIP(host) ? undefined : host;
  return httpsRequest(url, { ...options, createConnection: () => connect({ socket, host, servername, ca }) });
}

async function tunnel(proxy: string, target: string, signal: AbortSignal): Promise<Socket> {
  const address = proxy.includes('://') ? proxy : `http://${proxy}`;
  // The address is left out of the message because it may hold a password.
  if (!URL.canParse(address) || !/^http:/i.test(address)) throw new Error('HTTPS_PROXY is not an http:// address');
  const { origin, username, password } = new URL(address);
  const login = Buffer.from(unescape(`${username}:${password}`)).toString('base64');
  const headers = { host: target, ...(username && { 'proxy-authorization': `Basic ${login}` }) };
  const request = httpRequest(origin, { method: 'CONNECT', path: target, headers, agent: false, signal });
  const connected = once(request.on('error', () => {}).end(), 'connect', { signal });
  const [{ statusCode }, socket] = (await connected) as [IncomingMessage, Socket];
  if (statusCode === 200) return socket;
  socket.destroy();
  throw new Error(`the proxy answered ${statusCode}`);
}
