import { unescape } from 'node:querystring';
import { type Delivered, headersOf, type Shape, timeOf } from './delivered';
import { KAFKA_EVENT_TYPE, KAFKA_HEADER_PREFIX, PARTITION_ATTRIBUTE } from '../../../../contract/inputs/kafka';
import { AMQP_HEADER_PREFIX, rabbitMqSource } from '../../../../contract/inputs/rabbitmq';
import { arnOf } from '../identity';

/** As Amazon MSK gives them. */
export const kafkaRecords: Shape = (events, { name }) => {
  const records: Record<string, object[]> = Object.create(null);
  for (const record of events.map(kafkaRecord)) (records[`${record.topic}-${record.partition}`] ??= []).push(record);
  const eventSourceArn = arnOf('kafka', `cluster/${name}/0`);
  // Only the connector knows the servers, and Powertools for Python refuses an event with none.
  return JSON.stringify({ eventSource: 'aws:kafka', eventSourceArn, bootstrapServers: 'kafka.invalid:9092', records });
};

/** As Amazon MQ gives them. */
export const rabbitMqMessages: Shape = (events, { name }) => {
  const prefix = rabbitMqSource('');
  // A message that was a CloudEvent has a source of its own.
  const source = events.map(({ attributes }) => attributes.source).find((text) => text.startsWith(prefix));
  const queue = source ? unescape(source.slice(prefix.length)) : name;
  return JSON.stringify({
    eventSource: 'aws:rmq',
    eventSourceArn: arnOf('mq', `broker:${name}:0`),
    rmqMessagesByQueue: { [`${queue}::/`]: events.map(rabbitMqMessage) },
  });
};

function kafkaRecord(event: Delivered): { topic: string; partition: number; [field: string]: unknown } {
  const { attributes, body } = event;
  const { key, keybase64, type, source, datacontenttype } = attributes;
  const headers = headersOf(event, KAFKA_HEADER_PREFIX);
  if (datacontenttype) headers.push(['content-type', datacontenttype]);
  for (const name of type === KAFKA_EVENT_TYPE ? [] : ['specversion', 'id', 'source', 'type', 'subject', 'time']) {
    if (attributes[name] !== undefined) headers.push([`ce_${name}`, attributes[name]]);
  }
  return {
    // Knative has the topic only at the end of the source.
    topic: attributes[PARTITION_ATTRIBUTE]?.replace(/-\d+$/, '') ?? source.split('#').pop(),
    partition: Number(attributes.knativekafkapartition ?? 0),
    offset: Number(attributes.knativekafkaoffset ?? 0),
    timestamp: timeOf(event).getTime(),
    timestampType: 'CREATE_TIME',
    key: keybase64 ?? (key && Buffer.from(key).toString('base64')),
    value: attributes.tombstone ? undefined : body.toString('base64'),
    headers: headers.map(([name, value]) => ({ [name]: [...Buffer.from(value)] })),
  };
}

function rabbitMqMessage(event: Delivered): object {
  const { attributes, body, attempt } = event;
  const headers = headersOf(event, AMQP_HEADER_PREFIX).map(([name, value]) => [
    name,
    { bytes: [...Buffer.from(value)] },
  ]);
  return {
    basicProperties: {
      contentType: attributes.datacontenttype ?? null,
      contentEncoding: attributes.amqpcontentencoding ?? null,
      headers: Object.fromEntries(headers),
      correlationId: attributes.amqpcorrelationid ?? null,
      replyTo: attributes.amqpreplyto ?? null,
      messageId: attributes.id,
      timestamp: timeOf(event).toISOString(),
      type: attributes.amqptype ?? null,
      bodySize: body.length,
    },
    redelivered: attempt > 1,
    data: body.toString('base64'),
  };
}
