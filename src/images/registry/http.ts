import { lookup } from 'node:dns';
import { Agent, IncomingMessage, OutgoingHttpHeaders, request as plainRequest } from 'node:http';
import { request as tlsRequest } from 'node:https';
import type { LookupFunction } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { agentFactory, identityCheck } from '../../kube/client/proxy';
import { memoize, sleep } from '../../kube/concurrency';
import { RunnerError, messageOf } from '../../kube/errors';
import { isLoopback } from '../../rules/http';
import { proxyFor } from '../../rules/proxy';

export interface Request {
  readonly method: 'GET' | 'HEAD' | 'POST' | 'PUT';
  readonly url: URL;
  readonly headers?: OutgoingHttpHeaders;
  /** Is sent to `url`'s origin alone, wherever that redirects. */
  readonly authorization?: string;
  /** A function is called for each try. */
  readonly body?: Buffer | (() => AsyncIterable<Buffer>);
}

export interface Response {
  readonly status: number;
  /** Where the answer came from, after redirects. */
  readonly url: URL;
  readonly message: IncomingMessage;
}

export interface HttpOptions {
  readonly signal: AbortSignal;
  readonly tries: number;
  /** How long a connection may be silent. */
  readonly idleMs: number;
  /** Is told of a wait that is long enough to be taken for a hang. */
  readonly warn?: (message: string) => void;
}

/** A failure that another try may not meet. */
export class Transient extends RunnerError {
  public constructor(
    message: string,
    public readonly details: { readonly waitMs?: number; readonly code?: string } = {},
  ) {
    super('registry', message);
  }
}

const MAX_REDIRECTS = 8;
const FIRST_WAIT_MS = 250;
const NOTICED_WAIT_MS = 5000;
const LONGEST_WAIT_MS = 300_000;
const REDIRECTS = [301, 302, 303, 307, 308];

/** Whether a host is this machine. That includes each name below `localhost` (RFC 6761), as k3d's registries have. */
export function isLocal(hostname: string): boolean {
  return isLoopback(hostname) || hostname.endsWith('.localhost');
}

/** Some resolvers do not know the names below `localhost`, and others ask a DNS server, which may name any address. */
const lookUpLocalhost: LookupFunction = (_hostname, options, callback) => lookup('localhost', options, callback);

/** An address that a server names must use HTTPS, unless both are on this machine. */
export function checkedUrl(location: string, from: URL): URL {
  const url = URL.canParse(location, from.href) ? new URL(location, from) : undefined;
  if (url?.protocol === 'https:' || (url?.protocol === 'http:' && isLocal(url.hostname) && isLocal(from.hostname))) {
    url.username = url.password = '';
    return url;
  }
  throw new RunnerError(
    'registry',
    `${from.host} points to ${url ? `${url.protocol}//${url.host}` : 'something that is no URL'}, and only HTTPS is safe to follow. ` +
      'If a proxy ends TLS for the registry, have it send X-Forwarded-Proto.',
  );
}

/** Connections to registries, their token servers and their storage. */
export class Http {
  private readonly agents: Agent[] = [];
  private readonly agentFor = memoize(async (origin) => {
    const url = new URL(origin);
    const create = await agentFactory(url, proxyFor(url, process.env)).catch(() => {
      throw new RunnerError('registry', 'The proxy in HTTPS_PROXY is not an http, https or socks5 URL.');
    });
    return this.agents[this.agents.push(create()) - 1];
  });

  public constructor(private readonly options: HttpOptions) {}

  public get signal(): AbortSignal {
    return this.options.signal;
  }

  /** Does a step again, after a growing pause, for as long as it fails with `Transient`. */
  public async retrying<T>(step: () => Promise<T>): Promise<T> {
    for (let tried = 1; ; tried++) {
      try {
        return await step();
      } catch (error) {
        this.signal.throwIfAborted();
        if (!(error instanceof Transient) || tried >= this.options.tries) throw error;
        const waitMs = error.details.waitMs ?? FIRST_WAIT_MS * 2 ** (tried - 1) * (1 + Math.random() / 2);
        const wait = `a wait of ${Math.ceil(waitMs / 1000)} s`;
        if (waitMs > LONGEST_WAIT_MS) throw new RunnerError('registry', `${error.message} It asks for ${wait}.`);
        if (waitMs >= NOTICED_WAIT_MS) this.options.warn?.(`A registry is busy. Trying again after ${wait}.`);
        await sleep(waitMs, this.signal);
      }
    }
  }

