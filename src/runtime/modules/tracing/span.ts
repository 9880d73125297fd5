import { randomBytes } from 'node:crypto';
import type { Exporter } from './exporter';
import { integer, SpanKind, text } from './otlp';
import type { Trace } from '../../shared/trace';
import type { Span } from '../../shared/tracer';

export interface SpanStart {
  readonly quotedName: string;
  readonly kind: number;
  /** As `firstText` and then `text` write them. */
  readonly attributes: string;
  /** By `performance.now()`. */
  readonly startedAt: number;
  readonly parent?: Trace;
  /** The `traceparent` of each span that it links to. */
  readonly links?: readonly string[];
  /** For a span with no parent. Random when not set. */
  readonly traceId?: string;
}

const STATUS_ERROR = ',"status":{"code":2}';

let digits = '';
let used = 0;

/** One call of the system's generator serves hundreds of ids. */
function randomHex(length: number): string {
  if (used + length > digits.length) [digits, used] = [randomBytes(4096).toString('hex'), 0];
  return digits.slice(used, (used += length));
}

function toLink(traceparent: string): string {
  return `{"traceId":"${traceparent.slice(3, 35)}","spanId":"${traceparent.slice(36, 52)}"}`;
}

export class OpenSpan implements Span {
  public readonly id: string;
  public readonly traceparent: string;
  public readonly tracestate?: string;
  private readonly spanId = randomHex(16);
  private readonly isSampled: boolean;

  constructor(
    private readonly start: SpanStart,
    private readonly exporter: Exporter,
    samplePercent: number,
  ) {
    const { parent, traceId } = start;
    this.id = parent?.id ?? traceId ?? randomHex(32);
    // The id decides, so that each try of a schedule's run makes the same choice.
    this.isSampled = parent
      ? parseInt(parent.traceparent.slice(-2), 16) % 2 === 1
      : samplePercent === 100 || parseInt(this.id.slice(-8), 16) < (samplePercent / 100) * 2 ** 32;
    this.traceparent = `00-${this.id}-${this.spanId}-${this.isSampled ? '01' : '00'}`;
    this.tracestate = parent?.tracestate;
  }

  public end(status?: number, errorType?: string): void {
    if (!this.isSampled) return;
    const { quotedName, kind, attributes, startedAt, parent, links } = this.start;
    // A 4xx is the caller's mistake in a request, but for an event it is a failed delivery.
    const error = errorType ?? ((status ?? 0) >= (kind === SpanKind.SERVER ? 500 : 400) ? String(status) : undefined);
    const all = attributes + integer('http.response.status_code', status) + text('error.type', error);
    const parentField = parent ? `,"parentSpanId":"${parent.traceparent.slice(36, 52)}"` : '';
    const linksField = links?.length ? `,"links":[${links.map(toLink).join(',')}]` : '';
    this.exporter.add(
      `{"traceId":"${this.id}","spanId":"${this.spanId}"${parentField}${linksField},"name":${quotedName},"kind":${kind},` +
        `"startTimeUnixNano":"${this.nanos(startedAt)}","endTimeUnixNano":"${this.nanos(performance.now())}",` +
        `"attributes":[${all}]${error === undefined ? '' : STATUS_ERROR}}`,
    );
  }

  /** In two parts, as small integers turn into text much faster than large ones. */
  private nanos(sinceOrigin: number): string {
    const ms = this.exporter.clockOffsetMs + sinceOrigin;
    const seconds = Math.floor(ms / 1000);
    return `${seconds}${String(Math.floor((ms - seconds * 1000) * 1000)).padStart(6, '0')}000`;
  }
}
