import { EventEmitter } from 'node:events';
import { ByteBudget } from './byte-budget';
import { Layout } from './layout';
import type { DispatcherConfig } from '../../../contract/dispatcher';
import { log } from '../../shared/log';
import { JetStreamApiError, type JetStreamClient, type JetStreamManager, type NatsConnection } from '../nats';

/** A reading may bring a megabyte, and the server cuts off a client that is 64 MiB behind. */
const READINGS_AT_ONCE = 16;

/** One connection to NATS, as every part of the store uses it. */
export class Link {
  public readonly layout: Layout;
  public readonly client: JetStreamClient;
  public readonly events = new EventEmitter<{ reconnect: [] }>();
  public readonly readings = new ByteBudget(READINGS_AT_ONCE);
  public isConnected = true;
  /** By `performance.now()`. */
  public connectedAt = performance.now();
  /** The server's time, once the store knows it. */
  public now: () => number = Date.now;

  constructor(
    public readonly connection: NatsConnection,
    public readonly manager: JetStreamManager,
    public readonly config: DispatcherConfig,
  ) {
    this.layout = new Layout(config);
    this.client = manager.jetstream();
    void this.follow();
  }

  public get maxPayload(): number {
    return this.connection.info?.max_payload ?? Infinity;
  }

  private async follow(): Promise<void> {
    for await (const status of this.connection.status()) {
      if (status.type === 'error') log.warn('NATS reports an error', { reason: status.error.message });
      if (status.type !== 'disconnect' && status.type !== 'reconnect') continue;
      this.isConnected = status.type === 'reconnect';
      log.info(this.isConnected ? 'Connected to NATS again' : 'Lost the connection to NATS', { server: status.server });
      if (!this.isConnected) continue;
      this.connectedAt = performance.now();
      this.events.emit('reconnect');
    }
  }
}

/** The codes are those of nats-server's server/errors.json. */
export function hasCode(error: unknown, ...codes: number[]): error is JetStreamApiError {
  return error instanceof JetStreamApiError && codes.includes(error.code);
}

/** Whether a request failed as nothing subscribes to its subject. */
export function isUnanswered(error: unknown): boolean {
  return (error as { isNoResponders?: () => boolean }).isNoResponders?.() ?? false;
}

/** For `catch`: turns some errors of the JetStream API into nothing. */
export function unless(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  };
}
