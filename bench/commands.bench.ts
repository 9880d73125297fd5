// Each command on the one-node cluster, beside the nearest that kubectl does to a twin of the app.
// BENCH_FUNCTIONS picks the sizes, and BENCH_COMMANDS the rows by a regular expression.
import { randomUUID } from 'node:crypto';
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
const APPLY = `${SYNTH} && kubectl apply --server-side --force-conflicts -f dist`;
const ROLLOUT = 'kubectl rollout status deployment/fn0';
const GET_PODS = 'kubectl get pods';
const AVAILABLE = 'kubectl wait deployments --all --for=condition=Available --timeout=300s';
const RECORD = `cli invoke fn0 -d 1; cli records fn0 -o json | sed -n 's/.*"id": *"\\([^"]*\\)".*/\\1/p' | tail -n 1 >id`;
const SET_SECRET =
  'kubectl create secret generic key --from-file main.ts --dry-run=client -o yaml | kubectl apply -f -';
const SHELL_FUNCTIONS = `
  program="$ROOT/dist/cli/main.js"
  cli() { node "$program" "$@" -n "$NAMESPACE"; }
  kubectl() { command kubectl -n "$NAMESPACE" "$@"; }
  until_it_prints() { rm -f line; mkfifo line; "$@" >line & read -r _ <line; kill $! || true; }`;

interface Row {
  readonly ours: string;
  readonly peer: string;
  readonly title?: string;
  readonly isEdit?: boolean;
  /** Runs before each round, and is not timed. */
  readonly before?: { readonly ours: string; readonly peer?: string };
}

/** Where kubectl has no counterpart, the peer is its cheapest question. */
const ROWS: readonly Row[] = [
  { ours: 'node "$program" graph', peer: SYNTH, title: 'graph' },
  { ours: 'cli diff', peer: `${SYNTH} && kubectl diff --server-side -f dist` },
  { ours: 'cli apply --yes', peer: APPLY, title: 'apply, unchanged' },
  {
    ours: 'cli apply --yes',
    peer: `${APPLY} && ${ROLLOUT}`,
    title: 'apply of an edit, until it is live',
    isEdit: true,
  },
  {
    ours: 'cli rollback --yes',
    peer: `kubectl rollout undo deployment/fn0 && ${ROLLOUT}`,
    isEdit: true,
    before: { ours: 'cli apply --yes', peer: `${APPLY} && ${ROLLOUT}` },
  },
  { ours: 'cli top --interval 1ms', peer: GET_PODS },
  { ours: 'cli status', peer: 'kubectl get deployments,statefulsets,pods,ingresses' },
  { ours: 'cli list', peer: 'kubectl get secrets' },
  { ours: 'cli history', peer: 'kubectl get secrets' },
  { ours: 'cli logs fn0', peer: 'kubectl logs deployment/fn0' },
  { ours: 'cli records fn0', peer: 'kubectl logs deployment/fn0' },
  { ours: 'cli invoke fn0 -d 1', peer: GET_PODS },
  { ours: 'cli invoke orders --type placed -d 1', peer: GET_PODS },
  { ours: 'cli replay "$(cat id)" --yes', peer: GET_PODS, title: 'replay', before: { ours: RECORD } },
  { ours: 'cli scale fn0 1 --yes', peer: `kubectl scale deployment/fn0 --replicas 1 && ${ROLLOUT}` },
  { ours: 'cli restart fn0 --yes', peer: `kubectl rollout restart deployment/fn0 && ${ROLLOUT}` },
  { ours: 'cli secret set key --from-file main.ts --yes', peer: SET_SECRET },
  { ours: 'cli secret list', peer: 'kubectl get secrets' },
  { ours: 'cli queues list', peer: GET_PODS },
  { ours: 'cli dead-letters list', peer: GET_PODS },
  { ours: 'cli runs start flow', peer: GET_PODS },
  { ours: 'cli runs list', peer: GET_PODS },
  { ours: 'node "$program" init new --no-install', peer: GET_PODS, title: 'init', before: { ours: 'rm -rf new' } },
  {
    ours: 'until_it_prints node "$program" console -n "$NAMESPACE"',
    peer: 'until_it_prints env kubectl proxy --port 0',
    title: 'console, until it listens',
  },
  {
    ours: 'cli destroy --yes',
    // Its wait asks for five objects a second.
    peer: 'kubectl delete -f dist --wait=false',
    before: { ours: 'cli apply --yes', peer: `${APPLY} && ${AVAILABLE}` },
  },
];

async function secondsOf(namespace: string, script: string): Promise<number> {
  const env = { ROOT, PROJECT, NAMESPACE: namespace, KUBECONFIG: process.env.E2E_KUBECONFIG };
  return (await measure(['sh', '-ec', `${SHELL_FUNCTIONS}; cd "$PROJECT"; ${script}`], env)).seconds;
}

async function timeCommands(functions: number): Promise<void> {
  const [namespace, twin] = ['ours', 'twin'].map((name) => `bench-${name}-${Date.now()}`);
  writeProject(PROJECT, functions);
  try {
    await secondsOf(namespace, 'cli apply --yes --create-namespace');
    await secondsOf(twin, `kubectl create namespace "$NAMESPACE" && ${APPLY} && ${AVAILABLE}`);
    console.log(`\n| ${functions} functions | Seconds | kubectl | Ratio |\n|---|--:|--:|--:|`);
    for (const row of ROWS.filter(({ ours: command, title = command }) => CHOSEN.test(title))) {
      const [own, peer]: number[][] = [[], []];
      for (let round = 0; round < ROUNDS; round++) {
        if (row.isEdit) writeHandler(PROJECT, 'fn0', randomUUID());
        if (row.before) await secondsOf(namespace, row.before.ours);
        own.push(await secondsOf(namespace, row.ours));
        if (row.before?.peer) await secondsOf(twin, row.before.peer);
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
