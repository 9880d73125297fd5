import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { dirname, join } from 'node:path';
import { GUARD_HEADERS, checkHost, checkOrigin, checkToken } from './guards';
import { checkRequest, isOperation, isWriting } from './requests';
import { type Asker, type Backend, ConsoleError, type Operations } from '../backend';
import type { LogQuery } from '../model';

export interface SiteOptions {
  readonly backend: Backend;
  /** Words an error for the user. */
  readonly explain: (error: unknown) => string;
  /** If set, every operation needs it. The page's own files hold nothing of the app. */
  readonly token?: string;
}

/** The package's own name finds it from src/ as from a bundle. */
const PAGE_FOLDER = join(dirname(require.resolve('cdk8s-fn/package.json')), 'dist/console/page');
const FILES: ReadonlyMap<string, readonly [file: string, type: string]> = new Map([
  ['/', ['index.html', 'text/html; charset=utf-8']],
  ['/page.js', ['page.js', 'text/javascript; charset=utf-8']],
  ['/page.css', ['page.css', 'text/css; charset=utf-8']],
  ['/icon.svg', ['icon.svg', 'image/svg+xml']],
]);
const JSON_TYPE = 'application/json';
const MAX_REQUEST_MIB = 8;

/** Serves the page, and its operations: each a POST of JSON to `/api/NAME`. */
export class Site {
  constructor(private readonly options: SiteOptions) {}

  /** @param target The path and the query, below the console's own path. */
  public async serve(request: IncomingMessage, response: ServerResponse, target: string): Promise<void> {
    for (const [name, value] of Object.entries(GUARD_HEADERS)) response.setHeader(name, value);
    try {
      checkHost(request.headers);
      const [path, query] = target.split('?');
      if (path.startsWith('/api/')) await this.operate(request, response, path.slice(5), query === 'confirmed');
      else await sendFile(request, response, path);
    } catch (error) {
      request.resume();
      const isOwn = error instanceof ConsoleError;
      const failure = JSON.stringify({ error: isOwn ? error.message : this.options.explain(error) });
      if (!response.headersSent) response.writeHead(isOwn ? error.status : 502, { 'content-type': JSON_TYPE });
      response.end(`${failure}\n`);
    }
  }

  private async operate(
    request: IncomingMessage,
    response: ServerResponse,
    name: string,
    isConfirmed: boolean,
  ): Promise<void> {
    const { backend, token } = this.options;
    checkOrigin(request.headers);
    if (token !== undefined) checkToken(request.headers, token);
    if (!isOperation(name)) throw new ConsoleError('There is no such operation. Reload the page.', 404);
    const fields = await readRequest(request);
    checkRequest(name, fields);
    const { readOnly } = await backend.session();
    if (readOnly !== undefined && isWriting(name)) throw new ConsoleError(readOnly, 403);

    const left = new AbortController();
    response.once('close', () => left.abort());
    if (name === 'logs') return stream(response, backend.logs(fields as LogQuery, left.signal), left.signal);
    let question: string | undefined;
    const confirm: Asker['confirm'] = (change) => {
      if (!isConfirmed) question = change;
      return isConfirmed;
    };
    const result = await (partWith(backend, name) as Operations)[name](fields as never, {
      signal: left.signal,
      confirm,
    });
    const answer = question === undefined ? { result } : { question };
    return void response.writeHead(200, { 'content-type': JSON_TYPE }).end(JSON.stringify(answer));
  }
}

function partWith(backend: Backend, name: keyof Operations): object {
  return [backend.queues, backend.runs].find((part) => name in part) ?? backend;
}

async function sendFile({ method }: IncomingMessage, response: ServerResponse, path: string): Promise<void> {
  const [file, type] = FILES.get(path) ?? [];
  if (file === undefined) throw new ConsoleError('The console has no such page.', 404);
  if (method !== 'GET' && method !== 'HEAD') throw new ConsoleError('This takes only GET.', 405);
  const content = await readFile(join(PAGE_FOLDER, file));
  response.writeHead(200, { 'content-type': type }).end(content);
}

/** No form can send JSON, and another site's script cannot without a permission that is never given. */
async function readRequest(request: IncomingMessage): Promise<unknown> {
  if (request.method !== 'POST') throw new ConsoleError('This takes only POST.', 405);
  if (request.headers['content-type'] !== JSON_TYPE) throw new ConsoleError(`This takes only ${JSON_TYPE}.`, 415);
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    if ((bytes += chunk.length) > MAX_REQUEST_MIB * 2 ** 20) {
      throw new ConsoleError(`The console sends at most ${MAX_REQUEST_MIB} MiB. Use "cdk8s-fn invoke -f".`, 413);
    }
    chunks.push(chunk);
  }
  try {
    return JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    throw new ConsoleError('The request is not JSON.');
  }
}

/** A line of JSON for each item, no faster than the page reads. */
async function stream(response: ServerResponse, items: AsyncIterable<object>, signal: AbortSignal): Promise<void> {
  response.writeHead(200, { 'content-type': 'application/x-ndjson' }).flushHeaders();
  for await (const item of items) {
    if (!response.write(`${JSON.stringify(item)}\n`)) await once(response, 'drain', { signal });
  }
  response.end();
}
