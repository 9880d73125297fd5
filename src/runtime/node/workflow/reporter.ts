import { setTimeout as delay } from 'node:timers/promises';
import { MAX_TURN_BYTES, type Receipt } from '../../../contract/workflow-turn';
import { resolveAddress } from '../../shared/environment';
import { JSON_TYPE } from '../../shared/payload';
import { describeReply, exchange, isSuccess } from '../../shared/post';

const TIMEOUT_MS = 15_000;
/** A result that is not stored means that its step runs again, so these outlast the election of a leader. */
const PAUSES_MS = [50, 200, 500, 1000, 1000, 2000, 2000, 4000, 4000];
/** In characters, each of which may take three bytes. */
const MAX_REQUEST_LENGTH = MAX_TURN_BYTES / 6;
/** After this, the next request goes beside one that is slow. */
const PATIENCE_MS = 100;

interface Queued {
  /** A `Report` as JSON. */
  readonly report: string;
  resolve(receipt: Receipt): void;
  reject(error: unknown): void;
}

const reporters = new Map<string, Reporter>();

/** Sends reports to a dispatcher. Those that arrive during one request share the next, and so one write. */
export class Reporter {
  public static of(address: string): Reporter {
    if (!reporters.has(address)) reporters.set(address, new Reporter(resolveAddress(address)));
    return reporters.get(address)!;
  }

  private readonly queue: Queued[] = [];
  private isBusy = false;

  private constructor(private readonly url: URL) {}

  public send(report: string): Promise<Receipt> {
    return new Promise((resolve, reject) => {
      this.queue.push({ report, resolve, reject });
      if (!this.isBusy) this.flushSoon();
    });
  }

  /** For a report whose receipt may be held back. */
  public async sendAlone(report: string): Promise<Receipt> {
    return (await this.post([report]))[0];
  }

  /** The runs that the same receipts have set going get to their next reports first. */
  private flushSoon(): void {
    this.isBusy = true;
    setImmediate(() => this.flush());
  }

  private flush(): void {
    this.isBusy = this.queue.length > 0;
    if (!this.isBusy) return;
    let length = 0;
    const excess = this.queue.findIndex(({ report }) => (length += report.length) > MAX_REQUEST_LENGTH);
    const batch = this.queue.splice(0, excess < 0 ? Infinity : Math.max(excess, 1));
    let isOvertaken = false;
    const patience = setTimeout(() => ((isOvertaken = true), this.flush()), PATIENCE_MS);
    const end = (settle: (queued: Queued, index: number) => void): void => {
      clearTimeout(patience);
      batch.forEach(settle);
      if (!isOvertaken) this.flushSoon();
    };
    this.post(batch.map(({ report }) => report)).then(
      (receipts) => end(({ resolve }, index) => resolve(receipts[index])),
      (error) => end(({ reject }) => reject(error)),
    );
  }

  private async post(reports: readonly string[]): Promise<Receipt[]> {
    const payload = { contentType: JSON_TYPE, body: `{"reports":[${reports.join(',')}]}` };
    const options = { headers: [], payload, timeoutMs: TIMEOUT_MS, maxBytes: Infinity, isRepeatable: true };
    const startedAt = performance.now();
    for (let failures = 0; ; failures++) {
      const reply = await exchange(this.url, options).catch((error: Error) => error);
      if (!(reply instanceof Error) && isSuccess(reply)) return JSON.parse(reply.body.toString()).receipts;
      const isFinal = !(reply instanceof Error) && reply.status < 500 && reply.status !== 429;
      if (isFinal || failures === PAUSES_MS.length || performance.now() - startedAt > 2 * TIMEOUT_MS) {
        throw reply instanceof Error ? reply : new Error(describeReply(reply));
      }
      await delay(PAUSES_MS[failures]);
    }
  }
}
