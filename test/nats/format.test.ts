import { Duration } from 'cdk8s';
import { app, PREFIX, sequence } from './support/apps';
import { reply, scenario, World } from './support/scenario';
import { until } from './support/system';

// What a release has stored must open in every later one. CONTRIBUTING.md states both formats.

const event = (id: string) => ({
  'ce-specversion': '1.0',
  'ce-id': id,
  'ce-source': '/s',
  'ce-type': 't',
  'ce-datacontenttype': 'text/plain',
});
const FORMAT_1 = { 'cdk8s-fn/owner': PREFIX, 'cdk8s-fn/format': '1' };

/** Creates the streams and consumers as a dispatcher of format 1 does. */
async function storeOfFormat1(world: World, queues: string[]) {
  await world.system.startServers();
  const nats = await world.nats();
  const add = async (name: string, subject: string, limit?: number) => {
    const stream = `${PREFIX}_${name}`;
    await nats.manager.streams.add({
      name: stream,
      subjects: [`${PREFIX}.${subject}`],
      retention: limit ? 'workqueue' : 'limits',
      discard: 'new',
      duplicate_window: 120e9,
      metadata: FORMAT_1,
    });
    const consumer = { durable_name: 'dispatcher', ack_policy: 'explicit', ack_wait: 9e9 } as const;
    if (limit) await nats.manager.consumers.add(stream, { ...consumer, max_ack_pending: limit, metadata: FORMAT_1 });
  };
  await add('dead', 'dead.*');
  await add('waiting', 'waiting.*', -1);
  for (const queue of queues) await add(`queue_${queue}`, `queue.${queue}`, 100);
  const store = (shelf: string, queue: string, id: string, headers: Record<string, string> = {}) =>
    nats.publish(`${PREFIX}.${shelf}.${queue}`, id, { ...event(id), 'Nats-Msg-Id': `${id} ${queue}`, ...headers });
  return { ...nats, store };
}

scenario(
  'format 1 migrates whole while events flow, though the dispatcher is killed',
  app({ work: {} }),
  async (world) => {
    const { system } = world;
    const { manager, store } = await storeOfFormat1(world, ['work']);
    const numbered = (name: string, length: number) => Array.from({ length }, (_, n) => `${name}-${n}`);
    const [due, soon, late] = [numbered('due', 100), numbered('soon', 100), numbered('late', 1500)];
    const tomorrow = Date.now() + 86_400_000;
    await Promise.all([
      ...due.map((id) => store('queue', 'work', id)),
      ...late.map((id) => store('waiting', 'work', id, { 'fn-due': String(tomorrow), 'fn-attempts': '2' })),
      ...soon.map((id) => store('waiting', 'work', id, { 'fn-due': String(Date.now() + 3000) })),
      store('dead', 'work', 'a%20b', { 'fn-attempts': '4', 'fn-status': '500', 'fn-reason': 'answered%20100%25' }),
    ]);
    await world.listen();
    const waiting = async () => (await manager.streams.info(`${PREFIX}_waiting`)).state.messages;

    const first = await system.launchDispatcher();
    await until(async () => expect(await waiting()).toBeLessThan(1600));
    await first.stop();
    expect(await waiting()).toBeGreaterThan(0);
    await system.startDispatcher();
    // A dispatcher of format 1 may still be storing events too.
    const flowing = numbered('flowing', 30);
    for (const [n, id] of flowing.entries()) {
      await [
        () => world.send('work', { id }),
        () => store('queue', 'work', id),
        () => store('waiting', 'work', id, { 'fn-due': '1' }),
      ][n % 3]();
    }

    await until(() => expect(new Set(world.ids)).toEqual(new Set([...due, ...soon, ...flowing])));
    await until(async () => expect(await waiting()).toBe(0));
    const delayed = await system.events({ trigger: 'work', state: 'delayed' });
    expect(delayed.map(({ eventJson }) => JSON.parse(eventJson).data).sort()).toEqual(late.sort());
    expect(delayed[0]).toMatchObject({ attempts: 2, due: new Date(tomorrow).toISOString() });
    expect(await system.deadLetters()).toMatchObject([
      { id: 'events-1', attempts: 4, status: 500, reason: 'answered 100%', event: { id: 'a b' } },
    ]);
  },
);

