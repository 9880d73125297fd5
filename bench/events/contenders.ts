import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Size } from 'cdk8s';
import { Channel, ChannelClass, type DeliveryOptions, JetStream, Source, Target, Trigger } from '../../src';
import { listening, manifestsOf, Process, System } from '../../test/nats/support/system';
import { freePort } from '../../test/support/free-port';

export interface Setting {
  readonly handlerPort: number;
  readonly syncWrites: boolean;
  readonly replicas?: number;
  /** How many triggers each channel has. The peers have a stream or a queue for each. */
  readonly copies?: number;
}

export interface Contender {
  readonly port: number;
  stop(): Promise<unknown>;
}

/** Starts the servers of an app that has a channel of each name. */
export function startServers(setting: Setting, channels: Record<string, DeliveryOptions>): Promise<System> {
  const { handlerPort, syncWrites, replicas, copies = 1 } = setting;
  const objects = manifestsOf((chart) => {
    const events = new JetStream(chart, 'events', { syncWrites, replicas, size: Size.gibibytes(8) });
    for (const [name, delivery] of Object.entries(channels)) {
      const channel = new Channel(chart, name, { name, channelClass: ChannelClass.jetStream(events) });
      for (let index = 0; index < copies; index++) {
        const target = Target.fromService('handler');
        new Trigger(chart, `${name}-${index}`, { source: Source.channel(channel), target, delivery });
      }
    }
  });
  return new System(objects, { handler: `http://127.0.0.1:${handlerPort}` }).startServers();
}

export async function startOurs(setting: Setting, channels: Record<string, DeliveryOptions>): Promise<Contender> {
  const system = await startServers(setting, channels);
  const { origin } = await system.startDispatcher();
  return { port: Number(new URL(origin).port), stop: () => system.stop() };
}

export async function startBareClient(setting: Setting): Promise<Contender> {
  const system = await startServers(setting, { work: {} });
  return startRelay(setting, ['nats', JSON.stringify(system.client)], () => system.stop());
}

export async function startBullMq(setting: Setting): Promise<Contender> {
  const [port, home] = [await freePort(), new System([])];
  const durability = ['--save', '', '--appendonly', 'yes', '--appendfsync', setting.syncWrites ? 'always' : 'no'];
  const place = ['--bind', '127.0.0.1', '--port', `${port}`, '--dir', home.folder];
  // A rewrite of its file would take the processor from whoever's turn is next.
  const valkey = new Process([valkeyServer(), ...place, ...durability, '--auto-aof-rewrite-percentage', '0']).start();
  await listening(port);
  return startRelay(setting, ['bullmq', `${port}`], () => valkey.stop().then(() => home.stop()));
}

async function startRelay(setting: Setting, store: string[], stopStore: () => Promise<void>): Promise<Contender> {
  const port = await freePort();
  const args = [...store, port, setting.handlerPort, setting.copies ?? 1].map(String);
  const relay = new Process([process.execPath, join(__dirname, 'relay.cjs'), ...args]).start();
  await listening(port);
  return { port, stop: () => relay.stop().then(stopStore) };
}

function valkeyServer(): string {
  const prefix = resolve('.cache/valkey');
  const program = join(prefix, 'bin/valkey-server');
  if (!existsSync(program)) {
    execFileSync('micromamba', ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', 'valkey-server']);
  }
  return program;
}
