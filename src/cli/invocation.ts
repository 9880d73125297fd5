import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import type { ReleaseFlags, WriteFlags } from './flags';
import { reportFailure } from './local-action';
import { assertContextAllowed, readProject } from './project';
import { onStopRequest } from './stop-signals';
import { Terminal, hasColor } from './terminal';
import { UsageError } from './usage-error';
import { messageOf } from '../kube/errors';
import { indentJson } from '../rules/indent-json';
import { printable } from '../rules/printable';
import type * as Runner from '../runner';

type Needs = 'manifests' | 'release';

/** npm and npx pass on a Ctrl-C that the terminal has sent us too. That is no second request. */
const ECHO_MS = 500;

/** One run of a command: what it has been told, and how it answers. */
export class Invocation {
  /** Makes a commander action of a function that returns the exit code. */
  public static action<Flags extends ReleaseFlags>(
    body: (invocation: Invocation, flags: Flags, operands: unknown[]) => Promise<number>,
    errorExitCode: number = 1,
  ): (this: Command) => Promise<void> {
    return function (this: Command): Promise<void> {
      const flags = this.opts<Flags>();
      return Invocation.run(flags, (invocation) => body(invocation, flags, this.processedArgs), errorExitCode);
    };
  }

  /** The runner is loaded only now, to keep `--help` quick. A first signal asks to stop; a second quits. */
  private static async run(
    flags: ReleaseFlags,
    action: (invocation: Invocation) => Promise<number>,
    errorExitCode: number,
  ): Promise<void> {
    const terminal = new Terminal();
    const controller = new AbortController();
    let askedAt: number | undefined;
    const stop = (): void => {
      if (askedAt !== undefined) {
        if (performance.now() - askedAt <= ECHO_MS) return;
        if (flags.output === 'json') terminal.jsonFailure('interrupted', 'Interrupted.');
        process.exit(errorExitCode);
      }
      askedAt = performance.now();
      if (!invocation.isQuiet) terminal.info('Stopping. Interrupt again to quit at once.');
      controller.abort();
    };
    const invocation = new Invocation(await import('../runner'), terminal, flags, controller.signal);
    // Both a closed terminal and its shell send SIGHUP, and nobody is left to mean the second as impatience.
    const hangUp = (): void => (askedAt === undefined ? stop() : undefined);
    process.on('SIGINT', stop).on('SIGTERM', stop).on('SIGHUP', hangUp);
    try {
      process.exitCode = await action(invocation);
    } catch (error) {
      reportFailure(terminal, error, flags.output);
      process.exitCode = errorExitCode;
    } finally {
      terminal.clearProgress();
      invocation.cluster?.close();
      process.off('SIGINT', stop).off('SIGTERM', stop).off('SIGHUP', hangUp);
    }
  }

  private cluster?: Runner.Cluster;
  private isQuiet = false;

  private constructor(
    public readonly runner: typeof Runner,
    public readonly terminal: Terminal,
    private readonly flags: ReleaseFlags & Runner.Permissions,
    public readonly signal: AbortSignal,
  ) {}

  /** Finds the cluster and the release. The cheap checks come first, and the synth last. */
  public async open(needs: Needs, writing?: WriteFlags): Promise<[Runner.Cluster, Runner.DiffOptions]> {
    const { flags, terminal, signal } = this;
    const project = readProject(process.cwd());
    const release = flags.release ?? (flags.filename ? undefined : project.release);
    if (release === undefined) {
      throw new UsageError(
        flags.filename
          ? 'With -f, name the release with --release. Objects that leave the files are pruned from that release.'
          : 'There is no package.json or pyproject.toml with a name here. Run this in a cdk8s project, or name the release with --release.',
      );
    }
    const cluster = await this.connect();
    if (writing) {
      assertContextAllowed(project, cluster.context);
      this.assertCanConfirm(writing);
      terminal.info(`Context "${cluster.context}", server ${cluster.server}`);
    }
    const where = { release, namespace: flags.namespace, project: flags.release ? undefined : process.cwd() };
    return [cluster, { ...where, manifests: await this.manifests(needs), signal, onEvent: terminal.show }];
  }

  /**
   * For a `namespaceCommand`. The app is run only if it is here and `-n` is not given.
   * @param writes Whether the command changes or calls something, and so is bound by the project's pinned contexts.
   */
  public async openNamespace({ writes = false } = {}): Promise<[Runner.Cluster, Runner.NamespaceOptions]> {
    const { flags, terminal, signal } = this;
    const cluster = await this.connect();
    if (writes) assertContextAllowed(readProject(process.cwd()), cluster.context);
    const { release, namespace } = flags;
    return [
      cluster,
      { release, namespace, manifests: await this.manifests('release'), signal, onEvent: terminal.show },
    ];
  }

