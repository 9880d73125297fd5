import { parse } from 'node:querystring';
import { Readable } from 'node:stream';
import { parseBody } from './shared/express-body';
import { ExpressRequest } from './shared/express-request';
import { ExpressResponse, type HeaderMap } from './shared/express-response';
import { type PlatformCall, toAdapter, withQuery } from './shared/platform';
import { SCHEDULE_SOURCE } from '../../../contract/runtime-config';
import type { Adapt, AdaptedAnswer } from '../../server/adapter';
import { checkFinished } from '../../server/mistaken-result';
import { BINARY_TYPE } from '../../shared/payload';
import { loadHandler } from '../load';

type Callback = (status?: number, body?: unknown, headers?: HeaderMap) => void;
type FissionHandler = (context: { request: ExpressRequest; response: ExpressResponse }, callback?: Callback) => unknown;

interface Result {
  readonly status?: number;
  readonly body?: unknown;
  readonly headers?: HeaderMap;
}

/** A timer that counts seconds is a PingSource, whose source ends in its name too. */
const PING_TYPE = 'dev.knative.sources.ping';

export const adapt: Adapt = async (config) => {
  const handler = await loadHandler<FissionHandler>(config);
  return toAdapter(config, (call) => invoke(handler, behindRouter(call)));
};

function invoke(handler: FissionHandler, call: PlatformCall): Promise<AdaptedAnswer> {
  const request = new ExpressRequest(call);
  request.query = parse(call.rawQuery);
  request.body = request.is(BINARY_TYPE) ? call.body : parseBody(request, call.body, (text) => ({ ...parse(text) }));
  const response = new ExpressResponse();
  const callback: Callback = (status, body, headers) => {
    if (!status || response.headersSent) return;
    response.set(headers ?? {}).status(status);
    if (body instanceof Readable) {
      body
        .on('error', (error) => response.destroy(error))
        .pipe(response)
        .flushHeaders();
    } else {
      response.send(body);
    }
  };
  const work = async (): Promise<unknown> => {
    if (handler.length > 1) return handler({ request, response }, callback);
    const result = (await handler({ request, response })) as Result | undefined;
    if (result == null && !response.headersSent) throw new TypeError('It returned nothing. Return { status, body }.');
    checkFinished(result);
    return callback(result?.status, result?.body, result?.headers);
  };
  return response.answerBy(call, work, () => callback(500, 'Internal server error'));
}

/** Fission's router moves the trigger's part of the path into headers. */
function behindRouter(call: PlatformCall): PlatformCall {
  const { path, rawQuery, route, event } = call;
  const headers: PlatformCall['headers'] = { ...call.headers, 'x-fission-full-url': withQuery(path, rawQuery) };
  for (const [name, value] of Object.entries(event.http.params)) {
    headers[`x-fission-params-${name.toLowerCase()}`] = value;
  }
  if (event.source?.startsWith(`${SCHEDULE_SOURCE}/`) || event.type === PING_TYPE) {
    headers['x-fission-timer-name'] = event.source?.split('/').pop();
  }
  const taken = (route?.path ?? '').replace(/\/$/, '').split('/').length;
  return { ...call, headers, path: `/${path.split('/').slice(taken).join('/')}` };
}
