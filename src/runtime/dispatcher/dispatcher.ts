import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { openConnection, SetupError } from './connection';
import { Consumer, repeatUntil } from './consumer';
import { DeadLetters } from './dead-letters';
import { Delivery } from './delivery';
import { CONSUMER } from './format';
import { Hubs } from './hubs';
import { jetstreamManager, type NatsConnection } from './nats';
import { backlogOf, readQueueStates, renderMetrics } from './queue-states';
import { Store } from './store';
import { streamSource } from './stream-source';
import { Streams } from './streams';
import { releaseWaiting } from './waiting';
import type { DispatcherConfig, QueueState } from '../../contract/dispatcher';
import { log } from '../shared/log';
import { Refusal } from '../shared/refusal';

const USAGE_EVERY_MS = 2000;
const STREAMS_EVERY_MS = 30_000;

/** Moves events from publishers into NATS, and from NATS to their targets. It keeps no state of its own. */
export class Dispatcher {
  /** Waits for as long as the server is not there, and resolves when every stream and consumer exists. */
  public static async open(config: DispatcherConfig): Promise<Dispatcher> {
    for (let last: string | undefined; ; await sleep(500)) {
      let connection: NatsConnection | undefined;
      try {
        connection = await openConnection(config);
        const store = new Store(connection, await jetstreamManager(connection), config);
        const streams = new Streams(store.manager, store.layout, config);
        await streams.ensure();
        await store.usage.read();
        return new Dispatcher(config, store, streams);
      } catch (error) {
        await connection?.close();
        if (error instanceof SetupError) throw error;
        const { message: reason } = error as Error;
        if (reason !== last) log.warn('Waiting for NATS', { reason });
        last = reason;
      }
    }
  }

  public readonly hubs: Hubs;
  public readonly deadLetters: DeadLetters;

  private readonly stopper = new AbortController();
  private readonly deliveries = new Map<string, Delivery>();
  private readonly workers: Promise<void>[];

  private constructor(
    private readonly config: DispatcherConfig,
    private readonly store: Store,
    streams: Streams,
  ) {
    const stopping = this.stopper.signal;
    setMaxListeners(0, stopping);
    this.hubs = new Hubs(store, config);
    this.deadLetters = new DeadLetters(store, config);
    const consumers = config.queues.flatMap((queue) => {
      const delivery = new Delivery(queue, store, this.hubs, stopping);
      this.deliveries.set(queue.name, delivery);
      const own = {
        stream: store.layout.queue(queue.name).stream,
        name: CONSUMER,
        handle: delivery.handle.bind(delivery),
      };
      return queue.source ? [own, streamSource(queue.name, queue.source, { store, streams, stopping })] : [own];
    });
    this.workers = [
      ...consumers.map((options) => new Consumer(store, options, stopping).run()),
      releaseWaiting(store, stopping),
    ];

    const every = (ms: number, failure: string, work: () => Promise<void>): void =>
      void repeatUntil(stopping, failure, () => sleep(ms, undefined, { signal: stopping }).then(work));
    every(USAGE_EVERY_MS, 'Cannot read how full the store is', () => store.usage.read());
    // An old pod that restarts during a rollout writes its own limits, and a server may come back with no data.
    every(STREAMS_EVERY_MS, 'Cannot check the streams', () => streams.ensure());
  }

  public queueStates(): Promise<QueueState[]> {
    return readQueueStates(this.store, this.config);
  }

  public backlogOf(name: string): Promise<number> {
    const queue = this.config.queues.find((declared) => declared.name === name);
    if (queue === undefined) throw new Refusal(404, 'No trigger has this name.');
    return backlogOf(this.store, queue);
  }

  /** While NATS is away, the gauges of the queues are left out. */
  public async metrics(): Promise<string> {
    const states = this.store.isConnected ? await this.queueStates().catch(() => []) : [];
    return renderMetrics(this.store, states, this.deliveries);
  }

  /** Takes no more events from the queues, hands back those that only wait, and resolves when its calls have ended. */
  public async stopDelivering(): Promise<void> {
    this.stopper.abort();
    await Promise.all(this.workers);
  }

  /** Sends the last acknowledgements. */
  public async flush(): Promise<void> {
    if (this.store.isConnected) await this.store.connection.flush();
  }
}
