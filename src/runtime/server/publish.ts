import { addressOf } from './aliases';
import { DELAY_HEADER, MAX_DELAY_SECONDS, type RuntimeConfig } from '../../contract/runtime-config';
import type { PublishedEvent } from '../shared/handler';
import { randomId } from '../shared/ids';
import { eventHeaders, functionSource } from '../shared/outgoing-event';
import { encodePayload } from '../shared/payload';
import { post } from '../shared/post';
import { readTrace, type Trace, traceHeaders } from '../shared/trace';
import { type EventIds, tracer } from '../shared/tracer';

const TIMEOUT_MS = 10_000;
const RESERVED = ['specversion', 'id', 'source', 'type', 'subject', 'time', 'data', 'datacontenttype', 'dataschema'];

export async function publish(
  alias: string,
  event: PublishedEvent,
  config: RuntimeConfig,
  trace?: Trace,
): Promise<void> {
  const url = addressOf(config, 'publish', alias);
  const attributes = attributesOf(event, config.name);
  const headers = [...eventHeaders(attributes)];
  const delay = delayOf(event, alias, config.delays?.includes(alias));
  if (delay > 0) headers.push([DELAY_HEADER, String(delay)]);
  const payload = encodePayload(event.data);
  const span = tracer?.startSend('publish', alias, attributes as EventIds, readTrace(attributes) ?? trace);
  try {
    await post(url, [...headers, ...traceHeaders(span ?? trace), ...traceHeaders(span, 'ce-')], payload, TIMEOUT_MS);
    span?.end();
  } catch (cause) {
    span?.end(undefined, 'not_accepted');
    throw new Error(`"${alias}" did not accept the ${event.type} event: ${(cause as Error).message}`);
  }
}

/** Throws for a delay that cannot be kept, as the event would otherwise arrive at once. */
export function delayOf({ delaySeconds = 0 }: PublishedEvent, receiver: string, canDelay: boolean = false): number {
  if (typeof delaySeconds !== 'number' || !(delaySeconds >= 0 && delaySeconds <= MAX_DELAY_SECONDS)) {
    throw new TypeError(
      `The event's "delaySeconds" must be a number from 0 to ${MAX_DELAY_SECONDS}, which is 30 days.`,
    );
  }
  if (delaySeconds > 0 && !canDelay) {
    throw new Error(`"${receiver}" cannot delay an event. Give it a JetStream class, or publish with no delay.`);
  }
  return delaySeconds;
}

/** Throws for an event that cannot be sent. */
export function attributesOf(event: PublishedEvent, functionName: string): NonNullable<PublishedEvent['extensions']> {
  const {
    type,
    data,
    id = randomId(),
    source = functionSource(functionName),
    subject,
    extensions,
    delaySeconds,
    ...unknown
  } = { ...event };
  const [stray] = Object.keys(unknown);
  if (stray !== undefined) {
    throw new TypeError(`An event has no "${stray}". Put the payload in "data" and other attributes in "extensions".`);
  }
  for (const [name, value] of Object.entries({ type, id, source, ...(subject != null && { subject }) })) {
    if (typeof value !== 'string' || value === '') {
      throw new TypeError(`The event's "${name}" must be a string that is not empty.`);
    }
  }
  for (const [name, value] of Object.entries(extensions ?? {})) {
    if (!/^[a-z0-9]+$/.test(name) || RESERVED.includes(name)) {
      throw new TypeError(
        `"${name}" cannot name an extension. Use lower-case letters and digits, and no standard attribute's name.`,
      );
    }
    if (value != null && !['string', 'number', 'boolean'].includes(typeof value)) {
      throw new TypeError(`The extension "${name}" must be a string, a number or a boolean.`);
    }
  }
  return { ...extensions, id, source, type, subject };
}
