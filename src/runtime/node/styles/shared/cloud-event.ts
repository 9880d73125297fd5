import { attributesOf } from './platform';
import type { AdaptedAnswer } from '../../../server/adapter';
import type { HandlerEvent } from '../../../shared/handler';
import { randomId } from '../../../shared/ids';
import { eventHeaders } from '../../../shared/outgoing-event';
import { JSON_TYPE } from '../../../shared/payload';

type Members = Readonly<Record<string, unknown>>;

/** An event in the shape that the package `cloudevents` gives it: attributes and `data`, side by side. */
export class CloudEvent {
  public static of(event: HandlerEvent): CloudEvent {
    return new CloudEvent({ ...attributesOf(event), datacontenttype: event.dataContentType, data: event.data });
  }

  /** Also true of that package's own events, whose class a bundler may have renamed. */
  public static is(value: unknown): value is Members {
    return /^_?CloudEvent\d*$/.test((value as object | undefined)?.constructor?.name ?? '');
  }

  constructor(members: Members) {
    if (!members.type || !members.source) throw new TypeError('A CloudEvent needs a type and a source. Set both.');
    const given = Object.fromEntries(Object.entries(members).filter(([, value]) => value !== undefined));
    Object.assign(this, { specversion: '1.0', id: members.id ?? randomId(), time: new Date().toISOString() }, given);
  }

  public cloneWith(members: Members): CloudEvent {
    return new CloudEvent({ ...(this as object), ...members });
  }

  public toJSON(): object {
    return { ...this };
  }

  public toString(): string {
    return JSON.stringify(this);
  }
}

export function toMessage(event: Members): Omit<AdaptedAnswer, 'status'> {
  const { data, data_base64: base64, datacontenttype = `${JSON_TYPE}; charset=utf-8`, ...attributes } = event;
  const asText = (value: unknown): string | undefined =>
    value == null ? undefined : value instanceof Date ? value.toISOString() : String(value);
  const texts = Object.fromEntries(Object.entries(attributes).map(([name, value]) => [name, asText(value)]));
  const bytes = typeof base64 === 'string' ? Buffer.from(base64, 'base64') : undefined;
  const body = typeof data === 'string' || data instanceof Uint8Array ? data : (bytes ?? JSON.stringify(data));
  return {
    headers: [['content-type', String(datacontenttype)], ...eventHeaders(texts)],
    // With a string for a body, Node would encode the headers' bytes as UTF-8 once more.
    body: typeof body === 'string' ? Buffer.from(body) : body,
  };
}