  /** Like `openNamespace`, for a command that changes one thing, and asks first unless told not to. */
  public async openChange(
    writing: Pick<WriteFlags, 'yes'>,
  ): Promise<[Runner.Cluster, Runner.NamespaceOptions & Runner.ChangeOptions]> {
    this.assertCanConfirm(writing);
    const [cluster, where] = await this.openNamespace({ writes: true });
    const confirm = (change: string): Promise<boolean> =>
      this.terminal.confirm(`${change}, on context "${cluster.context}"?`, this.signal);
    return [cluster, { ...where, confirm: writing.yes ? undefined : confirm }];
  }

  /** For a command that Ctrl-C is the usual end of, and that then has nothing to finish. */
  public stopQuietly(): void {
    this.isQuiet = true;
  }

  /** For a command that steers the cluster for long, and must not go on or just die when its terminal or its npx has gone. */
  public stopWhenAbandoned(): void {
    onStopRequest(() => this.signal.aborted || process.emit('SIGTERM'));
  }

  /** The connection is closed when the command ends. */
  public async connect(): Promise<Runner.Cluster> {
    return (this.cluster ??= await this.runner.connect(this.flags));
  }

  /** Shows the plan before anything is written, and asks unless told not to. */
  public writeOptions({ yes, wait, timeout }: WriteFlags, verb: string): Runner.WriteOptions {
    const confirm = async (plan: Runner.Plan): Promise<boolean> => {
      const stream = this.flags.output === 'json' || (!yes && !process.stdout.isTTY) ? process.stderr : process.stdout;
      if (!yes || this.flags.output === 'text') {
        this.terminal.result(this.runner.formatPlan(plan, { color: hasColor(stream), brief: true }), stream);
      }
      return (
        yes === true || this.terminal.confirm(`${verb} ${nameOf(plan)}, on context "${plan.context}"?`, this.signal)
      );
    };
    return { wait, timeoutMs: timeout, confirm };
  }

  /** Prints a result in the format that was asked for. */
  public print(data: unknown, text: () => string): void {
    if (this.flags.output === 'json') this.terminal.json(data);
    else this.terminal.result(text());
  }

  /** Like `print`, for JSON whose numbers must not be rounded. */
  public printExactly(json: string, text: () => string): void {
    if (this.flags.output === 'json') this.terminal.jsonText(indentJson(json));
    else this.terminal.result(text());
  }

  /** Prints how an apply or a rollback ended, and returns the exit code. */
  public conclude(outcome: Runner.Outcome): number {
    const { status, plan, revision } = outcome;
    this.print(outcome, () => {
      if (status === 'unchanged') return this.runner.formatPlan(plan, { color: hasColor(process.stdout) });
      return status === 'declined' ? 'Nothing was changed.' : `The ${nameOf(plan)} is now at revision ${revision}.`;
    });
    return status === 'declined' ? 1 : 0;
  }

  /** Prints how such a change ended, and returns the exit code. */
  public concludeChange(
    result: Pick<Runner.ChangeResult, 'status'>,
    texts: Partial<Record<'changed' | 'unchanged', string>>,
  ): number {
    const { status } = result;
    this.print(result, () => printable((status !== 'declined' && texts[status]) || 'Nothing was changed.'));
    return status === 'declined' ? 1 : 0;
  }

  private assertCanConfirm({ yes }: Pick<WriteFlags, 'yes'>): void {
    if (!yes && (!this.terminal.isInteractive || this.flags.filename?.includes('-'))) {
      throw new UsageError('There is no terminal on which to confirm this. Pass --yes to go ahead without asking.');
    }
  }

  /** A command that applies nothing reads the manifests only to learn the namespace. */
  public async manifests(needs: Needs): Promise<Runner.Manifest[]> {
    const { flags, runner, terminal, signal } = this;
    if (needs === 'release' && (flags.namespace !== undefined || (!flags.filename && !existsSync('cdk8s.yaml')))) {
      return [];
    }
    if (flags.filename) {
      return runner.readManifests(flags.filename, { signal, allowEmpty: flags.allowEmpty || needs === 'release' });
    }
    // The app's warnings are for whoever applies it. If it fails, the error has its output.
    const onOutput = needs === 'manifests' ? (output: string) => terminal.info(output) : undefined;
    return runner.synthesize({ signal, onOutput }).catch((error: unknown) => {
      if (needs === 'manifests' || signal.aborted || !(error instanceof runner.RunnerError)) throw error;
      throw new UsageError(
        `${messageOf(error)}\n\nThe app was run only to find the release's namespace. Pass -n to do without it.`,
      );
    });
  }
}

export function nameOf({ release }: Runner.Plan): string {
  return `release "${release.name}" in namespace "${release.namespace}"`;
}
