import { jetstreamManager } from '@nats-io/jetstream';
import { connect, type NatsConnection } from '@nats-io/transport-node';
import { app, PREFIX } from './support/apps';
import { manifestsOf, System, until } from './support/system';
import type { JournalEntry, RunCounts, RunHead, StoredRun } from '../../src/contract/workflow';
import type { Answerer, Journals, RunChange } from '../../src/engine/workflows/ports';
import { DispatcherObserver } from '../../src/runtime/dispatcher/observer';
import { Link } from '../../src/runtime/dispatcher/store/link';
import { NatsStore } from '../../src/runtime/dispatcher/store/nats-store';
import { systemClock } from '../../src/runtime/shared/system-clock';
import { randomFrom } from '../support/seeded-random';

// The store of runs by itself. `workflows.test.ts` has it under the engine.

const SEED = Number(process.env.FUZZ_SEED ?? 1);
const COMMITS = Number(process.env.FUZZ_RUNS ?? 120);
const COUNTS: RunCounts = { running: 1, waiting: 2, paused: 0, succeeded: 0, failed: 0, cancelled: 0 };

const system = new System(manifestsOf(app({})));
const connections: NatsConnection[] = [];
const closers: AbortController[] = [];

beforeAll(() => system.startServers());
afterAll(async () => {
  for (const closer of closers) closer.abort();
  await Promise.all(connections.map((connection) => connection.close()));
  await system.stop();
});

async function newStore() {
  const connection = await connect(system.client);
  connections.push(connection);
  const config = { name: 'events', namespace: 'ns', servers: [], replicas: 1, maxBytes: 2 ** 30, hubs: [], queues: [] };
  const link = new Link(connection, await jetstreamManager(connection), config);
  return new NatsStore(link, { clock: systemClock, observer: new DispatcherObserver([]) });
}

async function open({ runs }: NatsStore, workflow: string, answer: Answerer = async () => ({})) {
  const closer = new AbortController();
  closers.push(closer);
  return Object.assign(await runs.open(workflow, answer, closer.signal), { close: () => closer.abort() });
}

function headOf(id: string, length: number, uid = 'u'): RunHead {
  return { format: 1, id, uid, version: 1, status: 'waiting', startedAt: 1, updatedAt: 2, length };
}

function signal(data: string): JournalEntry {
  return { type: 'signal', name: 'n', key: 'k', data, at: 3 };
}

async function allHeads(journals: Journals) {
  const heads = new Map<string, RunHead>();
  for (let page = await journals.heads(); ; page = await journals.heads(page.next)) {
    for (const head of page.heads) heads.set(head.id, head);
    if (page.next === undefined) return heads;
  }
}

function filed({ link }: NatsStore, workflow: string) {
  return until(async () => {
    const { state } = await link.manager.streams.info(`${PREFIX}_commits_${workflow}`);
    expect([state.messages, state.bytes < 400]).toEqual([1, true]);
  });
}

test.concurrent(
  'runs read as they were committed, through filing, removals, restarts of an id and changes of writer',
  async () => {
    const random = randomFrom(SEED);
    const below = (limit: number) => Math.floor(random() * limit);
    const stores = [await newStore(), await newStore()];
    const model = new Map<string, StoredRun>();
    const idOf = (n: number) => `run ${n}.*>\n\ud800`;
    let journals = await open(stores[0], 'model');
    for (let commit = 0; commit < COMMITS; commit++) {
      const ids = new Set(Array.from({ length: below(40) }, () => idOf(below(below(2) ? 8 : 700))));
      const changes = [...ids].map((id): RunChange => {
        const old = model.get(id);
        if (old && below(8) === 0) return (model.delete(id), { id, entries: [] });
        const size = () => below([20, 20, 20, 40_000][below(40)] ?? 200);
        const entries = Array.from({ length: below(3) + (old ? 0 : 1) }, () => signal('é\n'.repeat(size())));
        const all = [...(old?.entries ?? []), ...entries];
        const head = { ...headOf(id, all.length, old?.head.uid ?? `u${below(2)}`), updatedAt: commit };
        model.set(id, { head, entries: all });
        return { id, head, entries };
      });
      await journals.commit(changes, { ...COUNTS, running: commit });
      if (below(12) === 0) {
        const last = journals;
        journals = await open(stores[below(2)], 'model');
        expect(journals.counts).toEqual({ ...COUNTS, running: commit });
        await expect(last.commit([], COUNTS)).rejects.toThrow('wrong last sequence');
        // The other half goes on filing, as one that has not learnt of its end does.
        if (below(2)) last.close();
      }
      for (const id of [idOf(below(8)), idOf(below(700))]) expect(await journals.read(id)).toEqual(model.get(id));
    }
    const heads = new Map([...model].map(([id, { head }]) => [id, head]));
    expect(await allHeads(journals)).toEqual(heads);

    await filed(stores[0], 'model');
    journals = await open(stores[1], 'model');
    expect(await allHeads(journals)).toEqual(heads);
    for (const [id, run] of model) expect(await journals.read(id)).toEqual(run);
  },
  180_000,
);

