// Lambda code assumes one call at a time, so in every language it runs in a pool of processes behind the Node runtime.
import { ChildStart, startChild } from './child';
import { HOSTS, startHandler } from './host';
import { Start } from './language';
import { LambdaConfig } from '../../../contract/lambda';
import { adapterFolder, Host, PodProgram } from '../../../contract/pod-layout';
import { Checker } from '../../core/checks/checker';
import { HandlerStyle } from '../handler-style';
import { toLambdaConfig } from '../lambda-options';
import { CodePackage } from '../packaging/code-package';
import { Convention } from '../packaging/convention';
import { CodeContext } from '../pod/program';

/** The calls that run and those that wait for a process, together. */
const MIN_CONCURRENCY = 100;

/** Runs a Node or Python handler: in the runtime's own process, unless it was written for Lambda. */
export function startAnyHandler(context: CodeContext, host: Host, code: CodePackage, convention: Convention): Start {
  if (context.style !== HandlerStyle.LAMBDA) return startHandler(context, host, code, convention);
  const python = [PodProgram.python.folder, adapterFolder('python', HandlerStyle.LAMBDA)];
  const child = { command: HOSTS[host].command, hasNode: host === 'node', programs: host === 'python' ? python : [] };
  const start = startBootstrap(context, child, host);
  const handler = { ...start.handler, entry: code.entry, handler: code.handler ?? convention.handlers[0] };
  return { ...start, handler };
}

/** @param client Not set for a program that asks for its calls through Lambda's Runtime API. */
export function startBootstrap(
  context: CodeContext,
  child: Omit<ChildStart, 'style'>,
  client?: LambdaConfig['client'],
): Start {
  const start = startChild(context, { ...child, style: HandlerStyle.LAMBDA });
  const lambda = { ...toLambdaConfig(new Checker(context.scope), context.lambda), client };
  return {
    ...start,
    handler: { ...start.handler!, lambda },
    server: { ...start.server, defaultConcurrency: Math.max(MIN_CONCURRENCY, lambda.processes) },
  };
}
