import { inspect } from 'node:util';
import { delegate } from './delegate';
import type { Context, HttpRequest } from '../../../shared/handler';

const NativeRequest = Request;
const decoder = new TextDecoder();

/** Node's own `Request` costs several times the rest of a call, and most apps never need more of it than this. */
export class LazyRequest {
  public static realOf(lazy: LazyRequest): Request {
    if (lazy.#real) return lazy.#real;
    const { method, url, headers } = lazy;
    const body = lazy.#hasBody ? lazy.#body : undefined;
    lazy.#real = new NativeRequest(url, { method, headers, body, signal: lazy.signal });
    if (lazy.#isRead) void lazy.#real.arrayBuffer();
    return lazy.#real;
  }

  readonly #method: string;
  readonly #url: string;
  readonly #fields: HttpRequest['headers'];
  readonly #body: Uint8Array;
  readonly #context: Context;
  #headers?: Headers;
  #real?: Request;
  #isRead = false;

  constructor(method: string, url: string, fields: HttpRequest['headers'], body: Uint8Array, context: Context) {
    this.#method = method;
    this.#url = url;
    this.#fields = fields;
    this.#body = body;
    this.#context = context;
  }

  public get method(): string {
    return this.#method;
  }

  public get url(): string {
    return this.#url;
  }

  public get headers(): Headers {
    return (this.#headers ??= new Headers(Object.entries(this.#fields) as [string, string][]));
  }

  public get signal(): AbortSignal {
    return this.#context.signal;
  }

  get #hasBody(): boolean {
    return this.#body.length > 0 && this.#method !== 'GET' && this.#method !== 'HEAD';
  }

  public text(): Promise<string> {
    if (this.#real || this.#isRead || !this.#hasBody) return LazyRequest.realOf(this).text();
    this.#isRead = true;
    return Promise.resolve(decoder.decode(this.#body));
  }

  public json(): Promise<unknown> {
    return this.text().then(JSON.parse);
  }

  public [inspect.custom](): Request {
    return LazyRequest.realOf(this);
  }
}

/** `fetch` and `new Request` read the private state of a request, so they are given the real one. */
export function installLazyRequest(): void {
  delegate(LazyRequest, NativeRequest, LazyRequest.realOf);
  const withReal = ([input, ...rest]: unknown[]): unknown[] => {
    if (!(input instanceof LazyRequest)) return [input, ...rest];
    const real = LazyRequest.realOf(input);
    for (const name of [...real.headers.keys()]) real.headers.delete(name);
    for (const [name, value] of input.headers) real.headers.append(name, value);
    return [real, ...rest];
  };
  globalThis.Request = new Proxy(NativeRequest, {
    construct: (target, args, subclass) => Reflect.construct(target, withReal(args), subclass),
  });
  globalThis.fetch = new Proxy(fetch, { apply: (target, self, args) => Reflect.apply(target, self, withReal(args)) });
}
