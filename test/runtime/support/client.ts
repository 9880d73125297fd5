import { once } from 'node:events';
import { type IncomingHttpHeaders, type IncomingMessage, type OutgoingHttpHeaders, request } from 'node:http';
import { connect, type Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { RuntimePath } from '../../../src/contract/pod-layout';

export interface Request {
  /** Which of the probe's actions to run. */
  readonly action?: string;
  /** The call's id, and the name of the gate at which it may wait. */
  readonly id?: string;
  readonly method?: string;
  readonly path?: string;
  readonly headers?: OutgoingHttpHeaders;
  readonly body?: string | Uint8Array;
  readonly json?: unknown;
}

export interface Message {
  readonly headers: IncomingHttpHeaders;
  readonly bytes: Buffer;
  readonly text: string;
  readonly json: any;
}

export const EVENT_HEADERS = {
  'ce-specversion': '1.0',
  'ce-id': 'e1',
  'ce-source': '/shop',
  'ce-type': 'order.created',
};

/** The error of a call whose connection the server ends early. One that is refused, or that times out, has another. */
export const BROKEN_OFF = { code: 'ECONNRESET' };

/** Unlike `fetch`, sends any path and Host as they are. */
export class Client {
  constructor(public readonly port: number) {}

  public async call(options: Request = {}): Promise<Message & { status: number }> {
    const response = await this.begin(options);
    return { status: response.statusCode!, ...(await readMessage(response)) };
  }

  /** Resolves as soon as the head of the response has come. */
  public begin({ action, id, json, path = '/', ...options }: Request): Promise<IncomingMessage> {
    const body = json === undefined ? options.body : JSON.stringify(json);
    const headers = {
      connection: 'keep-alive',
      ...(action && { 'x-action': action }),
      ...(id && { 'x-request-id': id }),
      ...(json !== undefined && { 'content-type': 'application/json' }),
      ...options.headers,
    };
    const method = options.method ?? (body === undefined ? 'GET' : 'POST');
    return new Promise((resolve, reject) => {
      request({ host: '127.0.0.1', port: this.port, agent: false, method, path, headers }, resolve)
        .on('error', reject)
        .end(body);
    });
  }

  public wire(text = ''): Wire {
    return new Wire(connect(this.port, '127.0.0.1')).send(text);
  }

  /** Waits for the metrics to have this line, as a call is counted just after its response has gone. */
  public async metric(line: string): Promise<string> {
    for (let triesLeft = 500; ; triesLeft--) {
      const { text } = await this.call({ path: RuntimePath.METRICS });
      if (text.split('\n').includes(line)) return text;
      if (triesLeft === 0) throw new Error(`No line ${line} in:\n${text}`);
      await sleep(10);
    }
  }
}

/** A raw connection, for what an HTTP client would not send. */
export class Wire {
  public readonly closed: Promise<string>;
  private received = '';

  constructor(public readonly socket: Socket) {
    socket
      .setNoDelay()
      .on('data', (bytes) => (this.received += bytes.toString('latin1')))
      .on('error', () => {});
    this.closed = new Promise((resolve) => socket.on('close', () => resolve(this.received)));
  }

  public send(text: string): this {
    this.socket.write(text, 'latin1');
    return this;
  }

  public forget(): this {
    this.received = '';
    return this;
  }

  /** All that has come, once that matches. */
  public async until(pattern: RegExp): Promise<string> {
    while (!pattern.test(this.received)) {
      if (this.socket.closed) throw new Error(`The connection closed before ${pattern}, after: ${this.received}`);
      await Promise.race([once(this.socket, 'data'), this.closed]);
    }
    return this.received;
  }
}

export async function readMessage(message: IncomingMessage): Promise<Message> {
  const bytes = await buffer(message);
  const text = bytes.toString();
  return {
    headers: message.headers,
    bytes,
    text,
    json: text && message.headers['content-type'] === 'application/json' ? JSON.parse(text) : undefined,
  };
}
