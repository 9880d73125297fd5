export const RABBITMQ_EVENT_TYPE = 'cdk8s-fn.rabbitmq';

export interface RabbitMqSettings {
  readonly queue: string;
  /** Whether `tls` was given, so that the URL must ask for it. */
  readonly needsTls?: boolean;
  readonly allowPlaintext?: boolean;
}

export type RabbitMqSecret = 'url' | 'ca' | 'cert' | 'key';

/** The `source` of a queue's events. The server is left out, as only a Secret names it. */
export function rabbitMqSource(queue: string): string {
  return `/rabbitmq/${encodeURIComponent(queue)}`;
}

export const AMQP_HEADER_PREFIX = 'amqpheader';
