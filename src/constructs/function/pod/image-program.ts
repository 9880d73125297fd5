import { checkProbePath } from './probes';
import { CodeContext, Program } from './program';
import { INTERNAL_PORT } from '../../../contract/pod-layout';
import { Checker } from '../../core/checks/checker';
import { checkNoCredential, USE_A_VARIABLE } from '../../core/checks/credentials';
import { checkOptions } from '../../core/checks/options';
import { escapeCommandLine } from '../../core/objects/flux';
import { unlessEmpty } from '../../core/objects/metadata';
import { checkText } from '../../core/objects/text';
import { checkImage } from '../../core/pods/images';

/**
 * Options for `Code.fromImage`.
 */
export interface ImageOptions {
  /**
   * The port that the image serves HTTP on, from 1 to 65535. Only for a `Function`.
   *
   * @default 8080
   */
  readonly port?: number;

  /**
   * A path that answers GET with 2xx while the image is healthy. Only for a `Function`.
   *
   * @default - healthy while the port takes connections
   */
  readonly healthPath?: string;

  /**
   * The program to run, and its first arguments.
   *
   * @default - the image's entry point
   */
  readonly command?: string[];

  /**
   * The program's arguments.
   *
   * @default - the image's own
   */
  readonly args?: string[];

  /**
   * Runs this library's runtime beside the image, and passes every call through it. Routes, limits, metrics and tracing
   * then apply, as they do to source code. Only for a `Function`, and not under `Scaling.knative()`.
   *
   * @default - only if one of the function's HTTP triggers has `auth`
   */
  readonly runtimeSidecar?: boolean;
}

export function bindImage(context: CodeContext, image: string, given: ImageOptions): Program {
  const check = new Checker(context.scope);
  if (context.runtime !== undefined || context.handler !== undefined) {
    check.fail(
      '`runtime` and `handler` are for source code, and Code.fromImage() runs an image as it is. Remove them.',
    );
  }
  if (context.style !== undefined) {
    check.fail('`handlerStyle` is for source code, and an image calls its handler by itself. Remove it.');
  }
  const options = checkOptions(check, 'ImageOptions', given);
  if (context.isJob && (options.port ?? options.healthPath ?? options.runtimeSidecar) !== undefined) {
    check.fail(
      '`port`, `healthPath` and `runtimeSidecar` are for an image that serves calls, and a job does not. Remove them, or use a Function.',
    );
  }
  const checked = (prop: string, list: string[] | undefined): string[] =>
    list ? check.nonEmpty(prop, list, 'word, or be left out').filter((word) => checkText(check, prop, word)) : [];
  const command = checked('command', options.command);
  const line = [...command, ...checked('args', options.args)];
  const fix = `${USE_A_VARIABLE} A script of "sh -c" can pass it on.`;
  checkNoCredential(check, options.args ? 'args' : 'command', line.join(' '), fix);
  const { words, env } = escapeCommandLine(line);
  const container = {
    image: checkImage(check, 'Code.fromImage()', image),
    command: unlessEmpty(words.slice(0, command.length)),
    args: unlessEmpty(words.slice(command.length)),
  };
  const healthPath = checkProbePath(check, 'healthPath', options.healthPath);
  const server = {
    port: check.integer('port', options.port ?? INTERNAL_PORT, { min: 1, max: 65_535 }),
    healthPath,
    readinessPath: healthPath,
    livenessPath: healthPath,
    enforcesSettings: false,
    drains: false,
    choosesReplyType: true,
    wantsSidecar: options.runtimeSidecar,
  };
  return { kind: 'image', container, env, volumes: [], volumeMounts: [], server };
}
