// A process of the pool: it loads a Node handler, and runs the calls that arrive on its socket.
import { Socket } from 'node:net';
import { callHandler, type LambdaHandler } from './call-handler';
import { lambdaContext } from './context';
import { type RuntimeConfig, RuntimeEnv } from '../../../../contract/runtime-config';
import { captureConsole } from '../../../server/console';
import { checkFinished } from '../../../server/mistaken-result';
import { Sends } from '../../../server/sends';
import { jsonEnv } from '../../../shared/environment';
import { log } from '../../../shared/log';
import { loadHandler } from '../../load';
import { type CallDetails, type ErrorReport, frame, FRAMES_FD, readFrames } from '../frames';

const MAX_CAUSES = 5;

const socket = new Socket({ fd: FRAMES_FD });
const config = jsonEnv<RuntimeConfig>(RuntimeEnv.CONFIG);

async function run(handler: LambdaHandler, { event, ...details }: CallDetails & { event: unknown }): Promise<string> {
  const sends = new Sends({ onLateFailure: (error) => log.error('Nothing caught an error', { error }) });
  // So that the event loop can become empty, which is how some handlers end.
  socket.unref();
  try {
    const result = await callHandler(handler, event, lambdaContext(config, details, sends));
    checkFinished(result);
    if (sends.areUnsettled) await sends.settle();
    return frame('result', JSON.stringify(result) ?? 'null');
  } catch (error) {
    return errorFrame(error);
  } finally {
    sends.end();
    socket.ref();
  }
}

function errorFrame(thrown: unknown): string {
  const stackTrace: string[] = [];
  for (let error = thrown; error instanceof Error && stackTrace.length <= MAX_CAUSES; error = error.cause) {
    stackTrace.push(`${error === thrown ? '' : 'Caused by: '}${error.stack}`);
  }
  const { name = 'Error', message = thrown } = Object(thrown);
  const errorMessage = typeof message === 'string' ? message : textOf(message);
  const report: ErrorReport = { errorType: String(name), errorMessage, stackTrace };
  return frame('error', JSON.stringify(report));
}

function textOf(value: unknown): string {
  try {
    return JSON.stringify(value) ?? String(value);
  } catch {
    return `A thrown ${typeof value}`;
  }
}

/** As on Lambda, an error that nothing catches fails the call and ends the process. */
function crash(error: unknown): void {
  if (socket.writable) socket.end(errorFrame(error), () => process.exit(1));
}

function refuseStreaming(): never {
  throw new Error('Response streaming is not supported. Return the whole response, or use HandlerStyle.FETCH.');
}

async function main(): Promise<void> {
  // A line that waited in this process could be taken for one of the next call, or be lost in a kill.
  for (const stream of [process.stdout, process.stderr]) {
    (stream as { _handle?: { setBlocking?(on: boolean): void } })._handle?.setBlocking?.(true);
  }
  captureConsole();
  process.on('uncaughtException', crash);
  process.on('unhandledRejection', (error, rejected) => Sends.claim(error, rejected) || crash(error));
  process.on('rejectionHandled', (rejected) => Sends.onHandled(rejected));
  socket.on('end', () => process.exit()).on('error', () => process.exit(1));
  Object.assign(globalThis, { awslambda: { streamifyResponse: refuseStreaming } });

  const handler = await loadHandler<LambdaHandler>(config);
  const answer = (text: string): unknown => socket.writable && socket.write(text + frame('ready'));
  const onFrame = (_kind: string, body: Buffer): void =>
    // Node reports a rejection that the handler has left unhandled before an immediate runs.
    void run(handler, JSON.parse(body.toString())).then((text) => setImmediate(answer, text));
  socket.on('data', readFrames({ onFrame }));
  answer('');
}

main().catch(crash);
