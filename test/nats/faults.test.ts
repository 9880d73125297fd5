import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { Duration } from 'cdk8s';
import { freePort, listening, manifestsOf, post, Process, System, until } from './support/system';
import { Backoff, Channel, ChannelClass, JetStream, Source, Trigger } from '../../src';
import { readTopology } from '../../src/topology';
import { ROOT } from '../support/run';
import { fn } from '../support/synth';

// For a long run: FAULT_ROUNDS=20 FAULT_SEED=7 npm run test:nats -- --testPathPatterns faults
const SEED = Number(process.env.FAULT_SEED ?? 1);
const ROUNDS = Number(process.env.FAULT_ROUNDS ?? 1);

/** Each notes what it has handled. `relay` fails a first try now and then, and replies. */
const CODE = `
  const { appendFileSync } = require('node:fs');
  const failed = new Set();
  exports.handler = async ({ data, type }) => {
    if (type === 'test' && data % 7 === 0 && !failed.has(data) && failed.add(data)) return new Response(null, { status: 500 });
    await new Promise((resolve) => setTimeout(resolve, 10));
    appendFileSync(process.env.JOURNAL, data + '\\n');
    return data;
  };`;

function randomFrom(seed: number) {
  return () => (seed = (seed * 1_664_525 + 1_013_904_223) % 2 ** 32) / 2 ** 32;
}

async function startFunction(system: System, name: string) {
  const [port, folder] = [await freePort(), system.folderWith({ 'index.cjs': CODE, journal: '' })];
  const { config } = readTopology(system.objects).functions.find((node) => node.name === name)!;
  const pod = new Process([process.execPath, join(ROOT, 'dist/pod/node/runtime.cjs')], {
    CDK8S_FN_CONFIG: JSON.stringify({ ...config, entry: 'index.cjs' }),
    CDK8S_FN_CODE_DIR: folder,
    CDK8S_FN_HOST: '127.0.0.1',
    CDK8S_FN_PUBLIC_PORT: '0',
    PORT: String(port),
    JOURNAL: join(folder, 'journal'),
  }).start();
  system.origins[name] = `http://127.0.0.1:${port}`;
  await listening(port);
  return { pod, handled: () => readFileSync(join(folder, 'journal'), 'utf8').split('\n').filter(Boolean).map(Number) };
}

async function leaderOf(system: System): Promise<Process> {
  const connection = await connect(system.client);
  try {
    const { cluster } = await (await jetstreamManager(connection)).streams.info('cdk8s-fn_ns_events_queue_on-relay');
    return system.servers[system.servers.length === 1 ? 0 : Number(cluster!.leader!.split('-')[1])];
  } finally {
    await connection.close();
  }
}

test.concurrent.each([1, 3])(
  'with %i server(s), killing each part in mid-flow loses no accepted event',
  async (replicas) => {
    const system = new System(
      manifestsOf((chart) => {
        const channelClass = ChannelClass.jetStream(new JetStream(chart, 'events', { replicas }));
        const delivery = { retries: 20, backoff: Backoff.LINEAR, backoffDelay: Duration.millis(100) };
        const [input, output] = ['in', 'out'].map((id) => new Channel(chart, id, { channelClass, delivery }));
        const relay = fn(chart, 'relay', { replyType: 'relayed' });
        new Trigger(chart, 'on-relay', { source: Source.channel(input), target: relay, replyTo: output });
        new Trigger(chart, 'on-last', { source: Source.channel(output), target: fn(chart, 'last') });
        new Trigger(chart, 'on-audit', { source: Source.channel(input), target: fn(chart, 'audit') });
      }),
    );
    const functions = await Promise.all(['relay', 'last', 'audit'].map((name) => startFunction(system, name)));
    const accepted: number[] = [];
    let [next, isPublishing] = [0, true];
    try {
      await system.startServers();
      const dispatchers = await Promise.all([system.startDispatcher(), system.startDispatcher()]);
      const publishers = Array.from({ length: 8 }, async () => {
        while (isPublishing) {
          const n = next++;
          const headers: Record<string, string> = n % 5 === 0 ? { 'cdk8s-fn-delay-seconds': '0.3' } : {};
          const url = `${dispatchers[n % 2].origin}/cdk8s-fn/Channel/ns/in`;
          const answer = await post(url, { id: String(n), data: n, headers }).catch(() => undefined);
          if (answer?.status === 202) accepted.push(n);
          await sleep(80);
        }
      });
      const flowing = () => {
        const goal = accepted.length + 30;
        return until(() => expect(accepted.length).toBeGreaterThan(goal), 90);
      };

      const random = randomFrom(SEED);
      const pick = <T>(items: T[]) => items[Math.floor(random() * items.length)];
      const faults: (() => Promise<[Process[], NodeJS.Signals?]>)[] = [
        async () => [[await until(() => leaderOf(system))]],
        async () => [[pick(dispatchers)]],
        async () => [[pick(dispatchers)], 'SIGTERM'],
        async () => [functions.map(({ pod }) => pod)],
        async () => [system.servers],
      ];
      for (let round = 0; round < ROUNDS; round++) {
        for (const { fault } of faults.map((one) => ({ fault: one, rank: random() })).sort((a, b) => a.rank - b.rank)) {
          await flowing();
          const [victims, signal] = await fault();
          await Promise.all(victims.map((victim) => victim.stop(signal)));
          // Two servers of three must carry on by themselves.
          await (replicas === 3 && victims.length === 1 ? flowing() : sleep(random() * 500));
          victims.forEach((victim) => victim.start());
        }
      }
      await flowing();
      isPublishing = false;
      await Promise.all(publishers);

      const lostBy = (handled: number[]) => ((seen) => accepted.filter((n) => !seen.has(n)))(new Set(handled));
      await until(() => expect(functions.map(({ handled }) => lostBy(handled()))).toEqual([[], [], []]), 90);
      expect(await until(() => system.deadLetters())).toEqual([]);
      const duplicates = functions.map(({ handled }) => handled().length - new Set(handled()).size);
      process.stderr.write(
        `Seed ${SEED}, ${replicas} server(s), ${ROUNDS * faults.length} faults: ${accepted.length} events accepted, 0 lost, ` +
          `and ${duplicates.join(', ')} handled again by the three functions.\n`,
      );
    } finally {
      isPublishing = false;
      await Promise.all([system.stop(), ...functions.map(({ pod }) => pod.stop())]);
    }
  },
  180_000 * ROUNDS,
);
