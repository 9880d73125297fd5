// From publish to handler: the dispatcher, a bare NATS client and BullMQ on Valkey, each doing the same hops.
import { loadavg } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { Duration } from 'cdk8s';
import { type Contender, startBareClient, startBullMq, startOurs, startServers } from './events/contenders';
import { Handler, idleLatency, type Load, publishAll, throughput } from './events/traffic';
import { median } from './median';
import { check, listed, peakOf } from './targets';
import { MAX_BLOCKED_KEYS } from '../src/contract/dispatcher';
import { until } from '../test/nats/support/system';
import { freePort } from '../test/support/free-port';

const PARTS = listed('BENCH_PARTS', 'sync,nosync,fanout,memory');
const SERVERS = listed('BENCH_SERVERS', '1,3').map(Number);
const SIZES = listed('BENCH_BYTES', '100,1000,100000').map(Number);
const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);
const ROUND_MS = 1000;
const BATCH = 50;
const KEYS = 1000;
const FAN_OUT = 10;
const BACKLOG = 1_000_000;

type Turn = readonly [name: string, contender: Contender, load: Load];

/** They take turns, so that each meets the same machine. Gives a function that checks the ratio of two. */
async function race(
  title: string,
  handler: Handler,
  turns: readonly Turn[],
): Promise<(own: number, peer: number, target: number) => void> {
  const rounds: number[][] = [];
  // The first round only warms up.
  for (let round = 0; round <= ROUNDS; round++) {
    rounds.push([]);
    for (const [, { port }, load] of turns) rounds[round].push(await throughput(port, handler, load, ROUND_MS));
  }
  rounds.shift();
  console.log(`\n${title}, at a load average of ${loadavg()[0].toFixed(1)}:`);
  for (const [index, [name, { port }, load]] of turns.entries()) {
    const rate = median(rounds.map((round) => round[index]));
    const isTimed = load.bytes === 1000 && load.batch === undefined;
    const idle = isTimed ? `  ${(await idleLatency(port, handler, load)).toFixed(1).padStart(5)} ms when idle` : '';
    console.log(`  ${name.padEnd(22)} ${rate.toFixed(0).padStart(6)} events/s${idle}`);
  }
  return (own, peer, target) => {
    const ratio = median(rounds.map((round) => round[own] / round[peer]));
    check(`${turns[own][0]}: ${ratio.toFixed(2)} of ${turns[peer][0]}, against ${target}`, ratio >= target);
  };
}

async function withHandler(work: (handler: Handler, handlerPort: number) => Promise<Contender[]>): Promise<void> {
  const [handler, port] = [new Handler(), await freePort()];
  await handler.listen(port);
  await Promise.all((await work(handler, port)).map((contender) => contender.stop()));
  handler.close();
}

function withSync(replicas: number): Promise<void> {
  return withHandler(async (handler, handlerPort) => {
    const setting = { handlerPort, syncWrites: true, replicas };
    const channels = { single: {}, batches: { batch: { maxSize: BATCH } }, ordered: { orderBy: 'subject' } };
    const [ours, bull] = await Promise.all([startOurs(setting, channels), startBullMq(setting)]);
    for (const bytes of SIZES) {
      const load = { bytes, keys: KEYS };
      const compare = await race(`With sync, ${replicas} server(s), ${bytes} bytes`, handler, [
        ['single events', ours, { ...load, hub: 'single' }],
        ['BullMQ', bull, { ...load, hub: 'single' }],
        [`batches of ${BATCH}`, ours, { ...load, hub: 'batches', batch: BATCH }],
        ["BullMQ's addBulk", bull, { ...load, hub: 'batches', batch: BATCH }],
        [`in order, ${KEYS} keys`, ours, { ...load, hub: 'ordered' }],
      ]);
      compare(0, 1, 1);
      compare(2, 3, 2);
      compare(4, 0, 0.5);
    }
    return [ours, bull];
  });
}

function withoutSync(copies: number): Promise<void> {
  return withHandler(async (handler, handlerPort) => {
    const setting = { handlerPort, syncWrites: false, copies };
    const all = await Promise.all([startOurs(setting, { work: {} }), startBareClient(setting), startBullMq(setting)]);
    const turns = ['single events', 'a bare NATS client', 'BullMQ'].map((name, index): Turn => [
      name,
      all[index],
      { hub: 'work', bytes: 1000, copies },
    ]);
    const compare = await race(`Without sync, to ${copies} trigger(s)`, handler, turns);
    compare(0, 1, 0.7);
    compare(0, 2, 1);
    return all;
  });
}

/** The dispatcher's peak while each event has a key of its own: with no pod, while all keys fail, and at full speed. */
async function memory(): Promise<void> {
  const [handlerPort, handler] = [await freePort(), new Handler()];
  const delivery = {
    orderBy: 'subject',
    retries: 100,
    backoffDelay: Duration.seconds(10),
    maxBackoff: Duration.seconds(10),
  };
  const system = await startServers({ handlerPort, syncWrites: false }, { work: delivery });
  const dispatcher = await system.startDispatcher();

  let sent = 0;
  const load = { hub: 'work', bytes: 1000, batch: BATCH, keys: Infinity };
  await publishAll(Number(new URL(dispatcher.origin).port), load, () => (sent += BATCH) <= BACKLOG);
  const [{ backlog }, waiting] = [await system.queue('work-0'), peakOf(dispatcher)];
  handler.status = 500;
  await handler.listen(handlerPort);
  await until(() => handler.events >= MAX_BLOCKED_KEYS || Promise.reject(new Error('Too few keys have failed')), 120);
  const [failing, failed] = [peakOf(dispatcher), handler.events];
  handler.status = 202;
  await sleep(20_000);
  const [draining, server] = [dispatcher, system.servers[0]].map(peakOf);
  await system.stop();
  handler.close();
  console.log(
    `\nWith ${backlog} keys waiting: ${waiting} MiB. With ${MAX_BLOCKED_KEYS} of them blocked: ${failing} MiB.`,
  );
  console.log(`Delivering ${handler.events - failed} of them: ${draining} MiB. NATS: ${server} MiB.`);
  check(`${draining} MiB, against under 128`, draining < 128 && backlog === BACKLOG);
}

async function main(): Promise<void> {
  if (PARTS.includes('sync')) for (const replicas of SERVERS) await withSync(replicas);
  if (PARTS.includes('nosync')) await withoutSync(1);
  if (PARTS.includes('fanout')) await withoutSync(FAN_OUT);
  if (PARTS.includes('memory')) await memory();
}

void main();
