import * as http from 'node:http';
import * as https from 'node:https';
import type { Duplex } from 'node:stream';
import { MAX_EVENT_BYTES } from '../../contract/dispatcher';
import { TURN_TYPE } from '../../contract/workflow-turn';
import { BrokenCall, Unreachable } from '../../engine/ports';
import type { Answer, Message } from '../shared/cloud-event';

export interface Request extends Message {
  readonly method: string;
  readonly timeoutMs: number;
}

const CONNECT_MS = 5000;
/** A pod whose network goes first sends no reset. The kernel's probes then find that nothing answers. */
const VANISHED_CODES: readonly unknown[] = ['ETIMEDOUT', 'EHOSTUNREACH', 'ENETUNREACH'];
/** A Service chooses a pod for each connection, so one that lasted would never reach a new pod. */
const CONNECTION_LIFE_MS = 5000;

const openedAt = new WeakMap<Duplex, number>();
const agents: Readonly<Record<string, http.Agent>> = {
  'http:': shortLived(new http.Agent({ keepAlive: true, timeout: CONNECTION_LIFE_MS, maxFreeSockets: Infinity })),
  'https:': shortLived(new https.Agent({ keepAlive: true, timeout: CONNECTION_LIFE_MS })),
};

/** Sends one request. Of a body that is too large for an event, only enough is kept to show that. */
export function exchange(url: URL, request: Request, mayRepeat = isRepeatable(request)): Promise<Answer> {
  const { method, headers, body, timeoutMs } = request;
  // Node sends a list of headers much faster than an object, but then adds none of its own.
  const lines = ['host', url.host, 'content-length', String(body.length)];
  for (const name in headers) if (headers[name] !== undefined) lines.push(name, headers[name]);
  return new Promise((resolve, reject) => {
    const outgoing = (url.protocol === 'https:' ? https : http).request({
      method,
      host: url.hostname.replace(/^\[|\]$/g, ''),
      port: url.port,
      path: url.pathname + url.search,
      headers: lines,
      agent: agents[url.protocol],
    });
    let isConnected = outgoing.reusedSocket;
    let isAnswered = false;
    let timer: NodeJS.Timeout;
    const allow = (ms: number, what: string): void => {
      clearTimeout(timer);
      timer = setTimeout(() => {
        // Not through the request's error, which a request that has lost its socket never gives.
        fail(new Error(`no ${what} within ${ms} ms`));
        outgoing
          .removeListener('error', fail)
          .on('error', () => undefined)
          .destroy();
      }, ms);
    };
    const fail = (error: NodeJS.ErrnoException): void => {
      clearTimeout(timer);
      // The server may close a pooled connection just as it is used again.
      const isCut = error.code === 'ECONNRESET' || error.code === 'EPIPE';
      if (isCut && !isAnswered && outgoing.reusedSocket && mayRepeat) resolve(exchange(url, request, false));
      else if (!isConnected) reject(new Unreachable(error.message || error.code));
      else reject(isCut || VANISHED_CODES.includes(error.code) ? new BrokenCall(error.message) : error);
    };

    if (isConnected) {
      allow(timeoutMs, 'answer');
    } else {
      allow(CONNECT_MS, 'connection');
      outgoing.once('socket', (socket) => {
        const onConnect = (): void => {
          isConnected = true;
          allow(timeoutMs, 'answer');
        };
        if (socket.connecting) socket.once('connect', onConnect);
        else onConnect();
      });
    }
    outgoing.on('upgrade', ({ statusCode }, socket) => {
      clearTimeout(timer);
      socket.destroy();
      resolve({ status: statusCode!, headers: {}, body: Buffer.alloc(0) });
    });
    outgoing.on('error', fail).on('response', (response) => {
      isAnswered = true;
      const pieces: Buffer[] = [];
      let size = 0;
      response.on('error', fail).on('data', (piece: Buffer) => {
        if (size <= MAX_EVENT_BYTES) pieces.push(piece);
        size += piece.length;
      });
      response.on('end', () => {
        clearTimeout(timer);
        resolve({
          status: response.statusCode!,
          headers: response.headers as Answer['headers'],
          body: Buffer.concat(pieces),
        });
      });
    });
    outgoing.end(body);
  });
}

/** A pod may have died in mid-turn. Another that got the same turn would not know the steps stored since, and run them again. */
function isRepeatable({ headers }: Request): boolean {
  return headers['content-type'] !== TURN_TYPE;
}

function shortLived(agent: http.Agent): http.Agent {
  const keepSocketAlive = agent.keepSocketAlive.bind(agent);
  agent.keepSocketAlive = (socket) => {
    if (!openedAt.has(socket)) openedAt.set(socket, performance.now());
    return performance.now() - openedAt.get(socket)! < CONNECTION_LIFE_MS && keepSocketAlive(socket);
  };
  return agent;
}
