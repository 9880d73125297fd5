import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { ATTEMPT_HEADER, BATCH_TYPE } from '../../src/contract/batch';
import { median } from '../median';

/** What the publishers send. */
export interface Load {
  /** The name of the channel. */
  readonly hub: string;
  readonly bytes: number;
  /** How many events a request carries, if it is a batch. */
  readonly batch?: number;
  /** How many subjects the events take turns in. */
  readonly keys?: number;
  /** How many triggers get each event. */
  readonly copies?: number;
}

const PUBLISHERS = { single: 32, batch: 8 };

let lastId = 0;

/** Stands for a function, and counts its events. */
export class Handler {
  public events = 0;
  public status = 202;
  private onCall?: () => void;
  private readonly server = createServer({ keepAliveTimeout: 0 }, (request, response) =>
    request.resume().on('end', () => {
      response.writeHead(this.status, { 'content-length': 0 }).end();
      this.events += (request.headers[ATTEMPT_HEADER] as string | undefined)?.split(',').length ?? 1;
      this.onCall?.();
    }),
  );

  public async listen(port: number): Promise<void> {
    await once(this.server.listen(port, '127.0.0.1'), 'listening');
  }

  public reaches(events: number): Promise<void> {
    return new Promise((resolve) => (this.onCall = () => this.events >= events && resolve())());
  }

  public close(): void {
    this.server.close().closeAllConnections();
  }
}

function requestOf({ hub, batch, keys = 1 }: Load, data: string): string {
  const head = `POST /cdk8s-fn/Channel/ns/${hub} HTTP/1.1\r\nhost: localhost\r\n`;
  if (batch === undefined) {
    return (
      `${head}ce-specversion: 1.0\r\nce-id: e${++lastId}\r\nce-source: /bench\r\nce-type: bench\r\nce-subject: k${lastId % keys}\r\n` +
      `content-type: application/json\r\ncontent-length: ${data.length}\r\n\r\n${data}`
    );
  }
  const event = (): string =>
    `{"specversion":"1.0","id":"e${++lastId}","source":"/bench","type":"bench","subject":"k${lastId % keys}",` +
    `"datacontenttype":"application/json","data":${data}}`;
  const body = `[${Array.from({ length: batch }, event).join()}]`;
  return `${head}content-type: ${BATCH_TYPE}\r\ncontent-length: ${body.length}\r\n\r\n${body}`;
}

/** Sends one request at a time on one connection, for as long as `goOn` says, and gives how many events. */
function publishWhile(port: number, load: Load, goOn: () => boolean | Promise<boolean>): Promise<number> {
  const data = JSON.stringify({ text: 'x'.repeat(load.bytes - 11) });
  return new Promise((resolve, reject) => {
    const socket = connect({ host: '127.0.0.1', port, noDelay: true }).on('error', reject);
    let count = 0;
    const next = async (): Promise<void> => {
      if (!(await goOn())) return resolve(socket.destroy() && count);
      count += load.batch ?? 1;
      return void socket.write(requestOf(load, data), 'latin1');
    };
    socket.on('data', (answer) => (answer.includes('HTTP/1.1 202') ? void next() : reject(new Error(String(answer)))));
    socket.on('connect', next);
  });
}

/** Publishes from many connections, and gives how many events. */
export async function publishAll(port: number, load: Load, goOn: () => boolean): Promise<number> {
  const length = PUBLISHERS[load.batch ? 'batch' : 'single'];
  const counts = await Promise.all(Array.from({ length }, () => publishWhile(port, load, goOn)));
  return counts.reduce((sum, count) => sum + count);
}

/** Events a second, from the first publish to the last call of the handler. */
export async function throughput(port: number, handler: Handler, load: Load, durationMs: number): Promise<number> {
  const [before, startedAt] = [handler.events, performance.now()];
  const total = await publishAll(port, load, () => performance.now() < startedAt + durationMs);
  await handler.reaches(before + total * (load.copies ?? 1));
  return (total / (performance.now() - startedAt)) * 1000;
}

/** The median time from a publish to its last copy's handler, when nothing else is going on. */
export async function idleLatency(port: number, handler: Handler, load: Load): Promise<number> {
  const times: Promise<number>[] = [];
  await publishWhile(port, load, async () => {
    await Promise.all([times.at(-1), sleep(20)]);
    const startedAt = performance.now();
    if (times.length === 30) return false;
    times.push(handler.reaches(handler.events + (load.copies ?? 1)).then(() => performance.now() - startedAt));
    return true;
  });
  return median(await Promise.all(times));
}
