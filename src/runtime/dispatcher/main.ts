// The dispatcher of a `JetStream`: the Node runtime with a built-in handler, beside the consumers of the queues.
import { serveAdmin } from './admin';
import { Dispatcher } from './dispatcher';
import { Front } from './front';
import { serveConnectors } from './inputs/connector-port';
import { readConfig } from './read-config';
import { SetupError } from './setup-error';
import { serveWorkflowPort } from './workflow-port';
import { type DispatcherConfig, DispatcherEnv } from '../../contract/dispatcher';
import { type RuntimeConfig, RuntimeEnv } from '../../contract/runtime-config';
import { FunctionServer } from '../server/server';
import { requiredEnv } from '../shared/environment';
import { exit, fail } from '../shared/exit';
import { log } from '../shared/log';
import { startTracing } from '../shared/tracer';

async function main(): Promise<void> {
  const runtime = readConfig<RuntimeConfig>(requiredEnv(RuntimeEnv.CONFIG));
  startTracing();
  const front = new Front();
  const server = new FunctionServer(runtime, front);
  const stop = async (drainDelayMs: number): Promise<void> => {
    const { dispatcher } = front;
    if (server.isDraining) return;
    await Promise.all([server.drain(dispatcher ? drainDelayMs : 0), dispatcher?.stopDelivering()]);
    await dispatcher?.close().catch((error: Error) => log.warn('Could not stop cleanly', { reason: error.message }));
    exit(0);
  };
  process.on('SIGTERM', () => void stop(runtime.drainDelayMs ?? 0)).on('SIGINT', () => void stop(0));

  const adminPort = await serveAdmin(() => front.current.engine);
  const config = readConfig<DispatcherConfig>(requiredEnv(DispatcherEnv.CONFIG));
  if (config.queues.some(({ input }) => input?.kind === 'connector')) {
    await serveConnectors(() => front.current.sources);
  }
  for (const workflow of config.workflows ?? []) {
    await serveWorkflowPort(workflow, () => front.current.engine.workflows);
  }
  await server.start();
  front.dispatcher = await Dispatcher.open(config);
  log.info('Dispatching', { adminPort });
}

process.stdout.on('error', () => {});
main().catch((error) =>
  error instanceof SetupError ? fail(error.message) : fail('The dispatcher could not start', error),
);
