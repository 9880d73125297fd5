import { Chart } from 'cdk8s';
import { manifestsOf, post, System, until } from './support/system';
import { Channel, ChannelClass, Source, Trigger } from '../../src';
import type { StoredRun } from '../../src/contract/workflow';
import { Admin, defineFlow, effectsFolder, Run } from '../runtime/workflows/app';
import { describeRuns } from '../runtime/workflows/conformance';

const effects = effectsFolder();
const define = (chart: Chart) => {
  const target = defineFlow(chart, 'node', effects);
  const source = Source.channel(new Channel(chart, 'in', { channelClass: ChannelClass.jetStream() }));
  new Trigger(chart, 'on-in', { source, target });
  new Trigger(chart, 'web', { source: Source.http({ anyHost: true, path: '/runs' }), target });
};

function useSystem(dispatchers: number) {
  const system = new System(manifestsOf(define));
  const ready = (async () => {
    await Promise.all([system.startServers(), system.startFunction('flow'), system.startFunction('callee')]);
    for (let index = 0; index < dispatchers; index++) await system.startDispatcher();
  })();
  afterAll(() => system.stop());
  const admin: Admin = (path, request) => ready.then(() => system.admin(path, request));
  return {
    system,
    ready,
    admin,
    start: (scenario: string, data?: object) => Run.start(admin, effects, scenario, data),
  };
}

// The second dispatcher is the one that is asked, and the first one leads.
describe('a run on NATS', () => describeRuns(useSystem(2).admin, effects));

describe('a workflow on NATS', () => {
  const { system, ready, admin, start } = useSystem(1);
  const all = async (verb: 'list' | 'export', more: object = {}) => {
    const runs: any[] = [];
    for (let after: string | undefined, page; !page || after; after = page.next) {
      runs.push(...(page = await admin(`/runs/${verb}`, { workflow: 'flow', after, ...more })).runs);
    }
    return runs;
  };
  beforeAll(() => ready);

  test('a route answers 202 with the id, and an id starts once', async () => {
    const send = (count: number) =>
      fetch(`${system.dispatchers[0].publicOrigin}/runs`, {
        method: 'POST',
        headers: { 'content-type': 'application/json', 'idempotency-key': 'order-1' },
        body: JSON.stringify({ scenario: 'many', count }),
      });
    for (const answer of [await send(3), await send(4)]) {
      expect([answer.status, await answer.json()]).toEqual([202, { id: 'order-1' }]);
    }
    expect(await new Run(admin, effects, 'order-1').result()).toBe(3);
  });

  test('two events with one id get a run each, and a repeat gets none', async () => {
    const [{ origin, workflows }] = system.dispatchers;
    const event = (count: number) => ({ id: 'same', data: { scenario: 'many', count } });
    await post(`${origin}/cdk8s-fn/Channel/ns/in`, event(3));
    await post(`${origin}/cdk8s-fn/Channel/ns/in`, event(4));
    const results = async () => {
      const runs: StoredRun[] = await all('export', { statuses: ['succeeded'] });
      return runs.filter(({ head }) => head.id.startsWith('same')).map(({ entries }) => (entries.at(-1) as any).result);
    };
    await until(async () => expect((await results()).sort()).toEqual(['3', '6']));
    expect(await post(workflows.flow, event(4))).toEqual({ status: 202, text: '' });
    expect((await all('list')).filter(({ id }) => id.startsWith('same'))).toHaveLength(2);
  });

  test('nobody can report for a run without the token of its turn, which no listing shows', async () => {
    const run = await start('busy');
    await run.has('slow began');
    expect(JSON.stringify([await run.stored(), await all('list')])).not.toContain('"turn"');
    const operations = [{ kind: 'step', name: 'slow', attempt: 1, ms: 0, value: '"forged"' }];
    const body = JSON.stringify({ reports: [{ token: `guess ${run.id}`, cursor: 0, operations }] });
    const answer = await fetch(new URL('/_fn/reports', system.dispatchers[0].workflows.flow), { method: 'POST', body });
    expect(await answer.json()).toEqual({ receipts: [{ notices: [], cursor: 0, order: 'drop' }] });
    run.openGate();
    expect(await run.result()).toBe('next');
  });

  test('a step that runs through a rollout of the dispatcher is stored, and runs once', async () => {
    const [busy, waiting] = await Promise.all([start('busy'), start('inOrder')]);
    await Promise.all([busy.has('slow began'), waiting.is('waiting', 'go')]);
    const [old] = system.dispatchers;
    await system.startDispatcher();
    const stopped = old.stop('SIGTERM');
    await waiting.signal('go');
    await waiting.result();
    busy.openGate();
    expect([await busy.result(), busy.effects, await stopped]).toEqual(['next', ['slow began', 'slow', 'next'], 0]);
  });

  test('metrics and the state count the runs', async () => {
    await (await start('buggy', { bug: 'property' })).is('paused');
    const metrics = await (await fetch(`${system.dispatchers.at(-1)!.origin}/_fn/metrics`)).text();
    expect(metrics).toContain('cdk8s_fn_runs{workflow="flow",status="paused"} 1\n');
    const { workflows } = await admin('/queues', {});
    expect(workflows).toMatchObject([{ name: 'flow', counts: { running: 0, paused: 1, succeeded: 6 } }]);
  });

  test('runs outlast their workflow, and go on where they are imported', async () => {
    const run = await start('inOrder');
    await run.is('waiting', 'go');
    const objects = system.objects;
    const deploy = async (next: any[]) => {
      await system.dispatchers.at(-1)!.stop('SIGTERM');
      system.objects = next;
      await system.startDispatcher();
    };
    await deploy(manifestsOf((chart) => new Channel(chart, 'in', { channelClass: ChannelClass.jetStream() })));
    const runs = await all('export');
    await expect(run.signal('go')).rejects.toThrow('is not in the app');
    expect(await admin('/runs/purge', { workflow: 'flow' })).toEqual({ count: 8 });

    await deploy(objects);
    await expect(run.stored()).rejects.toThrow('has no run');
    for (const count of [8, 0]) expect(await admin('/runs/import', { workflow: 'flow', runs })).toEqual({ count });
    await run.signal('go');
    await run.result();
    expect(run.effects).toEqual(['a', 'b']);
  });
});
