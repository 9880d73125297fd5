import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { type IncomingMessage, request as httpRequest } from 'node:http';
import { JOURNEY_HEADER } from './journey-recorder';
import { percentEncode } from '../../contract/event-attributes';
import type { LocalApp } from '../../local';
import { messageOf, wireHeadersOf } from '../../operate/invoke/message';
import { type HttpTrigger, fullName } from '../../topology';
import { ConsoleError } from '../backend';
import type { Invocation, InvocationResult } from '../model';
import { CALL_TIMEOUT_MS, MAX_ANSWER_BYTES, bodyOf } from '../rows';

/** Sends what `invoke` would, through the gateway, so that `dev` reports it as any other request. */
export async function invokeLocally(
  app: LocalApp,
  port: number,
  invocation: Invocation,
  signal: AbortSignal,
): Promise<InvocationResult> {
  const message = messageOf(invocation);
  const route = routeOf(app, invocation);
  const isGet = invocation.kind === 'function' && message.body.length === 0 && !message.event;
  const [journey, startedAt] = [randomUUID(), performance.now()];
  const headers = {
    ...wireHeadersOf(message),
    ...(message.body.length > 0 && { 'content-length': String(message.body.length) }),
    host: `${route ? app.routes.localHostOf(route) : 'localhost'}:${port}`,
    [JOURNEY_HEADER]: journey,
  };
  try {
    const request = httpRequest({
      ...{ host: '127.0.0.1', port, agent: false },
      method: invocation.method ?? (isGet ? 'GET' : 'POST'),
      path: pathOf(invocation, route),
      headers: headers as Record<string, string>,
      signal: AbortSignal.any([signal, AbortSignal.timeout(CALL_TIMEOUT_MS)]),
    });
    request.on('error', () => undefined).end(message.body);
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    const body = bodyOf(await readSome(response));
    const status = response.statusCode!;
    return {
      ...{ status, journey, ...body },
      ok: status < (message.event ? 300 : 400),
      headers: response.headers as Record<string, string>,
      eventId: message.event?.id,
      durationMs: performance.now() - startedAt,
    };
  } catch (error) {
    throw new ConsoleError(`"${invocation.name}" gave no complete answer: ${(error as Error).message}.`, 502);
  }
}

function routeOf({ directory }: LocalApp, { trigger, namespace }: Invocation): HttpTrigger | undefined {
  if (trigger === undefined) return undefined;
  const found = directory.topology.triggers.find((one) => one.name === trigger && (one.namespace ?? '') === namespace);
  if (found?.kind === 'http') return found;
  throw new ConsoleError(`The app has no HTTP trigger named "${trigger}".`, 404);
}

function pathOf({ kind, name, namespace, path: given }: Invocation, route: HttpTrigger | undefined): string {
  const path = percentEncode((given ?? route?.path ?? '').replace(/^\/?/, '/'), /[^!-~]+/g);
  if (route) return path;
  const entrance = kind === 'schedule' ? 'trigger' : kind === 'job' ? 'function' : kind;
  const target = `/${entrance}/${encodeURIComponent(fullName({ name, namespace: namespace || undefined }))}`;
  return kind === 'function' ? target + path : target;
}

async function readSome(response: IncomingMessage): Promise<Buffer[]> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of response) {
    chunks.push(chunk);
    if ((bytes += chunk.length) > MAX_ANSWER_BYTES) break;
  }
  return chunks;
}
