import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createConnection } from 'node:net';
import { text } from 'node:stream/consumers';
import { connect } from '@nats-io/transport-node';
import { Secret } from 'cdk8s-plus-27';
import { manifestsOf, post, System } from './support/system';
import { Channel, ChannelClass, JetStream, Source, Trigger } from '../../src';
import { fn } from '../support/synth';

const HUB = '/cdk8s-fn/Channel/ns/orders';
const systems: System[] = [];
afterAll(() => Promise.all(systems.map((system) => system.stop())));

function systemOf({ replicas = 1, password = undefined as string | undefined } = {}): System {
  const system = new System(
    manifestsOf((chart) => {
      const credentials = password === undefined ? undefined : Secret.fromSecretName(chart, 'secret', 'nats');
      const events = new JetStream(chart, 'events', { replicas, credentials, syncWrites: false });
      const orders = new Channel(chart, 'orders', { channelClass: ChannelClass.jetStream(events) });
      new Trigger(chart, 'work', { source: Source.channel(orders), target: fn(chart) });
    }),
    { fn: 'http://127.0.0.1:1' },
  );
  if (password !== undefined) system.passwords.password = password;
  systems.push(system);
  return system;
}

const podOf = ({ objects }: System) => objects.find(({ kind }) => kind === 'StatefulSet').spec.template.spec;

test('by default, a client and a server that lack their password are refused, and three servers still meet', async () => {
  const system = await systemOf({ replicas: 3 }).startServers();
  const { servers, user } = system.client;
  for (const signIn of [{}, { user, pass: system.passwords.routes }]) {
    await expect(connect({ servers, ...signIn })).rejects.toThrow(/Authorization Violation/);
  }
  for (const signIn of [{}, { user, pass: system.passwords.password }]) {
    const route = createConnection(system.routePorts[0], '127.0.0.1');
    await once(route, 'connect');
    route.write(`CONNECT ${JSON.stringify({ name: 'stranger', cluster: 'events-nats', ...signIn })}\r\n`);
    expect(await text(route)).toContain('Authorization Violation');
  }
  expect((await post((await system.startDispatcher()).origin + HUB)).status).toBe(202);
  expect(system.servers.flatMap(({ lines }) => lines).join()).not.toMatch(/for-clients|for-servers/);
});

test.each([`it's "1k", $HOME #\\ {é}\n`, '1k', '$&'])('the password %j is text', async (password) => {
  const system = await systemOf({ password }).startServers();
  await expect(connect({ ...system.client, pass: password.slice(0, -1) })).rejects.toThrow(/Authorization/);
  expect((await post((await system.startDispatcher()).origin + HUB)).status).toBe(202);
});

test('an empty password starts no server', async () => {
  await expect(systemOf({ password: '' }).startServers()).rejects.toThrow(/"password" of the Secret is empty/);
});

test('monitoring, which can have no password, listens only on loopback', async () => {
  const system = systemOf();
  expect((await system.configOf(podOf(system))).match(/^http.*/gm)).toEqual(['http: "127.0.0.1:8222"']);
});

test('a dispatcher ends when its server comes back with another password, so that its next container gets that', async () => {
  const system = await systemOf().startServers();
  const dispatcher = await system.startDispatcher();
  const [server] = system.servers;
  await server.stop();
  writeFileSync(server.command.at(-1)!, 'authorization { user: cdk8s-fn, password: other }\n', { flag: 'a' });
  server.start();
  expect((await dispatcher.ended)[0]).toBe(1);
  await dispatcher.logged('If its Secret has changed');
});