scenario('the steps of format 1 go on from their positions', sequence(['charge', 'ship']), async (world) => {
  world.answer = (call) => reply(call, call.body);
  const { store } = await storeOfFormat1(world, ['steps__1', 'steps__2']);
  await store('queue', 'steps__1', 'fresh');
  await store('queue', 'steps__2', 'charged');
  await store('waiting', 'steps__2', 'retried', { 'fn-due': '1' });
  await store('dead', 'steps__2', 'failed');
  await Promise.all([world.listen(), world.system.startDispatcher()]);
  const calls = (await world.called(4)).map(({ body, to }) => `${body} ${to}`);
  expect(calls.sort()).toEqual(['charged ship', 'fresh charge', 'fresh ship', 'retried ship']);
  await world.holds('steps/2', { storedAs: 'steps/ship', deadLetters: 1 });
});

scenario(
  'after a rollback, the consumer of format 1 gets a delayed event when it is due',
  app({ work: {} }),
  async (world) => {
    const { manager } = await storeOfFormat1(world, ['work']);
    const dispatcher = await world.system.startDispatcher();
    await world.send('work', { id: 'tomorrow', headers: { 'cdk8s-fn-delay-seconds': '86400' } });
    await world.send('work', { id: 'soon', headers: { 'cdk8s-fn-delay-seconds': '1' } });
    await dispatcher.stop('SIGTERM');

    const consumer = await manager.jetstream().consumers.get(`${PREFIX}_queue_work`, 'dispatcher');
    expect((await consumer.next())!.headers!.get('ce-id')).toBe('soon');
    const { config, num_pending: pending } = await consumer.info();
    expect([config.metadata, pending]).toMatchObject([FORMAT_1, 0]);
    for (const name of ['dead', 'queue_work']) {
      expect((await manager.streams.info(`${PREFIX}_${name}`)).config.metadata).toMatchObject(FORMAT_1);
    }
  },
);

scenario('a dispatcher that is rolled back leaves its events to that of format 1', app({ work: {} }), async (world) => {
  const { manager, store } = await storeOfFormat1(world, ['work']);
  await store('queue', 'work', 'before');
  const dispatcher = await world.system.startDispatcher();
  await dispatcher.logged('Holding events');
  await world.send('work', { id: 'since' });

  const ids: string[] = [];
  const consumer = await manager.jetstream().consumers.get(`${PREFIX}_queue_work`, 'dispatcher');
  await consumer.consume({ callback: (message) => void (ids.push(message.headers!.get('ce-id')), message.ack()) });
  await dispatcher.stop('SIGTERM');
  await until(() => expect(ids).toEqual(['before', 'since']));
});

scenario(
  'the log and the lines of format 2 are read as stated',
  app({ work: { orderBy: 'subject' } }),
  async (world) => {
    await (await world.start()).stop('SIGTERM');
    const { manager, publish } = await world.nats();
    const [subject] = (await manager.streams.info(`${PREFIX}_log_work`)).config.subjects;
    const pack = (first: number, ...ids: string[]) => {
      const attributes = (id: string) => ({ specversion: '1.0', id, source: '/s', type: 't', subject: 'k' });
      const events = ids.map((id, index) => ({
        id: `${first + index}`.repeat(32),
        attributes: attributes(id),
        bytes: id.length,
        ...(id === 'head' && { marks: { attempts: 2 } }),
      }));
      return `${JSON.stringify({ first, at: Date.now(), events })}\n${ids.join('')}`;
    };
    await publish(subject.replace('*', 'events'), pack(1, 'handled', 'head', 'behind', 'returned', 'logged'));
    await publish(subject.replace('*', 'progress'), '{"finished":[1,4]}');
    await publish(subject.replace('*', 'done'), '[4]');
    await publish(`${PREFIX}_log.work.lines.next.aw.0`, pack(3, 'behind'));
    await publish(`${PREFIX}_log.work.lines.head.aw.${Date.now()}.0`, pack(2, 'head'));

    await Promise.all([world.listen(), world.system.startDispatcher()]);
    await world.holds('work', { backlog: 0 });
    const calls = world.calls.map(({ body, headers }) => `${body} ${headers['cdk8s-fn-attempt']}`);
    expect(calls).toEqual(['head 3', 'behind 1', 'logged 1']);
  },
);

