// Synthesizes one app in a fresh process, with the built library, and prints what that took.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ApiObject, type ApiObjectProps, App, Chart, Duration, Size } from 'cdk8s';
import * as kplus from 'cdk8s-plus-27';
import { Code, Function, Runtime } from '../../dist';
import { Label } from '../../src/contract/labels';

const [workload, size] = process.argv.slice(2);
const folder = mkdtempSync(join(tmpdir(), 'cdk8s-fn-bench-'));
const indexes = Array.from({ length: Number(size) }, (_, index) => index);
const source = (index: number): string => `exports.handler = async () => ({ id: ${index} });`;

function addPlusWorkload(chart: Chart, index: number, container: Partial<kplus.ContainerProps> = {}): kplus.Deployment {
  const deployment = new kplus.Deployment(chart, `f${index}`, {
    containers: [
      {
        image: Runtime.NODE_24.image,
        command: ['node', '-e', source(index)],
        ports: [{ name: 'http', number: 8080 }],
        readiness: kplus.Probe.fromHttpGet('/ready', { port: 8080 }),
        liveness: kplus.Probe.fromHttpGet('/live', { port: 8080 }),
        resources: {
          cpu: { request: kplus.Cpu.millis(100) },
          memory: { request: Size.mebibytes(128), limit: Size.mebibytes(512) },
        },
        ...container,
      },
    ],
  });
  deployment.exposeViaService();
  const metrics = [kplus.Metric.resourceCpu(kplus.MetricTarget.averageUtilization(70))];
  new kplus.HorizontalPodAutoscaler(chart, `h${index}`, { target: deployment, maxReplicas: 10, metrics });
  return deployment;
}

/** The pod that a Function has. Its code, ServiceAccount and NetworkPolicy are left out: three objects to a Function's six. */
function addSamePlusWorkload(chart: Chart, index: number): void {
  const timing = { port: 8080, periodSeconds: Duration.seconds(10), timeoutSeconds: Duration.seconds(5) };
  const deployment = addPlusWorkload(chart, index, {
    command: [
      'node',
      '--enable-source-maps',
      '--preserve-symlinks',
      '--preserve-symlinks-main',
      '/runtime/runtime.cjs',
    ],
    ports: [
      { name: 'http', number: 8080, protocol: kplus.Protocol.TCP },
      { name: 'public', number: 8081, protocol: kplus.Protocol.TCP },
      { name: 'metrics', number: 8083, protocol: kplus.Protocol.TCP },
    ],
    envVariables: {
      CONFIG: kplus.EnvValue.fromValue(JSON.stringify({ name: `f${index}` })),
      HOME: kplus.EnvValue.fromValue('/tmp'),
    },
    readiness: kplus.Probe.fromHttpGet('/ready', timing),
    liveness: kplus.Probe.fromHttpGet('/live', timing),
    startup: kplus.Probe.fromHttpGet('/live', timing),
    securityContext: { user: 1000, group: 1000 },
  });
  const [container] = deployment.containers;
  for (const name of ['code', 'runtime']) {
    const files = kplus.ConfigMap.fromConfigMapName(deployment, name, `f${index}-${name}`);
    container.mount(`/${name}`, kplus.Volume.fromConfigMap(deployment, `${name}-volume`, files), { readOnly: true });
  }
  container.mount('/tmp', kplus.Volume.fromEmptyDir(deployment, 'tmp-volume', 'tmp'));
}

/** The objects of one function as plain data, for a run in which cdk8s does all the work. */
function objectsOfOneFunction(): ApiObjectProps[] {
  const chart = new Chart(new App(), 'bench', { namespace: 'bench' });
  new Function(chart, 'f', { code: Code.fromInline(source(0)), runtime: Runtime.NODE_24 });
  return chart.toJson().filter(({ metadata }) => metadata.labels[Label.FUNCTION]);
}

function writeAssets(): void {
  mkdirSync(join(folder, 'lib'));
  writeFileSync(
    join(folder, 'lib/total.ts'),
    'export const total = (prices: number[]): number => prices.reduce((a, b) => a + b, 0);',
  );
  for (const index of indexes) {
    writeFileSync(
      join(folder, `f${index}.ts`),
      'import { total } from "./lib/total";\n' +
        `export const handler = (event: { data: number[] }): number => total(event.data) + ${index};`,
    );
  }
}

const readyMade = workload === 'ready-made' ? objectsOfOneFunction() : [];
const WORKLOADS: Record<string, (chart: Chart, index: number) => unknown> = {
  inline: (chart, index) =>
    new Function(chart, `f${index}`, { code: Code.fromInline(source(index)), runtime: Runtime.NODE_24 }),
  assets: (chart, index) =>
    new Function(chart, `f${index}`, { code: Code.fromAsset(join(folder, `f${index}.ts`)), runtime: Runtime.NODE_24 }),
  'ready-made': (chart, index) => readyMade.map((object) => new ApiObject(chart, `${object.kind}${index}`, object)),
  plus: addSamePlusWorkload,
  'plus-bare': addPlusWorkload,
};

if (workload === 'assets') writeAssets();
const start = performance.now();
const app = new App({ outdir: join(folder, 'out') });
const benched = new Chart(app, 'bench', { namespace: 'bench' });
indexes.forEach((index) => WORKLOADS[workload](benched, index));
app.synth();
console.log(
  JSON.stringify({ seconds: (performance.now() - start) / 1000, megabytes: process.resourceUsage().maxRSS / 1024 }),
);
rmSync(folder, { recursive: true });
