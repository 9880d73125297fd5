import { STATUS_CODES, validateHeaderName, validateHeaderValue } from 'node:http';
import { PassThrough } from 'node:stream';
import { fullType } from './express-request';
import { logFailure, type PlatformCall } from './platform';
import { type CookieOptions, formatCookie } from './set-cookie';
import type { AdaptedAnswer } from '../../../server/adapter';
import { FRAMING_HEADERS } from '../../../server/answer';
import { BINARY_TYPE, JSON_TYPE } from '../../../shared/payload';

type HeaderValue = string | number | readonly string[];
export type HeaderMap = Readonly<Record<string, HeaderValue>>;
type Chunk = string | Uint8Array;

/** The part of Express's response that handlers use. The first answer counts, and later ones are dropped. */
export class ExpressResponse extends PassThrough {
  public statusCode = 200;
  public headersSent = false;
  public readonly locals = {};
  readonly #headers = new Map<string, string | string[]>();
  #onAnswer?: (answer: AdaptedAnswer) => void;

  public get finished(): boolean {
    return this.writableEnded;
  }

  /**
   * Runs a handler, and resolves as soon as it answers, by whichever means.
   *
   * @param onFailure Gives the platform's answer to a throw, if nothing has been sent.
   */
  public answerBy(
    call: PlatformCall,
    work: () => unknown,
    onFailure: (error: unknown) => void,
  ): Promise<AdaptedAnswer> {
    const { signal } = call.context;
    return new Promise((resolve, reject) => {
      this.#onAnswer = resolve;
      // A failure midway reaches the runtime through the stream.
      this.on('error', () => {});
      const giveUp = (): void => reject(signal.reason);
      new Promise((done) => done(work()))
        .catch((error) => {
          if (this.headersSent && !this.finished) return void this.destroy(error);
          logFailure(call, { error });
          if (!this.headersSent) onFailure(error);
        })
        // A handler that has returned and never answers must not keep its slot past the timeout.
        .then(() => (signal.aborted ? giveUp() : signal.addEventListener('abort', giveUp)), reject);
    });
  }

  public status(code: number | string): this {
    this.statusCode = Number(code);
    return this;
  }

  public setHeader(name: string, value: HeaderValue): this {
    const text = typeof value === 'object' && Array.isArray(value) ? value.map(String) : String(value);
    validateHeaderName(name);
    for (const line of [text].flat()) validateHeaderValue(name, line);
    this.#headers.set(name.toLowerCase(), text);
    return this;
  }

  public getHeader(name: string): string | string[] | undefined {
    return this.#headers.get(name.toLowerCase());
  }

  public getHeaders(): HeaderMap {
    return Object.fromEntries(this.#headers);
  }

  public hasHeader(name: string): boolean {
    return this.#headers.has(name.toLowerCase());
  }

  public removeHeader(name: string): void {
    this.#headers.delete(name.toLowerCase());
  }

  public get(name: string): string | string[] | undefined {
    return this.getHeader(name);
  }

  public set(name: string | HeaderMap, value: HeaderValue = ''): this {
    for (const [key, given] of typeof name === 'string' ? [[name, value] as const] : Object.entries(name)) {
      const type = key.toLowerCase() === 'content-type' ? (fullType(String(given)) ?? BINARY_TYPE) : undefined;
      const isText = type !== undefined && /^(text\/|application\/(json|javascript)$)/.test(type);
      this.setHeader(key, isText ? withCharset(type) : (type ?? given));
    }
    return this;
  }

  public header(name: string | HeaderMap, value?: HeaderValue): this {
    return this.set(name, value);
  }

  public append(name: string, value: string | string[]): this {
    return this.setHeader(name, [this.getHeader(name) ?? [], value].flat());
  }

  public type(type: string): this {
    return this.set('content-type', type);
  }

  public contentType(type: string): this {
    return this.type(type);
  }

  public location(url: string): this {
    return this.setHeader('location', url.replace(/[^!-~]+/g, encodeURI));
  }

  public cookie(name: string, value: unknown, options?: CookieOptions): this {
    return this.append('set-cookie', formatCookie(name, value, options));
  }

  public clearCookie(name: string, options?: CookieOptions): this {
    return this.cookie(name, '', { ...options, maxAge: undefined, expires: new Date(0) });
  }

  public redirect(first: string | number, second?: string): this {
    this.status(second === undefined ? 302 : first).location(second ?? String(first));
    return this.type('text').end(`${STATUS_CODES[this.statusCode]}. Redirecting to ${this.getHeader('location')}`);
  }

  public sendStatus(code: number): this {
    return this.status(code)
      .type('text')
      .end(STATUS_CODES[code] ?? String(code));
  }

  public json(value: unknown): this {
    if (!this.hasHeader('content-type')) this.type(JSON_TYPE);
    return this.send(JSON.stringify(value));
  }

  public send(body?: unknown): this {
    const type = this.getHeader('content-type');
    if (body === undefined || body === null) return this.end();
    if (typeof body === 'string') {
      return this.setHeader('content-type', withCharset(String(type ?? 'text/html'))).end(body);
    }
    return body instanceof Uint8Array ? this.setHeader('content-type', type ?? BINARY_TYPE).end(body) : this.json(body);
  }

  public writeHead(code: number, reason?: string | HeaderMap, headers?: HeaderMap): this {
    for (const [name, value] of Object.entries((typeof reason === 'object' ? reason : headers) ?? {})) {
      this.setHeader(name, value);
    }
    return this.status(code);
  }

  public flushHeaders(): void {
    this.#answer(this);
  }

  public override write(chunk: Chunk, ...rest: unknown[]): boolean {
    this.flushHeaders();
    return super.write(chunk, ...(rest as []));
  }

  public override end(...values: unknown[]): this {
    if (this.finished) return this;
    if (this.headersSent) return super.end(...(values as []));
    const [chunk, encoding] = values.filter((value) => typeof value !== 'function');
    this.#answer(
      typeof chunk === 'string' ? Buffer.from(chunk, encoding as BufferEncoding) : Buffer.from((chunk ?? '') as Chunk),
    );
    return super.end(values.find((value) => typeof value === 'function')).resume();
  }

  #answer(body: AdaptedAnswer['body']): void {
    if (this.headersSent) return;
    this.headersSent = true;
    const headers = [...this.#headers]
      .filter(([name]) => !FRAMING_HEADERS.includes(name))
      .flatMap(([name, value]) => [value].flat().map((line) => [name, line] as const));
    this.#onAnswer?.({ status: this.statusCode, headers, body });
  }
}

function withCharset(type: string): string {
  return /;\s*charset=/i.test(type) ? type : `${type}; charset=utf-8`;
}
