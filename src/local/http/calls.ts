import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';
import { type Message, readMessage } from './message';
import { proxy } from './proxy';
import { type BatchFailure, PARTIAL_STATUS } from '../../contract/batch';
import type { Endpoint } from '../../contract/topology';
import { isBatch } from '../../runtime/server/incoming-batch';
import { eventsInBatch } from '../../runtime/shared/batch';
import { type CloudEvent, createEvent, eventIn } from '../../runtime/shared/cloud-event';
import { JSON_TYPE, mediaType } from '../../runtime/shared/payload';
import { Refusal } from '../../runtime/shared/refusal';
import type { Side } from '../backend';
import type { Directory } from '../directory';
import { LocalError, Unavailable } from '../errors';
import type { Fleet } from '../fleet';
import type { Reporter } from '../reports';
import type { Visit } from '../witness';

export interface CallOptions {
  readonly side?: Side;
  /** The path and query to ask for. */
  readonly target?: string;
  readonly headers?: IncomingHttpHeaders;
}

interface Intake {
  /** With it, a plain body is made into an event. */
  readonly type?: string;
  readonly source?: string;
  readonly takesBatches: boolean;
}

/** It may throw a `Refusal`. */
type Accept = (event: CloudEvent, headers: Message['headers']) => unknown;

interface Surroundings {
  readonly directory: () => Directory;
  readonly fleet: Fleet;
  readonly report: Reporter;
}

const FORM_TYPE = 'application/x-www-form-urlencoded';

/** One request that has come in, from a function or from outside. */
export class IncomingCall {
  private readonly startedAt = performance.now();
  private to?: string;

  constructor(
    private readonly app: Surroundings,
    public readonly request: IncomingMessage,
    private readonly response: ServerResponse,
    private readonly from?: string,
    public readonly visit?: Visit,
  ) {}

  /** Answers for whatever `work` throws. */
  public async run(work: () => Promise<void>): Promise<void> {
    try {
      await work();
      this.visit?.ended(this.response.statusCode);
    } catch (error) {
      const { message } = error as Error;
      const isUnavailable = error instanceof Unavailable;
      const refusal =
        error instanceof Refusal
          ? error
          : new Refusal(isUnavailable ? 503 : error instanceof LocalError ? 404 : 502, message);
      if (!this.response.headersSent) {
        this.answer(refusal.status, { error: message }, Object.fromEntries(refusal.headers));
      }
      this.visit?.ended(refusal.status, message);
      this.report(refusal.status, { problem: message, isUnavailable });
    }
  }

  public async forward(
    to: Endpoint,
    { side = 'internal', target = this.request.url!, headers }: CallOptions = {},
  ): Promise<void> {
    this.to = this.app.directory().nameOf(to);
    this.visit?.reaches(this.to);
    const backend = this.app.fleet.backendOf(to);
    const origin = await backend.origin(side);
    const forwarding = { origin, target, headers: { ...headers, ...this.servingHeaders(to, side) } };
    await proxy(this.request, this.response, forwarding).catch((error: unknown) => {
      if (!this.response.destroyed) backend.onBrokenCall?.();
      throw error;
    });
    this.report(this.response.statusCode);
  }

  /** Hands on the event that the request carries, or each event of its batch. */
  public async takeEvent(accept: Accept, { type, source = '/cdk8s-fn/dev', takesBatches }: Intake): Promise<void> {
    this.requirePost();
    const message = await readMessage(this.request);
    if (takesBatches && isBatch(message.headers)) return this.takeBatch(message, accept);
    const event =
      eventIn(message) ?? (type ? wrap(message, { source, ...attributesIn(this.request.url!), type }) : undefined);
    if (event === undefined) {
      throw new Refusal(
        400,
        'This takes a CloudEvent. Add ?type=TYPE to the URL, or send ce-specversion, ce-id, ce-source and ce-type.',
      );
    }
    this.visit?.brings(event);
    await accept(event, message.headers);
    this.answer(202);
  }

  public requirePost(): void {
    if (this.request.method !== 'POST') throw new Refusal(405, 'This takes only POST.', [['allow', 'POST']]);
  }

  /** @param body An object, or the text of its JSON. */
  public answer(status: number, body?: object | string, headers: Readonly<Record<string, string>> = {}): void {
    this.request.resume();
    this.response.writeHead(status, { ...headers, ...(body && { 'content-type': JSON_TYPE }) });
    this.response.end(body && `${typeof body === 'string' ? body : JSON.stringify(body)}\n`);
  }

  /** All of the events are stored in one turn, so a trigger finds them waiting together. */
  private async takeBatch({ headers, body }: Message, accept: Accept): Promise<void> {
    const failures = eventsInBatch(body).map(async (event, index): Promise<BatchFailure[]> => {
      try {
        if (event instanceof Refusal) throw event;
        this.visit?.brings(event);
        await accept(event, headers);
        return [];
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        return [{ index, status: error.status, reason: error.message }];
      }
    });
    const failed = (await Promise.all(failures)).flat();
    return failed.length > 0 ? this.answer(PARTIAL_STATUS, { failed }) : this.answer(202);
  }

  public answerBytes(body: Buffer): void {
    this.request.resume();
    this.response.writeHead(200, { 'content-type': 'application/octet-stream' }).end(body);
  }

  /** Knative Serving takes its own header out again, and routes a call from inside only by the function's address. */
  private servingHeaders(to: Endpoint, side: Side): IncomingHttpHeaders {
    const directory = this.app.directory();
    const mappingHeader = directory.functionAt(to)?.config?.publicHostHeader;
    if (mappingHeader === undefined) return {};
    const host = side === 'internal' && { host: new URL(directory.clusterUrlOf(to)).host };
    return { [mappingHeader]: undefined, ...host };
  }

  private report(status: number, details: { problem?: string; isUnavailable?: boolean } = {}): void {
    const { from, to, request, startedAt } = this;
    const durationMs = performance.now() - startedAt;
    this.app.report({
      type: 'request',
      from,
      to,
      method: request.method!,
      path: request.url!,
      status,
      durationMs,
      ...details,
    });
  }
}

/** As at a pod's address for publishing, the query has a plain body's attributes, such as `subject`. */
function attributesIn(url: string): Record<string, string> {
  const query = [...new URLSearchParams(url.replace(/^[^?]*/, ''))].filter(([, value]) => value !== '');
  const odd = query.find(([name]) => !/^(?!(data|specversion)$)[a-z0-9]+$/.test(name));
  if (odd) throw new Refusal(400, `"${odd[0]}" in the query is no attribute of an event. Use a to z and digits.`);
  return Object.fromEntries(query);
}

function wrap({ headers, body }: Message, attributes: { type: string; source: string }): CloudEvent {
  const given = headers['content-type'];
  // That is what `curl -d` calls any body.
  const isMislabelled = mediaType(given ?? FORM_TYPE) === FORM_TYPE && /^\s*[[{]/.test(body.toString('latin1', 0, 100));
  return createEvent({ ...attributes, datacontenttype: isMislabelled ? JSON_TYPE : given }, body);
}
