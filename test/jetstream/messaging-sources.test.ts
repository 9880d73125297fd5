import { Chart } from 'cdk8s';
import { Secret, ServiceAccount } from 'cdk8s-plus-27';
import { Cluster, Eventing, ISource, Source, SqsSourceOptions, Trigger, TriggerProps } from '../../src';
import { parseQueueUrl } from '../../src/rules/sqs';
import { connectorsOf } from '../support/connectors';
import { Define, envOf, fn, refuses, synth } from '../support/synth';

const queueUrl = 'https://sqs.eu-west-1.amazonaws.com/123456789012/orders';
const PODS = { apiVersion: 'v1', kind: 'Pod' };
const UNCHOSEN = { namespace: 'ns', noEventing: true };

const on =
  (source: (chart: Chart) => ISource, props: Partial<TriggerProps> = {}): Define =>
  (chart) => {
    Cluster.configure(chart, { eventing: Eventing.jetStream() });
    new Trigger(chart, 't', { source: source(chart), target: fn(chart), ...props });
  };
const secretOf = (chart: Chart) => Secret.fromSecretName(chart, 's', 'login');
const sqs = (options: Partial<SqsSourceOptions>) => on(() => Source.sqs({ queueUrl, ...options }));
const rabbitMq = (options: (secret: Secret) => object) =>
  on((chart) => {
    const secret = secretOf(chart) as Secret;
    return Source.rabbitMq({ url: { secret, key: 'url' }, queue: 'jobs', ...options(secret) });
  });

function connectorOf(define: Define) {
  const app = synth(define, UNCHOSEN);
  const [queue] = JSON.parse(envOf(app.container('app-events-dispatcher')).CDK8S_FN_DISPATCHER).queues;
  return { ...connectorsOf(app.objects).t, objects: app.objects as any[], orderBy: queue.delivery.orderBy };
}

describe('Source.sqs', () => {
  test('mounts its keys, and keeps no order on a standard queue', () => {
    expect(connectorOf(on((chart) => Source.sqs({ queueUrl, credentials: secretOf(chart) })))).toMatchObject({
      settings: { queueUrl, region: 'eu-west-1' },
      secrets: ['login/AWS_ACCESS_KEY_ID', 'login/AWS_SECRET_ACCESS_KEY', 'login/AWS_SESSION_TOKEN?'],
      orderBy: undefined,
    });
  });

  test("runs as the user's account with no keys, and keeps the order of a FIFO queue's groups", () => {
    const source = (chart: Chart) =>
      Source.sqs({
        queueUrl: `${queueUrl}.fifo`,
        serviceAccount: ServiceAccount.fromServiceAccountName(chart, 'a', 'reader'),
      });
    expect(connectorOf(on(source))).toMatchObject({
      account: 'reader',
      secrets: [],
      orderBy: 'partitionkey',
    });
    expect(connectorOf(on(source, { delivery: { orderBy: 'subject' } })).orderBy).toBe('subject');
  });

  test.each([
    ['sqs.us-gov-west-1.amazonaws.com', 'us-gov-west-1'],
    ['sqs.cn-north-1.amazonaws.com.cn', 'cn-north-1'],
    ['sqs-fips.us-east-2.amazonaws.com', 'us-east-2'],
    ['sqs.eu-west-1.api.aws', 'eu-west-1'],
    ['vpce-0a1-b2.sqs.ap-southeast-2.vpce.amazonaws.com', 'ap-southeast-2'],
    ['eu-central-1.queue.amazonaws.com', 'eu-central-1'],
    ['queue.amazonaws.com', 'us-east-1'],
    ['elasticmq.queues:9324', undefined],
  ])('the region of %s is %s', (host, region) => {
    expect(parseQueueUrl(`https://${host}/123456789012/orders.fifo`)).toEqual({ name: 'orders.fifo', region });
  });
});

