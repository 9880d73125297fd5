import { installLazyRequest, LazyRequest } from './shared/lazy-request';
import { installLazyResponse, LazyResponse } from './shared/lazy-response';
import { loadApp } from './shared/load-app';
import { answerToEvent, inBinaryMode, isEvent, withQuery } from './shared/platform';
import type { Adapt, AdaptedAnswer } from '../../server/adapter';
import { headersToSend, isResponse, refusalAnswer } from '../../server/answer';
import { badHost, HOST } from '../../server/router';
import type { Context, HttpRequest, WebAppCall } from '../../shared/handler';
import { refuseMadeApp } from '../web-app';

type Fetch = (request: Request, env: WebAppCall, execution: Execution) => unknown;

const BAD_HOST = refusalAnswer(badHost());

/** Work that goes on after its response. A stopping pod waits for it. */
const background = new Set<Promise<unknown>>();

/** The third argument of `fetch`, as Cloudflare's workers have it and Hono passes it on. */
class Execution {
  constructor(private readonly context: Context) {}

  public waitUntil(work: unknown): void {
    const settled = Promise.resolve(work)
      .catch((error) => this.context.log.error('Work given to waitUntil failed', { error }))
      .finally(() => background.delete(settled));
    background.add(settled);
  }
}

export const adapt: Adapt = async (config) => {
  installLazyRequest();
  installLazyResponse();
  const { app } = await loadApp(config);
  const fetch = 'fetch' in app ? (app.fetch as Fetch).bind(app) : (app as Fetch);
  return {
    call(event, context, route, { request: incoming }) {
      const { method, path, rawQuery } = event.http;
      const { headers, body } = isEvent(event) ? inBinaryMode(event) : { ...event.http, body: event.http.rawBody };
      const host = headers.host || 'localhost';
      if (!HOST.test(host)) return BAD_HOST as AdaptedAnswer;
      const url = `${route ? schemeOf(headers) : 'http'}://${host}${withQuery(path, rawQuery)}`;
      const request = new LazyRequest(method, url, headers, body, context) as unknown as Request;
      const env = { event, context, incoming };
      const result = fetch(request, env, new Execution(context));
      const finish = (response: unknown): AdaptedAnswer | Promise<AdaptedAnswer> =>
        isEvent(event) ? answerToEvent(toAnswer(response, method), event, config) : toAnswer(response, method);
      return isResponse(result) ? finish(result) : Promise.resolve(result).then(finish);
    },
    async stop() {
      while (background.size > 0) await Promise.all(background);
    },
  };
};

function schemeOf(headers: HttpRequest['headers']): string {
  return headers['x-forwarded-proto']?.startsWith('https') ? 'https' : 'http';
}

function toAnswer(response: unknown, method: string): AdaptedAnswer {
  if (!isResponse(response)) {
    refuseMadeApp(response);
    throw new TypeError(`The app's fetch must give a Response, not ${typeof response}.`);
  }
  const { headers, body } = LazyResponse.partsOf(response);
  return {
    status: response.status,
    headers: headersToSend(response, headers),
    // An empty stream has no Content-Length, where no body at all would claim that GET's is empty too.
    body: body ?? (method === 'HEAD' ? (async function* () {})() : undefined),
  };
}
