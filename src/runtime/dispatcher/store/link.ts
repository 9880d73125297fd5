import { Layout } from './layout';
import type { DispatcherConfig } from '../../../contract/dispatcher';
import { log } from '../../shared/log';
import { JetStreamApiError, type JetStreamClient, type JetStreamManager, type NatsConnection } from '../nats';

/** One connection to NATS, as every part of the store uses it. */
export class Link {
  public readonly layout: Layout;
  public readonly client: JetStreamClient;
  public isConnected = true;
  public onReconnect?: () => void;

  constructor(
    public readonly connection: NatsConnection,
    public readonly manager: JetStreamManager,
    public readonly config: DispatcherConfig,
  ) {
    this.layout = new Layout(config);
    this.client = manager.jetstream();
    void this.follow();
  }

  private async follow(): Promise<void> {
    for await (const status of this.connection.status()) {
      if (status.type === 'error') log.warn('NATS reports an error', { reason: status.error.message });
      if (status.type !== 'disconnect' && status.type !== 'reconnect') continue;
      this.isConnected = status.type === 'reconnect';
      log.info(this.isConnected ? 'Connected to NATS again' : 'Lost the connection to NATS', { server: status.server });
      if (this.isConnected) this.onReconnect?.();
    }
  }
}

/** The codes are those of nats-server's server/errors.json. */
export function hasCode(error: unknown, ...codes: number[]): error is JetStreamApiError {
  return error instanceof JetStreamApiError && codes.includes(error.code);
}

/** For `catch`: turns some errors of the JetStream API into nothing. */
export function unless(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  };
}
