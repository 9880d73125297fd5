import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Chart, Size } from 'cdk8s';
import { Secret } from 'cdk8s-plus-27';
import { scenario } from './support/scenario';
import { manifestsOf, until } from './support/system';
import { Channel, ChannelClass, DeliveryOptions, JetStream, JetStreamProps, Source, Trigger } from '../../src';
import { problemWith } from '../../src/runtime/dispatcher/connection';
import { ACK_WAIT_MS } from '../../src/runtime/dispatcher/store/streams';
import { run } from '../support/run';
import { fn } from '../support/synth';

// What only a real server shows. Each test has servers of its own, so they run side by side.

const PREFIX = 'cdk8s-fn_ns_events';

/** A channel for each name, with a trigger of that name to the function `fn`. */
const app =
  (triggers: Record<string, DeliveryOptions>, props: (chart: Chart) => JetStreamProps = () => ({})) =>
  (chart: Chart) => {
    const events = new JetStream(chart, 'events', { syncWrites: false, ...props(chart) });
    const target = fn(chart);
    for (const [name, delivery] of Object.entries(triggers)) {
      const channel = new Channel(chart, `${name}-in`, { channelClass: ChannelClass.jetStream(events) });
      new Trigger(chart, name, { source: Source.channel(channel), target, delivery });
    }
    return { events, target };
  };

scenario(
  'a call longer than `ack_wait` is made once, though another replica waits',
  app({ work: {} }),
  async (world) => {
    world.answer = ({ response }) => setTimeout(() => response.end(), ACK_WAIT_MS + 2000);
    await Promise.all([world.listen(), world.start()]);
    await world.system.startDispatcher();
    await world.send('work');
    await world.holds('work', { backlog: 0 });
    expect(world.calls).toHaveLength(1);
  },
);

scenario(
  'a killed dispatcher uses up no tries of the events that it held',
  app({ work: { retries: 0 } }),
  async (world) => {
    world.answer = () => {};
    const [dispatcher] = await Promise.all([world.start(), world.listen()]);
    for (let n = 0; n < 5; n++) await world.send('work');
    await world.called(5);
    await dispatcher.stop();
    world.answer = ({ response }) => response.end();
    await world.system.startDispatcher();
    await world.called(10);
    await world.holds('work', { backlog: 0, deadLetters: 0 });
  },
);

scenario(
  'it is not ready before its streams exist, and says so when the server goes',
  app({ work: {} }),
  async (world) => {
    const { system } = world;
    await system.startServers();
    await system.servers[0].stop();
    const dispatcher = await system.launchDispatcher();
    const probe = async (name: string) => (await fetch(`${dispatcher.origin}/_fn/${name}`)).status;
    await dispatcher.logged('Waiting for NATS');
    expect([await probe('live'), await probe('ready'), (await world.send('work')).status]).toEqual([200, 503, 503]);
    system.servers[0].start();
    await until(async () => expect(await probe('ready')).toBe(200));
    expect((await world.send('work')).status).toBe(202);
    await system.servers[0].stop();
    expect(await world.send('work')).toMatchObject({
      status: 503,
      text: expect.stringContaining('NATS did not confirm'),
    });
  },
);

scenario(
  'events wait for a target with no pod, and the wait shows',
  app({ work: { retries: 0, maxConcurrency: 2 } }),
  async (world) => {
    const dispatcher = await world.start();
    for (let n = 0; n < 5; n++) await world.send('work');
    await world.send('work', { headers: { 'cdk8s-fn-delay-seconds': '86400' } });
    await dispatcher.logged('Holding events');
    await until(async () => expect((await world.system.queue('work')).oldestAgeSeconds).toBeGreaterThan(0));
    expect(await (await fetch(`${dispatcher.origin}/_fn/backlog/work`)).json()).toEqual({ backlog: 5 });
    const metrics = await (await fetch(`${dispatcher.origin}/_fn/metrics`)).text();
    expect(metrics).toMatch(/^cdk8s_fn_trigger_backlog\{trigger="work"\} 5$/m);
    expect(metrics).toMatch(/^cdk8s_fn_trigger_oldest_event_age_seconds\{trigger="work"\} [1-9]/m);
    expect(metrics).toMatch(/^cdk8s_fn_calls_total\{.*code="202"\} 6$/m);
    await world.listen();
    await world.holds('work', { backlog: 0, delayed: 1, deadLetters: 0 });
    expect(world.calls).toHaveLength(5);
  },
);

