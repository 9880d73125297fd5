// Each command on the one-node cluster, beside the nearest that kubectl does to a twin of the app.
// BENCH_FUNCTIONS picks the sizes, and BENCH_COMMANDS the rows by a regular expression.
import { rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { measure } from './apply/measure';
import { writeHandler, writeProject } from './commands/project';
import { median } from './median';
import { listed } from './targets';

const ROOT = resolve(__dirname, '..');
/** Below examples/, where this checkout can be imported by its name. */
const PROJECT = join(ROOT, 'examples/.bench');
const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);
const CHOSEN = new RegExp(process.env.BENCH_COMMANDS ?? '');

const SYNTH = 'node --import tsx main.ts';
const APPLY = `${SYNTH} && kubectl apply --server-side -f dist`;
const ROLLOUT = 'kubectl rollout status deployment/fn0';
const GET_PODS = 'kubectl get pods';

interface Row {
  readonly ours: string;
  readonly peer: string;
  readonly title?: string;
  readonly isEdit?: boolean;
}

/** Where kubectl has no counterpart, the peer is its cheapest question. */
const ROWS: readonly Row[] = [
  { ours: 'graph', peer: SYNTH },
  { ours: 'diff', peer: `${SYNTH} && kubectl diff --server-side -f dist` },
  { ours: 'apply --yes', peer: APPLY, title: 'apply, unchanged' },
  { ours: 'apply --yes', peer: `${APPLY} && ${ROLLOUT}`, title: 'apply of an edit, until it is live', isEdit: true },
  { ours: 'status', peer: 'kubectl get deployments,statefulsets,pods,ingresses' },
  { ours: 'list', peer: 'kubectl get secrets' },
  { ours: 'history', peer: 'kubectl get secrets' },
  { ours: 'logs fn0', peer: 'kubectl logs deployment/fn0' },
  { ours: 'records fn0', peer: 'kubectl logs deployment/fn0' },
  { ours: 'invoke fn0 -d 1', peer: GET_PODS },
  { ours: 'invoke orders --type placed -d 1', peer: GET_PODS },
  { ours: 'scale fn0 1 --yes', peer: `kubectl scale deployment/fn0 --replicas 1 && ${ROLLOUT}` },
  { ours: 'restart fn0 --yes', peer: `kubectl rollout restart deployment/fn0 && ${ROLLOUT}` },
  { ours: 'secret list', peer: 'kubectl get secrets' },
  { ours: 'queues list', peer: GET_PODS },
  { ours: 'dead-letters list', peer: GET_PODS },
  { ours: 'runs start flow', peer: GET_PODS },
  { ours: 'runs list', peer: GET_PODS },
];

async function secondsOf(namespace: string, script: string): Promise<number> {
  const functions = `cli() { node "$ROOT/dist/cli/main.js" "$@"; }; kubectl() { command kubectl -n "$NAMESPACE" "$@"; }`;
  const env = { ROOT, PROJECT, NAMESPACE: namespace, KUBECONFIG: process.env.E2E_KUBECONFIG };
  return (await measure(['sh', '-ec', `${functions}; cd "$PROJECT"; ${script}`], env)).seconds;
}

async function timeCommands(functions: number): Promise<void> {
  const [namespace, twin] = ['ours', 'twin'].map((name) => `bench-${name}-${Date.now()}`);
  const ours = (command: string): Promise<number> =>
    secondsOf(namespace, `cli ${command}${command === 'graph' ? '' : ' -n "$NAMESPACE"'}`);
  writeProject(PROJECT, functions);
  try {
    await ours('apply --yes --create-namespace');
    const ready = 'kubectl wait deployments --all --for=condition=Available --timeout=300s';
    await secondsOf(twin, `kubectl create namespace "$NAMESPACE" && ${APPLY} && ${ready}`);
    console.log(`\n| ${functions} functions | Seconds | kubectl | Ratio |\n|---|--:|--:|--:|`);
    for (const row of ROWS.filter(({ ours: command, title = command }) => CHOSEN.test(title))) {
      const [own, peer]: number[][] = [[], []];
      for (let round = 0; round < ROUNDS; round++) {
        if (row.isEdit) writeHandler(PROJECT, 'fn0', `edit ${round}`);
        own.push(await ours(row.ours));
        peer.push(await secondsOf(twin, row.peer));
      }
      const figures = [median(own), median(peer), median(own) / median(peer)].map((figure) => figure.toFixed(2));
      console.log(`| ${row.title ?? row.ours} | ${figures.join(' | ')} |`);
    }
  } finally {
    await secondsOf(twin, `kubectl delete namespace ${namespace} ${twin} --ignore-not-found`);
    rmSync(PROJECT, { recursive: true, force: true });
  }
}

async function main(): Promise<void> {
  if (!process.env.E2E_KUBECONFIG) throw new Error('Set E2E_KUBECONFIG. See docs/benchmarks.md.');
  for (const functions of listed('BENCH_FUNCTIONS', '2,200')) await timeCommands(Number(functions));
}

void main();
