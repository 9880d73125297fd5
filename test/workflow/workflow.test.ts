import { Chart, Duration } from 'cdk8s';
import { Secret } from 'cdk8s-plus-27';
import {
  Auth,
  Broker,
  Bucket,
  Channel,
  Cluster,
  Code,
  Eventing,
  ISource,
  JetStream,
  Runtime,
  Scaling,
  Sequence,
  Source,
  Target,
  Trigger,
} from '../../src';
import { WorkflowPorts } from '../../src/constructs/jetstream/workflow-ports';
import { keyOf, readTopology, targetsOf, toMermaid } from '../../src/topology';
import { dispatcherConfigOf } from '../support/dispatcher-config';
import { Define, DISCARD, envOf, fn, IMAGE, job, refuses, synth, workflow } from '../support/synth';

const ADDRESS = 'http://flow-runs.ns.svc.cluster.local/cdk8s-fn/Workflow/flow';
const noChoice = { namespace: 'ns', noEventing: true };
const onJetStream =
  (define: Define): Define =>
  (chart, app) => {
    Cluster.configure(chart, { eventing: Eventing.jetStream() });
    define(chart, app);
  };
const trigger = (chart: Chart, source: ISource, props = {}) =>
  new Trigger(chart, 'start', { source, target: workflow(chart), ...props });

test('a workflow needs no choice of eventing, and gets the JetStream of its chart', () => {
  const { objects, config, one, warnings } = synth((chart) => workflow(chart), noChoice);

  expect(warnings).toEqual([]);
  expect(one('StatefulSet').metadata.name).toBe('app-events-nats');
  expect(config('flow')).toMatchObject({ style: 'workflow', workflow: { version: 1 }, timeoutMs: 30_000 });
  expect(dispatcherConfigOf(objects)).toMatchObject({
    workflows: [{ name: 'flow', version: 1, retentionMs: 7 * 86_400_000, turns: 'flow/turns' }],
    queues: [
      {
        name: 'flow/turns',
        target: { kind: 'url', url: 'http://flow.ns.svc.cluster.local', timeoutMs: 75_000, isService: true },
        delivery: { orderBy: 'subject', retries: 0 },
        maxConcurrency: 100,
      },
    ],
  });
});

test('its props reach the dispatcher and the pods', () => {
  const { objects, config, one } = synth((chart) =>
    workflow(chart, 'flow', {
      jetStream: new JetStream(chart, 'store'),
      version: 3,
      keepFinishedFor: Duration.hours(1),
      maxConcurrency: 7,
      timeout: Duration.minutes(10),
    }),
  );

  expect(one('StatefulSet').metadata.name).toBe('store-nats');
  expect(config('flow')).toMatchObject({ workflow: { version: 3 }, timeoutMs: 600_000 });
  expect(dispatcherConfigOf(objects)).toMatchObject({
    workflows: [{ version: 3, retentionMs: 3_600_000 }],
    queues: [{ maxConcurrency: 7, target: { timeoutMs: 645_000 } }],
  });
});

test("its Service leads to its port, by a name that only a dispatcher's pod with this workflow has", () => {
  const { objects, one, container } = synth((chart) => workflow(chart));
  const [{ port }] = dispatcherConfigOf(objects).workflows!;
  const dispatcher = container('app-events-dispatcher');

  expect(one('Service', 'flow-runs').spec.ports).toMatchObject([{ port: 80, targetPort: `runs-${port}` }]);
  expect(dispatcher.ports).toContainEqual({ name: `runs-${port}`, containerPort: port, protocol: 'TCP' });
  expect(envOf(dispatcher, '10.0.0.7').CDK8S_FN_POD_ADDRESS).toBe('10.0.0.7');
});

test('no two workflows share a port, even where their names give the same one', () => {
  const names = Array.from({ length: 1000 }, (_, n) => `flow-${n}`);
  const shared = new WorkflowPorts();

  expect(new Set(names.map((name) => new WorkflowPorts().reserve(name))).size).toBeLessThan(names.length);
  expect(new Set(names.map((name) => shared.reserve(name))).size).toBe(names.length);
});

