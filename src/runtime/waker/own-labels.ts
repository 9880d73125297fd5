import { untilDone } from './retry';
import type { Identity } from './slices';
import { servingLabel, WAKER_MANAGER } from '../../contract/waker';
import { callKube } from '../shared/kube-api';

/** The labels by which the waker's pod is in its functions' Services. Changes that come together share one write. */
export class OwnLabels {
  private readonly wanted: Record<string, string | null> = {};
  private lastWrite: Promise<void> = Promise.resolve();
  private isQueued = false;

  constructor(private readonly identity: Identity) {}

  public setJoined(functionName: string, isJoined: boolean): Promise<void> {
    this.wanted[servingLabel(functionName)] = isJoined ? 'true' : null;
    if (!this.isQueued) this.lastWrite = this.lastWrite.then(() => this.write());
    this.isQueued = true;
    return this.lastWrite;
  }

  private write(): Promise<void> {
    const { namespace, pod } = this.identity;
    this.isQueued = false;
    return untilDone('Cannot join or leave a Service', () =>
      callKube(`/api/v1/namespaces/${namespace}/pods/${pod}`, {
        method: 'PATCH',
        body: { metadata: { labels: this.wanted } },
        manager: WAKER_MANAGER,
      }),
    );
  }
}
