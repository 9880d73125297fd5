// Each call is a process, as under the classic watchdog: handlers print their answer, read the request from variables and exit.
import { isUtf8 } from 'node:buffer';
import { buffer } from 'node:stream/consumers';
import { templateFolder } from './shared/openfaas-layout';
import { isPlainData, logFailure, type PlatformCall, toAdapter } from './shared/platform';
import { requestVariables } from './shared/watchdog';
import { DEFAULT_MEMORY_LIMIT_BYTES, type RuntimeConfig, RuntimeEnv } from '../../../contract/runtime-config';
import type { Adapt, AdaptedAnswer } from '../../server/adapter';
import { checkFinished } from '../../server/mistaken-result';
import { pathBehindGateway } from '../../server/router';
import { jsonEnv } from '../../shared/environment';
import { BINARY_TYPE, TEXT_TYPE } from '../../shared/payload';
import { ProcessGroup } from '../children/process-group';
import { type Outcome, runOnce } from '../children/run-once';
import { openCodeFolder } from '../code-folder';
import { findHandler, loadEntry } from '../load';

type ClassicHandler = (body: string, callback: (error?: unknown, value?: unknown) => void) => unknown;

/** Lets the runtime answer 504 first. */
const KILL_DELAY_MS = 100;
/** A burst of calls must not fill the node with processes. */
const MAX_PROCESSES = 8;
/** Of the memory limit. An answer is held twice for a moment. */
const OUTPUT_SHARE = 1 / 4;

export const adapt: Adapt = async (config) => {
  const code = await openCodeFolder();
  const cwd = templateFolder(code);
  const command = [process.execPath, ...process.execArgv, __filename];
  const maxOutputBytes = (config.memoryLimitBytes ?? DEFAULT_MEMORY_LIMIT_BYTES) * OUTPUT_SHARE;
  const waiting: (() => void)[] = [];
  let running = 0;
  return toAdapter(config, async (call) => {
    // Not the call's signal: as on OpenFaaS, the work goes on if the caller hangs up.
    const signal = AbortSignal.timeout((config.timeoutMs ?? 0) + KILL_DELAY_MS);
    const variables = requestVariables({ ...call, path: pathBehindGateway(call.path) });
    const env: NodeJS.ProcessEnv = { ...process.env, ...variables, [RuntimeEnv.CODE_DIR]: code };
    if (running < MAX_PROCESSES) running++;
    else await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      call.context.signal.throwIfAborted();
      const outcome = await runOnce({
        start: (stdio) => new ProcessGroup(command, { cwd, env, stdio, lingers: true }),
        input: call.body,
        signal,
        maxOutputBytes,
        onErrorLine: env.combine_output === 'false' ? (line) => call.context.log.error(line) : undefined,
      });
      return answerTo(call, outcome);
    } catch (error) {
      throw error === signal.reason ? call.context.signal.reason : error;
    } finally {
      const next = waiting.shift();
      if (next) next();
      else running--;
    }
  });
};

function answerTo(call: PlatformCall, { code, reason: ending, output: body }: Outcome): AdaptedAnswer {
  if (code !== 0) {
    const reason = code === undefined ? `the process ${ending}` : `exit status ${code}`;
    logFailure(call, { reason, output: body.toString() });
    return { status: 500, headers: [['content-type', TEXT_TYPE]], body: `${reason}\n${body}` };
  }
  if (process.env.write_debug === 'true') call.context.log.info(body.toString().trimEnd());
  const type = process.env.content_type || call.headers['content-type'] || guessType(body);
  return { status: 200, headers: [['content-type', type]], body };
}

function guessType(body: Buffer): string {
  if (!isUtf8(body)) return BINARY_TYPE;
  return /^\s*<(!doctype html|html|head|body|h1|div|p)[ >]/i.test(body.toString('utf8', 0, 512))
    ? 'text/html; charset=utf-8'
    : TEXT_TYPE;
}

async function handleOneCall(): Promise<void> {
  const config = jsonEnv<RuntimeConfig>(RuntimeEnv.CONFIG);
  const handler = findHandler<ClassicHandler>(await loadEntry(config, await openCodeFolder(), '.'), config);
  const callback = (error?: unknown, value?: unknown): void => {
    if (error) {
      console.error(error);
      // The template exits with 0, which would pass for a success.
      process.exitCode = 1;
    } else if (value) {
      checkFinished(value);
      process.stdout.write(isPlainData(value) ? `${JSON.stringify(value)}\n` : (value as string));
    }
  };
  try {
    const result = handler((await buffer(process.stdin)).toString(), callback);
    if (result instanceof Promise) callback(undefined, await result);
  } catch (error) {
    callback(error);
  }
}

if (require.main === module) void handleOneCall();