describe('triggers', () => {
  const credentials = (chart: Chart) => Secret.fromSecretName(chart, 'keys', 'keys');
  const QUEUED: Record<string, (chart: Chart) => ISource> = {
    'a channel': (chart) => Source.channel(new Channel(chart, 'orders')),
    'a broker': (chart) => Source.broker(new Broker(chart, 'orders')),
    Kafka: () => Source.kafka({ bootstrapServers: ['kafka:9092'], topics: ['t'], consumerGroup: 'g' }),
    SQS: () => Source.sqs({ queueUrl: 'https://sqs.eu-west-1.amazonaws.com/123456789012/orders' }),
    Kubernetes: () => Source.kubernetes({ resources: [{ apiVersion: 'v1', kind: 'Pod' }] }),
    'a bucket': (chart) =>
      Source.bucket(
        Bucket.fromName(chart, 'uploads', { name: 'uploads', region: 'eu-west-1', credentials: credentials(chart) }),
      ),
  };

  test.each(Object.keys(QUEUED))('the dispatcher starts a run for each event of %s, with no call', (kind) => {
    const { objects } = synth(onJetStream((chart) => trigger(chart, QUEUED[kind](chart))));

    const queue = dispatcherConfigOf(objects).queues.find(({ name }) => name === 'start');
    expect(queue!.target).toEqual({ kind: 'workflow', workflow: 'flow' });
    expect(readTopology(objects).triggers.flatMap(targetsOf).map(keyOf)).toEqual(['Workflow/ns/flow']);
  });

  test('a reply, a dead letter and the last step of a sequence start runs too', () => {
    const { objects } = synth(
      onJetStream((chart) => {
        const [flow, first] = [workflow(chart), fn(chart, 'first', { replyType: 'done' })];
        const source = Source.channel(new Channel(chart, 'orders'));
        new Trigger(chart, 'start', { source, target: first, replyTo: flow, delivery: { deadLetter: flow } });
        new Sequence(chart, 'steps', { steps: [first, flow] });
      }),
    );
    const queues = Object.fromEntries(dispatcherConfigOf(objects).queues.map((queue) => [queue.name, queue]));
    const address = { kind: 'workflow', workflow: 'flow' };
    expect(queues).toMatchObject({
      start: { replyTo: address, deadLetter: address },
      'steps/flow': { target: address },
    });
  });

  test('the dispatcher serves an HTTP trigger, with its guard', () => {
    const { objects, config, one } = synth((chart) =>
      trigger(chart, Source.http({ host: 'a.localhost', path: '/orders', auth: Auth.apiKey(credentials(chart)) })),
    );

    expect(config('app-events-dispatcher').routes).toMatchObject([{ workflow: 'flow', auth: { secret: 'keys' } }]);
    expect(config('flow').routes).toBeUndefined();
    expect(JSON.stringify(one('Ingress').spec)).toContain('"name":"app-events-dispatcher"');
    expect(readTopology(objects).triggers).toMatchObject([
      { path: '/orders', backends: [{ target: { kind: 'Workflow' } }] },
    ]);
  });

  test("a schedule, Knative and another JetStream post to the workflow's address", () => {
    const { objects, one } = synth((chart, app) => {
      const target = workflow(chart);
      new Trigger(chart, 'nightly', { source: Source.schedule('0 3 * * *'), target });
      new Trigger(chart, 'tick', { source: Source.ping('* * * * *'), target });
      new Trigger(chart, 'knative', {
        source: Source.channel(new Channel(chart, 'orders')),
        target,
        delivery: DISCARD,
      });
      const other = new Chart(app, 'other', { namespace: 'other' });
      Cluster.configure(other, { eventing: Eventing.jetStream() });
      new Trigger(other, 'far', { source: Source.channel(new Channel(other, 'remote')), target });
    });

    const [caller] = one('CronJob').spec.jobTemplate.spec.template.spec.containers;
    expect(envOf(caller).CDK8S_FN_TARGET_URL).toBe(ADDRESS);
    expect([one('PingSource').spec.sink, one('Subscription').spec.subscriber]).toEqual([
      { uri: ADDRESS },
      { uri: ADDRESS },
    ]);
    expect(dispatcherConfigOf([one('Deployment', 'other-events-dispatcher')]).queues).toMatchObject([
      { target: { url: ADDRESS } },
    ]);
    expect(readTopology(objects).triggers.flatMap(targetsOf).map(keyOf)).toEqual(Array(4).fill('Workflow/ns/flow'));
  });
});

