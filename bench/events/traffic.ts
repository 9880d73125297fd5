import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { median } from '../median';

const PUBLISHERS = 32;
export const BODY = JSON.stringify({ text: 'x'.repeat(1000) });
export const PATH = '/cdk8s-fn/Channel/ns/work';

let lastId = 0;

/** Stands for a function, and counts its calls. */
export class Handler {
  public calls = 0;
  private onCall?: () => void;
  private readonly server = createServer({ keepAliveTimeout: 0 }, (request, response) =>
    request.resume().on('end', () => {
      response.writeHead(202, { 'content-length': 0 }).end();
      this.calls++;
      this.onCall?.();
    }),
  );

  public async listen(port: number): Promise<void> {
    await once(this.server.listen(port, '127.0.0.1'), 'listening');
  }

  public reaches(calls: number): Promise<void> {
    return new Promise((resolve) => (this.onCall = () => this.calls >= calls && resolve())());
  }

  public close(): void {
    this.server.close().closeAllConnections();
  }
}

/** Publishes one event at a time on one connection, for as long as `goOn` says, and gives how many. */
function publishWhile(port: number, goOn: () => boolean | Promise<boolean>): Promise<number> {
  return new Promise((resolve, reject) => {
    const socket = connect({ host: '127.0.0.1', port, noDelay: true }).on('error', reject);
    let count = 0;
    const next = async (): Promise<void> => {
      if (!(await goOn())) return resolve(socket.destroy() && count);
      count++;
      return void socket.write(
        `POST ${PATH} HTTP/1.1\r\nhost: localhost\r\nce-specversion: 1.0\r\nce-id: e${++lastId}\r\nce-source: /bench\r\n` +
          `ce-type: bench\r\ncontent-type: application/json\r\ncontent-length: ${BODY.length}\r\n\r\n${BODY}`,
      );
    };
    socket.on('data', (answer) => (answer.includes('HTTP/1.1 202') ? void next() : reject(new Error(String(answer)))));
    socket.on('connect', next);
  });
}

/** Events a second, from the first publish to the last call of the handler, which gets `copies` of each. */
export async function throughput(port: number, handler: Handler, durationMs: number, copies: number): Promise<number> {
  const [before, startedAt] = [handler.calls, performance.now()];
  const goOn = (): boolean => performance.now() < startedAt + durationMs;
  const counts = await Promise.all(Array.from({ length: PUBLISHERS }, () => publishWhile(port, goOn)));
  const total = counts.reduce((sum, count) => sum + count);
  await handler.reaches(before + total * copies);
  return (total / (performance.now() - startedAt)) * 1000;
}

/** The median time from a publish to its last copy's handler, when nothing else is going on. */
export async function idleLatency(port: number, handler: Handler, copies: number): Promise<number> {
  const times: Promise<number>[] = [];
  await publishWhile(port, async () => {
    await Promise.all([times.at(-1), sleep(20)]);
    const startedAt = performance.now();
    if (times.length === 50) return false;
    times.push(handler.reaches(handler.calls + copies).then(() => performance.now() - startedAt));
    return true;
  });
  return median(await Promise.all(times));
}
