import { setTimeout as sleep } from 'node:timers/promises';
import { headersOf, Layout, type Marks, type Place } from './format';
import { JetStreamApiError, type JetStreamClient, type JetStreamManager, type NatsConnection } from './nats';
import { endOfTurn } from './turn';
import { Usage } from './usage';
import type { DispatcherConfig } from '../../contract/dispatcher';
import type { CloudEvent } from '../shared/cloud-event';
import { log } from '../shared/log';
import { Refusal } from '../shared/refusal';

/** Long enough for three servers to elect a leader, and shorter than `context.publish` waits. */
const WRITE_DEADLINE_MS = 9000;
const TRY_MS = 3000;
const PAUSE_MS = 100;
/** About what the server stores beside an event's data. */
const OVERHEAD_BYTES = 400;
/** Room for an event's attributes when they are percent-encoded, and for what a dead letter adds. */
const MAX_HEADER_BYTES = 32 * 1024;
/** JSAccountResourcesExceededErr, JSInsufficientResourcesErr and JSStreamStoreFailedF, in nats-server's server/errors.json. */
const FULL_CODES = [10002, 10023, 10077];

export interface Enqueueing {
  /** The server stores one message for each id. */
  readonly id: string;
  readonly delayMs?: number;
  /** Set for what follows from a stored event. It may use the room that new events must leave free. */
  readonly isInternal?: boolean;
}

/** Writes events to the streams. A write that resolves is stored, and one that rejects does so with a `Refusal`. */
export class Store {
  public readonly layout: Layout;
  public readonly usage: Usage;
  public readonly client: JetStreamClient;
  public isConnected = true;

  constructor(
    public readonly connection: NatsConnection,
    public readonly manager: JetStreamManager,
    config: DispatcherConfig,
  ) {
    this.layout = new Layout(config);
    this.usage = new Usage(manager, this.layout, config.maxBytes);
    this.client = manager.jetstream();
    void this.followConnection();
  }

  /** Gives each queue a copy, unless one of them has no room. */
  public async enqueue(queues: readonly string[], event: CloudEvent, options: Enqueueing): Promise<void> {
    const { id, delayMs = 0, isInternal } = options;
    const maxBytes = (this.connection.info?.max_payload ?? Infinity) - MAX_HEADER_BYTES;
    if (event.body.length > maxBytes) {
      throw new Refusal(
        413,
        `The event's data is larger than the ${maxBytes} bytes that fit in the NATS server's max_payload.`,
      );
    }
    const places = queues.map((queue) => (delayMs > 0 ? this.layout.waiting(queue) : this.layout.queue(queue)));
    if (this.fullOf(places, event, isInternal)) {
      await this.usage.recheck().catch(() => undefined);
      const full = this.fullOf(places, event, isInternal);
      if (full) throw fullRefusal(delayMs > 0 ? 'delayed events' : `"${this.layout.queueOf(full.subject)}"`);
    }
    await Promise.all(
      delayMs > 0
        ? queues.map((queue) => this.postpone(queue, event, id, { due: Date.now() + delayMs }))
        : places.map((place) => this.write(place, event, id)),
    );
  }

  /** Stores an event that is to enter a queue later. */
  public postpone(queue: string, event: CloudEvent, id: string, marks: Marks): Promise<void> {
    return this.write(this.layout.waiting(queue), event, `${id} ${queue}`, marks);
  }

  /** Asks for no room, as it is also how a stored event is moved. */
  public async write({ stream, subject }: Place, event: CloudEvent, id: string, marks?: Marks): Promise<void> {
    const headers = headersOf(event, id, marks);
    const deadline = performance.now() + WRITE_DEADLINE_MS;
    this.usage.add(stream, event.body.length + OVERHEAD_BYTES);
    await endOfTurn();
    let cause = 'there is no connection';
    for (let left = WRITE_DEADLINE_MS; left > PAUSE_MS; left = deadline - performance.now()) {
      try {
        // A try whose answer is lost may have been stored. Its id makes the next one harmless.
        const timeout = Math.ceil(Math.min(left, TRY_MS));
        if (this.isConnected) return void (await this.client.publish(subject, event.body, { headers, timeout }));
      } catch (error) {
        const { name, message } = error as Error;
        if (error instanceof JetStreamApiError && FULL_CODES.includes(error.code)) {
          throw fullRefusal(`"${this.layout.queueOf(subject)}" (${message})`);
        }
        // That is the client's name for a subject on which no stream answers.
        cause = name === 'JetStreamNotEnabled' ? `the stream "${stream}" does not answer` : message;
      }
      await sleep(PAUSE_MS);
    }
    throw new Refusal(503, `NATS did not confirm the event: ${cause}. Send it again with the same id.`, [
      ['retry-after', '1'],
    ]);
  }

  private fullOf(places: readonly Place[], { body }: CloudEvent, isInternal?: boolean): Place | undefined {
    const { usage } = this;
    if (isInternal) return usage.totalBytes > usage.maxBytes ? places[0] : undefined;
    const full = usage.fullOf(
      places.map(({ stream }) => stream),
      body.length + OVERHEAD_BYTES,
    );
    return full === undefined ? undefined : places.find(({ stream }) => stream === full);
  }

  private async followConnection(): Promise<void> {
    for await (const status of this.connection.status()) {
      if (status.type === 'error') log.warn('NATS reports an error', { reason: status.error.message });
      if (status.type !== 'disconnect' && status.type !== 'reconnect') continue;
      this.isConnected = status.type === 'reconnect';
      log.info(this.isConnected ? 'Connected to NATS again' : 'Lost the connection to NATS', { server: status.server });
    }
  }
}

function fullRefusal(what: string): Refusal {
  return new Refusal(
    507,
    `The store has no room for ${what}. Let the backlog drain, purge dead letters, or raise the JetStream's \`size\`.`,
  );
}
