// The connector of one trigger: it reads the trigger's source, and hands the records to the dispatcher.
import { Connector } from './connector';
import type { CreateInput } from './host';
import { loadInput } from './load-input';
import { serveProbes } from './probes';
import { Secrets } from './secrets';
import { type ConnectorConfig, ConnectorEnv } from '../../contract/connector';
import { jsonEnv } from '../shared/environment';
import { exit, fail } from '../shared/exit';

const secrets = new Secrets(process.env[ConnectorEnv.SECRETS_DIR]);

async function main(): Promise<void> {
  const config = jsonEnv<ConnectorConfig>(ConnectorEnv.CONFIG);
  const { createInput } = loadInput<{ createInput: CreateInput<unknown> }>();
  const connector = new Connector(config, createInput, secrets);
  process.on('SIGTERM', () => setTimeout(() => connector.stop(), config.drainDelayMs ?? 0));
  process.on('SIGINT', () => connector.stop());
  await serveProbes(connector, config.trigger);
  await connector.run().then(
    () => exit(0),
    ({ message }: Error) => fail(secrets.hide(`The source of "${config.trigger}" cannot be read: ${message}`)),
  );
}

/** Node's own report would print all fields of a client's error, which may hold credentials. */
function crash(error: unknown): void {
  fail(secrets.hide(`The connector has failed: ${(error as Error | undefined)?.stack ?? String(error)}`));
}

process.stdout.on('error', () => {});
process.on('uncaughtException', crash);
main().catch(crash);
