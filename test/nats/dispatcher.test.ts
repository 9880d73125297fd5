import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Duration } from 'cdk8s';
import { Secret } from 'cdk8s-plus-27';
import { app, orders, PREFIX } from './support/apps';
import { scenario } from './support/scenario';
import { manifestsOf, until } from './support/system';
import { Channel, ChannelClass, JetStream, Source, Trigger } from '../../src';
import { problemWith } from '../../src/runtime/dispatcher/connection';
import { ACK_WAIT_MS } from '../../src/runtime/dispatcher/store/streams';
import { run } from '../support/run';
import { fn } from '../support/synth';

// What only a real server shows. Each test has servers of its own, so they run side by side.

scenario(
  'a call longer than any lease is made once, though another replica waits',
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
  'an event that dispatchers keep dying on becomes a dead letter, with no call',
  app({ work: {} }),
  async (world) => {
    const dispatcher = await world.start();
    await world.send('work');
    await dispatcher.logged('Holding events');
    await dispatcher.stop();
    const { manager, publish } = await world.nats();
    const { subjects } = (await manager.streams.info(`${PREFIX}_log_work`)).config;
    const record = { leader: 'the-25th', crashes: { position: 1, count: 24 }, finished: [] };
    await publish(subjects[0].replace('*', 'progress'), JSON.stringify(record));
    await Promise.all([world.listen(), world.system.startDispatcher()]);
    await world.holds('work', { backlog: 0, deadLetters: 1 });
    expect(world.calls).toEqual([]);
  },
);

scenario('events that come after a server has lost its disk all arrive', app({ work: {} }), async (world) => {
  const [server] = (await world.start(), world.system.servers);
  for (let n = 0; n < 20; n++) await world.send('work');
  await server.stop();
  rmSync(join(world.system.folder, 'nats-0/jetstream'), { recursive: true });
  server.start();
  const ids = Array.from({ length: 30 }, (_, n) => `new-${n}`);
  for (const id of ids) await until(async () => expect((await world.send('work', { id })).status).toBe(202));
  await world.listen();
  await until(() => expect(world.ids).toEqual(expect.arrayContaining(ids)));
});

scenario(
  'an event that kills its pod takes no neighbour with it',
  app({ work: { retries: 1, backoffDelay: Duration.millis(100) } }),
  async (world) => {
    const handled = new Set<unknown>();
    world.answer = async ({ headers, response }) => {
      const isPoison = headers['ce-id'] === 'poison';
      await sleep(isPoison ? 50 : 200);
      if (isPoison) world.calls.forEach((call) => call.response.writableEnded || call.response.destroy());
      else if (!response.destroyed) handled.add(response.end() && headers['ce-id']);
    };
    const [dispatcher] = await Promise.all([world.start(), world.listen()]);
    await Promise.all(['poison', 'a', 'b', 'c'].map((id) => world.send('work', { id })));
    await world.holds('work', { backlog: 0, delayed: 0, deadLetters: 1 });
    expect([...handled].sort()).toEqual(['a', 'b', 'c']);
    await dispatcher.logged('Keeping a dead letter');
  },
);

scenario('a repeat is counted, and so is what no trigger takes', orders({ created: 'created' }), async (world) => {
  await world.start();
  for (const type of ['created', 'created', 'other']) await world.order({ id: '1', type });
  expect(await world.metrics()).toMatch(
    /hub_repeats_total\{hub="Broker.ns.orders"\} 1\n[^]*hub_unrouted_total\{hub="Broker.ns.orders"\} 1\n/,
  );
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
