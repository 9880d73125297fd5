import { App, Chart, Duration } from 'cdk8s';
import { Secret } from 'cdk8s-plus-27';
import { Channel, ChannelClass, Cluster, Code, JetStream, Source, type TracingOptions, Trigger } from '../../src';
import { TraceTrees } from '../../src/cli/dev/trace-trees';
import { TestApp } from '../../src/testing';
import { useCollector } from '../runtime/tracing/collector';
import { type Define, envOf, fn, IMAGE, job, refuses, synth } from '../support/synth';

const collector = useCollector();
const traced =
  (tracing: TracingOptions): Define =>
  (chart) =>
    Cluster.configure(chart, { tracing });

test('functions, jobs and callers get the module and the endpoint, and an image neither', () => {
  const { one, pod } = synth((chart, app) => {
    traced({ endpoint: 'http://otel.infra:4318/', samplePercent: 5 })(chart, app);
    fn(chart, 'image', IMAGE);
    new Trigger(chart, 'tick', { source: Source.schedule('@hourly'), target: fn(chart) });
    new Trigger(chart, 'sweep', { source: Source.schedule('@hourly'), target: job(chart) });
  });
  const ofCronJob = (name: string) => one('CronJob', name).spec.jobTemplate.spec.template.spec;
  for (const [service, spec] of Object.entries({ fn: pod(), tick: ofCronJob('tick'), job: ofCronJob('sweep') })) {
    const url = 'http://otel.infra:4318/v1/traces';
    expect(JSON.parse(envOf(spec.containers[0]).CDK8S_FN_TRACING)).toEqual({ service, url, samplePercent: 5 });
    const { sources } = spec.volumes.find(({ name }: any) => name === 'runtime').projected;
    expect(Object.keys(one('ConfigMap', sources[1].configMap.name).data)).toEqual(['tracing.cjs']);
  }
  expect(JSON.stringify(pod('image'))).not.toMatch(/tracing/i);
});

test('functions, callers and dispatchers get the headers from a Secret, and start without it', () => {
  const { one, pod } = synth((chart, app) => {
    const headers = { secret: Secret.fromSecretName(chart, 'otlp', 'otlp'), key: 'headers' };
    traced({ endpoint: 'https://otel.example.com', headers })(chart, app);
    const channelClass = ChannelClass.jetStream(new JetStream(chart, 'events'));
    const target = fn(chart);
    new Trigger(chart, 'orders', { source: Source.channel(new Channel(chart, 'channel', { channelClass })), target });
    new Trigger(chart, 'tick', { source: Source.schedule('@hourly'), target });
  });
  for (const spec of [pod(), pod('events-dispatcher'), one('CronJob', 'tick').spec.jobTemplate.spec.template.spec]) {
    expect(spec.containers[0].env).toContainEqual({
      name: 'CDK8S_FN_TRACING_HEADERS',
      valueFrom: { secretKeyRef: { name: 'otlp', key: 'headers', optional: true } },
    });
  }
});

refuses({
  'an endpoint with no scheme': [traced({ endpoint: 'otel:4318' }), /an address such as/],
  "gRPC's port": [traced({ endpoint: 'http://otel:4317' }), /use 4318/],
  'a password': [traced({ endpoint: 'https://a:hunter2@otel' }), /^(?!.*hunter2).*`tracing.headers`/],
  'headers as text': [
    traced({ endpoint: 'http://otel', headers: { 'x-key': 'hunter2' } as any }),
    /^(?!.*hunter2).*must name a key of a Secret/,
  ],
  'a share over 100': [traced({ endpoint: 'http://otel', samplePercent: 101 }), /from 0 to 100/],
});

test.each(['Knative', 'JetStream'])(
  'one trace follows a request through a retry and a reply, on %s',
  async (backend) => {
    const chart = new Chart(new App(), 'app', { namespace: 'ns' });
    Cluster.configure(chart, { tracing: { endpoint: collector.endpoint() } });
    const channelClass =
      backend === 'JetStream' ? ChannelClass.jetStream(new JetStream(chart, 'events')) : ChannelClass.IN_MEMORY;
    const handler = (id: string, body: string, props = {}) =>
      fn(chart, id, {
        code: Code.fromInline(`let calls = 0; exports.handler = async (_, context) => { ${body} };`),
        ...props,
      });
    const orders = new Channel(chart, 'orders', { channelClass });
    const checkout = handler(
      'checkout',
      `await context.publish('orders', { type: 'placed' }); context.log.info('done');`,
    );
    orders.grantPublish(checkout);
    new Trigger(chart, 'buy', { source: Source.http({ host: 'shop.test' }), target: checkout });
    new Trigger(chart, 'bill', {
      source: Source.channel(orders),
      target: handler('invoice', `if (++calls === 1) throw new Error(); return 1;`, { replyType: 'billed' }),
      replyTo: handler('notify', ''),
      delivery: { retries: 1, backoffDelay: Duration.seconds(1) },
    });

    const app = await TestApp.start(chart);
    try {
      const { logs } = await app.request('/');
      expect(logs.map(({ message }) => message)).toEqual(expect.not.arrayContaining(['Ended a span']));
      const { traceId } = logs.find(({ message }) => message === 'done')!.fields;
      await collector.matching((span) => span.traceId === traceId, 5);
      const trees = new TraceTrees();
      for (const { resource, scopeSpans } of collector.requests.flatMap(({ body }) => JSON.parse(body).resourceSpans)) {
        for (const span of scopeSpans[0].spans) {
          if (span.traceId === traceId) trees.add(resource.attributes[0].value.stringValue, span);
        }
      }
      expect(trees.take().map((line) => line.replace(/ +\d+ ms$/, ''))).toEqual([
        `trace ${traceId}`,
        '└─ checkout  GET /  204',
        '   └─ checkout  publish orders',
        '      ├─ invoice  process placed  500',
        '      └─ invoice  process placed  200',
        '         └─ notify  process billed  202',
      ]);
    } finally {
      await app.stop();
    }
  },
);
