import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { Duration } from 'cdk8s';
import { listening, manifestsOf, post, Process, System, until } from './support/system';
import { Backoff, Channel, ChannelClass, JetStream, Source, Trigger } from '../../src';
import { readTopology } from '../../src/topology';
import { freePort } from '../support/free-port';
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

/** Notes each call as it begins and each entry as it is booked. Some entries fail once, and some make their whole call throw once. */
const LEDGER = `
  const { appendFileSync } = require('node:fs');
  const failed = new Set();
  exports.handler = async (event) => {
    const entries = event.batch ?? [event];
    const note = (what, { subject, data }) => appendFileSync(process.env.JOURNAL, JSON.stringify([what, subject, data]) + '\\n');
    const failsNow = ({ subject, data }, every) => data % every === 0 && !failed.has(subject + data) && failed.add(subject + data);
    const firsts = new Map([...entries].reverse().map((entry) => [entry.subject, entry]));
    firsts.forEach((entry) => note('call', entry));
    await new Promise((resolve) => setTimeout(resolve, 5));
    for (const entry of entries) {
      if (failsNow(entry, 17)) throw new Error('Not now');
      if (event.batch && failsNow(entry, 7)) entry.fail('Not yet');
      else note('booked', entry);
    }
  };`;
const CUSTOMERS = ['a', 'b', 'c', 'd'];

/**
 * The faults in a ledger's journal. No entry is booked before the one that it follows. A call may repeat the last call
 * of its key, and never goes back further.
 */
function disorderIn(journal: [string, string, number][]): string[] {
  const [booked, called] = [new Map<string, number>(), new Map<string, number>()];
  return journal.flatMap(([what, key, n]) => {
    const last = (what === 'call' ? called : booked).get(key) ?? 0;
    (what === 'call' ? called : booked).set(key, Math.max(last, n));
    return (what === 'call' ? n < last : n > last + 1) ? `${what} ${key} ${n} after ${last}` : [];
  });
}

function randomFrom(seed: number) {
  return () => (seed = (seed * 1_664_525 + 1_013_904_223) % 2 ** 32) / 2 ** 32;
}

async function startFunction(system: System, name: string, code = CODE) {
  const [port, folder] = [await freePort(), system.folderWith({ 'index.cjs': code, journal: '' })];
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
  const lines = () => readFileSync(join(folder, 'journal'), 'utf8').split('\n').filter(Boolean);
  return { pod, handled: (): any[] => lines().map((line) => JSON.parse(line)) };
}

async function leaderOf(system: System): Promise<Process> {
  const connection = await connect(system.client);
  try {
    const { cluster } = await (await jetstreamManager(connection)).streams.info('cdk8s-fn_ns_events_log_on-batches');
    return system.servers[system.servers.length === 1 ? 0 : Number(cluster!.leader!.split('-')[1])];
  } finally {
    await connection.close();
  }
}

test.concurrent.each([1, 3])(
  'with %i server(s), killing each part in mid-flow loses no accepted event, and keeps each key in order',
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
        const source = Source.channel(new Channel(chart, 'entries', { channelClass, delivery }));
        const orderBy = 'subject';
        new Trigger(chart, 'on-singles', { source, target: fn(chart, 'singles'), delivery: { orderBy } });
        new Trigger(chart, 'on-batches', {
          source,
          target: fn(chart, 'batches'),
          delivery: { orderBy, batch: { maxSize: 8 } },
        });
      }),
    );
    const functions = await Promise.all(['relay', 'last', 'audit'].map((name) => startFunction(system, name)));
    const ledgers = await Promise.all(['singles', 'batches'].map((name) => startFunction(system, name, LEDGER)));
    const pods = [...functions, ...ledgers].map(({ pod }) => pod);
    const accepted: number[] = [];
    let [next, isPublishing, isOver] = [0, true, false];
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
      // Each sends an entry again, to either dispatcher, until it is stored. Gives how many entries it has.
      const customers = CUSTOMERS.map(async (key) => {
        let count = 0;
        for (let turn = 0, isStored = true; isPublishing || !isStored; turn++) {
          if (isStored) count++;
          const url = `${dispatchers[turn % 2].origin}/cdk8s-fn/Channel/ns/entries`;
          const entry = { id: `${key}${count}`, data: count, headers: { 'ce-subject': key } };
          isStored = (await post(url, entry).catch(() => undefined))?.status === 202 || isOver;
          await sleep(100);
        }
        return count;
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
        async () => [dispatchers],
        async () => [[pick(dispatchers)], 'SIGTERM'],
        async () => [pods],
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
      const counts = await Promise.all(customers);
      for (const { handled } of ledgers) {
        const lastOf = (key: string) => handled().findLast(([what, own]) => what === 'booked' && own === key)?.[2];
        await until(() => expect(CUSTOMERS.map(lastOf)).toEqual(counts), 90);
        expect(disorderIn(handled())).toEqual([]);
      }
      expect(await until(() => system.deadLetters())).toEqual([]);
      const duplicates = functions.map(({ handled }) => handled().length - new Set(handled()).size);
      process.stderr.write(
        `Seed ${SEED}, ${replicas} server(s), ${ROUNDS * faults.length} faults: ${accepted.length} events accepted, 0 lost, ` +
          `and ${duplicates.join(', ')} handled again by the three functions. ` +
          `${counts.reduce((sum, count) => sum + count)} entries were booked in order, singly and in batches.\n`,
      );
    } finally {
      [isPublishing, isOver] = [false, true];
      await Promise.all([system.stop(), ...pods.map((pod) => pod.stop())]);
    }
  },
  180_000 * ROUNDS,
);
