import { CHANGES_FAILED_STATUS, type ConnectorCall, type ConnectorReport } from '../../contract/connector';
import type { InputBatch, InputRecord } from '../../engine/ports';
import { decodeRecords, encodeRecords } from '../../engine/records-message';
import { resolveAddress } from '../shared/environment';
import { excerptOf, exchange, isSuccess } from '../shared/post';
import { Refusal } from '../shared/refusal';

/** Above the nine seconds for which a dispatcher tries to store an event. */
const TIMEOUT_MS = 20_000;

/** A connector's calls to the dispatcher. Each may be repeated. */
export class DispatcherClient {
  private readonly urls: Readonly<Record<ConnectorCall, URL>>;
  private refusedChanges?: InputBatch['changes'];

  constructor(url: string) {
    const at = (call: ConnectorCall): URL => resolveAddress(url + call);
    this.urls = { records: at('records'), report: at('report'), state: at('state') };
  }

  public async store(records: readonly InputRecord[], changes: InputBatch['changes']): Promise<void> {
    // Records that were sent again for longer than the duplicate window would be stored again.
    const areStored = changes !== undefined && changes === this.refusedChanges;
    try {
      await this.call('records', encodeRecords({ records: areStored ? [] : records, changes }));
      this.refusedChanges = undefined;
    } catch (error) {
      if (error instanceof Refusal && error.status === CHANGES_FAILED_STATUS) this.refusedChanges = changes;
      throw error;
    }
  }

  public async report(report: ConnectorReport): Promise<void> {
    await this.call('report', JSON.stringify(report));
  }

  public async loadState(): Promise<Map<string, Buffer>> {
    return decodeRecords(await this.call('state', '')).changes as Map<string, Buffer>;
  }

  private async call(call: ConnectorCall, body: string | Buffer): Promise<Buffer> {
    const payload = { contentType: 'application/octet-stream', body };
    const options = { headers: [], payload, timeoutMs: TIMEOUT_MS, maxBytes: Infinity, isRepeatable: true };
    const reply = await exchange(this.urls[call], options).catch((error: Error) => {
      throw new Error(`The dispatcher cannot be reached: ${error.message}`);
    });
    if (!isSuccess(reply)) throw new Refusal(reply.status, excerptOf(reply.body));
    return reply.body;
  }
}
