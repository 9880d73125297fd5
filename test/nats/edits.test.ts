import { Chart, Duration } from 'cdk8s';
import { app, orders, PREFIX, sequence } from './support/apps';
import { reply, scenario } from './support/scenario';
import { manifestsOf, until } from './support/system';
import { Channel, ChannelClass, DeliveryOptions, JetStream, Source, Trigger } from '../../src';
import { fn } from '../support/synth';

// What happens to events while one version of an app replaces another.

scenario('a rollout finishes its calls and repeats none', app({ work: {} }), async (world) => {
  world.answer = () => {};
  const [old] = await Promise.all([world.start(), world.listen()]);
  await world.send('work', { id: 'early' });
  const [early] = await world.called(1);
  await world.system.startDispatcher();
  const stopped = old.stop('SIGTERM');
  await old.logged('Draining');
  world.answer = ({ response }) => response.end();
  await world.send('work', { id: 'late' });
  await world.called(2);
  early.response.end();
  expect(await stopped).toBe(0);
  await world.holds('work', { backlog: 0 });
  expect(world.calls).toHaveLength(2);
});

scenario(
  'a trigger that leaves the app keeps its events until it is back, or purged',
  app({ work: {}, old: {} }),
  async (world) => {
    const { system } = world;
    const rollOut = async (triggers: Record<string, DeliveryOptions>) => {
      await system.dispatchers.at(-1)!.stop('SIGTERM');
      system.objects = manifestsOf(app(triggers));
      await system.startDispatcher();
    };
    await world.start();
    await Promise.all([world.send('work'), world.send('old'), world.send('old')]);
    await rollOut({});
    await world.listen();
    await world.holds('work', { isDeclared: false, backlog: 1 });
    await expect(system.admin('/queues/purge', { trigger: '>' })).rejects.toThrow('no name of a trigger');
    expect(await system.admin('/dead-letters/purge', { trigger: 'old' })).toEqual({ count: 0 });
    expect(await system.admin('/queues/purge', { trigger: 'old' })).toEqual({ count: 2 });
    await rollOut({ work: { maxConcurrency: 3 }, old: {} });
    await world.holds('work', { backlog: 0 });
    expect(world.calls).toHaveLength(1);

    const [{ config }] = await (await world.nats()).manager.consumers.list(`${PREFIX}_queue_work`).next();
    expect([config.max_ack_pending, config.max_deliver, config.backoff]).toEqual([3, -1, undefined]);
  },
);

const withPaid = manifestsOf(orders({ created: 'created', paid: 'paid' }));

scenario(
  'a new trigger gets what its type brought before its dispatcher ran',
  orders({ created: 'created' }),
  async (world) => {
    await Promise.all([world.start(), world.listen()]);
    await world.order({ id: 'early', type: 'paid' });
    await world.order({ id: 'late', type: 'paid', headers: { 'cdk8s-fn-delay-seconds': '86400' } });
    await world.order({ id: 'unwanted', type: 'other' });
    await world.deploy(withPaid);
    await world.holds('paid', { backlog: 0, delayed: 1 });
    expect(world.ids).toEqual(['early']);
  },
);

const withAudit = manifestsOf((chart) => {
  orders({ created: 'created' })(chart);
  new Trigger(chart, 'audit', {
    source: Source.broker(chart.node.findChild('orders') as any),
    target: fn(chart, 'log'),
  });
});

scenario(
  'an old dispatcher stores events for the triggers of a new one',
  orders({ created: 'created' }),
  async (world) => {
    const [old] = await Promise.all([world.start(), world.listen()]);
    await world.deploy(withAudit);
    await world.order({ id: 'both', type: 'created' }, old);
    expect((await world.called(2)).map(({ to }) => to).sort()).toEqual(['fn', 'log']);
  },
);

const slowRetry = { retries: 1, backoffDelay: Duration.hours(1) };
const renamed = manifestsOf(orders({ after: 'created' }, slowRetry));

scenario(
  'a renamed trigger takes its events along, each in its state',
  orders({ before: 'created' }, slowRetry),
  async (world) => {
    const statuses: Record<string, number> = { due: 429, retried: 500, dead: 400 };
    world.answer = ({ headers, response }) => response.writeHead(statuses[String(headers['ce-id'])] ?? 429).end();
    const [old] = await Promise.all([world.start(), world.listen()]);
    for (const id in statuses) await world.order({ id, type: 'created' });
    await world.holds('before', { backlog: 1, delayed: 1, deadLetters: 1 });
    await world.deploy(renamed);
    await world.order({ id: 'between', type: 'created' }, old);
    await old.stop('SIGTERM');
    await world.holds('after', { backlog: 2, delayed: 1, deadLetters: 1 });
    await until(async () => expect(await world.system.queue('before')).toBeUndefined());
    expect(await world.system.events({ trigger: 'after', state: 'delayed' })).toMatchObject([{ attempts: 1 }]);
  },
);

const checked = manifestsOf(sequence(['check', 'charge', 'ship']));

scenario(
  'a step at the head of a sequence makes no waiting event repeat one',
  sequence(['charge', 'ship']),
  async (world) => {
    const done: string[] = [];
    let isShipping = false;
    world.answer = (call) => {
      if (call.to === 'ship' && !isShipping) return call.response.writeHead(429).end();
      done.push(`${call.headers['ce-id']} ${call.to}`);
      return reply(call, '');
    };
    const [old] = await Promise.all([world.start(), world.listen()]);
    await world.post('Sequence/ns/steps', { id: 'old' });
    await world.holds('steps/2', { backlog: 1 });
    await world.deploy(checked);
    await old.stop('SIGTERM');
    isShipping = true;
    await world.holds('steps/3', { backlog: 0 });
    await world.post('Sequence/ns/steps', { id: 'new' });
    await until(() => expect(done).toEqual(['old charge', 'old ship', 'new check', 'new charge', 'new ship']));
  },
);

const shared = (takeOverFrom?: string) => (chart: Chart) => {
  const events = JetStream.fromUrl(chart, 'events', { url: 'nats://nats.infra', takeOverFrom });
  const channel = new Channel(chart, 'work-in', { channelClass: ChannelClass.jetStream(events) });
  new Trigger(chart, 'work', { source: Source.channel(channel), target: fn(chart) });
};

scenario('a second cluster is refused the streams of the first, unless it takes them over', app({}), async (world) => {
  const { system } = await world.system.startServers().then(() => world);
  const enter = (...authorities: string[]) => {
    const pems = authorities.map((name) => `-----BEGIN CERTIFICATE-----\n${name}\n-----END CERTIFICATE-----\n`);
    system.env.CDK8S_FN_ACCOUNT_DIR = system.folderWith({ 'ca.crt': pems.join('') });
  };
  const { password } = system.passwords;
  const start = (takeOverFrom?: string) => {
    system.objects = manifestsOf(shared(takeOverFrom));
    system.env.CDK8S_FN_CREDENTIALS_DIR = system.folderWith({ user: 'cdk8s-fn', password });
    return system.launchDispatcher();
  };
  // The first cluster rotates its authority.
  for (const authorities of [['production'], ['production', 'rotated'], ['rotated']]) {
    enter(...authorities);
    const dispatcher = await start();
    await dispatcher.logged('Dispatching');
    await dispatcher.stop();
  }
  enter('staging');
  const refused = await start();
  const [, id] = /belong to another cluster.*takeOverFrom: '(\w+)'/.exec(await refused.logged('another cluster'))!;
  expect((await refused.ended)[0]).toBe(1);
  await (await start(id)).logged('Dispatching');
});
