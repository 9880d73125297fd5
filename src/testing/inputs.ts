import type { Duration } from 'cdk8s';
import type { TestRequest } from './types';
import { type CloudEvent, createEvent, type exchange, LocalError } from '../local';
import { attributesOf } from '../runtime/server/publish';
import type { PublishedEvent } from '../runtime/shared/handler';
import { encodePayload, type Payload } from '../runtime/shared/payload';

const WEB_BODIES = ['URLSearchParams', 'FormData', 'Blob', 'File'];

export function refuseUnknown(method: string, unknown: object, known: string): void {
  const [stray] = Object.keys(unknown);
  if (stray !== undefined) throw new LocalError(`${method} has no option "${stray}". It has ${known}.`);
}

export async function toHttpRequest(
  url: string,
  { method, headers = {}, body, ...unknown }: TestRequest,
): Promise<Parameters<typeof exchange>[1]> {
  refuseUnknown('request()', unknown, 'method, headers and body');
  const [, host, path = ''] = /^(?:https?:\/\/([^/?]+))?([/?].*)?$/s.exec(url) ?? [];
  if (host === undefined && path === '') {
    throw new LocalError(`request() was given "${url}", but needs a path such as "/checkout", or a whole URL.`);
  }
  const payload = await payloadOf(body);
  const given = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]);
  return {
    method: method ?? (payload ? 'POST' : 'GET'),
    target: (path.startsWith('/') ? path : `/${path}`).replace(/[^!-~]+/g, encodeURIComponent),
    headers: {
      host: host ?? 'localhost',
      ...(payload && { 'content-type': payload.contentType }),
      ...Object.fromEntries(given),
    },
    body: Buffer.from(payload?.body ?? ''),
  };
}

/** By the rules of `context.publish`. */
export function toCloudEvent(event: PublishedEvent): CloudEvent {
  const attributes = Object.entries(attributesOf(event, 'test'));
  const payload = encodePayload(event.data);
  const texts = Object.fromEntries(attributes.map(([name, value]) => [name, value?.toString()]));
  return createEvent({ ...texts, datacontenttype: payload?.contentType }, Buffer.from(payload?.body ?? ''));
}

export function millisOf(duration: Duration): number {
  // By shape, as a project may have more than one copy of cdk8s.
  const ms = duration?.toMilliseconds?.({ integral: false });
  if (Number.isFinite(ms)) return ms;
  throw new LocalError('advance() takes a Duration from cdk8s, such as Duration.minutes(5).');
}

async function payloadOf(body: unknown): Promise<Payload | undefined> {
  const tag = (body as { [Symbol.toStringTag]?: string } | undefined)?.[Symbol.toStringTag];
  if (!WEB_BODIES.includes(tag ?? '')) return encodePayload(body);
  const encoded = new Response(body as Blob);
  const contentType = encoded.headers.get('content-type') ?? 'application/octet-stream';
  return { contentType, body: new Uint8Array(await encoded.arrayBuffer()) };
}