describe('grants', () => {
  test('a function gets the address for context.workflow, and an image a variable', () => {
    const { config, container } = synth((chart) => {
      const flow = workflow(chart);
      flow.grantInvoke(fn(chart, 'api'), { alias: 'orders' });
      flow.grantInvoke(fn(chart, 'image', IMAGE));
    });

    expect(config('api').workflows).toEqual({ orders: ADDRESS });
    expect(config('api').invoke).toBeUndefined();
    expect(envOf(container('image')).CDK8S_FN_INVOKE_FLOW).toBe(ADDRESS);
  });

  test('a workflow calls functions and jobs through a queue for each, and starts children, itself included', () => {
    const { objects, all } = synth((chart) => {
      const [flow, charge] = [workflow(chart), fn(chart, 'charge')];
      charge.grantInvoke(flow);
      charge.grantInvoke(flow, { alias: 'pay up' });
      job(chart, 'pack').grantInvoke(flow);
      workflow(chart, 'child').grantInvoke(flow);
      flow.grantInvoke(flow);
    });
    const { workflows, queues } = dispatcherConfigOf(objects);

    expect(workflows![1].invokes).toEqual({
      charge: { queue: 'flow/call-charge' },
      'pay up': { queue: 'flow/call-charge' },
      pack: { queue: 'flow/job-pack' },
      child: { workflow: 'child' },
      flow: { workflow: 'flow' },
    });
    expect(queues.filter(({ name }) => !name.endsWith('/turns'))).toMatchObject([
      { target: { kind: 'url', url: 'http://charge.ns.svc.cluster.local' }, delivery: { retries: 0 } },
      { target: { kind: 'job', cronJob: 'flow-job-pack' }, delivery: { retries: 0 } },
    ]);
    expect(new Set(queues.map(({ purpose }) => purpose)).size).toBe(queues.length);
    expect(all('CronJob')).toHaveLength(1);
  });

  test("a workflow in another namespace than its JetStream is told apart from its twin's", () => {
    const { objects, config } = synth((chart, app) => {
      const jetStream = new JetStream(chart, 'events');
      workflow(chart, 'flow', { jetStream });
      const other = new Chart(app, 'other', { namespace: 'other' });
      const twin = workflow(other, 'flow', { jetStream });
      twin.grantInvoke(fn(other, 'api'));
      new Trigger(other, 'nightly', { source: Source.schedule('0 3 * * *'), target: twin });
    });

    expect(dispatcherConfigOf(objects).workflows).toMatchObject([
      { name: 'flow', turns: 'flow/turns' },
      { name: 'flow.other', turns: 'flow/turns.other' },
    ]);
    expect(config('api').workflows.flow).toBe(
      'http://flow-other-runs.ns.svc.cluster.local/cdk8s-fn/Workflow/flow.other',
    );
    expect(readTopology(objects).triggers.flatMap(targetsOf).map(keyOf)).toEqual(['Workflow/other/flow']);
  });
});

test('the runs that are ready, and the calls that they make, wake the functions that sleep', () => {
  const { one, all } = synth((chart) => {
    fn(chart, 'charge', { scaling: Scaling.onDemand() }).grantInvoke(
      workflow(chart, 'flow', { scaling: Scaling.onDemand() }),
    );
    workflow(chart, 'keda', { scaling: Scaling.onBacklog() });
  });

  const waker = JSON.stringify(all('ConfigMap').filter(({ metadata }) => metadata.labels['cdk8s-fn/waker']));
  expect(waker).toContain('/_fn/backlog/flow/turns');
  expect(waker).toContain('/_fn/backlog/flow/call-charge');
  expect(one('ScaledObject').spec.triggers[0].metadata.url).toMatch(/backlog\/keda\/turns$/);
});

test('the graph has one node for a workflow, with its triggers and its grants', () => {
  const { objects } = synth(
    onJetStream((chart) => {
      const flow = workflow(chart);
      const done = new Channel(chart, 'done');
      const mail = fn(chart, 'mail');
      flow.grantInvoke(fn(chart, 'api'));
      mail.grantInvoke(flow);
      done.grantPublish(flow);
      new Trigger(chart, 'start', { source: Source.http({ host: 'a.test' }), target: flow });
      new Trigger(chart, 'on-done', { source: Source.channel(done), target: mail });
    }),
  );

  expect(toMermaid(readTopology(objects)).split('\n  ')).toEqual([
    'flowchart LR',
    'n1{{"flow<br>workflow"}}',
    'n2["mail"]',
    'n3["api"]',
    'n4[("done<br>channel")]',
    'n5(["HTTP<br>a.test/"])',
    'n5 --> n1',
    'n4 --> n2',
    'n1 --> n4',
    'n1 -->|"invokes"| n2',
    'n3 -->|"invokes"| n1',
  ]);
});