test.concurrent(
  'a run that is larger than a message is stored whole, and its removal leaves nothing',
  async () => {
    const store = await newStore();
    const run = { head: headOf('big', 1), entries: [signal('€'.repeat(1_000_000))] };
    await (await open(store, 'large')).commit([{ id: 'big', ...run }], COUNTS);
    const journals = await open(store, 'large');
    expect(await journals.read('big')).toEqual(run);
    await filed(store, 'large');
    expect(await journals.read('big')).toEqual(run);
    await store.census.readAnew();
    expect(store.census.workflows.get('large')).toBeGreaterThan(3_000_000);

    await journals.commit([{ id: 'big', entries: [] }], COUNTS);
    await filed(store, 'large');
    expect((await store.link.manager.streams.info(`${PREFIX}_runs_large`)).state.messages).toBe(0);
  },
  120_000,
);

test.concurrent(
  'a question of any size reaches the writer, and fails while there is none',
  async () => {
    const [writer, other] = [await newStore(), await newStore()];
    await expect(other.runs.ask('asked', {}, 0)).rejects.toThrow('no dispatcher leads it');
    const journals = await open(writer, 'asked', async (question) => ({ question }));
    await writer.link.connection.flush();
    const questions = [{ text: '€'.repeat(1_500_000) }, { text: 'short' }, { text: 'x'.repeat(3_000_000) }];
    const answers = await Promise.all(questions.map((question) => other.runs.ask('asked', question, 60_000)));
    expect(answers).toEqual(questions.map((question) => ({ question })));
    journals.close();
    await until(() => expect(other.runs.ask('asked', {}, 0)).rejects.toThrow('no dispatcher leads it'));
  },
  120_000,
);

// Every later release must pass this as it is.
describe('the stored format', () => {
  const HEAD = '{"format":1,"id":"a","uid":"u","version":1,"status":"waiting","startedAt":1,"updatedAt":2,"length":';
  const line = (data: string) => `{"type":"signal","name":"n","key":"k","data":"${data}","at":3}\n`;
  const LONG = 'x'.repeat(40_000);
  const [RUN, PAGE] = ['run.0eb5b8d6f81bc677da8a08567cc4fa9a', 'page.2d19fbdc723ca3fefbb5703bc9a41229.0'];

  test.concurrent(
    'is read, less a commit whose last part is missing',
    async () => {
      const store = await newStore();
      const [subject] = (await store.runs.ensure('old.team')).config.subjects;
      const publish = (to: string, text: string) => store.link.client.publish(to, text);
      await publish(`${PREFIX}_log._runs.old_team.${PAGE}`, line(LONG).slice(0, 32_768));
      const file = `{"stamp":5,"pages":1,"head":${HEAD}1}}\n${line(LONG).slice(32_768)}`;
      await publish(`${PREFIX}_log._runs.old_team.${RUN}`, file);
      const counts = JSON.stringify(COUNTS);
      await publish(subject, `{"stamp":6,"counts":${counts},"part":0,"parts":2}\n["a",1,1]\n${HEAD}`);
      await publish(subject, `{"stamp":6,"counts":${counts},"part":1,"parts":2}\n2}\n${line('two')}`);
      await publish(subject, `{"stamp":7,"counts":${counts},"part":0,"parts":2}\n["a",0,0]\n\n`);

      const journals = await open(store, 'old.team');
      expect(journals.counts).toEqual(COUNTS);
      expect(await journals.read('a')).toEqual({ head: headOf('a', 2), entries: [signal(LONG), signal('two')] });
    },
    120_000,
  );

  test.concurrent(
    'is written',
    async () => {
      const store = await newStore();
      const { streams } = store.link.manager;
      const journals = await open(store, 'new');
      const last = async (role: string, subject: string) => {
        const found = await streams.getMessage(`${PREFIX}_${role}_new`, {
          last_by_subj: `${PREFIX}_log._${role}.new.${subject}`,
        });
        return found?.string().replace(/"stamp":\d{16}/, '"stamp":N');
      };
      await journals.commit([{ id: 'a', head: headOf('a', 1), entries: [signal(LONG)] }], COUNTS);
      await filed(store, 'new');
      expect(await last('commits', '*')).toBe(`{"stamp":N,"counts":${JSON.stringify(COUNTS)},"part":0,"parts":1}\n`);
      expect(await last('runs', PAGE)).toBe(line(LONG).slice(0, 32_768));
      expect(await last('runs', RUN)).toBe(`{"stamp":N,"pages":1,"head":${HEAD}1}}\n${line(LONG).slice(32_768)}`);
      expect((await streams.info(`${PREFIX}_runs_new`)).config.metadata).toMatchObject({
        'cdk8s-fn/owner': PREFIX,
        'cdk8s-fn/format': '2',
        'cdk8s-fn/role': 'runs',
      });
    },
    120_000,
  );
});
