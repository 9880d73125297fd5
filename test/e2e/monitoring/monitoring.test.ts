import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Chart, Duration, Size } from 'cdk8s';
import { Cpu } from 'cdk8s-plus-27';
import { usePrometheus } from './prometheus';
import {
  Channel,
  Cluster,
  Code,
  Eventing,
  Function,
  JetStream,
  Monitoring,
  Runtime,
  Scaling,
  Source,
  Trigger,
  Workflow,
} from '../../../src';
import { codeBlocks } from '../../support/markdown';
import { ROOT, run } from '../../support/run';
import { folderWith } from '../../support/synth';
import { env, eventually, useNamespace } from '../cluster';

// The tests go on from each other: all is well, then everything fails at once, and at last NATS stops.

const { namespace, kubectl, cli, apply } = useNamespace('monitoring');
const prometheus = usePrometheus();
const PAGE = 'docs/monitoring.md';
const RUN_ID = 'faulty';
const LIMIT_MS = 300_000;

const API = `exports.handler = async ({ type, data }, { invoke, publish }) => {
  if (type) throw new Error('No event is welcome');
  if (data.invoke) return invoke(data.invoke);
  await publish('orders', { type: 'order' });
};`;
const PYTHON = `import os
def handler(event, context):
    os._exit(1)`;
const SERVER = [
  'node',
  '-e',
  'require("http").createServer((_, answer) => answer.end("ok")).listen(8080); process.on("SIGTERM", () => process.exit())',
];
const FRAGILE = 'if (process.env.BROKEN) throw new Error("No start"); exports.handler = () => 1;';
/** A mistake in the code pauses the run. */
const REVIEW = 'exports.handler = async ({ data }) => data.endsAtOnce ?? misspelt();';

function app(chart: Chart) {
  const events = new JetStream(chart, 'events', { size: Size.mebibytes(64), image: process.env.E2E_NATS_IMAGE });
  Cluster.configure(chart, {
    eventing: Eventing.jetStream(events),
    functionDefaults: {
      runtime: Runtime.NODE_24,
      scaling: Scaling.fixed(1),
      resources: { cpu: { request: Cpu.millis(5) } },
    },
  });
  const image = (runtimeSidecar?: boolean) =>
    Code.fromImage(Runtime.NODE_24.image, { command: SERVER, runtimeSidecar });
  const api = new Function(chart, 'api', { code: Code.fromInline(API), timeout: Duration.minutes(1), allowFrom: [] });
  new Function(chart, 'python', { code: Code.fromInline(PYTHON), runtime: Runtime.PYTHON_3_13 });
  new Function(chart, 'bare', { code: image() });
  new Function(chart, 'beside', { code: image(true) });
  new Function(chart, 'relayed', { code: image(), scaling: Scaling.onDemand() }).grantInvoke(api);
  new Function(chart, 'fragile', {
    code: Code.fromInline(FRAGILE),
    scaling: Scaling.onDemand(),
    probes: { startupTimeout: Duration.seconds(25) },
  }).grantInvoke(api);

  new Workflow(chart, 'review', { code: Code.fromInline(REVIEW) });

  const orders = new Channel(chart, 'orders');
  orders.grantPublish(api);
  const stopped = new Function(chart, 'stopped', { code: Code.fromInline(FRAGILE), scaling: Scaling.fixed(0) });
  new Trigger(chart, 'on-order', { source: Source.channel(orders), target: stopped });
  const source = Source.kubernetes({
    resources: [{ apiVersion: 'v1', kind: 'ConfigMap', labels: { watched: 'true' } }],
  });
  new Trigger(chart, 'on-change', { source, target: api, delivery: { retries: 0 } });
  new Monitoring(chart, 'monitoring', { operator: false, maxBacklogAge: Duration.seconds(1) });
}

const invoke = (name: string, data: object = {}) => cli(['invoke', name, '-d', JSON.stringify(data)]);

/** Those that are firing, or that wait out their `for`. */
async function alerts(): Promise<{ name: string; description: string }[]> {
  return (await prometheus.get('alerts')).alerts.map(({ labels, annotations }: any) => ({
    name: `${labels.alertname} ${labels.function ?? labels.trigger ?? labels.workflow ?? labels.workload}`,
    description: annotations.description,
  }));
}
const alertNames = async () => (await alerts()).map(({ name }) => name);

let dashboard: any;
beforeAll(async () => {
  await apply(app);
  await kubectl('scale', 'deployment', 'fragile', 'relayed', '--replicas=0');
  const cwd = folderWith({});
  await run('sh', ['-ec', codeBlocks(PAGE, 'sh')[0].replaceAll('-n shop', `-n ${namespace}`)], { cwd, env });
  const read = (name: string) => readFileSync(join(cwd, name), 'utf8');
  dashboard = JSON.parse(read('dashboard.json'));
  await prometheus.start({ 'cdk8s-fn-shop.rules.yaml': read('cdk8s-fn-shop.rules.yaml') });
  await eventually(async () => expect(await kubectl('get', 'pods', '-o', 'name')).not.toMatch(/fragile|relayed/), 60);
}, LIMIT_MS);

