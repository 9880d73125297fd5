import { checkFinished } from '../../server/mistaken-result';
import { decodePayload, JSON_TYPE } from '../../shared/payload';
import { openCodeFolder } from '../code-folder';
import { findHandler, loadEntry } from '../load';
import { parseBody } from './shared/express-body';
import { ExpressRequest } from './shared/express-request';
import { ExpressResponse } from './shared/express-response';
import { parseNestedFields } from './shared/nested-fields';
import { isPlainData, type PlatformCall, toAdapter } from './shared/platform';
import type { Adapt, AdaptedAnswer } from '../../server/adapter';

type KubelessHandler = (first: object, second: object) => unknown;

/** Both forms take two arguments, so only their names tell them apart. A bundler may have numbered them. */
const OLD_FORM = /^[^(=]*\(\s*_?req(uest)?\d*\s*,\s*_?res(p|ponse)?\d*\s*\)/;

export const adapt: Adapt = async (config) => {
  const { env } = process;
  env.FUNC_HANDLER ??= config.handler;
  env.FUNC_TIMEOUT ??= String((config.timeoutMs ?? 0) / 1000);
  env.FUNC_RUNTIME ??= `nodejs${parseInt(process.versions.node)}`;
  env.FUNC_MEMORY_LIMIT ??= '0';
  const context = {
    'function-name': env.FUNC_HANDLER,
    timeout: Number(env.FUNC_TIMEOUT),
    runtime: env.FUNC_RUNTIME,
    'memory-limit': env.FUNC_MEMORY_LIMIT,
  };
  const exported = await loadEntry(config, await openCodeFolder());
  // Kubeless calls `module.exports = fn` whatever the handler's name.
  const handler = findHandler<KubelessHandler>({ [config.handler]: exported.default, ...exported }, config);
  const isOld = OLD_FORM.test(String(handler));
  return toAdapter(config, (call) => invoke(handler, isOld, context, call));
};

function invoke(handler: KubelessHandler, isOld: boolean, context: object, call: PlatformCall): Promise<AdaptedAnswer> {
  const request = new ExpressRequest(call);
  const response = new ExpressResponse().set('access-control-allow-origin', '*');
  const isRead = request.hasBody && !request.is('multipart/*');
  if (isRead) request.body = isOld ? parseBody(request, call.body, parseNestedFields) : call.body;

  const work = async (): Promise<unknown> => {
    if (call.method === 'OPTIONS') return allowAnything(request, response);
    const text = isRead ? call.body.toString() : '';
    // Kubeless's own triggers send these, and a stranger must not pose as one.
    const header = (name: string): string | undefined =>
      call.route && !call.route.events ? undefined : request.get(name);
    const event = {
      'event-type': call.event.type ?? header('event-type'),
      'event-id': call.event.id ?? header('event-id'),
      'event-time': call.event.time ?? header('event-time'),
      'event-namespace': call.event.source ?? header('event-namespace'),
      data: text === '' ? request.body : request.is(JSON_TYPE) ? JSON.parse(text) : otherData(call, text),
      extensions: { request, response },
    };
    if (!isOld) return sendResult(response, await handler(event, context));
    // The names may mislead, so these arguments serve for the newer form too.
    const result = await handler(Object.assign(request, event), Object.assign(response, context));
    return (typeof result === 'string' || isPlainData(result)) && sendResult(response, result);
  };
  return response.answerBy(call, work, () => response.status(500).send('Internal Server Error'));
}

/** Kubeless's Kafka and NATS triggers marked a message as JSON if it was. A source's event may come with no type. */
function otherData({ event, headers, body }: PlatformCall, text: string): unknown {
  const data = event.type !== undefined && !headers['content-type'] ? decodePayload(body, undefined) : body;
  return data === body ? text : data;
}

function sendResult(response: ExpressResponse, result: unknown): void {
  if (response.finished) return;
  checkFinished(result);
  if (typeof result === 'object') response.json(result);
  else response.end(typeof result === 'string' ? result : JSON.stringify(result));
}

function allowAnything(request: ExpressRequest, response: ExpressResponse): void {
  response.set('access-control-allow-methods', request.get('access-control-request-method'));
  response.set('access-control-allow-headers', request.get('access-control-request-headers')).end();
}
