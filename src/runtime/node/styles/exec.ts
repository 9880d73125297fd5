// Each call is a process, which reads the body from standard input and the request from variables, and prints its answer.
import { isUtf8 } from 'node:buffer';
import { attributesOf, isEvent, type PlatformCall, toAdapter } from './shared/platform';
import { requestVariables } from './shared/watchdog';
import { CallerHeader } from '../../../contract/child';
import { MAX_ANSWER_BYTES } from '../../../contract/runtime-config';
import { aliasVariable } from '../../../rules/names';
import type { Adapt } from '../../server/adapter';
import { BINARY_TYPE, JSON_TYPE, TEXT_TYPE } from '../../shared/payload';
import { Refusal } from '../../shared/refusal';

import { findCommand } from '../children/find-command';
import { Launcher } from '../children/launcher';
import { OutputTooLarge, runOnce } from '../children/run-once';

/** How much of standard error the line of a failure repeats, as `logLevel` may hide the rest. */
const LAST_WORDS_LENGTH = 1000;
/** Parsing more could take many times its size in memory. */
const MAX_PARSED_BYTES = 256 * 1024;

export const adapt: Adapt = async (config) => {
  const launcher = await Launcher.open(config);
  const command = await findCommand(launcher, config.child!);
  const maxOutputBytes = Math.max(MAX_ANSWER_BYTES, config.maxBodyBytes ?? 0);
  return toAdapter(config, async (call) => {
    const { log, signal } = call.context;
    const variables = variablesOf(call);
    let lastWords = '';
    const { code, reason, output } = await runOnce({
      // A process that is killed cannot clear up, so its temporary files are removed for it.
      start: (stdio, TMPDIR) => launcher.start({ command, stdio, env: { ...variables, TMPDIR }, lingers: true }),
      input: call.body,
      signal,
      maxOutputBytes,
      onErrorLine(line) {
        log.info(line);
        lastWords = `${lastWords}\n${line}`.slice(-LAST_WORDS_LENGTH);
      },
    }).catch(explain);
    if (code !== 0) throw failure(`The program ${reason}.${lastWords}`);
    return { status: 200, headers: [['content-type', launcher.env.content_type || typeOf(output)]], body: output };
  });
};

/** A script cannot easily undo the encodings of HTTP, so each value is plain text. */
function variablesOf(call: PlatformCall): NodeJS.ProcessEnv {
  const { event } = call;
  const headers: PlatformCall['headers'] = { ...call.headers, [CallerHeader.CLAIMS]: undefined };
  for (const [name, value] of Object.entries(headers)) {
    // Node reads each byte of a header as a character.
    if (value && /[\x80-\xff]/.test(value)) headers[name] = Buffer.from(value, 'latin1').toString();
  }
  if (isEvent(event)) for (const [name, value] of Object.entries(attributesOf(event))) headers[`ce-${name}`] = value;
  headers[CallerHeader.SUBJECT] = event.http.auth?.subject;
  const variables = requestVariables({ ...call, headers });
  for (const [name, value] of Object.entries(event.http.params)) {
    variables[aliasVariable('param', name)] = value?.replaceAll('\0', '');
  }
  return variables;
}

function explain(error: unknown): never {
  if (error instanceof OutputTooLarge) throw failure(`${error.message} Print less, or raise maxBodySize.`);
  if ((error as NodeJS.ErrnoException).code !== 'E2BIG') throw error;
  throw new Refusal(431, "The event's attributes do not fit a process's variables. Move what is large into its data.");
}

/** A stack would show only the runtime. */
function failure(message: string): Error {
  return Object.assign(new Error(message), { stack: undefined });
}

/** Never HTML, and never what the request asks for, as a script may print a stranger's text. */
function typeOf(output: Buffer): string {
  if (!isUtf8(output)) return BINARY_TYPE;
  const ends =
    output.toString('latin1', 0, 64).trim().charAt(0) + output.subarray(-64).toString('latin1').trim().at(-1);
  if (ends !== '{}' && ends !== '[]') return TEXT_TYPE;
  try {
    if (output.length <= MAX_PARSED_BYTES) JSON.parse(output.toString());
    return JSON_TYPE;
  } catch {
    return TEXT_TYPE;
  }
}
