import { Chart } from 'cdk8s';
import { app } from './support/apps';
import { scenario } from './support/scenario';
import { manifestsOf } from './support/system';
import { Source, Trigger } from '../../src';

const reading = (name: string, subjects?: string[]) => (chart: Chart) => {
  const { events, target } = app({})(chart);
  new Trigger(chart, name, { source: Source.nats(events, { stream: 'SCANS', subjects }), target });
};

scenario(
  "Source.nats reads someone else's stream in both modes, and wraps other messages",
  (chart) => {
    const { events, target } = app({})(chart);
    new Trigger(chart, 'scans', {
      source: Source.nats(events, { stream: 'SCANS', subjects: ['scan.in.>'], fromBeginning: true }),
      target,
    });
  },
  async (world) => {
    await Promise.all([world.start(), world.listen()]);
    await world.holds('scans', { problem: 'the stream "SCANS" does not exist yet' });
    const { manager, publish } = await world.nats();
    const { config } = await manager.streams.add({ name: 'SCANS', subjects: ['scan.>'] });
    const attributes = { 'CE-Specversion': '1.0', 'Ce-Id': 'a%20b', 'ce-source': '/s', 'ce-type': 'binary' };
    await publish('scan.out.1', 'not taken');
    await publish('scan.in.1', 'one', { ...attributes, 'ce-datacontenttype': 'text/plain' });
    const structured = { specversion: '1.0', id: 'b', source: '/s', type: 'structured', data: { n: 2 } };
    await publish('scan.in.2', JSON.stringify(structured), { 'Content-Type': 'application/cloudevents+json' });
    await publish('scan.in.3', '{"n":3}');
    await publish('scan.in.4', 'half an event', { 'ce-type': 'lonely' });

    const calls = (await world.called(4)).map(({ headers, body }) => [
      body,
      headers['ce-type'],
      headers['ce-subject'] ?? headers['ce-id'],
    ]);
    expect(calls.sort()).toEqual([
      ['half an event', 'cdk8s-fn.nats', 'scan.in.4'],
      ['one', 'binary', 'a b'],
      ['{"n":2}', 'structured', 'b'],
      ['{"n":3}', 'cdk8s-fn.nats', 'scan.in.3'],
    ]);
    expect(await manager.streams.info('SCANS')).toMatchObject({ config, state: { messages: 5 } });
  },
);

scenario('the first messages of a stream that is younger than the trigger arrive', reading('scans'), async (world) => {
  await Promise.all([world.start(), world.listen()]);
  const { manager, publish } = await world.nats();
  await manager.streams.add({ name: 'SCANS', subjects: ['scan'] });
  await publish('scan', 'first');
  expect(await world.called(1)).toMatchObject([{ body: 'first' }]);
  expect((await world.system.queue('scans')).problem).toBeUndefined();
});

for (const [retention, bodies] of [
  ['workqueue', ['before', 'after']],
  ['limits', ['after']],
] as const) {
  scenario(`a stream with ${retention} retention gives ${bodies.join(' and ')}`, reading('scans'), async (world) => {
    await Promise.all([world.system.startServers(), world.listen()]);
    const { manager, publish } = await world.nats();
    await manager.streams.add({ name: 'SCANS', subjects: ['scan'], retention });
    await publish('scan', 'before');
    await world.system.startDispatcher();
    await publish('scan', 'after');
    expect((await world.called(bodies.length)).map(({ body }) => body).sort()).toEqual([...bodies].sort());
  });
}

scenario('a stream that refuses the consumer fails the rollout', reading('scans'), async (world) => {
  await world.system.startServers();
  const { manager } = await world.nats();
  await manager.streams.add({ name: 'SCANS', subjects: ['scan'], retention: 'workqueue' });
  await manager.consumers.add('SCANS', { durable_name: 'theirs', ack_policy: 'explicit' });
  const dispatcher = await world.system.launchDispatcher();
  await dispatcher.logged('refuses a consumer');
  expect((await dispatcher.ended)[0]).toBe(1);
});

const [renamed, narrowed] = [reading('images'), reading('images', ['scan'])].map(manifestsOf);

scenario('a renamed trigger reads on from where it was, also after a later edit', reading('scans'), async (world) => {
  await Promise.all([world.system.startServers(), world.listen()]);
  const { manager, publish } = await world.nats();
  await manager.streams.add({ name: 'SCANS', subjects: ['scan'] });
  const old = await world.system.startDispatcher();
  await publish('scan', 'read');
  await world.called(1);
  await old.stop('SIGTERM');
  await publish('scan', 'between');
  const next = await world.deploy(renamed);
  await world.called(2);
  await next.stop('SIGTERM');
  await publish('scan', 'later');
  await world.deploy(narrowed);
  expect((await world.called(3)).map(({ body }) => body)).toEqual(['read', 'between', 'later']);
});
