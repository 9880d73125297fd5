import { parseMultipart } from './multipart';
import type { Caller, Form, HttpRequest } from '../shared/handler';
import { parseFields } from '../shared/payload';

type Head = Pick<HttpRequest, 'method' | 'path' | 'rawQuery' | 'headers'>;

/** A handler's `event.http`. */
export class CallRequest implements HttpRequest {
  public readonly method: string;
  public readonly path: string;
  public readonly query: HttpRequest['query'];
  public readonly rawQuery: string;
  public readonly headers: HttpRequest['headers'];
  #form?: Form;

  constructor(
    head: Head,
    public readonly params: HttpRequest['params'],
    public readonly rawBody: Buffer,
    public readonly auth: Caller | undefined,
  ) {
    this.method = head.method;
    this.path = head.path;
    this.query = parseFields(head.rawQuery);
    this.rawQuery = head.rawQuery;
    this.headers = head.headers;
  }

  public get form(): Form | undefined {
    return (this.#form ??= parseMultipart(this.rawBody, this.headers['content-type'] ?? ''));
  }
}
