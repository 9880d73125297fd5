import { randomUUID } from 'node:crypto';
import type { ConsumeMessage } from 'amqplib';
import { AMQP_HEADER_PREFIX, RABBITMQ_EVENT_TYPE, rabbitMqSource } from '../../../../contract/inputs/rabbitmq';
import type { InputRecord } from '../../../../engine/ports';
import { recordOf } from '../../shared/record';

/** A quorum queue counts its tries in these. With them, a repeat would look like a new event. */
const COUNTERS = ['x-delivery-count', 'x-acquired-count'];
/** The last second of the year 9999. A larger timestamp is in another unit, which nothing names. */
const LAST_SECOND = 253_402_300_799;

export function rabbitMqRecord(queue: string, { content, fields, properties }: ConsumeMessage): InputRecord {
  const { messageId, timestamp, headers = {} } = properties;
  const time = new Date(timestamp > 0 && timestamp <= LAST_SECOND ? timestamp * 1000 : Date.now());
  return recordOf({
    body: content,
    headers: Object.entries(headers)
      .filter(([name, value]) => !COUNTERS.includes(name) && value !== null)
      .map(([name, value]) => [name, textOf(value)]),
    contentType: properties.contentType,
    wrapper: {
      // Not a digest of the message: two that are alike must both arrive.
      id: messageId || randomUUID(),
      source: rabbitMqSource(queue),
      type: RABBITMQ_EVENT_TYPE,
      subject: fields.routingKey || undefined,
      time: time.toISOString(),
    },
    extensions: {
      amqpexchange: fields.exchange || undefined,
      amqproutingkey: fields.routingKey || undefined,
      amqptype: properties.type,
      amqpcorrelationid: properties.correlationId,
      amqpreplyto: properties.replyTo,
      amqpcontentencoding: properties.contentEncoding,
    },
    headerPrefix: AMQP_HEADER_PREFIX,
  });
}

function textOf(value: unknown): string {
  if (Buffer.isBuffer(value)) return value.toString('base64');
  return typeof value === 'object' ? JSON.stringify(value) : String(value);
}
