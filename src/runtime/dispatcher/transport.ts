import { exchange } from './http-client';
import { runBatchJob, runJob } from './jobs';
import type { JobAddress, UrlAddress } from '../../contract/dispatcher';
import { type Result, resultOf } from '../../engine/delivery-rules';
import { requestOf } from '../../engine/outgoing';
import type { Leg, Transport } from '../../engine/ports';

/** Posts events to Services and other addresses, and runs Jobs. */
export class ClusterTransport implements Transport {
  private readonly urls = new Map<string, URL>();

  public async send(leg: Leg<UrlAddress | JobAddress>, stopping: AbortSignal): Promise<Result> {
    const { to, queue, event, batch, key } = leg;
    if (to.kind === 'job') {
      const members = batch?.map((one) => ({ event: one.event, key: one.key() }));
      return members ? runBatchJob(to, members, stopping) : runJob(to, event, key(), stopping);
    }
    if (!this.urls.has(to.url)) this.urls.set(to.url, new URL(to.url));
    const { headers, body } = requestOf(leg);
    const timeoutMs = queue.delivery.timeoutMs ?? to.timeoutMs;
    return resultOf(await exchange(this.urls.get(to.url)!, { method: 'POST', headers, body, timeoutMs }));
  }
}
