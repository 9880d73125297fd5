import { importFiles, matching } from './support';

const QUEUE_URL = 'https://sqs.eu-west-1.amazonaws.com/123456789012/orders';

const documents = (...objects: object[]) => objects.map((object) => JSON.stringify(object)).join('\n---\n');
const resource = (apiVersion: string, kind: string, name: string, spec: object, metadata: object = {}) => ({
  apiVersion,
  kind,
  metadata: { name, namespace: 'shop', ...metadata },
  spec,
});

async function importing(files: Record<string, string>) {
  const imported = await importFiles(files);
  const app = imported.synth();
  // With no Knative, and with no failed event dropped.
  expect(app.objects.filter(({ apiVersion }) => apiVersion.includes('knative'))).toEqual([]);
  expect(imported.main).not.toContain('discardFailed');
  const messages = imported.reports.map(({ kind, message }) => `${kind} ${message}`);
  return { ...imported, ...app, messages };
}

describe('Fission', () => {
  const podspec = { containers: [{ name: 'fn', image: 'example.com/fn:1', ports: [{ containerPort: 8888 }] }] };
  const fn = resource('fission.io/v1', 'Function', 'fn', {
    podspec,
    InvokeStrategy: { ExecutionStrategy: { ExecutorType: 'container', MinScale: 1, MaxScale: 1 } },
  });
  async function importTrigger(spec: object, metadata: object = {}) {
    const full = { functionref: { type: 'name', name: 'fn' }, mqtkind: 'keda', maxRetries: 3, ...spec };
    const trigger = resource('fission.io/v1', 'MessageQueueTrigger', 'mq', full, metadata);
    const [all, before] = await Promise.all(
      [[fn, trigger], [fn]].map((objects) => importing({ 'a.yaml': documents(...objects) })),
    );
    expect(all.queues).toMatchObject([{ name: 'mq', delivery: { retries: 3 } }]);
    return {
      ...all,
      connector: all.connectors.mq,
      messages: all.messages.filter((text) => !before.messages.includes(text)),
    };
  }
  const sqs = {
    messageQueueType: 'aws-sqs-queue',
    topic: 'orders',
    metadata: { queueURL: QUEUE_URL, awsRegion: 'eu-west-1' },
  };

  test("an SQS trigger keeps its pod's identity and its content type", async () => {
    const { connector, messages } = await importTrigger({
      ...sqs,
      contentType: 'text/csv',
      podspec: { serviceAccountName: 'reader' },
    });
    expect(connector).toMatchObject({
      settings: { queueUrl: QUEUE_URL },
      contentType: 'text/csv',
      account: 'reader',
      secrets: [],
    });
    expect(messages).toEqual([]);
  });

  test("an SQS trigger reads its `topic`, and asks for its keys under the SDK's names", async () => {
    const { connector, messages } = await importTrigger({ ...sqs, topic: 'refunds.fifo', secret: 'old' });
    expect(connector).toMatchObject({ settings: { queueUrl: QUEUE_URL.replace('orders', 'refunds.fifo') } });
    expect(connector.secrets[0]).toBe('mq-aws/AWS_ACCESS_KEY_ID');
    expect(messages).toEqual(
      matching(
        /^guess The queue is "refunds.fifo"/,
        /^supply .*`cdk8s-fn secret set mq-aws AWS_ACCESS_KEY_ID -n shop`/,
      ),
    );
  });

  test('an SQS trigger with no address gets a placeholder', async () => {
    const { messages } = await importTrigger({ ...sqs, metadata: {} });
    expect(messages).toEqual(
      matching(/^supply The SQS queue's URL is not in the input/, /^supply The input names no AWS identity/),
    );
  });

  test('a RabbitMQ trigger takes its URL from its Secret, and a URL in the input is not copied', async () => {
    const rabbit = { messageQueueType: 'rabbitmq', topic: 'jobs', metadata: { queueName: 'jobs' } };
    const kept = await importTrigger({ ...rabbit, secret: 'rabbit' });
    expect(kept.connector).toMatchObject({ contentType: 'application/json', secrets: ['rabbit/host'] });
    expect(kept.connector.settings).toEqual({ queue: 'jobs' });

    const inline = await importTrigger({ ...rabbit, metadata: { host: 'amqp://ann:hunter2@rabbit:5672' } });
    expect(inline.connector).toMatchObject({ settings: { allowPlaintext: true }, secrets: ['mq-rabbitmq/url'] });
    expect(inline.messages).toEqual(
      matching(/^supply .*secret set mq-rabbitmq url/, /^guess This login is not encrypted/),
    );
    expect(inline.everything).not.toContain('hunter2');
  });

  test("a Kafka trigger goes on from the offsets of Fission's consumer", async () => {
    const uid = '0b5c6b52-7d0e-4b0f-9a57-3c1f4a6f0d11';
    const kafka = { messageQueueType: 'kafka', topic: 'clicks', metadata: { bootstrapServers: 'kafka:9092' } };
    expect((await importTrigger({ ...kafka, mqtkind: 'fission' }, { uid })).main).toContain(`consumerGroup: '${uid}'`);
    const metadata = { ...kafka.metadata, consumerGroup: 'counter', offsetResetPolicy: 'earliest' };
    const { main, messages } = await importTrigger({ ...kafka, metadata }, { uid });
    expect(main).toMatch(/consumerGroup: 'counter',\s+fromBeginning: true/);
    expect(messages).toEqual([]);
  });
});

test("Kubeless's Kafka trigger keeps each function's offsets, and its NATS trigger asks for a stream", async () => {
  const kubeless = (kind: string, name: string, spec: object) => resource('kubeless.io/v1beta1', kind, name, spec);
  const code = { runtime: 'nodejs22', handler: 'app.run', function: 'exports.run = () => 1;' };
  const functionSelector = { matchLabels: { 'created-by': 'kubeless' } };
  const { main, queues, messages } = await importing({
    'a.yaml': documents(
      kubeless('Function', 'one', code),
      kubeless('Function', 'two', code),
      kubeless('KafkaTrigger', 'k', { topic: 'news', functionSelector }),
      kubeless('NATSTrigger', 'n', { topic: 'eu.news', functionSelector: { matchLabels: { function: 'two' } } }),
    ),
  });
  expect(main.match(/(?<=consumerGroup: ')[^']+/g)).toEqual(['shop_k_one_news', 'shop_k_two_news']);
  expect(queues.find(({ name }) => name === 'n').input).toMatchObject({ stream: 'EU-NEWS', subjects: ['eu.news'] });
  expect(messages).toEqual(
    matching(
      /^supply Kafka's address is not/,
      /^supply The NATS server's address is not/,
      /create the stream "EU-NEWS" for "eu.news"/,
    ),
  );
});

describe('OpenFaaS', () => {
  interface Pod {
    readonly env?: Record<string, string>;
    readonly flags?: string[];
    /** Each is mounted in a folder of its name. */
    readonly secrets?: string[];
  }
  const connector = (kind: string, { env = {}, flags = [], secrets = [] }: Pod) => {
    const container = {
      name: 'connector',
      image: `ghcr.io/openfaasltd/${kind}-connector:1.0.0`,
      command: ['/usr/bin/connector', ...flags],
      env: Object.entries({ gateway_url: 'http://gateway.openfaas:8080', ...env }).map(([name, value]) => ({
        name,
        value,
      })),
      volumeMounts: secrets.map((name) => ({ name, mountPath: `/var/secrets/${name}` })),
    };
    const volumes = secrets.map((name) => ({ name, secret: { secretName: `the-${name}` } }));
    const spec = { replicas: 1, template: { spec: { containers: [container], volumes } } };
    return resource('apps/v1', 'Deployment', `${kind}-connector`, spec, { namespace: 'openfaas' });
  };
  async function importStack(topics: Record<string, string>, ...connectors: object[]) {
    const functions = Object.entries(topics).map(([name, topic]) => [
      name,
      { image: name, namespace: 'shop', annotations: { topic } },
    ]);
    const stack = { provider: { name: 'openfaas' }, functions: Object.fromEntries(functions) };
    const result = await importing({ 'stack.yml': JSON.stringify(stack), 'connectors.yaml': documents(...connectors) });
    return {
      ...result,
      messages: result.messages.filter((text) => !/A connector calls|user 1000|whole path/.test(text)),
    };
  }
  const kafka = connector('kafka', {
    env: { topics: 'clicks,views', broker_hosts: 'a:9093,b:9093', group: 'faas-group-1', initial_offset: 'oldest' },
    flags: ['-tls', '-username-file=/var/secrets/user/name', '-password-file=/var/secrets/word/value'],
    secrets: ['user', 'word'],
  });

  test("a Kafka connector's only function gets its login and its offsets", async () => {
    const { main, connectors, messages } = await importStack({ count: 'clicks' }, kafka);
    expect(main).toMatch(
      /\['a:9093', 'b:9093'\],\s+topics: \['clicks'\],\s+consumerGroup: 'faas-group-1',\s+fromBeginning: true/,
    );
    expect(main).toContain('tls: {}');
    expect(connectors['count-on-clicks']).toMatchObject({
      contentType: 'text/plain',
      secrets: ['the-user/name', 'the-word/value'],
    });
    expect(messages).toEqual(
      matching(/^supply The Secrets of the connector "kafka-connector" must be in this chart's namespace/),
    );
  });

  test('several functions get a new group each, which does not read the topic again', async () => {
    const { main, messages } = await importStack({ count: 'clicks', keep: 'clicks,other' }, kafka);
    expect(main.match(/(?<=consumerGroup: ')[^']+/g)).toEqual(['shop.count-on-clicks', 'shop.keep-on-clicks']);
    expect(main).not.toContain('fromBeginning');
    expect(messages).toEqual(
      expect.arrayContaining(matching(/new consumer group/, /No connector feeds the channel "other"/)),
    );
  });

  test('functions that share a queue each get every message, through a channel', async () => {
    const sqs = connector('sqs', { flags: [`--queue-url=${QUEUE_URL}`], env: { content_type: 'application/json' } });
    const { queues, connectors } = await importStack({ bill: 'orders', ship: 'orders' }, sqs);
    expect(connectors).toMatchObject({
      'read-orders': { settings: { queueUrl: QUEUE_URL }, contentType: 'application/json' },
    });
    expect(Object.keys(connectors)).toHaveLength(1);
    const hub = '/cdk8s-fn/Channel/shop/orders';
    expect(queues).toMatchObject([
      { name: 'bill-on-orders', hub },
      { name: 'read-orders', target: { hub } },
      { name: 'ship-on-orders', hub },
    ]);
  });

  test('RabbitMQ and NATS connectors feed the functions that name their topics, and an idle one is reported', async () => {
    const rabbit = connector('rabbitmq', {
      env: {
        rabbitmq_url: 'amqps://ann:hunter2@rabbit:5671',
        queues: JSON.stringify([{ durable: true, name: 'jobs' }]),
        topics: 'news',
      },
      flags: ['-ca-file=/var/secrets/ca/ca-cert'],
      secrets: ['ca'],
    });
    const nats = connector('nats', { env: { topics: 'news,' } });
    const { connectors, queues, main, messages, everything } = await importStack(
      { work: 'jobs', tell: 'news' },
      rabbit,
      nats,
      kafka,
    );
    expect(connectors).toEqual({
      'work-on-jobs': expect.objectContaining({
        settings: { queue: 'jobs', needsTls: true },
        secrets: ['rabbitmq-connector-rabbitmq/url', 'the-ca/ca-cert'],
      }),
    });
    expect(queues.find(({ name }) => name === 'tell-on-news').input).toMatchObject({
      kind: 'nats',
      subjects: ['news'],
    });
    expect(main).toContain("url: 'nats://nats.openfaas:4222'");
    expect(messages).toContainEqual(expect.stringMatching(/^dropped The Deployment "kafka-connector" reads no topic/));
    expect(everything).not.toContain('hunter2');
  });
});
