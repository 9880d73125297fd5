import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

/** The kubelet stops a pod's containers side by side, so the image's hook may come before our own signal. */
const SIGNAL_WAIT_MS = 2000;

/** Holds back the stop of the image beside this container, until the last call has ended. */
export class DrainNotice {
  private state: 'serving' | 'draining' | 'drained' = 'serving';
  private readonly events = new EventEmitter().setMaxListeners(0);

  public begin(): void {
    this.state = 'draining';
  }

  public end(): void {
    this.state = 'drained';
    this.events.emit('drained');
  }

  /** With no signal, only the image is being restarted, and it need not wait. */
  public async wait(): Promise<void> {
    if (this.state === 'serving') await sleep(SIGNAL_WAIT_MS);
    if (this.state === 'draining') await once(this.events, 'drained');
  }
}
