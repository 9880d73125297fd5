import { Duration, Size } from 'cdk8s';
import { app, PREFIX } from './support/apps';
import { scenario, World } from './support/scenario';
import { until } from './support/system';

// One dispatcher leads a queue, whose events are in packs. Counts, ids and order must not show either.

const orderBy = 'subject';
const numbered = (key: string, length: number, from = 0, data: unknown = 0) =>
  Array.from({ length }, (_, n) => ({ id: `${key}${from + n}`, subject: key, data }));
const idsOf = (events: { id: string }[]) => events.map(({ id }) => id);
const storedBytes = async (world: World) =>
  (await (await world.nats()).manager.streams.info(`${PREFIX}_log_work`)).state.bytes;

scenario('a slow event keeps no other of its pack counted, stored or repeated', app({ work: {} }), async (world) => {
  world.answer = ({ headers, response }) => headers['ce-id'] !== 'a3' && response.end();
  const [first] = await Promise.all([world.start(), world.listen()]);
  await world.sendAll('work', numbered('a', 10));
  for (let part = 0; part < 3; part++) await world.sendAll('work', numbered('b', 20, 20 * part, 'x'.repeat(100_000)));
  await world.called(70);
  await world.holds('work', { backlog: 1 });
  await until(async () => expect(await storedBytes(world)).toBeLessThan(100_000));
  expect(await world.system.events({ trigger: 'work', state: 'due' })).toHaveLength(1);

  await first.stop();
  world.answer = ({ response }) => response.end();
  await world.system.startDispatcher();
  await world.holds('work', { backlog: 0 });
  expect(world.ids.slice(70)).toEqual(['a3']);
});

scenario('a repeat is known to every dispatcher, also after its pack has gone', app({ work: {} }), async (world) => {
  const [first] = await Promise.all([world.start(), world.listen()]);
  const both = [first, await world.system.startDispatcher()];
  const events = numbered('a', 40, 0, 'x'.repeat(10_000));
  await Promise.all(events.flatMap((event) => both.map((dispatcher) => world.sendAll('work', [event], dispatcher))));
  await world.holds('work', { backlog: 0 });
  await until(async () => expect(await storedBytes(world)).toBeLessThan(64 * 1024));
  await Promise.all(both.map((dispatcher) => dispatcher.stop()));

  await world.system.startDispatcher();
  await world.sendAll('work', [...events, { id: 'last' }]);
  await world.holds('work', { backlog: 0 });
  expect(world.ids.sort()).toEqual([...idsOf(events), 'last'].sort());
});

scenario(
  'while its leader is frozen, others store each event once and in order',
  app({ work: { orderBy } }),
  async (world) => {
    const [leader] = await Promise.all([world.start(), world.listen()]);
    await world.sendAll('work', numbered('a', 1));
    await world.holds('work', { backlog: 0 });
    const others = [await world.system.startDispatcher(), await world.system.startDispatcher()];
    leader.child!.kill('SIGSTOP');
    for (const event of numbered('a', 20, 1)) {
      await Promise.all(others.map((one) => world.sendAll('work', [event], one)));
    }
    await world.called(21);
    // It has a forwarded pack in its socket, and takes itself for the leader.
    leader.child!.kill('SIGCONT');
    await world.sendAll('work', numbered('a', 5, 21), leader);
    await world.holds('work', { backlog: 0 });
    expect(world.ids).toEqual(idsOf(numbered('a', 26)));
  },
);

scenario(
  'a leader that was replaced while frozen does not make the call that it was holding',
  app({ work: { orderBy } }),
  async (world) => {
    world.answer = ({ response }) => response.writeHead(429, { 'retry-after': '3' }).end();
    const [leader] = await Promise.all([world.start(), world.listen()]);
    await world.system.startDispatcher();
    await world.sendAll('work', numbered('a', 2), leader);
    await until(() => expect(world.calls).not.toEqual([]));
    leader.child!.kill('SIGSTOP');
    world.answer = ({ response }) => response.end();
    await until(() => expect(world.ids).toContain('a1'));
    leader.child!.kill('SIGCONT');
    await world.sendAll('work', numbered('a', 1, 2), leader);
    await world.holds('work', { backlog: 0 });
    expect(world.ids.slice(-2)).toEqual(['a1', 'a2']);
  },
);

