import { ATTEMPT_HEADER, type BatchFailure, BATCH_TYPE, ORDER_BY_HEADER, SKIPPED_STATUS } from '../../contract/batch';
import { Redaction } from '../../rules/redaction';
import type { BatchEvent, HttpRequest, JobEvent, Logger } from '../shared/handler';
import { type OnPayload, readStructuredEvent } from '../shared/incoming-event';
import { mediaType, parseJson } from '../shared/payload';
import { Refusal } from '../shared/refusal';
import { readTrace } from '../shared/trace';

type Headers = HttpRequest['headers'];
type Envelope = Readonly<Record<string, unknown>> | null;
type Member = { -readonly [Name in keyof BatchEvent]: BatchEvent[Name] };

interface Reading {
  /** Events with no key have no order. */
  readonly keyOf: (envelope: Envelope) => unknown;
  /** As the header lists them. */
  readonly attempts?: readonly string[];
  readonly onPayload?: OnPayload;
}

interface Place {
  readonly id: unknown;
  readonly source: unknown;
  readonly attempt?: number;
  /** Not set if it could not be read. */
  event?: Member;
  nextOfKey?: Place;
  isSkipped: boolean;
  failure?: { readonly cause: unknown };
}

/** The `type` of the event that holds a batch. */
const TYPE = 'cdk8s-fn.batch';
const MAX_REASON_LENGTH = 500;
const SKIPPED = { status: SKIPPED_STATUS, reason: 'An earlier event of its key failed.' };

/** Not so for one event whose data has that type. Whoever published it could otherwise forge any events. */
export function isBatch(headers: Headers): boolean {
  return headers['ce-specversion'] === undefined && mediaType(headers['content-type'] ?? '') === BATCH_TYPE;
}

/** Only for what a request from inside the cluster says. */
export function attemptOf(text: string | undefined): number | undefined {
  return text !== undefined && /^ *[1-9]\d{0,8} *$/.test(text) ? Number(text) : undefined;
}

/** The events of one call or job, and which of them the handler has failed. */
export class IncomingBatch {
  /** Throws a `Refusal` for a body that is no JSON array. */
  public static ofRequest(headers: Headers, body: Buffer, onPayload?: OnPayload): IncomingBatch {
    const envelopes = parseJson(body);
    if (!Array.isArray(envelopes)) throw new Refusal(400, 'A batch must be a JSON array of CloudEvents.');
    const { [ORDER_BY_HEADER]: orderBy, [ATTEMPT_HEADER]: attempts } = headers;
    const keyOf: Reading['keyOf'] = (envelope) => (orderBy === undefined ? undefined : envelope?.[orderBy]);
    return new IncomingBatch(envelopes, { keyOf, attempts: attempts?.split(','), onPayload });
  }

  /** A Job fails as a whole, so nothing is gained by going on after a failure. */
  public static ofJob(envelopes: readonly Envelope[]): IncomingBatch {
    return new IncomingBatch(envelopes, { keyOf: () => 'all' });
  }

  /** What the handler gets. */
  public readonly event: JobEvent & { readonly batch: readonly BatchEvent[] };
  private readonly places: Place[] = [];
  private hasEnded = false;

  private constructor(envelopes: readonly Envelope[], { keyOf, attempts, onPayload }: Reading) {
    const events: Member[] = [];
    const lastOfKey = new Map<string, Place>();
    for (const envelope of envelopes) {
      const attempt = attemptOf(attempts?.[this.places.length]);
      const place: Place = { id: envelope?.id, source: envelope?.source, attempt, isSkipped: false };
      this.places.push(place);
      const key = keyOf(envelope);
      if (typeof key === 'string' || typeof key === 'number' || typeof key === 'boolean') {
        const earlier = lastOfKey.get(String(key));
        lastOfKey.set(String(key), place);
        if (earlier) earlier.nextOfKey = place;
        place.isSkipped = earlier !== undefined && earlier.event === undefined;
      }
      if (!place.isSkipped) this.read(place, envelope, onPayload);
      if (place.event) events.push(place.event);
    }
    this.event = { data: undefined, type: TYPE, extensions: sharedTrace(events), batch: passingOverSkipped(events) };
  }

