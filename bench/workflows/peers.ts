import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isIsolated } from './isolation';
import { type Contender, postJson } from './load';
import { listening, Process, System, until } from '../../test/nats/support/system';
import { freePort } from '../../test/support/free-port';
import { NpmPeers } from '../npm-peers';

const PEERS = new NpmPeers('workflow', {
  '@restatedev/restate-server': '1.8.1',
  '@restatedev/restate-sdk': '1.17.2',
  '@dbos-inc/dbos-sdk': '5.3.0',
});
const DEBIANS_POSTGRES = '/usr/lib/postgresql';
/** PostgreSQL refuses to run as root, which is who the network namespace's owner seems to be. */
const AS_NOBODY = ['unshare', '--map-user=65534', '--map-group=65534'];

export function installPeers(): void {
  if (!('withResolvers' in Promise)) throw new Error("Restate's SDK hangs on this Node. Use Node 22 or later.");
  PEERS.install();
  postgresFolder();
}

/** One node with its defaults, which sync each write. */
export async function startRestate(): Promise<Contender> {
  if (!isIsolated()) throw new Error('Restate calls home, so it is started only with no route out.');
  const [ingress, admin, fabric, port] = await Promise.all(Array.from({ length: 4 }, freePort));
  const home = new System([]);
  const program = PEERS.path(`@restatedev/restate-server-linux-${process.arch}/bin/restate-server`);
  const server = new Process([program, '--base-dir', home.folder, '--listen-mode', 'tcp', '--log-filter', 'error'], {
    RESTATE_DISABLE_TELEMETRY: 'true',
    RESTATE_BIND_ADDRESS: `127.0.0.1:${fabric}`,
    RESTATE_INGRESS__BIND_ADDRESS: `127.0.0.1:${ingress}`,
    RESTATE_ADMIN__BIND_ADDRESS: `127.0.0.1:${admin}`,
  }).start();
  const worker = await startProgram('restate.cjs', port, { RESTATE_LOGGING: 'ERROR' });
  await until(() => postJson(admin, '/deployments', { uri: `http://127.0.0.1:${port}` }));
  await until(() => postJson(ingress, '/count/first/run', 1));
  return {
    name: 'Restate',
    run: (id, steps) => postJson(ingress, `/count/${id}/run`, steps),
    stop: () => Promise.all([worker.stop(), server.stop()]).then(() => home.stop()),
  };
}

/** On a PostgreSQL with its defaults, which sync each commit. */
export async function startDbos(): Promise<Contender> {
  const [database, port, home] = [await freePort(), await freePort(), new System([])];
  const [initdb, postgres] = ['initdb', 'postgres'].map((name) => [...AS_NOBODY, join(postgresFolder(), name)]);
  execFileSync(initdb[0], [...initdb.slice(1), '-D', home.folder, '-U', 'bench', '-A', 'trust', '--no-sync']);
  const server = new Process([
    ...postgres,
    '-D',
    home.folder,
    '-p',
    `${database}`,
    '-h',
    '127.0.0.1',
    '-k',
    '',
  ]).start();
  await server.logged('ready to accept connections');
  const worker = await startProgram('dbos.cjs', port, {
    DATABASE_URL: `postgresql://bench@127.0.0.1:${database}/dbos`,
  });
  return {
    name: 'DBOS',
    run: (id, steps) => postJson(port, `/${id}`, steps),
    stop: () => Promise.all([worker.stop(), server.stop('SIGQUIT')]).then(() => home.stop()),
  };
}

async function startProgram(file: string, port: number, env: Record<string, string>): Promise<Process> {
  const command = [process.execPath, join(__dirname, 'programs', file)];
  const worker = new Process(command, { ...env, NODE_PATH: PEERS.path(), PORT: `${port}` }).start();
  await listening(port).catch(() => Promise.reject(new Error(`${file} did not start:\n${worker.lines.join('\n')}`)));
  return worker;
}

/** Debian's if it is there, or else conda-forge's. */
function postgresFolder(): string {
  const prefix = resolve('.cache/postgresql');
  const versions = existsSync(DEBIANS_POSTGRES) ? readdirSync(DEBIANS_POSTGRES) : [];
  const folders = [...versions.map((version) => join(DEBIANS_POSTGRES, version, 'bin')), join(prefix, 'bin')];
  const found = folders.find((folder) => existsSync(join(folder, 'initdb')));
  if (!found) execFileSync('micromamba', ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', 'postgresql']);
  return found ?? folders.at(-1)!;
}