test('Source.rabbitMq mounts its URL and its certificates, and never has two pods', () => {
  const tls = (secret: Secret) => ({
    caCert: { secret, key: 'a' },
    cert: { secret, key: 'c' },
    key: { secret, key: 'k' },
  });
  expect(connectorOf(rabbitMq((secret) => ({ tls: tls(secret) })))).toMatchObject({
    settings: { queue: 'jobs', needsTls: true },
    secrets: ['login/url', 'login/a', 'login/c', 'login/k'],
    strategy: 'Recreate',
  });
});

test('Source.kubernetes may only list and watch what it names, in one pod, and keeps the order of each object', () => {
  const resources = [
    { ...PODS, labels: { tier: 'web', app: 'shop' } },
    { apiVersion: 'gateway.networking.k8s.io/v1', kind: 'Gateway' },
    { apiVersion: 'v1', kind: 'Node' },
  ];
  const connector = connectorOf(on(() => Source.kubernetes({ resources, namespaces: ['a', 'b'] })));
  expect(connector).toMatchObject({
    account: 't-watcher',
    hasToken: true,
    strategy: 'Recreate',
    orderBy: 'subject',
  });
  expect(connector.settings.collections).toMatchObject([
    ...['a', 'b'].map((namespace) => ({ plural: 'pods', namespace, labelSelector: 'app=shop,tier=web' })),
    ...['a', 'b'].map((namespace) => ({ plural: 'gateways', namespace })),
    { plural: 'nodes', clusterScoped: true },
  ]);
  const rights = connector.objects
    .filter(({ rules, metadata }: any) => rules && metadata.name.endsWith('t-watcher'))
    .flatMap(({ metadata, rules }: any) =>
      rules.map((rule: any) => `${metadata.namespace ?? '*'} ${rule.resources} ${rule.verbs}`),
    );
  expect(rights.sort()).toEqual(
    ['* nodes', 'a gateways', 'a pods', 'b gateways', 'b pods'].map((place) => `${place} list,watch`),
  );
});

refuses(
  {
    'an ARN for a URL': [sqs({ queueUrl: 'arn:aws:sqs:eu-west-1:123456789012:orders' }), /must be a queue's URL/],
    'no URL': [sqs({ queueUrl: undefined }), /`queueUrl` is .* must be a queue's URL/],
    'a login in the URL, without showing it': [
      sqs({ queueUrl: queueUrl.replace('//', '//ann:hunter2@') }),
      /^(?!.*hunter2).*an address with a login/,
    ],
    'a URL with no TLS': [sqs({ queueUrl: queueUrl.replace('https', 'http') }), /unencrypted.*`allowPlaintext: true`/],
    'another region than the URL has': [sqs({ region: 'us-east-1' }), /`queueUrl` is in "eu-west-1"/],
    'a server that names no region': [sqs({ queueUrl: 'https://mq.test/1/orders' }), /Set `region`/],
    "a Secret's name for the Secret": [
      sqs({ credentials: 'aws' as any }),
      /`credentials` .* must be a cdk8s-plus object/,
    ],
    "RabbitMQ's URL as text, without showing it": [
      rabbitMq(() => ({ url: 'amqps://ann:hunter2@mq.test' })),
      /^(?!.*hunter2).*`url` must name a key of a Secret/,
    ],
    'no URL of RabbitMQ': [rabbitMq(() => ({ url: undefined })), /`url` must name a key of a Secret/],
    'a queue with too long a name': [rabbitMq(() => ({ queue: 'é'.repeat(128) })), /1 to 255 bytes/],
    'a certificate with no key': [rabbitMq((secret) => ({ tls: { cert: { secret, key: 'c' } } })), /Give both/],
    'a plural that is a path': [
      on(() => Source.kubernetes({ resources: [{ ...PODS, plural: 'pods/log' }] })),
      /`resources.plural` .* such as "pods"/,
    ],
  },
  UNCHOSEN,
);