scenario(
  'a discarded event is logged and counted, and leaves nothing',
  app({ work: { retries: 0, discardFailed: true } }),
  async (world) => {
    world.answer = ({ response }) => response.writeHead(500).end();
    const [dispatcher] = await Promise.all([world.start(), world.listen()]);
    await world.send('work');
    await dispatcher.logged('Discarding a failed event');
    await world.holds('work', { backlog: 0, delayed: 0, deadLetters: 0 });
    const metrics = await (await fetch(`${dispatcher.origin}/_fn/metrics`)).text();
    expect(metrics).toContain('cdk8s_fn_trigger_deliveries_total{trigger="work",outcome="discarded"} 1');
    expect(metrics).toContain('cdk8s_fn_trigger_deliveries_total{trigger="work",outcome="dead"} 0');
  },
);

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
  'a full store refuses one channel, leaves room for another, and drops nothing',
  app({ stuck: {}, other: {} }, () => ({ size: Size.mebibytes(16) })),
  async (world) => {
    await world.start();
    const data = Buffer.alloc(512 * 1024);
    const answers = [];
    for (let n = 0; n < 20; n++) answers.push(await world.send('stuck', { data }));
    expect(answers.at(-1)).toMatchObject({ status: 507, text: expect.stringContaining('no room for \\"stuck\\"') });
    expect((await world.send('other', { data })).status).toBe(202);
    await world.listen();
    await world.called(answers.filter(({ status }) => status === 202).length + 1);
    await until(async () => expect((await world.send('stuck', { data })).status).toBe(202));
  },
);

scenario("a limit that the server's operator sets refuses too", app({ work: {} }), async (world) => {
  await world.start();
  await (await world.nats()).manager.streams.update(`${PREFIX}_queue_work`, { max_msgs: 1 });
  expect([(await world.send('work')).status, (await world.send('work')).status]).toEqual([202, 507]);
});

scenario('delays and known ids outlive the server', app({ work: {} }), async (world) => {
  await Promise.all([world.start(), world.listen()]);
  const delayed = { id: 'once', headers: { 'cdk8s-fn-delay-seconds': '2' } };
  await world.send('work', delayed);
  await world.send('work', { ...delayed, id: 'another' });
  await world.system.servers[0].stop();
  world.system.servers[0].start();
  await until(async () => expect((await world.send('work', delayed)).status).toBe(202));
  await world.called(2);
  await world.holds('work', { backlog: 0, delayed: 0 });
  expect(world.calls.map(({ headers }) => headers['ce-id']).sort()).toEqual(['another', 'once']);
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
    await expect(system.admin('/dead-letters/purge', { trigger: '>' })).rejects.toThrow('no name of a trigger');
    expect(await system.admin('/dead-letters/purge', { trigger: 'old' })).toEqual({ count: 2 });
    await rollOut({ work: { maxConcurrency: 3 }, old: {} });
    await world.holds('work', { backlog: 0 });
    expect(world.calls).toHaveLength(1);

    const { config } = await (await world.nats()).manager.consumers.info(`${PREFIX}_queue_work`, 'dispatcher');
    expect([config.max_ack_pending, config.max_deliver, config.backoff]).toEqual([3, -1, undefined]);
  },
);

scenario(
  'an event that dispatchers keep dying on becomes a dead letter, with no call',
  app({ work: {} }),
  async (world) => {
    const dispatcher = await world.start();
    await dispatcher.stop('SIGTERM');
    const { manager, publish } = await world.nats();
    await publish(`${PREFIX}.queue.work`, '1', {
      'ce-specversion': '1.0',
      'ce-id': 'a',
      'ce-source': '/',
      'ce-type': 't',
    });
    const consumer = await manager.jetstream().consumers.get(`${PREFIX}_queue_work`, 'dispatcher');
    for (let n = 0; n < 25; n++) (await consumer.next())!.nak();
    await Promise.all([world.listen(), world.system.startDispatcher()]);
    await world.holds('work', { backlog: 0, deadLetters: 1 });
    expect(world.calls).toEqual([]);
  },
);

