import type { Link } from './link';
import type { Result } from '../../engine/delivery-rules';
import type { CloudEvent } from '../../runtime/shared/cloud-event';
import { type Attributes, keyOf } from '../../topology';

// Where Knative's Kafka dispatcher differs from its others. See eventing-kafka-broker, RecordDispatcherImpl.java.

const MAX_ERROR_BYTES = 1024;

/** Makes the events of one partition of a Kafka channel wait for each other, at each subscriber. */
export class Partitions {
  private readonly lastInLine = new Map<string, Promise<unknown>>();

  /** With several partitions, only events of one `partitionkey` are sure to share one. */
  public async inTurn<T>(link: Link, { attributes }: CloudEvent, deliver: () => Promise<T>): Promise<T> {
    const count = link.delivery.kafka?.orderedPartitions;
    const partition: string | undefined = count === 1 ? '' : attributes.partitionkey;
    if (count === undefined || partition === undefined) return deliver();

    const line = JSON.stringify([link.from, link.trigger, keyOf(link.target), partition]);
    const turn = (this.lastInLine.get(line) ?? Promise.resolve()).then(deliver, deliver);
    this.lastInLine.set(line, turn);
    try {
      return await turn;
    } finally {
      if (this.lastInLine.get(line) === turn) this.lastInLine.delete(line);
    }
  }
}

/** The Kafka broker reads the UTF-8 of a header as Latin-1. */
export function asKafkaFiltersSee(attributes: Attributes): Attributes {
  return Object.fromEntries(
    Object.entries(attributes).map(([name, value]) => [name, Buffer.from(value).toString('latin1')]),
  );
}

/** The extensions of a dead letter. They have a code only if the failure was an answer's status. */
export function kafkaErrorDetails(subscriberUrl: string, { answer }: Result): Attributes {
  const refusal = answer && answer.status >= 300 ? answer : undefined;
  return {
    knativeerrordest: subscriberUrl,
    ...(refusal && { knativeerrorcode: String(refusal.status) }),
    ...(refusal?.body.length && { knativeerrordata: refusal.body.toString('base64', 0, MAX_ERROR_BYTES) }),
  };
}
