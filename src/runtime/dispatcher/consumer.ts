import { setTimeout as sleep } from 'node:timers/promises';
import type { JsMsg } from './nats';
import type { Store } from './store';
import { ACK_WAIT_MS } from './streams';
import { endOfTurn } from './turn';
import { log } from '../shared/log';

export interface ConsumerOptions {
  readonly stream: string;
  readonly name: string;
  /** The message is acknowledged if this resolves, and otherwise handed out again. */
  readonly handle: (message: JsMsg) => Promise<void>;
  /** Runs before each attempt to start reading. */
  readonly prepare?: () => Promise<void>;
}

const RESTART_MS = 2000;

/**
 * Handles the messages of one durable consumer until the dispatcher stops. Each starts as it arrives, so none waits
 * here while its clock runs: the consumer's `max_ack_pending` is what bounds them.
 */
export class Consumer {
  /** By sequence. */
  private readonly held = new Map<number, JsMsg>();
  private onIdle?: () => void;

  constructor(
    private readonly store: Store,
    private readonly options: ConsumerOptions,
    private readonly stopping: AbortSignal,
  ) {}

  /** Resolves when it has been stopped, and the work under way has ended. */
  public async run(): Promise<void> {
    const heartbeat = setInterval(() => this.held.forEach((message) => message.working()), ACK_WAIT_MS / 3);
    await repeatUntil(this.stopping, `Cannot read the stream ${this.options.stream}`, () => this.read());
    if (this.held.size > 0) await new Promise<void>((resolve) => (this.onIdle = resolve));
    clearInterval(heartbeat);
  }

  private async read(): Promise<void> {
    const { stream, name, prepare } = this.options;
    await prepare?.();
    const consumer = await this.store.client.consumers.get(stream, name);
    const messages = await consumer.consume({
      max_messages: 200,
      expires: 30_000,
      // Two missed ones are how the client learns that the consumer has a new leader.
      idle_heartbeat: 1500,
      abort_on_missing_resource: true,
      callback: (message) => void this.take(message),
    });
    const stop = (): void => messages.stop();
    if (this.stopping.aborted) stop();
    this.stopping.addEventListener('abort', stop);
    const error = await messages.closed();
    this.stopping.removeEventListener('abort', stop);
    if (error) throw error;
  }

  private async take(message: JsMsg): Promise<void> {
    const { seq } = message;
    // After an outage the server hands out again what is still being handled here.
    const isRepeat = this.held.has(seq);
    this.held.set(seq, message);
    if (isRepeat) return;
    try {
      await this.options.handle(message);
      await endOfTurn();
      this.held.get(seq)!.ack();
    } catch (error) {
      if (!this.stopping.aborted) log.error('Could not handle a message', { stream: this.options.stream, seq, error });
      this.held.get(seq)!.nak(this.stopping.aborted ? undefined : RESTART_MS);
    } finally {
      this.held.delete(seq);
      if (this.held.size === 0) this.onIdle?.();
    }
  }
}

/** Does some work over and over. A failure is logged unless it is the same as the last, and followed by a pause. */
export async function repeatUntil(stopping: AbortSignal, failure: string, work: () => Promise<void>): Promise<void> {
  let last: string | undefined;
  while (!stopping.aborted) {
    try {
      await work();
      last = undefined;
    } catch (error) {
      const { message: reason } = error as Error;
      if (reason !== last && !stopping.aborted) log.warn(failure, { reason });
      last = reason;
      await sleep(RESTART_MS, undefined, { signal: stopping }).catch(() => undefined);
    }
  }
}
