// General load generators spend as long on a request as a fast server does, so on few cores they measure themselves.
import { connect } from 'node:net';

const CONNECTIONS = 32;
const ANSWER_LIMIT_MS = 10_000;
const BODY = '{"name":"Ada","items":[1,2,3]}';
const EXPECTED_BODY = '{"greeting":"Hello, Ada"}';
const REQUEST = Buffer.from(
  `POST / HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: ${BODY.length}\r\n\r\n${BODY}`,
);

/** Requests a second. Rejects if any response is wrong. */
export async function load(port: number, durationMs: number): Promise<number> {
  const startedAt = performance.now();
  const counts = await Promise.all(Array.from({ length: CONNECTIONS }, () => callUntil(port, startedAt + durationMs)));
  return (counts.reduce((sum, count) => sum + count) / (performance.now() - startedAt)) * 1000;
}

/** Calls at least once, one request at a time on one connection, and resolves with how many times. */
export function callUntil(port: number, endsAt: number): Promise<number> {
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
        socket.write(REQUEST);
      } else {
        resolve(count);
        socket.destroy();
      }
      return true;
    };
    const socket = connect({ host: '127.0.0.1', port, noDelay: true, onread: { buffer, callback: onBytes } });
    socket
      .setTimeout(ANSWER_LIMIT_MS, () => socket.destroy())
      .on('error', reject)
      .write(REQUEST);
    socket.on('close', () =>
      reject(new Error(`Port ${port} did not give the expected response, but: ${response || 'nothing'}`)),
    );
  });
}
