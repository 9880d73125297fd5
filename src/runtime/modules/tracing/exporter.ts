import { hostname } from 'node:os';
import { unescape } from 'node:querystring';
import { setTimeout as sleep } from 'node:timers/promises';
import { envelope } from './otlp';
import { RuntimeEnv } from '../../../contract/runtime-config';
import { SPAN_MESSAGE, type TracingConfig } from '../../../contract/tracing';
import { log } from '../../shared/log';
import { JSON_TYPE } from '../../shared/payload';
import { exchange, excerptOf, isSuccess } from '../../shared/post';

const BATCH_SPANS = 512;
const MAX_QUEUED_SPANS = 2048;
const INTERVAL_MS = 1000;
const TIMEOUT_MS = 5000;
const FLUSH_MS = 2000;
const FLUSH_PAUSE_MS = 250;
/** The pause between two tries starts at `INTERVAL_MS` and doubles, so spans outlast half a minute of failures. */
const MAX_TRIES = 6;
/** As OTLP has it. */
const RETRIED_STATUSES = [429, 502, 503, 504];
const OWN_HEADERS = 'OTEL_EXPORTER_OTLP_HEADERS';
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_VALUE = /^[\t -~]*$/;

/** Sends spans in batches, one request at a time. What does not fit the queue, or is refused for good, is dropped. */
export class Exporter {
  /** Turns `performance.now()` into the time of day, which a long-lived process sees drift. */
  public clockOffsetMs = performance.timeOrigin;

  private readonly envelope: [Buffer, Buffer];
  private readonly headers = [...new Map([RuntimeEnv.TRACING_HEADERS, OWN_HEADERS].flatMap(headersIn))];
  /** Each after a comma. As text, a span is dozens of pieces, which every garbage collection would copy. */
  private queue: Buffer[] = [];
  private sending?: Promise<void>;
  private isFailing = false;
  private dropped = 0;
  /** How often the spans at the head of the queue have failed. */
  private failures = 0;
  private retryAt = 0;

  constructor(private readonly config: TracingConfig) {
    this.envelope = envelope({
      'service.name': config.service,
      'service.instance.id': hostname(),
      'k8s.namespace.name': process.env[RuntimeEnv.NAMESPACE],
      'telemetry.sdk.name': 'cdk8s-fn',
      'telemetry.sdk.language': 'nodejs',
      ...Object.fromEntries(pairsIn('OTEL_RESOURCE_ATTRIBUTES')),
      ...(process.env.OTEL_SERVICE_NAME && { 'service.name': process.env.OTEL_SERVICE_NAME }),
    });
    setInterval(() => this.tick(), INTERVAL_MS).unref();
  }

  public add(span: string): void {
    if (this.config.logsSpans) log.info(SPAN_MESSAGE, { span: JSON.parse(span) });
    if (this.config.url === undefined) return;
    if (this.queue.length >= MAX_QUEUED_SPANS) this.dropped++;
    else if (this.queue.push(Buffer.from(`,${span}`)) >= BATCH_SPANS && !this.isFailing) void this.send();
  }

  public async flush(): Promise<void> {
    await Promise.race([this.drain(performance.now() + FLUSH_MS), sleep(FLUSH_MS, undefined, { ref: false })]);
  }

  private async drain(deadline: number): Promise<void> {
    await this.sending;
    await this.send();
    while (this.failures > 0 && performance.now() + FLUSH_PAUSE_MS < deadline) {
      await sleep(FLUSH_PAUSE_MS);
      await this.send();
    }
  }

  private tick(): void {
    const offsetMs = Date.now() - performance.now();
    if (Math.abs(offsetMs - this.clockOffsetMs) > 5) this.clockOffsetMs = offsetMs;
    if (performance.now() >= this.retryAt) void this.send();
    if (this.dropped > 0 && !this.isFailing) {
      log.warn('Spans were dropped', { count: this.dropped });
      this.dropped = 0;
    }
  }

  private send(): Promise<void> | undefined {
    if (this.queue.length > 0) this.sending ??= this.post().finally(() => (this.sending = undefined));
    return this.sending;
  }

  private async post(): Promise<void> {
    const {
      queue: spans,
      config,
      envelope: [start, end],
    } = this;
    this.queue = [];
    let isRetried = true;
    try {
      const payload = {
        contentType: JSON_TYPE,
        body: Buffer.concat([start, spans[0].subarray(1), ...spans.slice(1), end]),
      };
      const options = { headers: this.headers, payload, timeoutMs: TIMEOUT_MS, isRepeatable: true };
      const reply = await exchange(new URL(config.url!), options);
      isRetried = RETRIED_STATUSES.includes(reply.status);
      if (!isSuccess(reply)) throw new Error(`the answer was ${reply.status} ${excerptOf(reply.body)}`.trim());
      this.isFailing = false;
      this.failures = 0;
    } catch (error) {
      if (!this.isFailing) {
        log.warn('The collector did not take spans', { url: config.url, reason: (error as Error).message });
      }
      this.isFailing = true;
      if (isRetried && ++this.failures < MAX_TRIES) return this.requeue(spans);
      this.dropped += spans.length;
      this.failures = 0;
    }
  }

  private requeue(spans: Buffer[]): void {
    this.queue = spans.concat(this.queue);
    this.dropped += this.queue.splice(MAX_QUEUED_SPANS).length;
    // The try comes with the first tick after this, which is half an interval later on average.
    this.retryAt = performance.now() + (2 ** (this.failures - 1) - 0.5) * INTERVAL_MS;
  }
}

/** What is malformed is not quoted, as it may be a credential. */
function headersIn(variable: string): [string, string][] {
  const items = (process.env[variable] ?? '').split(',').filter((item) => item.trim() !== '');
  const headers = pairsIn(variable).filter(([name, value]) => HEADER_NAME.test(name) && HEADER_VALUE.test(value));
  if (headers.length < items.length) {
    log.warn('A header for the collector is left out, as it is not NAME=VALUE', { variable });
  }
  return headers.map(([name, value]) => [name.toLowerCase(), value]);
}

/** OpenTelemetry's variables hold `a=1,b=2`, percent-encoded. */
function pairsIn(variable: string): [string, string][] {
  return [...(process.env[variable] ?? '').matchAll(/([^=,]+)=([^,]*)/g)].map(([, key, value]) => [
    key.trim(),
    unescape(value.trim()),
  ]);
}
