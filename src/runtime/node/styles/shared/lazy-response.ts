import { inspect } from 'node:util';
import { delegate } from './delegate';
import type { AdaptedAnswer } from '../../../server/adapter';
import type { HeaderList } from '../../../shared/refusal';

type Body = ConstructorParameters<typeof Response>[0];

const NativeResponse = Response;
const BODILESS_STATUSES = [204, 205, 304];
const HEADER_NAME = /^[\w-]+$/;
const HEADER_VALUE = /^[!-~](?:[ -~]*[!-~])?$/;

/**
 * Stands in for the global `Response`. Node's own turns every string into a stream, which costs several times the rest
 * of a call. This one keeps the string, and becomes a real response when the app asks for more than its status and headers.
 */
export class LazyResponse {
  public static [Symbol.hasInstance](value: unknown): boolean {
    return Object.prototype.isPrototypeOf.call(
      (this === LazyResponse ? NativeResponse : this).prototype,
      value as object,
    );
  }

  public static json(data: unknown, init?: ResponseInit): LazyResponse {
    const text: string | undefined = JSON.stringify(data);
    if (text === undefined) throw new TypeError('Value is not JSON serializable');
    const headers = new Headers(init?.headers);
    if (!headers.has('content-type')) headers.set('content-type', 'application/json');
    return new LazyResponse(text, { status: init?.status, statusText: init?.statusText, headers });
  }

  /** What to send for a response of either kind. */
  public static partsOf(response: Response): Pick<AdaptedAnswer, 'headers' | 'body'> {
    const lazy: object = response;
    if (#text in lazy && !lazy.#real) return { headers: lazy.#fields ?? [...lazy.headers], body: lazy.#text };
    return { headers: [...response.headers], body: response.body ?? undefined };
  }

  public static realOf(lazy: LazyResponse): Response {
    return (lazy.#real ??= new NativeResponse(lazy.#text, { status: lazy.#status, headers: lazy.headers }));
  }

  readonly #status: number;
  readonly #text?: string;
  /** The headers, until the app asks for them. */
  #fields?: HeaderList;
  #headers?: Headers;
  #real?: Response;

  constructor(body?: Body, init?: ResponseInit) {
    const status = (this.#status = init?.status ?? 200);
    const isText = typeof body === 'string';
    const isPlain =
      Number.isInteger(status) &&
      status >= 200 &&
      status <= 599 &&
      !init?.statusText &&
      (isText ? !BODILESS_STATUSES.includes(status) : body == null);
    if (isPlain) {
      const fields = fieldsOf(init?.headers);
      if (isText && !fields.some(([name]) => name === 'content-type')) {
        fields.push(['content-type', 'text/plain;charset=UTF-8']);
      }
      this.#fields = fields;
      this.#text = isText ? body : undefined;
    } else {
      this.#real = new NativeResponse(body, init);
      this.#status = this.#real.status;
      this.#headers = this.#real.headers;
    }
  }

  public get status(): number {
    return this.#status;
  }

  public get ok(): boolean {
    return this.#status < 300;
  }

  public get statusText(): string {
    return this.#real?.statusText ?? '';
  }

  public get url(): string {
    return '';
  }

  public get headers(): Headers {
    this.#headers ??= new Headers(this.#fields as [string, string][]);
    this.#fields = undefined;
    return this.#headers;
  }

  public clone(): LazyResponse {
    const { status, statusText, headers } = this;
    return new LazyResponse(this.#real ? this.#real.clone().body : this.#text, { status, statusText, headers });
  }

  public [inspect.custom](): Response {
    return LazyResponse.realOf(this);
  }
}

/** Leaves all but the plainest headers to `Headers`, which checks and normalizes them. */
function fieldsOf(given: ResponseInit['headers']): [string, string][] {
  if (given === undefined) return [];
  if (given.constructor !== Object) return [...new Headers(given)];
  const fields: [string, string][] = [];
  for (const [name, value] of Object.entries(given)) {
    if (typeof value !== 'string' || !HEADER_NAME.test(name) || !HEADER_VALUE.test(value)) {
      return [...new Headers(given)];
    }
    fields.push([name.toLowerCase(), value]);
  }
  return fields;
}

export function installLazyResponse(): void {
  delegate(LazyResponse, NativeResponse, LazyResponse.realOf);
  Object.setPrototypeOf(LazyResponse, NativeResponse);
  Object.defineProperty(LazyResponse, 'name', { value: NativeResponse.name });
  globalThis.Response = LazyResponse as unknown as typeof Response;
}
