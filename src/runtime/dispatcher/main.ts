// The dispatcher of a `JetStream`: the Node runtime with a built-in handler, beside the consumers of the queues.
import { serveAdmin } from './admin';
import { SetupError } from './connection';
import { Dispatcher } from './dispatcher';
import { Front } from './front';
import { type DispatcherConfig, DispatcherEnv } from '../../contract/dispatcher';
import { NAMESPACE_PLACEHOLDER, type RuntimeConfig, RuntimeEnv } from '../../contract/runtime-config';
import { requiredEnv } from '../shared/environment';
import { exit, fail } from '../shared/exit';
import { log } from '../shared/log';
import { FunctionServer } from '../server/server';
import { startTracing } from '../shared/tracer';

function configIn<T>(variable: string): T {
  return JSON.parse(requiredEnv(variable), (key, value: unknown) =>
    // A filter or a route may hold the same text, and mean it.
    typeof value === 'string' && /^(namespace|url|hub|\d+)$/.test(key) && value.includes(NAMESPACE_PLACEHOLDER)
      ? value.replaceAll(NAMESPACE_PLACEHOLDER, requiredEnv(RuntimeEnv.NAMESPACE))
      : value,
  );
}

async function main(): Promise<void> {
  const runtime = configIn<RuntimeConfig>(RuntimeEnv.CONFIG);
  startTracing();
  const front = new Front();
  const server = new FunctionServer(runtime, front);
  const stop = async (drainDelayMs: number): Promise<void> => {
    const { dispatcher } = front;
    if (server.isDraining) return;
    await Promise.all([server.drain(dispatcher ? drainDelayMs : 0), dispatcher?.stopDelivering()]);
    await dispatcher?.flush().catch(() => undefined);
    exit(0);
  };
  process.on('SIGTERM', () => void stop(runtime.drainDelayMs ?? 0)).on('SIGINT', () => void stop(0));

  const adminPort = await serveAdmin(() => front.current);
  await server.start();
  front.dispatcher = await Dispatcher.open(configIn<DispatcherConfig>(DispatcherEnv.CONFIG));
  log.info('Dispatching', { adminPort });
}

process.stdout.on('error', () => {});
main().catch((error) =>
  error instanceof SetupError ? fail(error.message) : fail('The dispatcher could not start', error),
);
