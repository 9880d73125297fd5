// How long a sleeping function takes to answer, beside a plain Service from zero, and how fast it is once awake.
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Chart, Duration } from 'cdk8s';
import { median } from './median';
import { Code, Function, Runtime, Scaling } from '../src';
import { load, requestWith } from './runtime/load';
import { Cluster, inNamespace, isAnswered, until } from './wake/namespace';

const ROUNDS = 5;
const LOAD_MS = 700;
/** kube-proxy writes its rules at most once a second, which would hold the next start up. */
const REST_MS = 1200;
const GREETING = '{"greeting":"Hello, Ada"}';
const SERVER = `require('http').createServer((req, res) => req.resume().on('end', () => res.end('${GREETING}'))).listen(8080);
  process.on('SIGTERM', () => process.exit());`;
const KINDS = {
  node: { runtime: Runtime.NODE_24, code: Code.fromInline(`exports.handler = () => '${GREETING}';`) },
  python: { runtime: Runtime.PYTHON_3_13, code: Code.fromInline(`def handler(event, context): return '${GREETING}'`) },
  image: { code: Code.fromImage(Runtime.NODE_24.image, { command: ['node', '-e', SERVER] }) },
};
const TARGETS: Record<string, number | undefined> = { node: 1 / 3, python: 1 / 2 };

function define(chart: Chart, plain: Scaling, onDemand: Scaling): void {
  for (const [kind, props] of Object.entries(KINDS)) {
    new Function(chart, `${kind}-plain`, { ...props, scaling: plain });
    new Function(chart, kind, { ...props, scaling: onDemand });
  }
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  await sleep(REST_MS);
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

async function coldStarts({ api, addresses }: Cluster): Promise<void> {
  const scale = (name: string, replicas: number): Promise<unknown> =>
    api(`/apis/apps/v1/~/deployments/${name}/scale`, { spec: { replicas } });
  const hasNoPod = (name: string) => async (): Promise<boolean> =>
    (await api<{ items: unknown[] }>(`/api/v1/~/pods?labelSelector=cdk8s-fn/function=${name}`)).items.length === 0;
  // A try that is refused may take a second to fail, so the next does not wait for it.
  const knock = async (host: string): Promise<void> => {
    const answered = new AbortController();
    setMaxListeners(0, answered.signal);
    for (; !answered.signal.aborted; await sleep(20)) {
      void isAnswered(host, answered.signal).then((ok) => ok && answered.abort());
    }
  };

  const times = Object.keys(KINDS).map((kind) => ({ kind, woken: [] as number[], plain: [] as number[] }));
  for (let round = 0; round < ROUNDS; round++) {
    for (const { kind, woken, plain } of times) {
      const twin = `${kind}-plain`;
      await Promise.all([until(hasNoPod(kind)), until(hasNoPod(twin))]);
      plain.push(await timed(() => scale(twin, 1).then(() => knock(addresses[twin]))));
      await scale(twin, 0);
      woken.push(
        await timed(async () => (await isAnswered(addresses[kind])) || Promise.reject(new Error(`${kind} failed`))),
      );
    }
  }
  console.log('| From zero | `onDemand`, s | Slowest | Plain Service, s | Ratio | Target |\n|---|--:|--:|--:|--:|---|');
  for (const { kind, woken, plain } of times) {
    const [ratio, target] = [median(woken) / median(plain), TARGETS[kind]];
    const seconds = [median(woken), Math.max(...woken), median(plain)].map((ms) => (ms / 1000).toFixed(2));
    const verdict = target === undefined ? '' : `${target.toFixed(2)}, ${ratio <= target ? 'met' : 'MISSED'}`;
    if (ratio > (target ?? Infinity)) process.exitCode = 1;
    console.log(`| ${kind} | ${seconds.join(' | ')} | ${ratio.toFixed(2)} | ${verdict} |`);
  }
}

async function throughput({ api, addresses }: Cluster): Promise<void> {
  await until(async () => {
    const { items } = await api<{ items: { metadata: { labels: object } }[] }>(
      '/api/v1/~/pods?labelSelector=cdk8s-fn/waker',
    );
    return !Object.keys(items[0].metadata.labels).some((label) => label.startsWith('serves.'));
  });
  await sleep(REST_MS);
  console.log('\n| Awake | `onDemand`, requests/s | `fixed` | Ratio |\n|---|--:|--:|--:|');
  for (const kind of Object.keys(KINDS)) {
    const rate = (name: string): Promise<number> =>
      load({ host: addresses[name], port: 80, request: requestWith() }, LOAD_MS);
    const [woken, plain]: number[][] = [[], []];
    for (let round = 0; round <= 2 * ROUNDS; round++) {
      woken.push(await rate(kind));
      plain.push(await rate(`${kind}-plain`));
    }
    console.log(
      `| ${kind} | ${Math.round(median(woken))} | ${Math.round(median(plain))} | ${(median(woken) / median(plain)).toFixed(2)} |`,
    );
  }
}

async function main(): Promise<void> {
  const sleepy = Scaling.onDemand({ max: 1, idleTimeout: Duration.seconds(1) });
  const part = process.env.WAKE_PART;
  if (part !== 'awake') await inNamespace((chart) => define(chart, Scaling.fixed(0), sleepy), coldStarts);
  if (part !== 'cold') {
    await inNamespace((chart) => define(chart, Scaling.fixed(1), Scaling.onDemand({ max: 1 })), throughput);
  }
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
