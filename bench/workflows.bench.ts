// Workflows beside Restate and DBOS, with every write synced. BENCH_PARTS chooses among speed, length and sleepers.
import { setTimeout as sleep } from 'node:timers/promises';
import { median } from './median';
import { check, cpuMsOf, listed, peakOf } from './targets';
import { isIsolated, runIsolated } from './workflows/isolation';
import { type Contender, keepRunning, timeRun } from './workflows/load';
import { startOurs } from './workflows/ours';
import { installPeers, startDbos, startRestate } from './workflows/peers';
import { natsServer, until } from '../test/nats/support/system';

const ROUNDS = 7;
const STEPS = 10;
const SLEEPERS = Number(process.env.BENCH_SLEEPERS ?? 100_000);
const IDLE_MS = 10_000;
const parts = listed('BENCH_PARTS', 'speed,length,sleepers');

async function speed(): Promise<void> {
  const contenders = [await startOurs(), await startRestate(), await startDbos()];
  const measure = async (contender: Contender): Promise<{ runMs: number; steps: number }> => ({
    runMs: (await keepRunning(contender, { steps: STEPS, atOnce: 1, durationMs: 700 })).runMs,
    steps: (await keepRunning(contender, { steps: STEPS, atOnce: 50, durationMs: 2000 })).stepsPerSecond,
  });
  const rounds: Awaited<ReturnType<typeof measure>>[][] = [];
  // The first round only warms up.
  for (let round = 0; round <= ROUNDS; round++) {
    rounds.push([]);
    for (const contender of contenders) rounds[round].push(await measure(contender));
  }
  await Promise.all(contenders.map((contender) => contender.stop()));
  const over = (figure: (round: (typeof rounds)[number]) => number): number => median(rounds.slice(1).map(figure));
  const rows = contenders.map(({ name }, index) => ({
    name,
    'one run, ms': +over((round) => round[index].runMs).toFixed(1),
    'steps/s': Math.round(over((round) => round[index].steps)),
    'our time for one': +over((round) => round[0].runMs / round[index].runMs).toFixed(2),
    'our steps/s': +over((round) => round[0].steps / round[index].steps).toFixed(2),
  }));
  console.table(rows);
  const [, restate, dbos] = rows;
  check("Restate's steps a second", restate['our steps/s'] >= 1);
  check("Restate's time for one run", restate['our time for one'] <= 1);
  check("twice DBOS's steps a second", dbos['our steps/s'] >= 2);
}

async function length(): Promise<void> {
  const ours = await startOurs();
  const ratios: number[] = [];
  for (let round = 0; round <= ROUNDS; round++) ratios.push((await timeRun(ours, 1000)) / (await timeRun(ours, 100)));
  await ours.stop();
  const ratio = median(ratios.slice(1));
  check(`1,000 steps take ${ratio.toFixed(1)} times as long as 100 (at most 15)`, ratio <= 15);
}

async function sleepers(): Promise<void> {
  const ours = await startOurs();
  let started = 0;
  const lane = async (): Promise<void> => {
    while (started < SLEEPERS) await ours.startSleeper(`sleeper-${++started}`);
  };
  await Promise.all(Array.from({ length: 50 }, lane));
  await until(async () => {
    const [{ counts }] = (await ours.system.admin('/queues')).workflows;
    if (counts.waiting < SLEEPERS) throw new Error(`Only ${counts.waiting} runs are asleep.`);
  }, 600);
  await sleep(IDLE_MS);
  const before = cpuMsOf(ours.dispatcher);
  await sleep(IDLE_MS);
  const percent = (100 * (cpuMsOf(ours.dispatcher) - before)) / IDLE_MS;
  const [peak, server] = [peakOf(ours.dispatcher), peakOf(ours.system.servers[0])];
  await ours.stop();
  check(
    `with ${SLEEPERS} runs asleep, the dispatcher has had ${peak} MiB at most (under 128), and NATS ${server}`,
    peak < 128,
  );
  check(`it then uses ${percent.toFixed(1)}% of a core (under 2%)`, percent < 2);
}

async function main(): Promise<void> {
  if (!isIsolated()) {
    if (parts.includes('speed')) installPeers();
    return runIsolated({ NATS_SERVER: natsServer() });
  }
  for (const [name, part] of Object.entries({ speed, length, sleepers })) if (parts.includes(name)) await part();
  process.exit();
}

void main();
