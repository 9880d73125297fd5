import { hostname } from 'node:os';
import { unescape } from 'node:querystring';
import { setTimeout as sleep } from 'node:timers/promises';
import { envelope } from './otlp';
import { RuntimeEnv } from '../../../contract/runtime-config';
import { SPAN_MESSAGE, type TracingConfig } from '../../../contract/tracing';
import { log } from '../../shared/log';
import { JSON_TYPE } from '../../shared/payload';
import { post } from '../../shared/post';

const BATCH_SPANS = 512;
const MAX_QUEUED_SPANS = 2048;
const INTERVAL_MS = 1000;
const TIMEOUT_MS = 5000;
const FLUSH_MS = 2000;

/** Sends spans in batches, one request at a time. What does not fit the queue, or is not accepted, is dropped. */
export class Exporter {
  /** Turns `performance.now()` into the time of day, which a long-lived process sees drift. */
  public clockOffsetMs = performance.timeOrigin;

  private readonly envelope: [string, string];
  private readonly headers = pairsIn('OTEL_EXPORTER_OTLP_HEADERS');
  private queue: string[] = [];
  private sending?: Promise<void>;
  private isFailing = false;
  private dropped = 0;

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
    else if (this.queue.push(span) >= BATCH_SPANS && !this.isFailing) void this.send();
  }

  public async flush(): Promise<void> {
    const sent = Promise.resolve(this.sending).then(() => this.send());
    await Promise.race([sent, sleep(FLUSH_MS, undefined, { ref: false })]);
  }

  private tick(): void {
    const offsetMs = Date.now() - performance.now();
    if (Math.abs(offsetMs - this.clockOffsetMs) > 5) this.clockOffsetMs = offsetMs;
    void this.send();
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
    try {
      const payload = { contentType: JSON_TYPE, body: start + spans.join() + end };
      await post(new URL(config.url!), this.headers, payload, TIMEOUT_MS);
      this.isFailing = false;
    } catch (error) {
      this.dropped += spans.length;
      if (!this.isFailing) {
        log.warn('The collector did not take spans', { url: config.url, reason: (error as Error).message });
      }
      this.isFailing = true;
    }
  }
}

/** OpenTelemetry's variables hold `a=1,b=2`, percent-encoded. */
function pairsIn(variable: string): [string, string][] {
  return [...(process.env[variable] ?? '').matchAll(/([^=,]+)=([^,]*)/g)].map(([, key, value]) => [
    key.trim(),
    unescape(value.trim()),
  ]);
}