test(
  'every kind of pod is scraped once, through its NetworkPolicy, and nothing alerts',
  async () => {
    expect(await invoke('api', { invoke: 'relayed' })).toMatchObject({ status: 0 });
    await eventually(async () => {
      const started = await prometheus.query(`cdk8s_fn_start_time_seconds{namespace="${namespace}"}`);
      const workloads = ['api', 'app-waker', 'beside', 'events-dispatcher', 'on-change', 'python', 'relayed', 'review'];
      expect(started.map(({ metric }) => metric.workload).sort()).toEqual(workloads);
      expect(await prometheus.query(`up{namespace="${namespace}"}`)).toHaveLength(workloads.length);
      expect(await alerts()).toEqual([]);
    }, 90);
    expect(await prometheus.query('up{pod="prometheus"}')).toEqual([]);
  },
  LIMIT_MS,
);

test(
  'each fault raises its alert',
  async () => {
    await kubectl('set', 'env', 'deployment/fragile', 'BROKEN=1');
    const refused = invoke('api', { invoke: 'fragile' });
    await Promise.all([invoke('api'), invoke('python')]);
    await cli(['runs', 'start', 'review', '-d', '{"endsAtOnce":true}']);
    await cli(['runs', 'start', 'review', '--id', RUN_ID, '-d', '{}']);
    await kubectl('create', 'configmap', 'changed');
    await kubectl('label', 'configmap', 'changed', 'watched=true');
    await eventually(async () => expect(await alertNames()).toContain('Cdk8sFnDeadLetters on-change'), 60);
    await eventually(async () => expect(await prometheus.query('cdk8s_fn_source_records_total > 0')).not.toEqual([]));
    await kubectl('delete', 'rolebinding', '-l', 'cdk8s-fn/trigger=on-change');
    await kubectl('delete', 'pod', '-l', 'cdk8s-fn/connector=on-change', '--wait=false');
    expect(await refused).toMatchObject({ status: 1 });

    const expected = [
      'Errors api',
      'Restarts python',
      'PodDown fragile',
      'NotWaking fragile',
      'BacklogAgeing on-order',
      'DeadLetters on-change',
      'SourceFailing on-change',
      'RunsPaused review',
    ].map((name) => `Cdk8sFn${name}`);
    await eventually(async () => expect(await alertNames()).toEqual(expect.arrayContaining(expected)), 90);
  },
  LIMIT_MS,
);

test("each of the dashboard's queries returns data", async () => {
  const [, series] = /^label_values\((.+), namespace\)$/.exec(dashboard.templating.list[1].query)!;
  const namespaces = (await prometheus.query(series)).map(({ metric }) => metric.namespace);
  expect(new Set(namespaces)).toEqual(new Set([namespace]));

  const targets = dashboard.panels.flatMap(({ targets: own = [] }: any) => own);
  expect(targets.length).toBeGreaterThan(15);
  for (const { expr, legendFormat } of targets) {
    const samples = await prometheus.query(
      expr.replaceAll('$namespace', namespace).replaceAll('$__rate_interval', '10m'),
    );
    const drawn = samples.filter(({ value }) => Number.isFinite(Number(value[1])));
    expect([expr, Object.keys(drawn[0]?.metric ?? {})]).toEqual([
      expr,
      expect.arrayContaining(legendFormat.match(/(?<=\{\{)\w+/g)),
    ]);
  }
});

test('the page lists every metric that is scraped', async () => {
  const page = readFileSync(join(ROOT, PAGE), 'utf8');
  const names = await prometheus.query(`count by (__name__) ({__name__=~"cdk8s_fn_.+",namespace="${namespace}"})`);
  const bare = names.map(({ metric }) => metric.__name__.replace(/^cdk8s_fn_|_(bucket|sum|count)$/g, ''));
  expect(bare.length).toBeGreaterThan(20);
  expect(bare.filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});

test(
  'the commands that the alerts give work',
  async () => {
    const commands = (await alerts()).flatMap(({ description }) => description.match(/(?<=`cdk8s-fn ).+?(?= -n )/g)!);
    // A rollback needs an earlier revision.
    const runnable = [...new Set(commands)].filter((command) => command !== 'rollback');
    expect(runnable.length).toBeGreaterThan(10);
    for (const command of runnable) {
      const args = command.replace(/ ID$/, ` ${RUN_ID}`).split(' ');
      const { stdout, stderr } = await cli(args.includes('redrive') ? [...args, '--yes'] : args);
      expect([command, stdout, stderr]).toEqual([
        command,
        expect.stringMatching(/\w/),
        expect.not.stringMatching(/^Error/),
      ]);
    }
    expect((await cli(['logs', 'events-dispatcher'])).stdout).toContain('"Dispatching"');
    expect((await cli(['logs', 'app-waker'])).stdout).toContain('"Watching"');
    expect(await cli(['logs', 'on-change'])).toMatchObject({ status: 0, stdout: expect.stringMatching(/forbidden/i) });
  },
  LIMIT_MS,
);

test(
  'a dispatcher that has lost NATS says so',
  async () => {
    await kubectl('scale', 'statefulset', '-l', 'cdk8s-fn/jetstream', '--replicas=0');
    await eventually(async () => expect(await alertNames()).toContain('Cdk8sFnStoreDown events-dispatcher'), 90);
  },
  LIMIT_MS,
);
