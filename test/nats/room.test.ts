import { Duration, Size } from 'cdk8s';
import { app, loop, PREFIX, sequence } from './support/apps';
import { reply, scenario, World } from './support/scenario';
import { until } from './support/system';
import { DISK_SUBJECT } from '../../src/contract/dispatcher';

// A store that is full refuses new events, drops none, and drains.

const small = { size: Size.mebibytes(16) };
const data = Buffer.alloc(256 * 1024);

/** Gives how many events were accepted before the first refusal. */
async function fill(world: World, name: string) {
  for (let accepted = 0; accepted < 100; accepted++) {
    const answer = await world.send(name, { data });
    if (answer.status === 202) continue;
    expect(answer).toMatchObject({ status: 507, text: expect.stringContaining(`no room for \\"${name}\\"`) });
    return accepted;
  }
  throw new Error('The store took more than its size');
}

for (const [status, state] of [
  [429, 'backlog'],
  [500, 'delayed'],
  [400, 'deadLetters'],
] as const) {
  scenario(
    `a trigger that answers ${status} leaves room for another, and keeps all that it took`,
    app({ stuck: { retries: 1, backoffDelay: Duration.hours(1) }, other: {} }, small),
    async (world) => {
      world.answer = ({ response }) => response.writeHead(status).end();
      await Promise.all([world.start(), world.listen()]);
      const accepted = await fill(world, 'stuck');
      await world.holds('stuck', { [state]: accepted });
      for (let n = 0; n < 8; n++) expect((await world.send('other', { data })).status).toBe(202);
    },
  );
}

scenario(
  'a store full of dead letters can be redriven, and takes events again',
  app({ work: {} }, small),
  async (world) => {
    world.answer = ({ response }) => response.writeHead(400).end('no'.repeat(500));
    await Promise.all([world.start(), world.listen()]);
    const accepted = await fill(world, 'work');
    await world.holds('work', { backlog: 0, deadLetters: accepted });
    world.answer = ({ response }) => response.end();
    expect(await world.system.admin('/dead-letters/redrive')).toEqual({ count: accepted, skipped: 0 });
    await world.called(2 * accepted);
    await until(async () => expect((await world.send('work', { data })).status).toBe(202));
  },
);

scenario(
  'a sequence whose replies have filled the store drains',
  sequence(['fetch', 'resize', 'save'], small),
  async (world) => {
    let isResizing = false;
    world.answer = (call) =>
      call.to === 'resize' && !isResizing
        ? call.response.writeHead(429).end()
        : reply(call, call.to === 'save' ? '' : data);
    const [dispatcher] = await Promise.all([world.start(), world.listen()]);
    const answers = await Promise.all(Array.from({ length: 80 }, () => world.post('Sequence/ns/steps')));
    await dispatcher.logged('no room');
    isResizing = true;
    const accepted = answers.filter(({ status }) => status === 202);
    await until(() => expect(world.calls.filter(({ to }) => to === 'save')).toHaveLength(accepted.length));
  },
);

for (const names of [['a'], ['a', 'b']]) {
  scenario(
    `a full store drains though ever larger replies go round ${names.join(' and ')}`,
    loop(names, small),
    async (world) => {
      let [isWell, ended] = [false, 0];
      world.answer = (call) => {
        const next = names[(names.indexOf(call.to) + 1) % names.length];
        if (!isWell) call.response.writeHead(429).end();
        else if (call.body.length < data.length + 2) reply(call, `${call.body}+`, next);
        else call.response.end(void ended++);
      };
      await Promise.all([world.start(), world.listen()]);
      const answers = [];
      for (let n = 0; n < 50; n++) answers.push((await world.order({ type: names[n % names.length], data })).status);
      expect(answers.at(-1)).toBe(507);
      isWell = true;
      await until(() => expect(ended).toBe(answers.filter((status) => status === 202).length));
    },
  );
}

scenario(
  'a disk that is nearly full refuses events, whatever the streams count',
  app({ work: {} }, small),
  async (world) => {
    await world.start();
    const { connection } = await world.nats();
    const statusWith = async (usedKiB: number, freeKiB: number) => {
      connection.publish(DISK_SUBJECT, `nats-0 ${usedKiB} ${freeKiB}`);
      await until(async () => expect(await world.metrics()).toContain(`store_disk_used_bytes ${usedKiB * 1024}\n`));
      return (await world.send('work')).status;
    };
    // Its own files, someone else's, and then room again.
    expect([await statusWith(15_000, 1e6), await statusWith(4000, 100), await statusWith(4001, 1e6)]).toEqual([
      507, 507, 202,
    ]);
  },
);

scenario(
  'with no room on the disk for a dead letter, its event is tried again',
  app({ work: {} }, small),
  async (world) => {
    world.answer = () => {};
    await Promise.all([world.start(), world.listen()]);
    await world.send('work');
    const [first] = await world.called(1);
    (await world.nats()).connection.publish(DISK_SUBJECT, 'nats-0 16000 0');
    await until(async () => expect(await world.metrics()).toContain('store_disk_used_bytes 16384000'));
    world.answer = ({ response }) => response.end();
    first.response.writeHead(400).end();
    await world.holds('work', { backlog: 0, deadLetters: 0 });
  },
);

scenario('a stream with a limit, which would drop events, is refused', app({ work: {} }), async (world) => {
  await world.start();
  await (await world.nats()).manager.streams.update(`${PREFIX}_queue_work`, { max_msgs: 1000 });
  await (await world.system.launchDispatcher()).logged('has a max_msgs');
});

for (const [count, bytes] of [
  [120, 1024 * 1024],
  [600, 10],
]) {
  scenario(
    `a backlog of events of ${bytes} bytes is delivered once, with no hitch`,
    app({ a: {}, b: {} }),
    async (world) => {
      const first = await world.start();
      for (let n = 0; n < count; n++) await world.send(n % 2 ? 'a' : 'b', { data: Buffer.alloc(bytes) });
      await first.stop('SIGTERM');
      await world.listen();
      const second = await world.system.startDispatcher();
      await Promise.all(['a', 'b'].map((name) => world.holds(name, { backlog: 0 })));
      expect(world.calls).toHaveLength(count);
      expect(second.lines.filter((line) => /Lost the connection|Cannot/.test(line))).toEqual([]);
    },
  );
}
