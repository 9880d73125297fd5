import { createHash, timingSafeEqual } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { MIN_KEY_LENGTH } from '../../../../contract/auth';
import { WEBHOOK_TOKEN } from '../../../../contract/inputs/bucket';
import type { Input, InputBatch, InputRecord } from '../../../../engine/ports';
import type { InputHost } from '../../host';

/** SeaweedFS lists each chunk of a file, so its notification grows with the file. */
const MAX_BODY_BYTES = 16 * 1024 * 1024;
/** Over all requests that have no answer yet. */
const MAX_HELD_BYTES = 2 * MAX_BODY_BYTES;
const MAX_CONNECTIONS = 1000;
const REQUEST_TIMEOUT_MS = 30_000;

/** Takes a store's notifications over HTTP. It answers 200 once their events are stored, so the store keeps the rest. */
export class WebhookInput implements Input {
  private server?: Server;
  private readonly waiting = new Map<ServerResponse, readonly InputRecord[]>();
  private readonly arrivals = new EventEmitter();
  private heldBytes = 0;

  constructor(
    private readonly host: InputHost,
    private readonly recordsOf: (body: string) => InputRecord[],
  ) {}

  public async connect(): Promise<void> {
    if (this.token === undefined) {
      throw new Error(`the webhook's token has under ${MIN_KEY_LENGTH} characters. Give its Secret a longer value`);
    }
    this.server = createServer({ requestTimeout: REQUEST_TIMEOUT_MS }, (request, response) => {
      this.receive(request, response).catch(() => response.destroy());
    });
    this.server.maxConnections = MAX_CONNECTIONS;
    await once(this.server.listen(this.host.port, this.host.address), 'listening');
  }

  public async read(signal: AbortSignal): Promise<InputBatch> {
    if (this.waiting.size === 0) await once(this.arrivals, 'request', { signal });
    const taken = [...this.waiting];
    return {
      records: taken.flatMap(([, records]) => records),
      acknowledge: async () => {
        for (const [response] of taken) {
          this.waiting.delete(response);
          response.end();
        }
      },
    };
  }

  /** Only the store knows what it has yet to send. */
  public async lag(): Promise<undefined> {
    return undefined;
  }

  public async close(): Promise<void> {
    this.waiting.clear();
    this.server?.close().closeAllConnections();
  }

  /** It is read for each request, so a changed Secret counts at once. */
  private get token(): string | undefined {
    const token = this.host.secret(WEBHOOK_TOKEN)?.trim() ?? '';
    return token.length < MIN_KEY_LENGTH ? undefined : token;
  }

  private async receive(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const refuse = (status: number, reason: string): void =>
      void response.writeHead(status, { connection: 'close' }).end(`${reason}\n`);
    const bytes = Number(request.headers['content-length']);
    if (!this.isAuthorized(request.headers.authorization)) {
      response.setHeader('www-authenticate', 'Basic realm="notifications"');
      return refuse(401, 'Send the token as a bearer token, or as the password.');
    }
    if (request.method === 'HEAD') return void response.end();
    if (request.method !== 'POST') return refuse(405, 'This takes only POST.');
    if (Number.isNaN(bytes)) return refuse(411, 'Send a Content-Length.');
    if (bytes > MAX_BODY_BYTES) return refuse(413, `A notification may have ${MAX_BODY_BYTES} bytes.`);
    if (this.heldBytes + bytes > MAX_HELD_BYTES) return refuse(503, 'Too many notifications wait. Try again.');

    this.heldBytes += bytes;
    response.once('close', () => {
      this.heldBytes -= bytes;
      this.waiting.delete(response);
    });
    const records = this.recordsOf(await text(request));
    if (records.length === 0 || response.closed) return void response.end();
    this.waiting.set(response, records);
    this.arrivals.emit('request');
  }

  /** MinIO and SeaweedFS send a bearer token. Ceph can only send a user and a password. */
  private isAuthorized(header: string = ''): boolean {
    const [, scheme = '', value = ''] = /^(bearer|basic) +(.*)$/i.exec(header) ?? [];
    const given =
      scheme.toLowerCase() === 'basic'
        ? Buffer.from(value, 'base64')
            .toString()
            .replace(/^[^:]*:/, '')
        : value;
    const { token } = this;
    return token !== undefined && timingSafeEqual(digestOf(given), digestOf(token));
  }
}

function digestOf(token: string): Buffer {
  return createHash('sha256').update(token).digest();
}
