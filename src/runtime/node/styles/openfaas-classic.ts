// Each call is a process, as under the classic watchdog: handlers print their answer, read the request from variables and exit.
import { isUtf8 } from 'node:buffer';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { unescape } from 'node:querystring';
import { buffer } from 'node:stream/consumers';
import { templateFolder } from './shared/openfaas-layout';
import { isPlainData, logFailure, type PlatformCall, toAdapter } from './shared/platform';
import { type RuntimeConfig, RuntimeEnv } from '../../../contract/runtime-config';
import type { Adapt, AdaptedAnswer } from '../../server/adapter';
import { checkFinished } from '../../server/mistaken-result';
import { pathBehindGateway } from '../../server/router';
import { jsonEnv } from '../../shared/environment';
import { BINARY_TYPE, TEXT_TYPE } from '../../shared/payload';
import { openCodeFolder } from '../code-folder';
import { findHandler, loadEntry } from '../load';

type ClassicHandler = (body: string, callback: (error?: unknown, value?: unknown) => void) => unknown;

interface ProcessOptions {
  readonly code: string;
  readonly cwd: string;
  /** By `performance.now()`. */
  readonly deadline: number;
}

/** Lets the runtime answer 504 first. */
const KILL_DELAY_MS = 100;
/** A burst of calls must not fill the node with processes. */
const MAX_PROCESSES = 8;

export const adapt: Adapt = async (config) => {
  const code = await openCodeFolder();
  const folder = templateFolder(code);
  const waiting: (() => void)[] = [];
  let running = 0;
  return toAdapter(config, async (call) => {
    const deadline = performance.now() + (config.timeoutMs ?? 0) + KILL_DELAY_MS;
    if (running < MAX_PROCESSES) running++;
    else await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      call.context.signal.throwIfAborted();
      return await runProcess(call, { code, cwd: folder, deadline });
    } finally {
      const next = waiting.shift();
      if (next) next();
      else running--;
    }
  });
};

async function runProcess(call: PlatformCall, { code, cwd, deadline }: ProcessOptions): Promise<AdaptedAnswer> {
  const { log } = call.context;
  const env: NodeJS.ProcessEnv = { ...process.env, ...requestVariables(call), [RuntimeEnv.CODE_DIR]: code };
  const args = [...process.execArgv, __filename];
  // Not the call's signal: the work goes on if the caller hangs up.
  const timeout = Math.max(1, Math.ceil(deadline - performance.now()));
  const child = spawn(process.execPath, args, { cwd, env, timeout, killSignal: 'SIGKILL' });
  const [output, complaints]: Buffer[][] = [[], []];
  child.stdout.on('data', (piece) => output.push(piece));
  child.stderr.on('data', (piece) => (env.combine_output === 'false' ? complaints : output).push(piece));
  // The process may exit without reading.
  child.stdin.on('error', () => {}).end(call.body);
  const [status, killedBy] = await once(child, 'close');

  const body = Buffer.concat(output);
  if (complaints.length > 0) log.error(Buffer.concat(complaints).toString().trimEnd());
  if (status !== 0) {
    const reason = killedBy ? `signal: ${killedBy}` : `exit status ${status}`;
    logFailure(call, { reason, output: body.toString() });
    return { status: 500, headers: [['content-type', TEXT_TYPE]], body: `${reason}\n${body}` };
  }
  if (env.write_debug === 'true') log.info(body.toString().trimEnd());
  const type = env.content_type || call.headers['content-type'] || guessType(body);
  return { status: 200, headers: [['content-type', type]], body };
}

function requestVariables({ method, path, rawQuery, headers, body }: PlatformCall): NodeJS.ProcessEnv {
  const variables: NodeJS.ProcessEnv = {};
  for (const [name, value] of Object.entries(headers)) {
    // HTTP clients would take Http_Proxy for their own setting.
    if (name !== 'proxy') {
      variables[`Http_${name.replace(/(^|-)./g, (start) => start.toUpperCase()).replaceAll('-', '_')}`] = value;
    }
  }
  return {
    ...variables,
    Http_Method: method,
    Http_Path: unescape(pathBehindGateway(path)).replaceAll('\0', ''),
    Http_Query: rawQuery || undefined,
    Http_ContentLength: String(body.length),
    Http_Content_Length: String(body.length),
  };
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