scenario(
  'format 2 is written as stated',
  app({ work: { retries: 1, backoffDelay: Duration.hours(1) } }),
  async (world) => {
    world.answer = ({ body, response }) => response.writeHead(Number(body)).end('100% no');
    await Promise.all([world.start(), world.listen()]);
    for (const status of [500, 400]) await world.send('work', { id: 'a b', data: status });
    await world.holds('work', { backlog: 0, delayed: 1, deadLetters: 1 });

    const { manager } = await world.nats();
    const read = async (stream: string, subject: string) => {
      const { header } = (await manager.streams.getMessage(`${PREFIX}_${stream}`, {
        last_by_subj: `${PREFIX}.${subject}`,
      }))!;
      return Object.fromEntries([...header].map(([name, [value]]) => [name, value]));
    };
    const common = {
      'ce-specversion': '1.0',
      'ce-id': 'a%20b',
      'ce-source': '/test',
      'ce-type': 'test',
      'ce-datacontenttype': 'application/json',
      'Nats-Msg-Id': expect.any(String),
      'fn-attempts': '1',
    };
    expect(await read('dead', 'dead.work')).toEqual({
      ...common,
      'fn-status': '400',
      'fn-reason': 'answered 400 100%25 no',
    });
    expect(await read('queue_work', 'queue.work.at.*')).toEqual({
      ...common,
      'fn-status': '500',
      'fn-reason': 'answered 500 100%25 no',
      'fn-due': expect.stringMatching(/^\d{13}$/),
      'Nats-Rollup': 'sub',
      'Nats-Schedule': expect.stringMatching(/^@at .*Z$/),
      'Nats-Schedule-Target': `${PREFIX}.queue.work`,
    });
    const marked = (role: string) => ({ 'cdk8s-fn/owner': PREFIX, 'cdk8s-fn/format': '2', 'cdk8s-fn/role': role });
    expect((await manager.streams.list().next()).map(({ config }) => config)).toMatchObject([
      { name: `${PREFIX}_dead`, retention: 'limits', discard: 'new', storage: 'file', metadata: marked('dead') },
      { name: `${PREFIX}_log_work`, retention: 'workqueue', allow_direct: true, metadata: marked('log') },
      { name: `${PREFIX}_queue_work`, retention: 'workqueue', allow_msg_schedules: true, metadata: marked('queue') },
      { name: `${PREFIX}_seen`, retention: 'limits', max_age: 120e9, metadata: marked('seen') },
      { name: `${PREFIX}_unrouted`, retention: 'limits', max_age: 300e9, metadata: marked('unrouted') },
    ]);
  },
);

scenario('a stream that is not ours, or of a later format, is left alone', app({ work: {} }), async (world) => {
  await world.system.startServers();
  const { manager } = await world.nats();
  const name = `${PREFIX}_queue_work`;
  await manager.streams.add({ name, subjects: ['theirs'] });
  for (const [metadata, message] of [
    [{}, 'exists and is not ours'],
    [{ 'cdk8s-fn/owner': PREFIX, 'cdk8s-fn/format': '3' }, 'by a later cdk8s-fn'],
  ] as const) {
    const { config } = await manager.streams.update(name, { metadata });
    const dispatcher = await world.system.launchDispatcher();
    expect([(await dispatcher.ended)[0], dispatcher.lines.at(-1)]).toEqual([1, expect.stringContaining(message)]);
    expect(await manager.streams.info(name)).toMatchObject({ config, state: { consumer_count: 0 } });
  }
});
