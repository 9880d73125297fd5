import { toName } from './names';
import { isLoopback } from '../../rules/http';
import { AMQP_QUEUE, NATS_SUBJECT, NATS_URL } from '../../rules/names';
import { AWS_REGION, parseQueueUrl } from '../../rules/sqs';
import { Field } from '../input/field';
import { REPLACE_ME } from '../input/variables';
import { NatsStream, RabbitMqQueue, SecretKey, SqsQueue } from '../model';

const MEDIA_TYPE = /^[\w.+-]+\/[\w.+-]+(;[ -~]*)?$/;
const PLACEHOLDER_QUEUE = `https://sqs.us-east-1.amazonaws.com/000000000000/${REPLACE_ME}`;

export function readContentType(field: Field): string | undefined {
  return field.matching(MEDIA_TYPE, 'a media type');
}

/** The text of a field if it passes the test. Otherwise the placeholder, which is reported. */
export function orPlaceholder(
  owner: Field,
  field: Field,
  test: Pick<RegExp, 'test'>,
  what: string,
  placeholder: string = REPLACE_ME,
): string {
  const text = field.text()?.trim();
  return text !== undefined && test.test(text) ? text : notePlaceholder(owner, field, what, placeholder);
}

export function notePlaceholder(owner: Field, field: Field, what: string, placeholder: string): string {
  const problem = field.isSet ? 'not valid' : 'not in the input';
  field.or(owner).supply(`${what} is ${problem}. Put it in place of "${placeholder}".`, 'source');
  return placeholder;
}

/** The old platform signed in with no TLS. Only the user can accept that, so it is never carried over in silence. */
export function keepPlaintext(field: Field): true {
  field.guess('This login is not encrypted, as `allowPlaintext` says. If the server has TLS, use that.', 'source');
  return true;
}

export function readSqs(owner: Field, url: Field, region: Field): SqsQueue {
  const test = (text: string): boolean => parseQueueUrl(text) !== undefined;
  const queueUrl = orPlaceholder(owner, url, { test }, "The SQS queue's URL", PLACEHOLDER_QUEUE);
  const { protocol, hostname } = new URL(queueUrl);
  const isInUrl = parseQueueUrl(queueUrl)!.region !== undefined;
  if (isInUrl) region.ignore();
  return {
    kind: 'sqs',
    queueUrl,
    region: isInUrl ? undefined : orPlaceholder(owner, region, AWS_REGION, "The SQS queue's region", 'us-east-1'),
    allowPlaintext: protocol === 'http:' && !isLoopback(hostname) ? keepPlaintext(url) : undefined,
  };
}

/** Names a new Secret for AWS keys that the old platform kept in another form. */
export function supplyAwsKeys(field: Field, owner: string, namespace: string | undefined): string {
  const secret = toName(`${owner}-aws`, 'secret');
  const commands = ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY'].map((key) => setCommand({ secret, key }, namespace));
  field.supply(
    `The AWS keys must be in a Secret of another form. Store them with ${commands.join(' and ')}.`,
    'source',
  );
  return secret;
}

export function readRabbitMqQueue(owner: Field, queue: Field): string {
  return orPlaceholder(owner, queue, AMQP_QUEUE, "RabbitMQ's queue");
}

/** An address of RabbitMQ may hold a password, so it goes into a new Secret. */
export function supplyRabbitMqUrl(
  address: Field,
  owner: string,
  namespace: string | undefined,
): Pick<RabbitMqQueue, 'url' | 'allowPlaintext'> {
  const url = { secret: toName(`${owner}-rabbitmq`, 'secret'), key: 'url' };
  address.supply(`Store RabbitMQ's URL, with its user and password, with ${setCommand(url, namespace)}.`, 'source');
  return { url, allowPlaintext: /^amqp:/i.test(address.text() ?? '') ? keepPlaintext(address) : undefined };
}

/** A subject of plain NATS, which keeps nothing. The source reads a stream, which the user must create. */
export function readNatsSubject(owner: Field, server: Field, topic: Field): NatsStream {
  const url = orPlaceholder(owner, server, NATS_URL, "The NATS server's address", `nats://${REPLACE_ME}:4222`);
  const subject = orPlaceholder(owner, topic, NATS_SUBJECT, 'The NATS subject');
  const stream = toName(subject, 'topic').toUpperCase();
  owner.supply(`Turn on JetStream at the NATS server, and create the stream "${stream}" for "${subject}".`, 'source');
  return { kind: 'nats', url, stream, subject };
}

function setCommand({ secret, key }: SecretKey, namespace: string | undefined): string {
  return `\`cdk8s-fn secret set ${secret} ${key}${namespace ? ` -n ${namespace}` : ''}\``;
}
