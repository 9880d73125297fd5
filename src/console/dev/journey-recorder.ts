import { randomBytes, randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { OpenJourney, type OpenLeg, now } from './journey';
import { remember } from './remember';
import { RunLegs } from './run-legs';
import { DEV_ADMIN_PATH } from '../../contract/dispatcher';
import { replyIn } from '../../engine/delivery-rules';
import type { AttemptReport, CloudEvent, Hop, Report, RunReport, Visit, Witness } from '../../local';
import type { Journey, JourneySummary, LogRow } from '../model';

/** Names the journey that a request from the console begins. No function gets it. */
export const JOURNEY_HEADER = 'cdk8s-fn-journey';

/** Where an event came from, and the last leg that took it to each receiver. */
interface Trail {
  readonly origin?: OpenLeg;
  readonly legs: Map<string, OpenLeg>;
}

const MAX_JOURNEYS = 200;
const MAX_TRIES = 100;
const TRACEPARENT = /^[\da-f]{2}-([\da-f]{32})-([\da-f]{16})-[\da-f]{2}$/;

/**
 * Joins the calls and deliveries of `dev` into journeys. An event is followed by its id. A function is given a
 * `traceparent`, as by a proxy, and passes that on with all that it publishes or invokes.
 */
export class JourneyRecorder implements Witness {
  private readonly journeys = new Map<string, OpenJourney>();
  private readonly trails = new Map<string, Trail>();
  private readonly bySpan = new Map<string, OpenLeg>();
  private readonly byTrace = new Map<string, OpenLeg>();
  private readonly byHop = new WeakMap<Hop, OpenLeg>();
  private readonly runs = new RunLegs((...given) => this.begin(...given));
  /** Those whose receiver is at work, oldest first. */
  private readonly working = new Set<OpenLeg>();

  /** @param isTraced Whether the functions begin traces themselves. A parent that no collector gets would spoil those. */
  constructor(private readonly isTraced: () => boolean) {}

  public list(): JourneySummary[] {
    return [...this.journeys.values()].reverse().map((journey) => journey.summary());
  }

  public get(id: string): Journey | undefined {
    return this.journeys.get(id)?.whole();
  }

  public arrives(request: IncomingMessage, from: string | undefined): Visit | undefined {
    const { headers, method, url } = request;
    // The console itself asks there for runs, every second.
    if (from === undefined && url!.startsWith(`${DEV_ADMIN_PATH}/`)) return undefined;
    const id = headers[JOURNEY_HEADER]?.toString();
    delete headers[JOURNEY_HEADER];
    const cause = from === undefined ? undefined : this.workOf(from, headers.traceparent);
    // The query is left out, as it may hold credentials.
    const facts = { role: 'request', from, what: `${method} ${url!.split('?')[0]}` } as const;
    const open = (): OpenLeg => this.begin(facts, cause, id);
    // What a function publishes is shown as the event, and not as the request that carries it.
    let leg = from === undefined ? open() : undefined;
    return {
      reaches: (to) => {
        (leg ??= open()).to = to;
        headers.traceparent = this.setToWork(leg, headers.traceparent?.toString());
        if (headers.traceparent === undefined) delete headers.traceparent;
      },
      brings: (event) => remember(this.trails, keyOf(event), { origin: leg ?? cause, legs: new Map() }),
      ended: (status, problem) => {
        if (leg === undefined) return;
        const isFailed = status >= 400;
        leg.tries.push({ startedAt: leg.startedAt, endedAt: now(), isFailed, status, problem });
        leg.outcome = isFailed ? 'failed' : 'succeeded';
        this.working.delete(leg);
      },
    };
  }

  public readonly delivers: Witness['delivers'] = async (to, event, message, post) => {
    const leg = this.trails.get(keyOf(event))?.legs.get(to) ?? this.runs.ofEvent(event.attributes.id);
    if (leg === undefined) return post(message);
    const traceparent = this.setToWork(leg, message.headers.traceparent ?? event.attributes.traceparent);
    const headers = { ...(traceparent && !event.attributes.traceparent && { traceparent }), ...message.headers };
    const result = await post({ ...message, headers }).finally(() => this.working.delete(leg));
    const reply = result.succeeded ? replyIn(result.answer) : undefined;
    if (reply) remember(this.trails, keyOf(reply), { origin: leg, legs: new Map() });
    return result;
  };

  public report(report: Report): void {
    if (report.type === 'hop') this.addHop(report.hop);
    if (report.type === 'attempt') this.addTry(report);
    if (report.type === 'run') this.runs.add(report, this.starterOf(report));
  }

  /** A line comes through a pipe, and so may come after its call has ended. */
  public addLog(row: LogRow): void {
    const { traceId, callId, runId } = row.fields;
    if (runId !== undefined) return this.runs.of(row.origin!, runId)?.journey.addLog(row);
    const isOfCall = (leg: OpenLeg): boolean => leg.to === row.origin && leg.traceId === undefined;
    const leg = this.byTrace.get(traceId) ?? (callId === undefined ? undefined : [...this.working].find(isOfCall));
    if (leg && traceId !== undefined) this.joinTrace(leg, traceId);
    return leg?.journey.addLog(row);
  }

  private addHop(hop: Hop): void {
    const { from, to, role, trigger, event } = hop;
    const trail: Trail = this.trails.get(keyOf(event)) ?? { legs: new Map() };
    const caller = role === 'call' ? this.runs.ofEvent(event.attributes.id) : undefined;
    const cause = caller ?? trail.legs.get(from) ?? trail.origin ?? trail.legs.values().next().value;
    const leg = this.begin({ from, role, trigger, what: event.attributes.type, eventId: event.attributes.id }, cause);
    leg.to = to;
    trail.legs.set(to, leg);
    remember(this.trails, keyOf(event), trail);
    this.byHop.set(hop, leg);
    if (role === 'job') this.working.add(leg);
  }

  private addTry({ hop, outcome, status, problem, durationMs }: AttemptReport): void {
    const leg = this.byHop.get(hop);
    if (leg === undefined) return;
    const [endedAt, isFailed] = [now(), outcome !== 'delivered'];
    if (leg.tries.length >= MAX_TRIES) leg.tries.pop();
    leg.tries.push({ startedAt: Math.max(leg.startedAt, endedAt - durationMs), endedAt, isFailed, status, problem });
    if (outcome === 'retrying') return;
    leg.outcome = isFailed ? 'failed' : 'succeeded';
    this.working.delete(leg);
  }

  private starterOf({ workflow, entry }: RunReport): OpenLeg | undefined {
    if (entry.type !== 'start') return undefined;
    if (entry.parent) return this.runs.of(entry.parent.workflow, entry.parent.id);
    const trail = this.trails.get(keyOf(entry.event));
    const [, traceId, spanId] = TRACEPARENT.exec(entry.event.attributes.traceparent ?? '') ?? [];
    return trail?.legs.get(workflow) ?? trail?.origin ?? this.bySpan.get(spanId) ?? this.byTrace.get(traceId);
  }

  private begin(
    facts: Pick<OpenLeg, 'role' | 'from' | 'what' | 'trigger' | 'eventId' | 'run'>,
    cause: OpenLeg | undefined,
    id: string = randomUUID(),
  ): OpenLeg {
    if (cause?.journey.isDropped) return this.begin(facts, undefined, id);
    const journey = cause?.journey ?? new OpenJourney(id);
    if (cause === undefined) remember(this.journeys, id, journey, MAX_JOURNEYS)?.drop();
    const leg: OpenLeg = { ...facts, journey, cause, startedAt: now(), outcome: 'running', tries: [] };
    journey.add(leg);
    return leg;
  }

  /** Gives the `traceparent` for the leg's receiver. That of a sender who keeps traces of its own stays as it is. */
  private setToWork(leg: OpenLeg, given: string | undefined): string | undefined {
    this.working.add(leg);
    const [, traceId, spanId] = TRACEPARENT.exec(given ?? '') ?? [];
    if (traceId !== undefined) this.joinTrace(leg, traceId);
    if (given === undefined ? this.isTraced() : !this.bySpan.has(spanId)) return given;
    const inherited = (one?: OpenLeg): string | undefined => one && (one.traceId ?? inherited(one.cause));
    this.joinTrace(leg, inherited(leg) ?? randomBytes(16).toString('hex'));
    remember(this.bySpan, (leg.spanId ??= randomBytes(8).toString('hex')), leg);
    return `00-${leg.traceId}-${leg.spanId}-01`;
  }

  /** The call in which a function has sent something. */
  private workOf(name: string, traceparent: unknown): OpenLeg | undefined {
    const [, traceId, spanId] = TRACEPARENT.exec(String(traceparent)) ?? [];
    const exact = this.bySpan.get(spanId);
    if (exact) return exact;
    const own = [...this.working].filter(({ to }) => to === name);
    if (traceId === undefined) return own.length === 1 ? own[0] : undefined;
    const leg = own.find((one) => one.traceId === traceId) ?? own.find((one) => one.traceId === undefined);
    if (leg) this.joinTrace(leg, traceId);
    return leg ?? this.byTrace.get(traceId);
  }

  private joinTrace(leg: OpenLeg, traceId: string): void {
    leg.traceId = traceId;
    remember(this.byTrace, traceId, leg);
  }
}

function keyOf({ attributes }: Pick<CloudEvent, 'attributes'>): string {
  return `${attributes.source} ${attributes.id}`;
}
