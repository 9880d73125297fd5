// The command line beside kubectl and Helm, on a real API server. BENCH_PARTS picks parts: startup,remote,local,scale.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startLatencyProxy } from './apply/latency-proxy';
import { Measurement, measure, medianSeconds } from './apply/measure';
import { Workload, writeWorkload } from './apply/workload';
import { median } from './median';
import { ControlPlane } from '../test/api/control-plane/control-plane';
import { locate } from '../test/api/control-plane/programs';

const CLI = join(__dirname, '../dist/cli/main.js');
const FUNCTIONS = 250;
const LOCAL_ROUNDS = 5;
const ROUND_TRIP_MS = 30;
/** A server that has just become ready is still busy starting. */
const SETTLE_MS = 3000;
const folder = mkdtempSync(join(tmpdir(), 'cdk8s-fn-bench-'));

type Tool = (workload: Workload) => string[];
type Times = Record<'first' | 'unchanged', number>;

const ours =
  (verb: string, ...flags: string[]): Tool =>
  ({ file }) => {
    return [
      process.execPath,
      '--require',
      join(__dirname, 'apply/report-memory.cjs'),
      CLI,
      verb,
      '-f',
      file,
      '--release',
      'bench',
      ...flags,
    ];
  };
const apply = ours('apply', '--yes', '--no-wait');
const diff = ours('diff');
const kubectl: Tool = ({ file }) => [locate('kubectl'), 'apply', '--server-side', '-f', file];
const helm: Tool = ({ chart }) => [locate('helm'), 'upgrade', '--install', 'bench', chart];

/** Gives a tool a new API server, so that none pays for another's objects. */
async function onNewCluster<T>(
  roundTripMs: number,
  task: (run: (tool: Tool, workload: Workload) => Promise<Measurement>) => Promise<T>,
): Promise<T> {
  const plane = await ControlPlane.start();
  try {
    const config = JSON.parse(readFileSync(plane.kubeconfig, 'utf8'));
    const { cluster } = config.clusters[0];
    if (roundTripMs > 0) {
      cluster.server = `https://127.0.0.1:${await startLatencyProxy(Number(new URL(cluster.server).port), roundTripMs)}`;
    }
    const env = { KUBECONFIG: join(folder, 'kubeconfig'), KUBECACHEDIR: join(folder, 'cache') };
    writeFileSync(env.KUBECONFIG, JSON.stringify(config), { mode: 0o600 });
    await sleep(SETTLE_MS);
    return await task((tool, workload) => measure(tool(workload), env));
  } finally {
    await plane.stop();
  }
}

function verdict(what: string, figure: string, target: string, isMet: boolean): void {
  console.log(`${what}: ${figure} (target: ${target}) ${isMet ? 'met' : 'MISSED'}`);
  if (!isMet) process.exitCode = 1;
}

function row(name: string, seconds: Readonly<Record<string, number>>): void {
  console.log(
    `${name.padEnd(10)}${Object.entries(seconds)
      .map(([what, time]) => `${what} ${time.toFixed(2)} s`)
      .join(', ')}`,
  );
}

async function startup(): Promise<void> {
  // In pairs, as Node's own start drifts by more than the difference.
  const added = await medianSeconds(31, async () => {
    const node = await measure([process.execPath, '-e', '']);
    const help = await measure([process.execPath, CLI, '--help']);
    return { ...help, seconds: help.seconds - node.seconds };
  });
  verdict("--help, over Node's own start", `${Math.round(added * 1000)} ms`, 'under 100 ms', added < 0.1);
}

async function remote(): Promise<void> {
  const workload = writeWorkload(folder, FUNCTIONS);
  console.log(`${workload.objects} objects, with a ${ROUND_TRIP_MS} ms round trip`);
  const we = await onNewCluster(ROUND_TRIP_MS, async (run) => ({
    first: (await run(apply, workload)).seconds,
    unchanged: await medianSeconds(3, () => run(apply, workload)),
    diff: await medianSeconds(3, () => run(diff, workload)),
  }));
  row('cdk8s-fn', we);
  const peer = (tool: Tool): Promise<Times> =>
    onNewCluster(ROUND_TRIP_MS, async (run) => ({
      first: (await run(tool, workload)).seconds,
      unchanged: (await run(tool, workload)).seconds,
    }));
  const they = await peer(kubectl);
  row('kubectl', they);
  row('Helm', await peer(helm));

  const ratios = [
    ['First apply', they.first / we.first, 5],
    ['Unchanged apply', they.unchanged / we.unchanged, 25],
    ['Unchanged diff', they.unchanged / we.diff, 25],
  ] as const;
  for (const [what, ratio, target] of ratios) {
    verdict(what, `${ratio.toFixed(1)}x as fast as kubectl apply`, `${target}x`, ratio >= target);
  }
}

async function local(): Promise<void> {
  const workload = writeWorkload(folder, FUNCTIONS);
  console.log(`${workload.objects} objects, with no added delay`);
  // The two are close, and one run varies by more than they differ, so they take turns.
  const rounds: Array<{ we: number; they: number }> = [];
  while (rounds.length < LOCAL_ROUNDS) {
    const first = async (tool: Tool): Promise<number> => (await onNewCluster(0, (run) => run(tool, workload))).seconds;
    const round = { we: await first(apply), they: await first(kubectl) };
    row(`round ${rounds.push(round)}`, { 'cdk8s-fn': round.we, kubectl: round.they });
  }
  const [we, they] = (['we', 'they'] as const).map((side) => median(rounds.map((round) => round[side])));
  row('median', { 'cdk8s-fn': we, kubectl: they });
  verdict('First apply', `${(they / we).toFixed(2)}x as fast as kubectl apply`, '1x', we <= they);
}

async function scale(): Promise<void> {
  const at = (functions: number): Promise<{ first: number; unchanged: number; megabytes: number }> => {
    const workload = writeWorkload(folder, functions);
    return onNewCluster(ROUND_TRIP_MS, async (run) => {
      const runs = [await run(apply, workload), await run(apply, workload)];
      const [first, unchanged] = runs.map(({ seconds }) => seconds);
      row(String(workload.objects), { first, unchanged });
      return {
        first,
        unchanged,
        megabytes: Math.max(...runs.map(({ stderr }) => Number(/peak-kb=(\d+)/.exec(stderr)![1]) / 1000)),
      };
    });
  };
  console.log(`Ten times the objects, with a ${ROUND_TRIP_MS} ms round trip`);
  const [small, large] = [await at(FUNCTIONS), await at(10 * FUNCTIONS)];
  for (const what of ['first', 'unchanged'] as const) {
    const ratio = large[what] / small[what];
    verdict(`Time of the ${what} apply`, `${ratio.toFixed(1)}x`, 'at most 12x', ratio <= 12);
  }
  verdict('Peak memory', `${Math.round(large.megabytes)} MB`, 'under 1000 MB', large.megabytes < 1000);
}

async function main(): Promise<void> {
  const parts = new Map(Object.entries({ startup, remote, local, scale }));
  const asked = process.env.BENCH_PARTS?.split(',') ?? [...parts.keys()];
  if (!asked.every((name) => parts.has(name))) {
    throw new Error(`BENCH_PARTS takes some of: ${[...parts.keys()].join()}.`);
  }
  for (const name of asked) {
    await parts.get(name)!();
    console.log();
  }
}

main()
  .catch((error: Error) => {
    console.error(error.message);
    process.exitCode = 1;
  })
  .finally(() => rmSync(folder, { recursive: true, force: true }));
