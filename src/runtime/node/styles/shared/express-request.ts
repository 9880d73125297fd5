import { Readable } from 'node:stream';
import { parseNestedFields } from './nested-fields';
import { type PlatformCall, withQuery } from './platform';
import { mediaType } from '../../../shared/payload';

export const FORM_TYPE = 'application/x-www-form-urlencoded';

const SHORT_TYPES: Readonly<Record<string, string | undefined>> = {
  bin: 'application/octet-stream',
  css: 'text/css',
  csv: 'text/csv',
  gif: 'image/gif',
  html: 'text/html',
  jpeg: 'image/jpeg',
  jpg: 'image/jpeg',
  js: 'text/javascript',
  json: 'application/json',
  multipart: 'multipart/*',
  pdf: 'application/pdf',
  png: 'image/png',
  svg: 'image/svg+xml',
  text: 'text/plain',
  txt: 'text/plain',
  urlencoded: FORM_TYPE,
  xml: 'application/xml',
};

/** The media type for a name such as `json`, or `type` itself if it is one already. */
export function fullType(type: string): string | undefined {
  return type.includes('/') ? type : SHORT_TYPES[type.replace(/^\./, '')];
}

/** The part of Express's request that handlers use. It is a stream of the body, for parsers such as multer. */
export class ExpressRequest extends Readable {
  public readonly method: string;
  public readonly url: string;
  public readonly originalUrl: string;
  public readonly path: string;
  public readonly headers: PlatformCall['headers'];
  public readonly hostname: string | undefined;
  public readonly protocol = 'http';
  public readonly httpVersion = '1.1';
  public readonly params = {};
  public query: Record<string, unknown>;
  public body: unknown = {};
  readonly #rawBody: Buffer;

  constructor({ method, path, rawQuery, headers, body }: PlatformCall) {
    super();
    this.method = method;
    this.url = this.originalUrl = withQuery(path, rawQuery);
    this.path = path;
    this.headers = headers;
    this.hostname = headers.host?.replace(/:\d+$/, '');
    this.query = parseNestedFields(rawQuery);
    this.#rawBody = body;
  }

  public get hasBody(): boolean {
    return 'content-length' in this.headers || 'transfer-encoding' in this.headers;
  }

  public override _read(): void {
    if (this.#rawBody.length > 0) this.push(this.#rawBody);
    this.push(null);
  }

  public get(name: string): string | undefined {
    return this.headers[name.toLowerCase().replace('referrer', 'referer')];
  }

  public header(name: string): string | undefined {
    return this.get(name);
  }

  /** The first of `types` that the body has, or `null` if there is no body. */
  public is(...types: (string | string[])[]): string | false | null {
    if (!this.hasBody) return null;
    const actual = mediaType(this.headers['content-type'] ?? '');
    const parts = actual.split('/');
    const fits = (type: string): boolean | undefined =>
      fullType(type)
        ?.split('/')
        .every((part, index) => part === '*' || part === parts[index]);
    const found = actual === '' ? undefined : types.flat().find(fits);
    return found === undefined ? false : found.includes('*') ? actual : found;
  }
}
