import { addressOf } from './aliases';
import { DELAY_HEADER, MAX_DELAY_SECONDS, type RuntimeConfig } from '../../contract/runtime-config';
import type { PublishedEvent, PublishFailure } from '../shared/handler';
import { randomId } from '../shared/ids';
import { eventHeaders, functionSource } from '../shared/outgoing-event';
import { encodePayload, type Payload } from '../shared/payload';
import { describeReply, exchange, isSuccess } from '../shared/post';
import { readTrace, type Trace, traceHeaders } from '../shared/trace';
import { type EventIds, tracer } from '../shared/tracer';

/** An event that has been checked. */
export interface Outgoing {
  readonly attributes: NonNullable<PublishedEvent['extensions']>;
  readonly payload?: Payload;
  readonly delaySeconds: number;
}

export const PUBLISH_TIMEOUT_MS = 10_000;
const RESERVED = ['specversion', 'id', 'source', 'type', 'subject', 'time', 'data', 'datacontenttype', 'dataschema'];

export async function publish(
  alias: string,
  event: PublishedEvent,
  config: RuntimeConfig,
  trace?: Trace,
): Promise<void> {
  const problem = await sendOne(addressOf(config, 'publish', alias), alias, toOutgoing(alias, event, config), trace);
  if (problem) throw new Error(`"${alias}" did not accept the ${event.type} event: ${problem.reason}`);
}

/** Throws for an event that cannot be sent. */
export function toOutgoing(alias: string, event: PublishedEvent, config: RuntimeConfig): Outgoing {
  return {
    attributes: attributesOf(event, config.name),
    delaySeconds: delayOf(event, alias, config.delays?.includes(alias)),
    payload: encodePayload(event.data),
  };
}

/** Gives what went wrong, if the event was not accepted. */
export async function sendOne(
  url: URL,
  alias: string,
  { attributes, payload, delaySeconds }: Outgoing,
  trace?: Trace,
): Promise<Pick<PublishFailure, 'reason' | 'status'> | undefined> {
  const span = tracer?.startSend('publish', alias, attributes as EventIds, readTrace(attributes) ?? trace);
  // Of two headers with one name, the later counts.
  const named = new Map([...eventHeaders(attributes), ...traceHeaders(span ?? trace), ...traceHeaders(span, 'ce-')]);
  if (delaySeconds > 0) named.set(DELAY_HEADER, String(delaySeconds));
  let problem;
  try {
    const options = { headers: [...named], payload, timeoutMs: PUBLISH_TIMEOUT_MS, isRepeatable: true };
    const reply = await exchange(url, options);
    if (!isSuccess(reply)) problem = { status: reply.status, reason: describeReply(reply) };
  } catch (cause) {
    problem = { reason: (cause as Error).message };
  }
  span?.end(undefined, problem && 'not_accepted');
  return problem;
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
  checkText('type', type);
  checkText('id', id);
  checkText('source', source);
  if (subject != null) checkText('subject', subject);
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

function checkText(name: string, value: unknown): void {
  if (typeof value !== 'string' || value === '') {
    throw new TypeError(`The event's "${name}" must be a string that is not empty.`);
  }
}
