import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { manifestsOf, Process, System, until } from './support/system';
import { Code, Function, JetStream, Runtime, Workflow } from '../../src';
import type { StoredRun } from '../../src/contract/workflow';
import { randomFrom } from '../support/seeded-random';
import { folderWith } from '../support/synth';

// For a long run: FAULT_ROUNDS=10 FAULT_SEED=7 npm run test:nats -- --testPathPatterns workflow-faults
const SEED = Number(process.env.FAULT_SEED ?? 1);
const ROUNDS = Number(process.env.FAULT_ROUNDS ?? 1);
/** Longer than it takes to replace a leader that does not answer. */
const FROZEN_MS = 7000;
/** Between the start of a step and the line that notes it. */
const SLACK_MS = 100;

const CODE = `
  const { appendFileSync } = require('node:fs');
  exports.handler = async ({ data }, w) => {
    const step = (name) => w.step(name, async () => {
      appendFileSync(process.env.JOURNAL, JSON.stringify([w.id, name, Date.now()]) + '\\n');
      await new Promise((resolve) => setTimeout(resolve, 30));
      return name;
    });
    if (data.isChild) return step('inner');
    const first = [await step('a'), await step('b')];
    const [go, ...others] = await Promise.all([w.waitFor('go'), step('c'), w.invoke('call', 'double', data.n), w.sleep('nap', 0.2)]);
    const late = await w.waitFor('late', { timeoutSeconds: 0.1 });
    return [...first, go, ...others.slice(0, 2), await w.invoke('child', 'self', { isChild: true }), await step('d'), late ?? 'late'];
  };`;

test(
  'no run sticks and no stored step runs again, whatever is killed or frozen',
  async () => {
    const random = randomFrom(SEED);
    const journal = join(folderWith({ steps: '' }), 'steps');
    const system = new System(
      manifestsOf((chart) => {
        const runtime = Runtime.NODE_24;
        const jetStream = new JetStream(chart, 'events', { replicas: 3 });
        const flow = new Workflow(chart, 'flow', {
          code: Code.fromInline(CODE),
          runtime,
          jetStream,
          env: { JOURNAL: journal },
        });
        new Function(chart, 'double', {
          code: Code.fromInline('exports.handler = ({ data }) => data * 2;'),
          runtime,
        }).grantInvoke(flow);
        flow.grantInvoke(flow, { alias: 'self' });
      }),
    );
    try {
      const [, pod] = await Promise.all([
        system.startServers(),
        system.startFunction('flow'),
        system.startFunction('double'),
      ]);
      const dispatchers = [await system.startDispatcher(), await system.startDispatcher()];

      /** As a client does: each request is safe to send again, to any dispatcher. */
      const call = (path: string, request: object) =>
        until(async () => {
          const url = dispatchers[Math.floor(random() * 2)].workflows.flow + path;
          const answer = await fetch(url, {
            method: 'POST',
            body: JSON.stringify(request),
            signal: AbortSignal.timeout(3000),
          });
          // The racing signal may come after the end.
          if (!answer.ok && answer.status !== 409) throw new Error(await answer.text());
        }, 90);
      const drive = async (n: number) => {
        const id = `run-${n}`;
        await call('/start', { id, data: JSON.stringify({ n }) });
        await sleep(random() * 200);
        await call('/signal', { id, name: 'go', data: `${n}`, key: 'go' });
        await sleep(random() * 500);
        await call('/signal', { id, name: 'late', data: '"late"', key: 'late' });
      };
      const driven: Promise<void>[] = [];
      const traffic = setInterval(() => driven.push(drive(driven.length + 1)), 120);

      const writer = () =>
        until(async () => {
          const metrics = dispatchers.map(({ origin }) =>
            fetch(`${origin}/_fn/metrics`).then((answer) => answer.text()),
          );
          const leads = (await Promise.all(metrics)).map((text) => text.includes('cdk8s_fn_runs{'));
          expect(leads.filter(Boolean)).toHaveLength(1);
          return dispatchers[leads.indexOf(true)];
        });
      const serverOfCommits = () =>
        until(async () => {
          const connection = await connect(system.client);
          const info = await jetstreamManager(connection)
            .then(({ streams }) => streams.info('cdk8s-fn_ns_events_commits_flow'))
            .finally(() => connection.close());
          return system.servers[Number(info.cluster!.leader!.at(-1))];
        });
      const restart = async (process: Process, signal?: NodeJS.Signals) => (
        await process.stop(signal),
        process.start()
      );
      const freeze = async ({ child }: Process, ms = FROZEN_MS) => {
        child!.kill('SIGSTOP');
        await sleep(ms);
        child!.kill('SIGCONT');
      };
      const faults = [
        async () => restart(await writer()),
        async () => restart(await writer(), 'SIGTERM'),
        async () => freeze(await writer()),
        () => restart(pod),
        () => freeze(pod, 2000),
        async () => restart(await serverOfCommits()),
        async () => freeze(await serverOfCommits()),
      ];
      try {
        for (let round = 0; round < ROUNDS; round++) {
          const shuffled = faults.map((fault) => [random(), fault] as const).sort(([a], [b]) => a - b);
          for (const [, fault] of shuffled) await sleep(1000 + random() * 1000).then(fault);
        }
      } finally {
        clearInterval(traffic);
      }
      await Promise.all(driven);

      const counts = { running: 0, waiting: 0, paused: 0, succeeded: 2 * driven.length, failed: 0, cancelled: 0 };
      await until(async () => expect((await system.admin('/queues')).workflows[0].counts).toEqual(counts), 90);
      const runs = new Map<string, StoredRun>();
      for (let after: string | undefined, page; !page || after; after = page.next) {
        page = await system.admin('/runs/export', { workflow: 'flow', after });
        for (const run of page.runs) runs.set(run.head.id, run);
      }
      expect(runs.size).toBe(counts.succeeded);
      driven.forEach((_, index) => {
        const n = index + 1;
        const { entries } = runs.get(`run-${n}`)!;
        expect(entries.at(-1)).toMatchObject({
          result: JSON.stringify(['a', 'b', n, 'c', 2 * n, 'inner', 'd', 'late']),
        });
        expect(entries.filter(({ type }) => type === 'done')).toHaveLength(9);
      });
      const starts: [string, string, number][] = readFileSync(journal, 'utf8')
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line));
      const storedAt = (id: string, name: string) =>
        runs.get(id)!.entries.find((entry) => entry.type === 'done' && entry.name === name)!.at;
      expect(starts.filter(([id, name, at]) => at > storedAt(id, name) + SLACK_MS)).toEqual([]);
      console.log(
        `Seed ${SEED}: ${runs.size} runs; ${starts.length - 5 * driven.length} of ${5 * driven.length} steps began twice.`,
      );
    } finally {
      await system.stop();
    }
  },
  240_000 * ROUNDS,
);
