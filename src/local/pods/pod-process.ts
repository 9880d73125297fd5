import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { rmSync } from 'node:fs';
import type { Socket } from 'node:net';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { watchChildGroups } from './child-groups';
import type { ContainerPlan } from './container';
import { hostOf } from './languages';
import { readLogLine } from './log-lines';
import type { Workspace } from './workspace';
import { AUTH_DIR } from '../../contract/auth';
import { COPIED_NODE, GROUPS_FD_VARIABLE } from '../../contract/child';
import { CODE_DIR } from '../../contract/pod-layout';
import { RuntimeEnv } from '../../contract/runtime-config';
import { signalGroup } from '../../runtime/shared/signal-group';
import type { FunctionNode } from '../../topology';
import { isAtOrBelow } from '../mounts/contract';
import { redirectEnv } from '../mounts/redirect-env';
import type { LogLine } from '../reports';
import { localTracingEnv } from '../tracing';

export interface Pod {
  readonly name: string;
  readonly node: FunctionNode;
  readonly plan: ContainerPlan;
  /** Set if a debugger may pause it, so that nothing may time it out. It is called for each process. */
  readonly debug?: () => DebuggedProcess;
}

export interface DebuggedProcess {
  readonly env: Readonly<Record<string, string>>;
  /** Whether a line of stderr is the inspector's, and so no part of the log. */
  takeLine(text: string): boolean;
  onEnd(): void;
}

/** A program behind the runtime shares its output, and may have left a line unfinished. */
const BEFORE_LISTENING = /(?=\{"time":"[^"]+","level":"info","message":"Listening")/;

/** A container's command, running on this machine. */
export class PodProcess {
  /** Says how it ended, or nothing if that was well. */
  public readonly ended: Promise<string | undefined>;

  private readonly child: ChildProcessByStdio<null, Readable, Readable>;
  private hasEnded = false;

  constructor({ name, node, plan, debug }: Pod, workspace: Workspace, onLog: (line: LogLine) => void) {
    const { interpreter, packages, programs } = hostOf(node).prepare(node, workspace);
    const root = workspace.mount(plan, packages);
    const relocate = (text: string): string => (isAtOrBelow(text, plan.mountPaths) ? join(root, text) : text);
    const { PATH, SystemRoot } = process.env;
    const own = Object.fromEntries(Object.entries(plan.env).map(([variable, value]) => [variable, relocate(value)]));
    const debugged = debug?.();
    const args = plan.command.slice(plan.command[0] === COPIED_NODE[0] ? COPIED_NODE.length : 1);
    // Only Node keeps the descriptor from the processes that it starts.
    const hasChildren = interpreter === process.execPath;

    this.child = spawn(interpreter, args.map(relocate), {
      cwd: root,
      env: {
        PATH: programs === undefined ? PATH : `${programs}${delimiter}${PATH}`,
        SystemRoot,
        TZ: 'UTC',
        TMPDIR: join(root, 'tmp'),
        ...own,
        ...debugged?.env,
        ...localTracingEnv(own),
        ...redirectEnv(root, plan.mountPaths, own),
        [RuntimeEnv.CODE_DIR]: join(root, CODE_DIR),
        [RuntimeEnv.AUTH_DIR]: join(root, AUTH_DIR),
        [GROUPS_FD_VARIABLE]: hasChildren ? '3' : undefined,
      },
      stdio: ['ignore', 'pipe', 'pipe', hasChildren ? 'pipe' : 'ignore'],
      detached: true,
      windowsHide: true,
    }) as PodProcess['child'];
    const { pid, stdout, stderr } = this.child;
    if (pid !== undefined) workspace.adopt(pid);
    if (hasChildren) watchChildGroups((this.child.stdio[3] as Socket).unref(), workspace);
    for (const stream of [stdout, stderr]) {
      createInterface(stream).on('line', (text) => {
        if (stream !== stdout && debugged?.takeLine(text)) return;
        for (const line of text.split(BEFORE_LISTENING)) onLog(readLogLine(name, line, root));
      });
    }

    // Whoever waits for it has a timer, which keeps this process alive. The workspace ends one that is forgotten.
    for (const handle of [this.child, stdout as Socket, stderr as Socket]) handle.unref();
    // As in a container, what the main process has started ends with it.
    this.child.once('exit', () => this.signal('SIGKILL'));
    this.ended = new Promise<string | undefined>((resolve) => {
      this.child.once('error', ({ message }) => resolve(message));
      this.child.once('close', (code, signal) => resolve(code === 0 ? undefined : (signal ?? `exit code ${code}`)));
    }).finally(() => {
      this.hasEnded = true;
      debugged?.onEnd();
      if (pid !== undefined) workspace.release(pid);
      rmSync(root, { recursive: true, force: true });
    });
  }

  /** The runtimes take SIGINT to mean: finish the calls in hand, with no delay for a proxy. */
  public async stop(graceMs: number): Promise<void> {
    this.signal('SIGINT');
    const timer = setTimeout(() => this.kill(), graceMs);
    await this.ended;
    clearTimeout(timer);
  }

  public kill(): void {
    this.signal('SIGKILL');
    // Something that left the process group may still hold the other ends.
    this.child.stdout.destroy();
    this.child.stderr.destroy();
  }

  private signal(signal: NodeJS.Signals): void {
    if (this.child.pid !== undefined && !this.hasEnded) signalGroup(this.child.pid, signal);
  }
}
