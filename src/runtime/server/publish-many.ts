import { setTimeout as sleep } from 'node:timers/promises';
import { addressOf } from './aliases';
import { type Outgoing, PUBLISH_TIMEOUT_MS, sendOne, toOutgoing } from './publish';
import {
  BATCH_TYPE,
  MAX_BATCH_BYTES,
  MAX_BATCH_EVENTS,
  PARTIAL_STATUS,
  type PartialAnswer,
} from '../../contract/batch';
import { attributeText } from '../../contract/event-attributes';
import { DELAY_HEADER, MAX_ANSWER_BYTES, type RuntimeConfig } from '../../contract/runtime-config';
import type { PublishedEvent, PublishError, PublishFailure } from '../shared/handler';
import { JSON_TYPE } from '../shared/payload';
import { describeReply, exchange, isSuccess } from '../shared/post';
import type { HeaderList } from '../shared/refusal';
import { type Trace, traceHeaders } from '../shared/trace';
import { tracer } from '../shared/tracer';

/** `status` is not set if no answer came. */
type Problem = Pick<PublishFailure, 'reason' | 'status'>;
/** By the index of each event that was not stored. */
type Problems = Map<number, Problem>;

interface Entry {
  readonly index: number;
  readonly delaySeconds: number;
  /** The event in the JSON format, less its closing brace. Joining the two would copy the data once more. */
  readonly pieces: readonly [head: string, data: string];
  readonly bytes: number;
}

/** What the events of one publish share. */
interface Common {
  readonly time: string;
  readonly span?: Trace;
}

const RETRY_PAUSES_MS = [100, 400, 1500];
const PASSING_STATUSES = [408, 429, 500, 502, 503, 504];
/** Escapes can make a longer text too large for a hub, and base64 cannot. */
const MAX_ESCAPED_LENGTH = 256 * 1024;
const NOT_SENT: Problem = { reason: 'it was not sent, as an earlier event was not stored' };
const TOO_LARGE: Problem = { status: 413, reason: 'the event is too large. Send a reference to its data.' };

/** Sends events in their order, and none if one of them is malformed. */
export async function publishMany(
  alias: string,
  events: readonly PublishedEvent[],
  config: RuntimeConfig,
  trace?: Trace,
): Promise<void> {
  const url = addressOf(config, 'publish', alias);
  const outgoing = eachChecked(events, (event) => toOutgoing(alias, event, config));
  if (outgoing.length === 0) return;
  const problems = config.delays?.includes(alias)
    ? await sendBatches(url, alias, outgoing, trace)
    : await sendSingly(url, alias, outgoing, trace);
  if (problems.size === 0) return;

  const failed = [...problems]
    .sort(([a], [b]) => a - b)
    .map(([index, problem]) => {
      const event = { ...events[index], id: outgoing[index].attributes.id as string };
      return { index, event, ...problem };
    });
  const [{ index, reason }] = failed;
  const message = `"${alias}" did not accept ${failed.length} of ${events.length} events. The first is at index ${index}: ${reason}`;
  throw Object.assign(new Error(message), { name: 'PublishError' as const, failed }) satisfies PublishError;
}

/** Adds the event's place to what `check` throws. */
export function eachChecked<Event, T>(events: readonly Event[], check: (event: Event) => T): T[] {
  return Array.from(events, (event, index) => {
    try {
      return check(event);
    } catch (cause) {
      throw new TypeError(`No event was sent, because of the one at index ${index}. ${(cause as Error).message}`);
    }
  });
}

/** Whether later events must stay back, as they would overtake one that can be sent again. */
function blocksLater({ status }: Problem): boolean {
  return status === undefined || status >= 500 || PASSING_STATUSES.includes(status);
}

/** Nothing is tried again, as only JetStream recognises a repeat. */
async function sendSingly(url: URL, alias: string, events: readonly Outgoing[], trace?: Trace): Promise<Problems> {
  const problems: Problems = new Map();
  let isBlocked = false;
  for (const [index, event] of events.entries()) {
    const problem: Problem | undefined = isBlocked ? NOT_SENT : await sendOne(url, alias, event, trace);
    if (problem === undefined) continue;
    problems.set(index, problem);
    isBlocked = blocksLater(problem);
  }
  return problems;
}

