import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { type Delivered, headersOf, type Origin, type Shape, timeOf } from './delivered';
import {
  GROUP_ATTRIBUTE,
  SQS_ATTRIBUTE_PREFIX,
  SQS_EVENT_TYPE,
  TYPES_ATTRIBUTE,
} from '../../../../contract/inputs/sqs';
import { ACCOUNT, arnOf, REGION } from '../identity';

const QUEUE_URL = /^https?:\/\/(?:sqs\.([\w-]+)\.)?[^/]*\/(\d{12})\/([\w.-]+)$/;
/** A record has these in fields of its own. */
const OWN_FIELDS = ['specversion', 'id', 'time'];

/** For a hub, and whatever else is a queue. An event's attributes are the message's. */
export const hubRecords: Shape = (events, origin) => recordsOf(events, origin, () => false);

/** For `Source.sqs`, which gives back the message that it has read, unless that was a CloudEvent. */
export const sqsRecords: Shape = (events, origin) =>
  recordsOf(events, origin, ({ attributes }) => attributes.type === SQS_EVENT_TYPE);

function recordsOf(events: readonly Delivered[], origin: Origin, isFromSqs: (event: Delivered) => boolean): string {
  return JSON.stringify({ Records: events.map((event) => recordOf(event, origin, isFromSqs(event))) });
}

function recordOf(event: Delivered, { name, orderBy }: Origin, isFromSqs: boolean): object {
  const { attributes, attempt } = event;
  const { id } = attributes;
  // A message of SQS is always text.
  const isText = isUtf8(event.body);
  const body = event.body.toString(isText ? 'utf8' : 'base64');
  const sentAt = String(timeOf(event).getTime());
  const [, region = REGION, account = ACCOUNT, queue = orderBy ? `${name}.fifo` : name] =
    (isFromSqs && QUEUE_URL.exec(attributes.source)) || [];
  const group = orderBy ? (attributes[orderBy] ?? id) : isFromSqs ? attributes[GROUP_ATTRIBUTE] : undefined;
  return {
    messageId: id,
    receiptHandle: `${id}#${attempt}`,
    body,
    attributes: {
      ApproximateReceiveCount: String(attempt),
      SentTimestamp: sentAt,
      SenderId: attributes.source,
      ApproximateFirstReceiveTimestamp: sentAt,
      MessageGroupId: group,
      MessageDeduplicationId: orderBy && id,
    },
    messageAttributes: {
      ...(isFromSqs ? sentAttributes(event) : eventAttributes(event)),
      ...(!isText && { contentencoding: messageAttribute('base64') }),
    },
    md5OfBody: createHash('md5').update(body).digest('hex'),
    eventSource: 'aws:sqs',
    eventSourceARN: arnOf('sqs', queue, region, account),
    awsRegion: region,
  };
}

function eventAttributes({ attributes }: Delivered): object {
  const others = Object.entries(attributes).filter(([name]) => !OWN_FIELDS.includes(name));
  return Object.fromEntries(others.map(([name, value]) => [name, messageAttribute(value)]));
}

function sentAttributes(event: Delivered): object {
  const types = new URLSearchParams(event.attributes[TYPES_ATTRIBUTE]);
  const headers = headersOf(event, SQS_ATTRIBUTE_PREFIX);
  return Object.fromEntries(
    headers.map(([name, value]) => [name, messageAttribute(value, types.get(name) ?? undefined)]),
  );
}

function messageAttribute(value: string, dataType: string = 'String'): object {
  const field = dataType.startsWith('Binary') ? 'binaryValue' : 'stringValue';
  return { [field]: value, stringListValues: [], binaryListValues: [], dataType };
}
