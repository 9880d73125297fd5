import { checkCommand, cleanScript, packageProgram, packageProgramAsset, startChild } from './child';
import { startBootstrap } from './lambda';
import { Language, Start } from './language';
import { ChildConfig, EXEC_STYLE } from '../../../contract/child';
import { show } from '../../core/checks/checker';
import { HandlerStyle } from '../handler-style';
import { CodeContext } from '../pod/program';

const INLINE_FILE = 'main';
/** Each call is a process. None waits for another, as that would use up its timeout and an event's retries. */
const DEFAULT_PROCESSES = 32;

export function exec(command: readonly string[]): Language {
  return {
    check(check, { isJob, handler }) {
      if (isJob) check.fail('Runtime.exec() serves calls, and a job does not. Use a Function, or Runtime.shell().');
      if (handler !== undefined) check.fail(`\`handler\` is ${show(handler)}, but a command has none. Remove it.`);
      return checkCommand(check, command) && !isJob;
    },

    packageInline: (text) =>
      packageProgram(INLINE_FILE, new Map([[INLINE_FILE, cleanScript(INLINE_FILE, Buffer.from(text))]])),

    packageAsset: (path, options) => packageProgramAsset(path, options),

    start: (context) => (context.style === HandlerStyle.LAMBDA ? startBootstrap : startExec)(context, { command }),
  };
}

/** Has the Node runtime start a program for each call. */
export function startExec(context: CodeContext, child: ChildConfig): Start {
  const start = startChild(context, { ...child, style: EXEC_STYLE });
  return { ...start, server: { ...start.server, defaultConcurrency: DEFAULT_PROCESSES } };
}