const fromChannel = (delivery: object): Define =>
  onJetStream((chart) => trigger(chart, Source.channel(new Channel(chart, 'orders')), { delivery }));
const withProps =
  (props: object): Define =>
  (chart) =>
    workflow(chart, 'flow', props);

refuses({
  'an image': [withProps(IMAGE), /must be in Node or Python/],
  'Knative Serving': [withProps({ scaling: Scaling.knative() }), /any pod could call the workflow/],
  'a scaling that no run wakes': [
    withProps({ scaling: Scaling.keda({ min: 0, scalers: [{ type: 'kafka', metadata: {} }] }) }),
    /a run does not wake it/,
  ],
  'a scaling that is none': [withProps({ scaling: 2 }), /`scaling`.*must be a Scaling/],
  'a JetStream that is none': [withProps({ jetStream: 'events' }), /`jetStream`.*must be given a JetStream/],
  'version 0': [withProps({ version: 0 }), /`version` is 0/],
  'no concurrency': [withProps({ maxConcurrency: 0 }), /`maxConcurrency` is 0/],
  'runs that are not kept': [withProps({ keepFinishedFor: Duration.seconds(1) }), /`keepFinishedFor`/],
  'a batch': [fromChannel({ batch: { maxSize: 2 } }), /Each event starts a run of its own/],
  'an order of runs': [fromChannel({ orderBy: 'subject' }), /`delivery.orderBy` would apply only to storing/],
  "a trigger's limit on runs": [fromChannel({ maxConcurrency: 1 }), /set the workflow's `maxConcurrency`/],
  'a reply from a run': [
    onJetStream((chart) => trigger(chart, Source.channel(new Channel(chart, 'orders')), { replyTo: fn(chart) })),
    /workflow "flow" never replies/,
  ],
  'a rollout trigger': [(chart) => trigger(chart, Source.beforeRollout()), /runs a job to its end/],
  'a split between workflows': [
    (chart) => {
      const target = Target.split(['a', 'b'].map((id) => ({ target: workflow(chart, id), weight: 1 })));
      new Trigger(chart, 'start', { source: Source.http({ host: 'a.test', gateway: { name: 'web' } }), target });
    },
    /cannot tell their requests apart/,
  ],
  'a run that starts runs for ever': [
    onJetStream((chart) => {
      const [orders, flow] = [new Channel(chart, 'orders'), workflow(chart)];
      orders.grantPublish(flow, { types: ['order'] });
      new Trigger(chart, 'start', { source: Source.channel(orders), target: flow });
    }),
    /Events go round in a loop/,
  ],
  'a child on another JetStream': [
    (chart) => workflow(chart, 'child', { jetStream: new JetStream(chart, 'other') }).grantInvoke(workflow(chart)),
    /Give both the same `jetStream`/,
  ],
  'a grant to a channel': [
    (chart) => workflow(chart).grantInvoke({} as never),
    /must be given a Function, JobFunction or Workflow/,
  ],
  'a function that waits for a job': [
    (chart) => {
      const pack = job(chart);
      new Trigger(chart, 'nightly', { source: Source.schedule('0 3 * * *'), target: pack });
      pack.grantInvoke(fn(chart));
    },
    /Only a Workflow can wait for a job/,
  ],
  'one alias for two jobs': [
    (chart) => {
      const flow = workflow(chart);
      ['a', 'b'].forEach((id) => job(chart, id).grantInvoke(flow, { alias: 'work' }));
    },
    /"work" of JobFunction "b" clashes/,
  ],
  'a JetStream that it cannot find': [
    (chart, app) => workflow(chart, 'flow', { jetStream: new JetStream(new Chart(app, 'other'), 'events') }),
    /JetStream "events" is in a chart with no namespace/,
  ],
});

test('a Python workflow mounts the replay client', () => {
  const code = Code.fromInline('async def handler(event, workflow): pass');
  const { pod } = synth(withProps({ code, runtime: Runtime.PYTHON_3_13 }));
  expect(JSON.stringify(pod('flow').volumes)).toContain('python-workflow');
});