scenario('format 1 is read, and written', app({ work: { retries: 3 } }), async (world) => {
  world.answer = ({ response }) => response.writeHead(500).end('100% no');
  await Promise.all([world.start(), world.listen()]);
  const { manager, publish } = await world.nats();
  const event = {
    'ce-specversion': '1.0',
    'ce-id': 'a%20b',
    'ce-source': '/s',
    'ce-type': 't',
    'ce-datacontenttype': 'text/plain',
  };
  await publish(`${PREFIX}.waiting.work`, 'data', {
    ...event,
    'Nats-Msg-Id': 'abc work',
    'fn-due': '1',
    'fn-attempts': '3',
  });
  expect(await world.called(1)).toMatchObject([
    { body: 'data', headers: { 'ce-id': 'a b', 'content-type': 'text/plain' } },
  ]);
  await world.holds('work', { deadLetters: 1 });

  const kept = (await manager.streams.getMessage(`${PREFIX}_dead`, { seq: 1 }))!;
  expect([kept.subject, kept.string()]).toEqual([`${PREFIX}.dead.work`, 'data']);
  expect(Object.fromEntries([...kept.header].map(([name, [value]]) => [name, value]))).toEqual({
    ...event,
    'Nats-Msg-Id': expect.any(String),
    'fn-attempts': '4',
    'fn-status': '500',
    'fn-reason': 'answered%20500%20100%25%20no',
  });
  const metadata = { 'cdk8s-fn/owner': PREFIX, 'cdk8s-fn/format': '1' };
  expect((await manager.streams.list().next()).map(({ config }) => config)).toMatchObject([
    { name: `${PREFIX}_dead`, retention: 'limits', discard: 'new', storage: 'file', metadata },
    { name: `${PREFIX}_queue_work`, retention: 'workqueue', discard: 'new', storage: 'file', metadata },
    { name: `${PREFIX}_waiting`, retention: 'workqueue', discard: 'new', storage: 'file', metadata },
  ]);
});

scenario('a stream that is not ours, or of a later format, is left alone', app({ work: {} }), async (world) => {
  await world.system.startServers();
  const { manager } = await world.nats();
  const name = `${PREFIX}_queue_work`;
  await manager.streams.add({ name, subjects: ['theirs'] });
  for (const [metadata, message] of [
    [{}, 'exists and is not ours'],
    [{ 'cdk8s-fn/owner': PREFIX, 'cdk8s-fn/format': '2' }, 'by a later cdk8s-fn'],
  ] as const) {
    const { config } = await manager.streams.update(name, { metadata });
    const dispatcher = await world.system.launchDispatcher();
    expect([(await dispatcher.ended)[0], dispatcher.lines.at(-1)]).toEqual([1, expect.stringContaining(message)]);
    expect(await manager.streams.info(name)).toMatchObject({ config, state: { consumer_count: 0 } });
  }
});

const existing = manifestsOf((chart) => {
  const credentials = Secret.fromSecretName(chart, 'secret', 'nats');
  const events = JetStream.fromUrl(chart, 'events', { url: 'tls://nats.infra', credentials });
  const channel = new Channel(chart, 'work-in', { channelClass: ChannelClass.jetStream(events) });
  new Trigger(chart, 'work', { source: Source.channel(channel), target: fn(chart) });
});

scenario(
  'an existing server may ask for TLS and a token, and take less than 1 MiB',
  app({ work: {} }),
  async (world) => {
    const folder = world.system.folderWith({});
    const request =
      'req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=nats -addext subjectAltName=IP:127.0.0.1,DNS:localhost';
    await run('openssl', request.split(' '), { cwd: folder });
    await world.system.startServers((config) =>
      config
        .replace(
          /authorization.*/,
          `authorization { token: "t0ken" }\ntls { cert_file: "${folder}/cert", key_file: "${folder}/key" }`,
        )
        .replace(/max_payload.*/, 'max_payload: 131072'),
    );
    world.system.objects = existing;
    await (await world.system.launchDispatcher({ token: 't0ken' }, 'tls')).logged('self-signed certificate');
    const authority = { 'ca.crt': readFileSync(join(folder, 'cert'), 'utf8') };
    await (await world.system.launchDispatcher({ token: 'wrong', ...authority }, 'tls')).logged('Check `credentials`');
    await world.system.startDispatcher({ token: 't0ken', ...authority }, 'tls');
    expect((await world.send('work')).status).toBe(202);
    expect(await world.send('work', { data: Buffer.alloc(131_072) })).toMatchObject({
      status: 413,
      text: expect.stringContaining('max_payload'),
    });
  },
);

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
    const [dispatcher] = await Promise.all([world.start(), world.listen()]);
    await dispatcher.logged('Cannot read the stream SCANS');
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

scenario(
  'a trace goes on, and connections are renewed so that new pods get calls',
  app({ work: {} }),
  async (world) => {
    const ports = new Set<unknown>();
    world.answer = ({ response }) => ports.add(response.socket!.remotePort) && response.end();
    await Promise.all([world.start(), world.listen()]);
    const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`;
    await until(async () => {
      await world.send('work', { headers: { traceparent } });
      await sleep(300);
      expect(ports.size).toBeGreaterThan(1);
    });
    expect(world.calls[0].headers.traceparent).toBe(traceparent);
  },
);

test.each([
  ['2.9.10', false],
  ['2.11.9', false],
  ['2.12.0', true],
  ['3.0.0-beta', true],
])('a server of version %s is accepted: %s', (version, isAccepted) => {
  expect(problemWith({ version }) === undefined).toBe(isAccepted);
});
