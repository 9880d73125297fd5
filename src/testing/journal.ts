import type { Delivery, LogEntry, Outcome } from './types';
import { type AttemptReport, type CloudEvent, type Hop, LocalError, type Report, toBinaryMessage } from '../local';
import type { JobEvent } from '../runtime/shared/handler';
import { readEvent } from '../runtime/shared/incoming-event';
import { decodePayload } from '../runtime/shared/payload';

/** As pauses take no time, a loop would otherwise spin until the test timed out. */
const MAX_DELIVERIES = 5000;
/** One that a runtime made up. A test may send an `x-request-id` of its own again and again. */
const UNIQUE_CALL_ID = /^[0-9a-f]{12}-\d+$/;
/** On JetStream a 429 uses up no retries, so the same goes for a target that never answers anything else. */
const MAX_HELD_TRIES = 1000;

/** What an app has done since one call of the harness began. */
export class Journal {
  /** Rejects as soon as something has happened that must fail the test. */
  public readonly failure: Promise<never>;

  private readonly hops = new Set<Hop>();
  private readonly logs: LogEntry[] = [];
  private hasFailed = false;
  private reject!: (error: unknown) => void;

  /**
   * @param callOwners The journal in which each call first logged.
   * @param tries Those of each hop. On a manual clock, they may be spread over several journals.
   */
  constructor(
    private readonly callOwners = new Map<unknown, Journal>(),
    private readonly tries = new WeakMap<Hop, AttemptReport[]>(),
  ) {
    this.failure = new Promise((_, reject) => (this.reject = reject));
    this.failure.catch(() => undefined);
  }

  public get outcome(): Outcome {
    const deliveries = [...this.hops].map((hop) => deliveryOf(hop, this.tries.get(hop) ?? []));
    return { deliveries, logs: [...this.logs] };
  }

  /** Whether the call has set nothing going. */
  public get isBlank(): boolean {
    return this.hops.size === 0 && !this.hasFailed;
  }

  /** The journal of the harness's next call. It leaves out what the calls of this one log late. */
  public next(): Journal {
    return new Journal(this.callOwners, this.tries);
  }

  public add(report: Report): void {
    if (report.type === 'log') {
      const { type, ...entry } = report;
      const { callId } = entry.fields;
      if (UNIQUE_CALL_ID.test(String(callId)) && !this.callOwners.has(callId)) this.callOwners.set(callId, this);
      (this.callOwners.get(callId) ?? this).logs.push(entry);
    } else if (report.type === 'hop') {
      this.hops.add(report.hop);
      this.tries.set(report.hop, []);
      if (this.hops.size > MAX_DELIVERIES) this.fail(endlessLoop(report.hop));
    } else if (report.type === 'attempt') {
      this.hops.add(report.hop);
      if (!report.isPutBack) this.tries.get(report.hop)?.push(report);
      this.checkHeld(report);
      if (report.outcome === 'unavailable') this.fail(new LocalError(report.problem));
    } else if (report.type === 'request' && report.isUnavailable) {
      this.fail(new LocalError(report.problem));
    }
  }

  public fail(error: unknown): void {
    this.hasFailed = true;
    this.reject(error);
  }

  private checkHeld(report: AttemptReport): void {
    const uncounted = (this.tries.get(report.hop)?.length ?? 0) - report.attempt;
    if (uncounted >= MAX_HELD_TRIES && report.outcome === 'retrying') this.fail(alwaysHeld(report));
  }
}

/** What cannot be parsed is shown as its bytes. */
export function parsed(body: Buffer, contentType: string | undefined): unknown {
  try {
    return decodePayload(body, contentType);
  } catch {
    return body;
  }
}

function deliveryOf({ event, ...hop }: Hop, attempts: readonly AttemptReport[]): Delivery {
  const last = attempts.at(-1);
  return {
    ...hop,
    event: asHandlersSeeIt(event),
    succeeded: last?.outcome === 'delivered',
    status: last?.status,
    ...(last?.outcome !== 'delivered' && last?.problem !== undefined && { reason: last.problem }),
    ...(last?.batchSize !== undefined && { batchSize: last.batchSize }),
    attempts: attempts.length,
    backoffMs: attempts.flatMap(({ waitMs }) => waitMs ?? []),
  };
}

function asHandlersSeeIt(event: CloudEvent): JobEvent {
  const attributes = readEvent(toBinaryMessage(event).headers, Buffer.alloc(0))!;
  return { ...attributes, data: parsed(event.body, attributes.dataContentType) };
}

function endlessLoop({ from, to, event }: Hop): LocalError {
  return new LocalError(
    `The app is not idle after ${MAX_DELIVERIES} deliveries, the last of ${event.attributes.type} from ${from} to ${to}. ` +
      'Give its loop an end.',
  );
}

function alwaysHeld({ hop, status, problem }: AttemptReport): LocalError {
  const what = status === undefined ? `been out of reach (${problem})` : `answered ${status}`;
  return new LocalError(
    `${hop.to} has ${what} more than ${MAX_HELD_TRIES} times. In a cluster the event would wait until it stops.`,
  );
}
