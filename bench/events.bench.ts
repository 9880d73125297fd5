// From publish to handler: the dispatcher, a bare NATS client and BullMQ on Valkey, each doing the same hops.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { loadavg } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { jetstream } from '@nats-io/jetstream';
import { connect, MsgHdrsImpl } from '@nats-io/transport-node';
import { Size } from 'cdk8s';
import { BODY, Handler, idleLatency, throughput } from './events/traffic';
import { median } from './median';
import { Channel, ChannelClass, JetStream, Source, Target, Trigger } from '../src';
import { freePort, listening, manifestsOf, Process, System } from '../test/nats/support/system';

const PARTS = (process.env.BENCH_PARTS ?? 'nosync,sync,fanout,memory').split(',');
const ROUNDS = 5;
const ROUND_MS = 2000;
const FAN_OUT = 10;
const BACKLOG = 1_000_000;

function check(what: string, isMet: boolean): void {
  console.log(`${isMet ? 'met' : 'MISSED'}: ${what}`);
  if (!isMet) process.exitCode = 1;
}

function valkeyServer(): string {
  const prefix = resolve('.cache/valkey');
  const program = join(prefix, 'bin/valkey-server');
  if (!existsSync(program)) {
    execFileSync('micromamba', ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', 'valkey-server']);
  }
  return program;
}

function systemOf(syncWrites: boolean, handlerPort: number, triggers = 1): Promise<System> {
  const objects = manifestsOf((chart) => {
    const events = new JetStream(chart, 'events', { syncWrites, size: Size.gibibytes(4) });
    const work = new Channel(chart, 'channel', { name: 'work', channelClass: ChannelClass.jetStream(events) });
    for (let index = 0; index < triggers; index++) {
      new Trigger(chart, `work-${index}`, { source: Source.channel(work), target: Target.fromService('handler') });
    }
  });
  return new System(objects, { handler: `http://127.0.0.1:${handlerPort}` }).startServers();
}

/** @param copies How many triggers get each event. The peers have a stream or a queue for each. */
async function compare(sync: boolean, copies: number): Promise<void> {
  const [handlerPort, valkeyPort, barePort, bullPort] = await Promise.all(Array.from({ length: 4 }, freePort));
  const handler = new Handler();
  const [ours, bare] = await Promise.all([
    systemOf(sync, handlerPort, copies),
    systemOf(sync, handlerPort),
    handler.listen(handlerPort),
  ]);
  const durability = ['--save', '', '--appendonly', 'yes', '--appendfsync', sync ? 'always' : 'no'];
  const valkey = new Process([
    valkeyServer(),
    '--bind',
    '127.0.0.1',
    '--port',
    `${valkeyPort}`,
    '--dir',
    bare.folder,
    ...durability,
  ]).start();
  await listening(valkeyPort);
  const relay = (...args: unknown[]): Process =>
    new Process([
      process.execPath,
      join(__dirname, 'events/relay.cjs'),
      ...[...args, handlerPort, copies].map(String),
    ]).start();
  const peers = [valkey, relay('nats', JSON.stringify(bare.client), barePort), relay('bullmq', valkeyPort, bullPort)];
  const ports = [Number(new URL((await ours.startDispatcher()).origin).port), barePort, bullPort];
  await Promise.all(ports.map(listening));

  // In turns, so that each meets the same machine. The first round only warms up.
  const rates: number[][] = [];
  for (let round = 0; round <= ROUNDS; round++) {
    rates.push([]);
    for (const port of ports) rates[round].push(await throughput(port, handler, ROUND_MS, copies));
  }
  rates.shift();
  const latencies: number[] = [];
  for (const port of ports) latencies.push(await idleLatency(port, handler, copies));
  handler.close();
  await Promise.all(peers.map((peer) => peer.stop()));
  await Promise.all([ours.stop(), bare.stop()]);

  const fanOut = copies > 1 ? `, to ${copies} triggers` : '';
  console.log(`\n${sync ? 'With' : 'Without'} sync${fanOut}, at a load average of ${loadavg()[0].toFixed(1)}:`);
  ['cdk8s-fn', 'bare NATS client', 'BullMQ on Valkey'].forEach((name, index) => {
    const rate = median(rates.map((round) => round[index]));
    console.log(
      `  ${name.padEnd(18)} ${rate.toFixed(0).padStart(6)} events/s  ${latencies[index].toFixed(1).padStart(5)} ms when idle`,
    );
  });
  const against = (peer: number): number => median(rates.map((round) => round[0] / round[peer]));
  check(`${against(1).toFixed(2)} of the bare client, against at least 0.7`, against(1) >= 0.7);
  check(`${against(2).toFixed(2)} of BullMQ, against more than 1`, against(2) > 1);
  if (!sync) check(`${latencies[0].toFixed(1)} ms when idle, against under 10`, latencies[0] < 10);
}

/** The dispatcher's peak, while a backlog waits for a function with no pod and then while it drains at full speed. */
async function memory(): Promise<void> {
  const [port, handler] = [await freePort(), new Handler()];
  const system = await systemOf(false, port);
  const dispatcher = await system.startDispatcher();
  const connection = await connect({ ...system.client, noAsyncTraces: true });
  const client = jetstream(connection, { timeout: 60_000 });
  let sent = 0;
  const fill = async (): Promise<void> => {
    while (sent < BACKLOG) {
      const attributes = {
        'ce-specversion': ['1.0'],
        'ce-id': [`${sent++}`],
        'ce-source': ['/bench'],
        'ce-type': ['bench'],
      };
      await client.publish('cdk8s-fn_ns_events.queue.work-0', BODY, { headers: MsgHdrsImpl.fromRecord(attributes) });
    }
  };
  await Promise.all(Array.from({ length: 500 }, fill));
  await connection.close();
  const { backlog } = await system.queue('work-0');
  const peakOf = ({ child }: Process): number =>
    Math.round(Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${child!.pid}/status`, 'utf8'))![1]) / 1024);
  const waiting = peakOf(dispatcher);
  await handler.listen(port);
  await sleep(20_000);
  const [draining, server] = [dispatcher, system.servers[0]].map(peakOf);
  await system.stop();
  handler.close();
  console.log(
    `\nWith ${backlog} events waiting: ${waiting} MiB. Delivering ${handler.calls} of them: ${draining} MiB. NATS: ${server} MiB.`,
  );
  check(`${draining} MiB, against under 128`, draining < 128 && backlog === BACKLOG);
}

async function main(): Promise<void> {
  if (PARTS.includes('nosync')) await compare(false, 1);
  if (PARTS.includes('sync')) await compare(true, 1);
  if (PARTS.includes('fanout')) await compare(false, FAN_OUT);
  if (PARTS.includes('memory')) await memory();
}

void main();
