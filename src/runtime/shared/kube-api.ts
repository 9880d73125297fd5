import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { requiredEnv } from './environment';
import { RuntimeEnv } from '../../contract/runtime-config';

// The Kubernetes API, as a pod's own ServiceAccount.

export interface KubeRequest {
  /** Default GET. The body of a PATCH is a merge patch. */
  readonly method?: string;
  readonly body?: object;
  /** The fields that it writes are this manager's, so no tool that applies the object takes them away. */
  readonly manager?: string;
  readonly timeoutMs?: number;
  /** The media types that the answer may have. */
  readonly accept?: string;
}

export interface WatchEvent<T> {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  readonly object: T;
}

/** The API server has answered, and said no. */
export class KubeError extends Error {
  constructor(
    public readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

const ACCOUNT_DIR = process.env[RuntimeEnv.ACCOUNT_DIR] ?? '/var/run/secrets/kubernetes.io/serviceaccount';
const WATCH_SECONDS = 300;
/** Shorter than a load balancer in front of the API server keeps an idle connection. */
const IDLE_MS = 20_000;

/** For calls. Each connection costs memory, so many calls at once take turns. */
const pool = new Agent({ keepAlive: true, timeout: IDLE_MS, maxSockets: 16, maxFreeSockets: 4 });

export function kubeServer(): { host: string; port: string } {
  return { host: requiredEnv('KUBERNETES_SERVICE_HOST'), port: requiredEnv('KUBERNETES_SERVICE_PORT') };
}

export function ownNamespace(): string {
  return readFileSync(`${ACCOUNT_DIR}/namespace`, 'utf8');
}

/** The certificates of the cluster's authorities. Nothing outside a cluster. */
export function clusterAuthority(): string | undefined {
  return existsSync(`${ACCOUNT_DIR}/ca.crt`) ? readFileSync(`${ACCOUNT_DIR}/ca.crt`, 'utf8') : undefined;
}

/** Rejects with a `KubeError` for any status but 2xx. */
export async function callKube<T>(path: string, options: KubeRequest = {}): Promise<T> {
  return JSON.parse(await callKubeForText(path, options));
}

/** Gives the JSON as it was written, since parsing would round large numbers. */
export async function callKubeForText(path: string, options: KubeRequest = {}): Promise<string> {
  const { manager, timeoutMs = 5000 } = options;
  const signal = AbortSignal.timeout(timeoutMs);
  try {
    return await text(await open(manager ? `${path}?fieldManager=${manager}` : path, options, signal, pool));
  } catch (error) {
    throw signal.aborted ? new Error(`no answer within ${timeoutMs} ms`) : error;
  }
}

/** The changes to a collection, until the server ends the watch after five minutes. An expired version is a `KubeError` 410. */
export async function* watchKube<T>(
  path: string,
  query: Readonly<Record<string, string>>,
  stopping?: AbortSignal,
): AsyncGenerator<WatchEvent<T>> {
  for await (const lines of watchLines(path, query, stopping)) {
    for (const line of lines) yield parseWatchEvent<T>(line);
  }
}

/** A version that is too old gets HTTP 200, and then a line that is an error. */
export function parseWatchEvent<T>(line: string): WatchEvent<T> {
  const event = JSON.parse(line);
  if (event.type === 'ERROR') throw new KubeError(event.object.code, event.object.message);
  return event;
}

/** The lines of a watch, as many at a time as have come. Nothing more is read until they are taken. */
export async function* watchLines(
  path: string,
  query: Readonly<Record<string, string>>,
  stopping?: AbortSignal,
  { accept, seconds = WATCH_SECONDS }: { readonly accept?: string; readonly seconds?: number } = {},
): AsyncGenerator<string[]> {
  stopping?.throwIfAborted();
  const ended = new AbortController();
  const end = (): void => ended.abort();
  // A connection that has died in silence would never end.
  const deadline = setTimeout(end, (seconds + 10) * 1000);
  stopping?.addEventListener('abort', end);
  try {
    const search = new URLSearchParams({ ...query, watch: '1', timeoutSeconds: String(seconds) });
    const response = await open(`${path}?${search}`, { accept }, ended.signal, false);
    response.socket.setKeepAlive(true, IDLE_MS);
    let partial = '';
    for await (const chunk of response.setEncoding('utf8')) {
      const lines = `${partial}${chunk}`.split('\n');
      partial = lines.pop()!;
      if (lines.length > 0) yield lines;
    }
  } finally {
    clearTimeout(deadline);
    stopping?.removeEventListener('abort', end);
    end();
  }
}

async function open(
  path: string,
  { method = 'GET', body, accept = 'application/json' }: KubeRequest,
  signal: AbortSignal,
  agent: Agent | false,
): Promise<IncomingMessage> {
  const outgoing = request({
    ...kubeServer(),
    method,
    path,
    headers: {
      // The kubelet replaces the token from time to time.
      authorization: `Bearer ${readFileSync(`${ACCOUNT_DIR}/token`, 'utf8')}`,
      accept,
      'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
    },
    ca: clusterAuthority(),
    agent,
    signal,
  });
  outgoing.on('error', () => undefined).end(body && JSON.stringify(body));
  const [response] = (await once(outgoing, 'response').catch((error: Error) => {
    // A host with several addresses fails with an AggregateError, whose message is empty.
    throw error instanceof AggregateError ? error.errors[0] : error;
  })) as [IncomingMessage];
  if (response.statusCode! < 300) return response;
  const answer = await text(response);
  const isStatus = response.headers['content-type']?.startsWith('application/json');
  throw new KubeError(response.statusCode!, isStatus ? JSON.parse(answer).message : answer.trim());
}
