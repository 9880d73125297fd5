import { NATS_STREAM, NATS_SUBJECT, NATS_URL } from '../../rules/names';
import { Field } from '../input/field';
import { Resource } from '../input/resource';
import { KafkaTopics, NatsStream, RabbitMqQueue, Source, SqsQueue } from '../model';
import { readKafka } from '../settings/kafka';
import { readObjectName, toName } from '../settings/names';
import { readContentType, readRabbitMqQueue, readSqs, supplyAwsKeys, supplyRabbitMqUrl } from '../settings/queues';

type ReadQueue = (trigger: Resource) => KafkaTopics | NatsStream | SqsQueue | RabbitMqQueue | undefined;

/** By `messageQueueType`. */
const READERS = new Map<string, ReadQueue>([
  ['kafka', readTopic],
  ['nats-jetstream', readStream],
  ['aws-sqs-queue', readSqsQueue],
  ['rabbitmq', readRabbitMq],
]);

/** The source of a MessageQueueTrigger. */
export function readQueue(trigger: Resource): Source {
  const { spec, name } = trigger;
  const type = spec.get('messageQueueType');
  const contentType = readContentType(spec.get('contentType')) ?? 'application/json';
  spec.ignore('mqtkind');
  const connector = { pollingInterval: '30', cooldownPeriod: '300', minReplicaCount: '0', maxReplicaCount: '100' };
  for (const [key, usual] of Object.entries(connector)) {
    if (spec.get(key).differsFrom(usual)) spec.get(key).drop("scaled Fission's connector, which is gone.", 'source');
  }
  spec.get('respTopic').drop('was left out, so replies are dropped. Have the handler publish them.', 'target');
  spec.get('errorTopic').drop('was left out. What fails is kept: see `cdk8s-fn dead-letters`.', 'delivery');

  const source = READERS.get(type.text()?.toLowerCase() ?? '')?.(trigger);
  if (source !== undefined) return { ...source, contentType };
  const channel = { name: toName(spec.get('topic').text() ?? name.peek() ?? '', 'topic') };
  type
    .or(name)
    .supply(`No source here reads ${type.shown}. Publish its messages to the channel "${channel.name}".`, 'source');
  spec.get('metadata').drop('was left out with the connector that it was for.', 'source');
  return { kind: 'channel', channel };
}

/** The connector reads `topic`. The same name in the metadata is for KEDA. */
function topicOf(spec: Field, kedaKey: string): Field {
  const forKeda = spec.get('metadata', kedaKey);
  const topic = spec.get('topic').or(forKeda);
  forKeda.differsFrom(topic.peek()?.toLowerCase() ?? '');
  return topic;
}

function readTopic({ spec, name, metadata: own }: Resource): KafkaTopics {
  const metadata = spec.get('metadata');
  const secret = spec.get('secret');
  if (secret.text()) {
    secret.supply('Kafka asks for a login. Name the keys of this Secret in `sasl` and `tls`.', 'source');
  }
  // Fission's own consumer names its group after the trigger's uid, which an export has.
  const isOwnConsumer = spec.get('mqtkind').peek() !== 'keda';
  const group = isOwnConsumer ? metadata.get('consumerGroup').or(own.get('uid')) : metadata.get('consumerGroup');
  const start = metadata.get('offsetResetPolicy').matching(/^(earliest|latest)$/, 'earliest or latest');
  const servers = metadata.get('bootstrapServers').or(metadata.get('brokerList'));
  return {
    ...readKafka(name, { servers, topic: topicOf(spec, 'topic'), group }),
    fromBeginning: start === 'earliest' || undefined,
  };
}

/** Gives nothing unless the trigger names its server and its stream. */
function readStream({ spec, name }: Resource): NatsStream | undefined {
  const metadata = spec.get('metadata');
  const [server, stream, topic] = [metadata.get('natsServer'), metadata.get('stream'), spec.get('topic')];
  const isUsable =
    NATS_URL.test(server.peek() ?? '') &&
    NATS_STREAM.test(stream.peek() ?? '') &&
    NATS_SUBJECT.test(topic.peek() ?? '>');
  if (!isUsable) return undefined;
  metadata.ignore(
    'natsServerMonitoringEndpoint',
    'account',
    'consumer',
    'fissionConsumer',
    'responseStream',
    'errorStream',
  );
  name.guess(
    'This is a new consumer, which starts at the next message. Let the old one catch up, or set `fromBeginning`.',
    'source',
  );
  const secret = spec.get('secret');
  if (secret.text()) {
    secret.supply('NATS asks for a login. Give JetStream.fromUrl() a Secret as its `credentials`.', 'source');
  }
  return { kind: 'nats', url: server.text()!, stream: stream.text()!, subject: topic.text() };
}

function readSqsQueue({ spec, name, namespace }: Resource): SqsQueue {
  const metadata = spec.get('metadata');
  const [url, topic, secret] = [metadata.get('queueURL'), spec.get('topic'), spec.get('secret')];
  // The connector reads the queue `topic`, in the account of `queueURL`.
  const queue = topic.text();
  const address = url.text()?.replace(/[^/]*$/, (last) => queue ?? last);
  if (address !== undefined && address !== url.peek()) {
    url.guess(`The queue is ${topic.shown}, as in \`topic\`.`, 'source');
  }
  const source = readSqs(name, address === url.peek() ? url : url.withText(address!), metadata.get('awsRegion'));
  if (secret.text()) return { ...source, credentials: supplyAwsKeys(secret, name.peek() ?? '', namespace) };
  const serviceAccount = readObjectName(spec.get('podspec', 'serviceAccountName'));
  if (serviceAccount === undefined) {
    name.supply('The input names no AWS identity. Set `credentials`, or a `serviceAccount` that has a role.', 'source');
  }
  return { ...source, serviceAccount };
}

function readRabbitMq({ spec, name, namespace }: Resource): RabbitMqQueue {
  const queue = readRabbitMqQueue(name, topicOf(spec, 'queueName'));
  const [host, field] = [spec.get('metadata', 'host'), spec.get('secret')];
  const secret = readObjectName(field);
  if (secret === undefined) {
    return { kind: 'rabbitmq', queue, ...supplyRabbitMqUrl(host.or(name), name.peek() ?? '', namespace) };
  }
  field.guess(
    'The URL is taken to be in the key `host`. If it starts with amqp://, change it to amqps:// or set `allowPlaintext`.',
    'source',
  );
  return { kind: 'rabbitmq', queue, url: { secret, key: 'host' } };
}
