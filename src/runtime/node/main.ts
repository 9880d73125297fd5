import { openOutlets } from './children/outlets';
import { runJob } from './job';
import { loadHandler } from './load';
import { awaitNetwork, isInPod } from './network';
import { RUNTIME_MEMORY_SHARE } from '../../contract/child';
import {
  type AnnouncementConfig,
  DEFAULT_MEMORY_LIMIT_BYTES,
  type RuntimeConfig,
  RuntimeEnv,
} from '../../contract/runtime-config';
import { loadAdapter, loadJobAdapter } from '../server/adapter';
import { captureConsole, currentLogger } from '../server/console';
import { correctFetchedHeaders } from '../server/fetched-encoding';
import { boundOutput } from '../server/output';
import { Sends } from '../server/sends';
import { FunctionServer } from '../server/server';
import { runShutdownWork } from '../server/shutdown';
import { jsonEnv } from '../shared/environment';
import { exit, fail } from '../shared/exit';
import { setLogLevel } from '../shared/log';
import { loadModule } from '../shared/optional-module';
import { startTracing } from '../shared/tracer';

interface AnnounceModule {
  announce(name: string, config: AnnouncementConfig): void;
}

/** What the `STOPSIGNAL` of an image may be, as in those of nginx, PHP-FPM, Apache and HAProxy. */
const IMAGE_STOP_SIGNALS = ['SIGQUIT', 'SIGWINCH', 'SIGUSR1', 'SIGUSR2', 'SIGHUP'] as const;

// PID 1 ignores a signal that it does not handle, so there is a handler from the start.
let onStop: (signal: NodeJS.Signals) => void = (signal) => fail(`Received ${signal} while the code was loading`);
// Until there are other calls to protect, a stray error means that the code has failed.
let onStrayError = (error: unknown): void => fail('Nothing caught an error', error);

async function serve(config: RuntimeConfig): Promise<void> {
  correctFetchedHeaders();
  const adapter = config.style ? await loadAdapter(config) : undefined;
  void adapter?.broken?.then((reason) => fail(reason));
  const server = new FunctionServer(
    { ...withOwnShare(config), ...adapter?.limits },
    adapter ?? (await loadHandler(config)),
  );
  onStrayError = (error) => currentLogger().error('Nothing caught an error', { error });
  await server.start();
  if (config.waker) loadModule<AnnounceModule>('announce').announce(config.name, config.waker);
  onStop = (signal) => {
    // Outside a pod, SIGINT comes from a terminal, which has no proxy to wait for.
    const isFromTerminal = signal === 'SIGINT' && !(config.child && isInPod());
    if (!server.isDraining) {
      void server.drain(isFromTerminal ? 0 : (config.drainDelayMs ?? 0), isFromTerminal ? 'SIGTERM' : signal).then(
        () => exit(0),
        (error) => fail('The code could not stop', error),
      );
    }
  };
}

function withOwnShare(config: RuntimeConfig): RuntimeConfig {
  const { child, memoryLimitBytes = DEFAULT_MEMORY_LIMIT_BYTES } = config;
  return child?.command.length ? { ...config, memoryLimitBytes: memoryLimitBytes * RUNTIME_MEMORY_SHARE } : config;
}

async function job(config: RuntimeConfig): Promise<void> {
  const handler = await (config.child ? loadJobAdapter(config) : loadHandler(config));
  const controller = new AbortController();
  onStop = (signal) => controller.abort(new DOMException(`The job received ${signal}.`, 'AbortError'));
  const succeeded = await runJob(config, handler, controller.signal);
  const isCleanedUp = await runShutdownWork();
  // Node reports a stray rejection only after the promises that are already settled have run.
  setImmediate(() => exit(succeeded && isCleanedUp ? 0 : 1));
}

async function main(): Promise<void> {
  process.on('uncaughtException', (error) => onStrayError(error));
  process.on('unhandledRejection', (error, rejected) => Sends.claim(error, rejected) || onStrayError(error));
  process.on('rejectionHandled', (rejected) => Sends.onHandled(rejected));
  // Logging a failure to log would never end.
  process.stdout.on('error', () => {});
  process.on('SIGTERM', () => onStop('SIGTERM')).on('SIGINT', () => onStop('SIGINT'));
  // Node would exit with 0, and a job would pass for complete.
  process.once('beforeExit', () => fail('The code is waiting for a promise that nothing can settle'));
  const config = jsonEnv<RuntimeConfig>(RuntimeEnv.CONFIG);
  setLogLevel(config.logLevel);
  // With another program, no code of the user's runs in this process.
  if (!config.child) captureConsole();
  else if (isInPod()) for (const signal of IMAGE_STOP_SIGNALS) process.on(signal, () => onStop(signal));
  for (const stream of [process.stdout, process.stderr]) {
    boundOutput(stream, config.memoryLimitBytes ?? DEFAULT_MEMORY_LIMIT_BYTES);
  }
  startTracing();
  // The code may parse the arguments, and this one is not meant for it.
  const [mode] = process.argv.splice(2);
  await awaitNetwork();
  if (config.child?.command.length) Object.assign(process.env, await openOutlets(config));
  await (mode === 'job' ? job(config) : serve(config));
}

main().catch((error) => fail('The function could not start', error));
