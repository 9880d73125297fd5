import { Start } from './language';
import { adapterFolder, Host, PodProgram, RUNTIME_DIR } from '../../../contract/pod-layout';
import { Checker } from '../../core/checks/checker';
import { podProgramConfigMap } from '../../core/objects/content-config-map';
import { HandlerStyle, WEB_APP_STYLES } from '../handler-style';
import { CodePackage } from '../packaging/code-package';
import { Convention } from '../packaging/convention';
import { CodeContext, RUNTIME_SERVER } from '../pod/program';

export const HOSTS = {
  node: {
    command: ['node', '--enable-source-maps', '--preserve-symlinks', '--preserve-symlinks-main'],
    defaultConcurrency: 1000,
  },
  python: { command: ['python3', '-u', '-B'], defaultConcurrency: 100 },
};

/** The replay client. */
const WORKFLOW_ADAPTER = 'workflow';

/** Their code writes whole responses, which may be events. */
const REPLYING_STYLES = [HandlerStyle.KNATIVE_FUNC, ...WEB_APP_STYLES];

/**
 * Starts one of our two runtimes, whatever the language of the code.
 * @param adapter The adapter that is mounted among its files.
 * @param programs More folders of dist/pod to mount there.
 */
export function startHost(
  { scope, isJob }: Pick<CodeContext, 'scope' | 'isJob'>,
  host: Host,
  adapter?: string,
  programs: readonly string[] = [],
): Start {
  const { command, defaultConcurrency } = HOSTS[host];
  const source = (folder: string): object => ({ configMap: { name: podProgramConfigMap(scope, folder) } });
  const runtime = source(PodProgram[host].folder);
  const others = adapter === undefined ? [] : [adapterFolder(host, adapter), ...programs].map(source);
  const files = others.length === 0 ? runtime : { projected: { sources: [runtime, ...others] } };
  return {
    host,
    command: [...command, `${RUNTIME_DIR}/${PodProgram[host].main}`, ...(isJob ? ['job'] : [])],
    volumes: [{ name: 'runtime', ...files }],
    volumeMounts: [{ name: 'runtime', mountPath: RUNTIME_DIR, readOnly: true }],
    server: { ...RUNTIME_SERVER, defaultConcurrency },
  };
}

/** Has a runtime load the code into its own process, and call a handler there. */
export function startHandler(context: CodeContext, host: Host, code: CodePackage, convention: Convention): Start {
  const style = context.isWorkflow ? WORKFLOW_ADAPTER : context.style;
  const start = startHost(context, host, style);
  return {
    ...start,
    handler: { entry: code.entry, handler: code.handler ?? convention.handlers[0], style },
    server: { ...start.server, choosesReplyType: REPLYING_STYLES.some((replying) => replying === style) },
  };
}

export function checkHandlerName(check: Checker, handler: string = 'handler'): boolean {
  const expected =
    'the name of a function that the code exports, such as "handler". A folder\'s file is named in Code.fromAsset(folder, { entry })';
  return check.matches('handler', handler, /^[A-Za-z_$][\w$]*$/, expected);
}