  /** Follows redirects. The caller must read or discard the answer's body. */
  public async send(request: Request): Promise<Response> {
    let { url } = request;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const isHome = url.origin === request.url.origin;
      const message = await this.sendOnce({
        ...request,
        url,
        authorization: isHome ? request.authorization : undefined,
      });
      const response = { status: message.statusCode!, url, message };
      if (mayPass(response.status)) throw await busy(response);
      if (!REDIRECTS.includes(response.status) || !message.headers.location) return response;
      message.resume();
      url = checkedUrl(message.headers.location, url);
      // The only POST with a body is a login.
      if (request.method === 'POST' && request.body && url.origin !== request.url.origin) return response;
    }
    throw new RunnerError('registry', `${request.url.host} redirects without end. Check the registry's proxy.`);
  }

  public close(): void {
    this.agents.forEach((agent) => agent.destroy());
  }

  private async sendOnce({ method, url, headers, authorization, body }: Request): Promise<IncomingMessage> {
    const { signal, idleMs } = this.options;
    const agent = await this.agentFor(url.origin);
    return new Promise((resolve, reject) => {
      const outgoing = (url.protocol === 'https:' ? tlsRequest : plainRequest)(url, {
        method,
        agent,
        signal,
        timeout: idleMs,
        headers: { 'user-agent': 'cdk8s-fn', ...headers, ...(authorization && { authorization }) },
        lookup: url.hostname.endsWith('.localhost') ? lookUpLocalhost : undefined,
        ...identityCheck(url.hostname),
      });
      const fail = (error: unknown): void => reject(signal.aborted ? signal.reason : networkFailure(url, error));
      outgoing.on('error', fail).on('response', resolve);
      outgoing.on('timeout', () => outgoing.destroy(new Error(`it was silent for ${idleMs / 1000} s`)));
      if (typeof body === 'function') pipeline(body(), outgoing).catch(fail);
      else outgoing.end(body);
    });
  }
}

/** The body, piece by piece. A connection that breaks halfway is worth another try. */
export async function* chunksOf({ message, url }: Response): AsyncGenerator<Buffer> {
  try {
    yield* message;
  } catch (error) {
    throw networkFailure(url, error);
  }
}

export async function readBody(response: Response, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunksOf(response)) {
    if ((size += chunk.length) > maxBytes) {
      throw new RunnerError(
        'registry',
        `${response.url.host} sent over ${maxBytes} bytes for ${response.url.pathname}.`,
      );
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** The status, with the registry's own words if it gave any. */
export async function describeAnswer(response: Response): Promise<string> {
  try {
    const { errors } = JSON.parse((await readBody(response, 64 * 1024)).toString()) as {
      errors: Array<{ code: string; message: string }>;
    };
    return `${response.status} ${errors[0].code}: ${errors[0].message}`.slice(0, 300);
  } catch {
    return `${response.status} ${response.message.statusMessage}`.trim();
  }
}

/** A CDN before a registry has statuses of its own, such as Cloudflare's 520 and 524. */
function mayPass(status: number): boolean {
  return status === 408 || status === 429 || status >= 500;
}

/** `Retry-After` is a number of seconds, or a date. */
function askedWaitMs({ message }: Response): number | undefined {
  const text = message.headers['retry-after'] ?? '';
  const ms = /^[\d.]+$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.now();
  return ms >= 0 ? ms : undefined;
}

async function busy(response: Response): Promise<Transient> {
  const advice = response.status === 429 ? 'Log in to raise its limit, or try again later.' : 'Try again later.';
  return new Transient(`${response.url.host} answered ${await describeAnswer(response)}. ${advice}`, {
    waitMs: askedWaitMs(response),
  });
}

function networkFailure({ host }: URL, error: unknown): RunnerError {
  if (error instanceof RunnerError) return error;
  const { code = '' } = error as NodeJS.ErrnoException;
  if (/CERT|UNABLE_TO_(VERIFY|GET_ISSUER)/.test(code)) {
    const advice = 'If a private authority signed it, name that one in NODE_EXTRA_CA_CERTS.';
    return new RunnerError('registry', `The certificate of ${host} is not trusted: ${messageOf(error)}. ${advice}`);
  }
  if (code === 'EPROTO' && /wrong version number|packet length too long/.test(messageOf(error))) {
    return new RunnerError('registry', `${host} does not speak HTTPS. Plain HTTP is used only on localhost.`);
  }
  return new Transient(`Cannot reach ${host}: ${messageOf(error) || code}. Check its name, and the network.`, { code });
}
