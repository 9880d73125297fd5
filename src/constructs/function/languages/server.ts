import { checkCommand, packageProgramAsset, startChild } from './child';
import { Language, Start } from './language';
import { ChildConfig, SERVER_STYLE } from '../../../contract/child';
import { InputError, show } from '../../core/checks/checker';
import { checkProbePath } from '../pod/probes';
import { CodeContext } from '../pod/program';

export function server({ command, healthPath }: ChildConfig): Language {
  return {
    check(check, { isJob, handler }) {
      if (isJob) check.fail('Runtime.server() serves calls, and a job does not. Use a Function, or Runtime.shell().');
      if (handler !== undefined) check.fail(`\`handler\` is ${show(handler)}, but a server has none. Remove it.`);
      checkProbePath(check, 'runtime.healthPath', healthPath);
      return checkCommand(check, command) && !isJob;
    },

    packageInline() {
      throw new InputError("Runtime.server() runs files that its command names. Use Code.fromAsset('FOLDER').");
    },

    packageAsset: (path, options) => packageProgramAsset(path, options),

    start: (context) => startServer(context, { command, healthPath }),
  };
}

/** Runs a program that serves HTTP on `$PORT` behind the Node runtime. */
export function startServer(context: CodeContext, child: ChildConfig): Start {
  const start = startChild(context, { ...child, style: SERVER_STYLE });
  return { ...start, server: { ...start.server, choosesReplyType: true } };
}