  public get size(): number {
    return this.places.length;
  }

  /** Tells this delivery from one of other events, or with another outcome. */
  public get identity(): unknown[] {
    return this.places.map(({ id, source, failure, isSkipped }) => [source, id, isSkipped || failure !== undefined]);
  }

  public get failures(): BatchFailure[] {
    return this.places.flatMap(({ failure, isSkipped }, index) => {
      if (isSkipped) return { index, ...SKIPPED };
      return failure ? { index, ...describeFailure(failure.cause) } : [];
    });
  }

  /** Logs each event that has failed. None can fail after this. */
  public end(log: Logger): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    for (const { id, attempt, failure } of this.places) {
      if (failure === undefined) continue;
      const { cause } = failure;
      const isError = cause instanceof Error && !(cause instanceof Refusal);
      const why = isError ? { error: cause } : { reason: describeFailure(cause).reason };
      log.error('An event of the batch failed', { eventId: id, attempt, ...why });
    }
  }

  private read(place: Place, envelope: Envelope, onPayload: OnPayload | undefined): void {
    try {
      const event = readStructuredEvent(envelope, onPayload) as Member;
      if (place.attempt !== undefined) event.attempt = place.attempt;
      event.skipped = false;
      event.fail = (cause) => this.fail(place, cause);
      place.event = event;
    } catch (cause) {
      if (!(cause instanceof Refusal)) throw cause;
      place.failure = { cause };
    }
  }

  private fail(place: Place, cause: unknown): void {
    if (this.hasEnded) {
      throw new Error(`fail() came too late for the event ${place.id}, as its call had ended. Await all of the work.`);
    }
    place.failure ??= { cause };
    for (let later = place.nextOfKey; later && !later.isSkipped; later = later.nextOfKey) {
      later.isSkipped = true;
      if (later.event) later.event.skipped = true;
    }
  }
}

function describeFailure(cause: unknown): Omit<BatchFailure, 'index'> {
  if (cause instanceof Refusal) return { status: cause.status, reason: shown(cause.message) };
  const text = typeof cause === 'string' ? cause : (cause as Error | undefined)?.message;
  return { reason: typeof text === 'string' && text !== '' ? shown(text) : 'The handler failed the event.' };
}

/** A reason is stored with a dead letter. */
function shown(text: string): string {
  return new Redaction().ofText(text).slice(0, MAX_REASON_LENGTH);
}

/** A call continues the trace of its events only if they have one in common. */
function sharedTrace(events: readonly JobEvent[]): JobEvent['extensions'] {
  const trace = events[0] && readTrace(events[0].extensions);
  if (!trace || !events.every(({ extensions }) => extensions.traceparent?.startsWith(trace.id, 3))) return {};
  return { traceparent: trace.traceparent, ...(trace.tracestate && { tracestate: trace.tracestate }) };
}

/** Still a plain array, but its loops leave out an event that has become skipped by the time that they reach it. */
function passingOverSkipped(events: BatchEvent[]): BatchEvent[] {
  return Object.defineProperties(events, LOOPS);
}

const LOOPS: PropertyDescriptorMap = {
  [Symbol.iterator]: {
    *value(this: BatchEvent[]) {
      for (let index = 0; index < this.length; index++) if (!this[index].skipped) yield this[index];
    },
  },
  entries: {
    *value(this: BatchEvent[]) {
      for (let index = 0; index < this.length; index++) if (!this[index].skipped) yield [index, this[index]];
    },
  },
  forEach: {
    value(this: BatchEvent[], visit: (event: BatchEvent, index: number, all: BatchEvent[]) => void, self?: unknown) {
      for (const [index, event] of this.entries()) visit.call(self, event, index, this);
    },
  },
};
