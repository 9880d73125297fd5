import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { System } from './support/system';
import { RuntimeEnv } from '../../src/contract/runtime-config';
import { readTopology } from '../../src/topology';
import { SECRETS } from '../support/durable-app';
import { durableConformance, type Start } from '../support/durable-conformance';
import { orderConformance } from '../support/order-conformance';

const start: Start = async (objects, serve) => {
  const system = await new System(objects).startServers();
  for (const [name, value] of Object.entries(SECRETS)) {
    const [secret, key] = name.split('.');
    mkdirSync(join(system.folder, secret), { recursive: true });
    writeFileSync(join(system.folder, secret, key), value);
  }
  const { spec } = objects.find(({ kind, metadata }) => kind === 'Deployment' && /dispatcher/.test(metadata.name));
  spec.template.spec.containers[0].env.push({ name: RuntimeEnv.AUTH_DIR, value: system.folder });
  const hubUrl = (kind: string, name: string) => `${system.dispatchers[0].origin}/cdk8s-fn/${kind}/ns/${name}`;
  const publish: Record<string, string> = {};
  const functions = readTopology(objects).functions.map(
    ({ name, config }) => [name, serve({ ...config!, publish })] as const,
  );
  for (const [name, server] of functions) system.origins[name] = (await server.origin('internal')).origin;
  await system.startDispatcher();
  publish.one = hubUrl('Channel', 'one');
  // Two of them, as every rule holds across replicas.
  const { publicOrigin } = await system.startDispatcher();
  return {
    publicOrigin,
    hubUrl,
    deadLetters: () => system.deadLetters(),
    deadLettersText: async () => (await system.events({ state: 'dead' })).map(({ eventJson }) => eventJson).join(),
    change: (verb, selection) => system.admin(`/dead-letters/${verb}`, selection),
    stop: async () => void (await Promise.all([system.stop(), ...functions.map(([, server]) => server.stop(true))])),
  };
};

describe('durable events', () => durableConformance(start));
describe('order, batches and rates', () => orderConformance(start));
