export interface KafkaSettings {
  readonly bootstrapServers: readonly string[];
  readonly topics: readonly string[];
  readonly consumerGroup: string;
  readonly fromBeginning?: boolean;
  readonly usesTls: boolean;
}

/** The names under which the connector's secrets are mounted. */
export type KafkaSecret = 'user' | 'password' | 'mechanism' | 'ca' | 'cert' | 'key';

// An event has the attributes that Knative's KafkaSource gives it, so handlers and filters work on both backends.

export const KAFKA_EVENT_TYPE = 'dev.knative.kafka.event';
/** `TOPIC-PARTITION`, by which records are kept in order. */
export const PARTITION_ATTRIBUTE = 'topicpartition';

export function kafkaEventSource(namespace: string, trigger: string, topic: string): string {
  return `/apis/v1/namespaces/${namespace}/kafkasources/${trigger}#${topic}`;
}

export const KAFKA_HEADER_PREFIX = 'kafkaheader';
