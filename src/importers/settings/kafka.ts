import { notePlaceholder } from './queues';
import { KAFKA_TOPIC } from '../../rules/names';
import { Field } from '../input/field';
import { REPLACE_ME } from '../input/variables';
import { KafkaTopics } from '../model';

const SERVER = /^([\w.-]+|\[[\da-f:]+\]):\d{1,5}$/i;

interface KafkaFields {
  readonly servers: Field;
  readonly topic: Field;
  readonly group?: Field;
}

export function commaSeparated(field: Field): string[] {
  const parts = field.items().flatMap((item) => item.text()?.split(',') ?? []);
  return [...new Set(parts.map((part) => part.trim()).filter((part) => part !== ''))];
}

/** Gives placeholders for what is missing or not valid. */
export function readKafka(owner: Field, { servers, topic, group }: KafkaFields): KafkaTopics {
  const list = (field: Field, pattern: RegExp, what: string, placeholder: string): string[] => {
    const values = commaSeparated(field);
    if (values.length > 0 && values.every((value) => pattern.test(value))) return values;
    return [notePlaceholder(owner, field, `Kafka's ${what}`, placeholder)];
  };
  const source = {
    kind: 'kafka',
    servers: list(servers, SERVER, 'address', `${REPLACE_ME}:9092`),
    topics: list(topic, KAFKA_TOPIC, 'topic', REPLACE_ME),
    consumerGroup: group?.matching(/^[\x21-\x7e]+$/, 'a name with no spaces'),
  } as const;
  if (source.consumerGroup === undefined) {
    owner.guess(
      'This is a new consumer group, which starts at the next record. To go on from the old offsets, change `consumerGroup`.',
      'source',
    );
  }
  return source;
}
