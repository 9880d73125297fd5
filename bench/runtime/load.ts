// General load generators spend as long on a request as a fast server does, so on few cores they measure themselves.
import { connect } from 'node:net';

const CONNECTIONS = 32;
const ANSWER_LIMIT_MS = 10_000;
const BODY = '{"name":"Ada","items":[1,2,3]}';
const EXPECTED_BODY = '{"greeting":"Hello, Ada"}';

/** A server, and the request that it is sent. */
export interface Target {
  /** Default: the loopback. */
  readonly host?: string;
  readonly port: number;
  readonly request: Buffer;
}

export function requestWith(headers: Readonly<Record<string, string>> = {}): Buffer {
  const all = { host: 'localhost', 'content-type': 'application/json', 'content-length': BODY.length, ...headers };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
  return Buffer.from(`POST / HTTP/1.1\r\n${lines.join('')}\r\n${BODY}`);
}

/** Requests a second. Rejects if any response is wrong. */
export async function load(target: Target, durationMs: number): Promise<number> {
  const startedAt = performance.now();
  const counts = await Promise.all(
    Array.from({ length: CONNECTIONS }, () => callUntil(target, startedAt + durationMs)),
  );
  return (counts.reduce((sum, count) => sum + count) / (performance.now() - startedAt)) * 1000;
}

/** Calls at least once, one request at a time on one connection, and resolves with how many times. */
export function callUntil({ host = '127.0.0.1', port, request }: Target, endsAt: number): Promise<number> {
  return new Promise((resolve, reject) => {
    const buffer = Buffer.alloc(4096);
    let response = '';
    let count = 0;
    const onBytes = (size: number): boolean => {
      response += buffer.toString('latin1', 0, size);
      if (!response.startsWith('HTTP/1.1 200 ') || !response.endsWith(`\r\n\r\n${EXPECTED_BODY}`)) return true;
      response = '';
      count++;
      if (performance.now() < endsAt) {
        socket.write(request);
      } else {
        resolve(count);
        socket.destroy();
      }
      return true;
    };
    const socket = connect({ host, port, noDelay: true, onread: { buffer, callback: onBytes } });
    socket
      .setTimeout(ANSWER_LIMIT_MS, () => socket.destroy())
      .on('error', reject)
      .write(request);
    socket.on('close', () =>
      reject(new Error(`Port ${port} did not give the expected response, but: ${response || 'nothing'}`)),
    );
  });
}