async function sendBatches(url: URL, alias: string, events: readonly Outgoing[], trace?: Trace): Promise<Problems> {
  const span = tracer?.startPublishMany(alias, events.length, trace);
  const common = { time: new Date().toISOString(), span };
  const problems: Problems = new Map();
  const entries: Entry[] = [];
  for (const [index, event] of events.entries()) {
    const pieces = envelopeOf(event, common);
    const bytes = Buffer.byteLength(pieces[0]) + Buffer.byteLength(pieces[1]) + 1;
    if (bytes + 2 > MAX_BATCH_BYTES) problems.set(index, TOO_LARGE);
    else entries.push({ index, delaySeconds: event.delaySeconds, pieces, bytes });
  }
  let isBlocked = false;
  for (const request of inRequests(entries)) {
    const found: [Entry, Problem][] = isBlocked
      ? request.map((entry) => [entry, NOT_SENT])
      : await store(url, request, traceHeaders(span ?? trace));
    for (const [{ index }, problem] of found) problems.set(index, problem);
    isBlocked = found.some(([, problem]) => blocksLater(problem));
  }
  span?.end(undefined, problems.size > 0 ? 'not_accepted' : undefined);
  return problems;
}

function envelopeOf({ attributes, payload }: Outgoing, common: Common): Entry['pieces'] {
  const texts: Record<string, string | undefined> = { specversion: '1.0', time: common.time };
  texts.datacontenttype = payload?.contentType;
  if (common.span && attributes.traceparent == null) {
    texts.traceparent = common.span.traceparent;
    texts.tracestate = common.span.tracestate;
  }
  for (const name in attributes) {
    const value = attributes[name];
    if (value != null) texts[name] = attributeText(name, String(value));
  }
  const head = JSON.stringify(texts).slice(0, -1);
  if (payload === undefined) return [head, ''];
  const { contentType, body } = payload;
  if (contentType === JSON_TYPE) return [`${head},"data":`, body as string];
  if (typeof body === 'string' && body.length <= MAX_ESCAPED_LENGTH) return [`${head},"data":`, JSON.stringify(body)];
  return [`${head},"data_base64":`, `"${Buffer.from(body).toString('base64')}"`];
}

/** A request has one delay for all its events. */
function inRequests(entries: readonly Entry[]): Entry[][] {
  const requests: Entry[][] = [];
  let size = 0;
  for (const entry of entries) {
    const last = requests.at(-1);
    size += entry.bytes + 1;
    if (last?.[0].delaySeconds === entry.delaySeconds && last.length < MAX_BATCH_EVENTS && size <= MAX_BATCH_BYTES) {
      last.push(entry);
    } else {
      requests.push([entry]);
      size = entry.bytes + 2;
    }
  }
  return requests;
}

/** Gives the events that were not stored. A hub stores a repeat only once, so what may pass is tried again. */
async function store(url: URL, entries: readonly Entry[], headers: HeaderList): Promise<[Entry, Problem][]> {
  const givesUpAt = performance.now() + PUBLISH_TIMEOUT_MS;
  const mayPass = ([, { status }]: [Entry, Problem]): boolean =>
    status === undefined || PASSING_STATUSES.includes(status);
  let found = await postBatch(url, entries, headers);
  for (const pauseMs of RETRY_PAUSES_MS) {
    const first = found.findIndex(([, problem]) => blocksLater(problem));
    if (first < 0 || !mayPass(found[first]) || performance.now() + pauseMs > givesUpAt) break;
    await sleep(pauseMs);
    const again = found.slice(first).map(([entry]) => entry);
    found = [...found.slice(0, first), ...(await postBatch(url, again, headers))];
  }
  return found;
}

async function postBatch(url: URL, entries: readonly Entry[], headers: HeaderList): Promise<[Entry, Problem][]> {
  const [{ delaySeconds }] = entries;
  const all = (problem: Problem): [Entry, Problem][] => entries.map((entry) => [entry, problem]);
  try {
    const reply = await exchange(url, {
      headers: delaySeconds > 0 ? [...headers, [DELAY_HEADER, String(delaySeconds)]] : headers,
      payload: { contentType: BATCH_TYPE, body: bodyOf(entries) },
      timeoutMs: PUBLISH_TIMEOUT_MS,
      maxBytes: MAX_ANSWER_BYTES,
      isRepeatable: true,
    });
    if (!isSuccess(reply)) return all({ status: reply.status, reason: describeReply(reply) });
    if (reply.status !== PARTIAL_STATUS) return [];
    const { failed }: PartialAnswer = JSON.parse(reply.body.toString());
    const byIndex = new Map(failed.map((failure) => [failure.index, failure]));
    return entries.flatMap((entry, index): [Entry, Problem][] => {
      if (!byIndex.has(index)) return [];
      const { status = 500, reason = '' } = byIndex.get(index)!;
      return [[entry, { status, reason: describeReply({ status, body: Buffer.from(reason) }) }]];
    });
  } catch (error) {
    return all({ reason: (error as Error).message });
  }
}

function bodyOf(entries: readonly Entry[]): Buffer {
  const body = Buffer.allocUnsafe(entries.reduce((total, { bytes }) => total + bytes + 1, 1));
  let length = 0;
  for (const { pieces } of entries) {
    length += body.write(`${length === 0 ? '[' : '},'}${pieces[0]}`, length);
    length += body.write(pieces[1], length);
  }
  body.write('}]', length);
  return body;
}