scenario('a rollout lends a long call, and holds up only its key', app({ work: { orderBy } }), async (world) => {
  world.answer = ({ headers, response }) => headers['ce-id'] !== 'a0' && response.end();
  const [old] = await Promise.all([world.start(), world.listen()]);
  await world.sendAll('work', numbered('a', 2));
  const [slow] = await world.called(1);
  await world.system.startDispatcher();
  const stopped = old.stop('SIGTERM');
  await until(() =>
    expect(
      fetch(`${old.origin}/_fn/ready`)
        .then(({ ok }) => ok)
        .catch(() => false),
    ).resolves.toBe(false),
  );
  await world.sendAll('work', numbered('b', 2));
  await world.called(3);
  slow.response.end();
  expect(await stopped).toBe(0);
  await world.holds('work', { backlog: 0 });
  expect(world.ids).toEqual(['a0', 'b0', 'b1', 'a1']);
});

scenario(
  'a blocked key is shown, and its many events hold up no other, outlive a kill, and move in their order',
  app({ work: { orderBy, retries: 1, backoffDelay: Duration.hours(1) }, other: { orderBy, batch: { maxSize: 500 } } }),
  async (world) => {
    const { system } = world;
    world.answer = ({ headers, response }) => response.writeHead(headers['ce-id'] === 'a0' ? 500 : 200).end('Not now');
    const [first] = await Promise.all([world.start(), world.listen()]);
    for (let part = 0; part < 3; part++) await world.sendAll('work', numbered('a', 900, 900 * part));
    await world.sendAll('work', numbered('b', 1));
    await world.called(2);
    const blocked = { count: 1, keys: [{ key: 'a', attempts: 1, reason: 'answered 500 Not now' }] };
    await world.holds('work', { backlog: 2700, delayed: 0, blocked });

    await first.stop();
    const second = await system.startDispatcher();
    await world.holds('work', { backlog: 2700, blocked });
    expect(await (await fetch(`${second.origin}/_fn/backlog/work`)).json()).toEqual({ backlog: 0 });
    const expected = idsOf(numbered('a', 2700));
    const listed = await system.events({ trigger: 'work', state: 'due' });
    expect(listed.map(({ eventJson }) => JSON.parse(eventJson).id)).toEqual(expected);

    await system.startDispatcher();
    expect(await system.admin('/queues/move', { from: 'work', to: 'other' })).toEqual({ count: 2700 });
    await Promise.all(['work', 'other'].map((name) => world.holds(name, { backlog: 0 })));
    expect(world.calls.slice(2).flatMap(({ body }) => idsOf(JSON.parse(body)))).toEqual(expected);
  },
);

scenario(
  'a purge through another dispatcher frees a blocked key',
  app({ work: { orderBy, retries: 1, backoffDelay: Duration.hours(1) } }),
  async (world) => {
    world.answer = ({ headers, response }) => response.writeHead(headers['ce-id'] === 'a0' ? 500 : 200).end();
    await Promise.all([world.start(), world.listen()]);
    await world.sendAll('work', numbered('a', 3));
    await world.holds('work', { blocked: { count: 1 } });
    await world.system.startDispatcher();
    expect(await world.system.admin('/queues/purge', { trigger: 'work' })).toEqual({ count: 3 });
    await world.sendAll('work', numbered('a', 1, 3));
    await world.holds('work', { backlog: 0 });
    expect(world.ids).toEqual(['a0', 'a3']);
  },
);

scenario(
  "a rate limit holds over two dispatchers and its leader's death, shows, and adds no pods",
  app({ work: { rateLimit: { events: 1, per: Duration.hours(1) } }, quick: {} }),
  async (world) => {
    const [first] = await Promise.all([world.start(), world.listen()]);
    await world.sendAll('work', numbered('a', 50));
    await world.holds('work', { backlog: 49, isRateLimited: true });
    const second = await world.system.startDispatcher();
    expect(await (await fetch(`${second.origin}/_fn/backlog/work`)).json()).toEqual({ backlog: 1 });
    await first.stop();
    await world.send('quick', { id: 'marker' });
    await world.holds('quick', { backlog: 0 });
    await world.holds('work', { backlog: 49, isRateLimited: true });
    expect(world.ids).toEqual(['a0', 'marker']);
  },
);

scenario(
  'a server that takes no more writes drains, also under a new leader',
  app({ work: { orderBy, maxConcurrency: 1 } }, { size: Size.mebibytes(64) }),
  async (world) => {
    await world.system.startServers((config) => config.replace(/max_file_store: \d+/, 'max_file_store: 6000000'));
    const first = await world.system.startDispatcher();
    let accepted = 0;
    for (const bytes of [500_000, 20_000, 500, 0]) {
      while ((await world.send('work', { data: Buffer.alloc(bytes) })).status === 202) accepted++;
    }
    await first.stop();
    await Promise.all([world.listen(), world.system.startDispatcher()]);
    await world.called(accepted);
    await until(async () => expect((await world.send('work', { data: Buffer.alloc(500_000) })).status).toBe(202));
  },
);
