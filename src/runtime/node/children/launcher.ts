import type { StdioOptions } from 'node:child_process';
import { type GroupOptions, ProcessGroup } from './process-group';
import { GROUPS_FD_VARIABLE } from '../../../contract/child';
import { PEERS_VARIABLE } from '../../../contract/guarded-peers';
import { CODE_DIR } from '../../../contract/pod-layout';
import { type RuntimeConfig, RuntimeEnv } from '../../../contract/runtime-config';
import { openCodeFolder } from '../code-folder';
import { rootCertificatesEnv } from './root-certificates';

export interface Launch {
  /** By default it has no input, and writes to the pod's log. */
  readonly stdio?: StdioOptions;
  /** Added to the pod's variables. */
  readonly env?: NodeJS.ProcessEnv;
  /** In place of `Launcher.command`. */
  readonly command?: readonly string[];
  readonly lingers?: GroupOptions['lingers'];
}

const RUNTIMES_OWN: readonly string[] = [
  RuntimeEnv.CONFIG,
  RuntimeEnv.PORT,
  RuntimeEnv.PUBLIC_PORT,
  RuntimeEnv.HOST,
  RuntimeEnv.AUTH_DIR,
  RuntimeEnv.TRACING,
  RuntimeEnv.TRACING_HEADERS,
  PEERS_VARIABLE,
  GROUPS_FD_VARIABLE,
];

/** Starts the program of `RuntimeConfig.child`, as often as an adapter likes. */
export class Launcher {
  public static async open({ child }: RuntimeConfig): Promise<Launcher> {
    const folder = await openCodeFolder();
    const inFolder = (word: string): string =>
      `${word}/`.startsWith(`${CODE_DIR}/`) ? folder + word.slice(CODE_DIR.length) : word;
    // A plain object is many times faster to copy than `process.env`.
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !RUNTIMES_OWN.includes(name)));
    const roots = child!.needsRoots && rootCertificatesEnv();
    return new Launcher(child!.command.map(inFolder), folder, { ...env, ...roots, [RuntimeEnv.CODE_DIR]: folder });
  }

  /** @param folder Holds the code, and is the program's working folder. */
  private constructor(
    public readonly command: readonly string[],
    public readonly folder: string,
    public readonly env: Readonly<NodeJS.ProcessEnv>,
  ) {}

  public start({
    stdio = ['ignore', 'inherit', 'inherit'],
    env,
    command = this.command,
    lingers,
  }: Launch = {}): ProcessGroup {
    return new ProcessGroup(command, { cwd: this.folder, env: { ...this.env, ...env }, stdio, lingers });
  }
}
