import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Build, repackage, runApp, warmUp } from './build';
import { DEFAULT_ENV_FILE, readEnvFile } from './env-file';
import { Narrator } from './narrator';
import { onStopRequest } from './stop-signals';
import { forwardTo, LocalApp } from '../../local';
import { explain } from '../local-action';
import { inputsElsewhere } from '../source-records';
import { type SourceWatcher, watchSources } from '../source-watcher';
import type { Terminal } from '../terminal';
import { UsageError } from '../usage-error';

export interface DevFlags {
  readonly port?: number;
  readonly chart?: readonly string[];
  readonly secrets?: string;
  readonly forward?: ReadonlyMap<string, URL>;
}

const DEFAULT_PORT = 8080;
/** Past this many, a function starts on its first call, and its process costs nothing until then. */
const MAX_STARTED_AHEAD = 24;
const HEAD_START_MS = 500;
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Keeps the app of the working directory running, and the same as its source. */
export class DevSession {
  private readonly app: LocalApp;
  private readonly narrator: Narrator;
  private readonly ending = new AbortController();
  private readonly edits = new Set<string>();
  private watcher?: SourceWatcher;
  private build?: Build;
  private synth?: AbortController;
  private turn: Promise<void> = Promise.resolve();
  private port: Promise<number> = Promise.resolve(0);

  constructor(
    private readonly flags: DevFlags,
    terminal: Terminal,
  ) {
    if (!existsSync('cdk8s.yaml')) {
      throw new UsageError(
        'There is no cdk8s.yaml here. Run this in a cdk8s project, or make one with `cdk8s-fn init`.',
      );
    }
    readEnvFile(flags.secrets);
    const narrator = (this.narrator = new Narrator(terminal));
    this.app = new LocalApp({
      report: (report) => narrator.report(report),
      onError: (error) => narrator.notice('error', explain(error)),
      wait: (ms, signal) => sleep(Math.min(ms, MAX_TIMER_MS), undefined, { signal }),
      standIns: new Map([...(flags.forward ?? [])].map(([name, url]) => [name, forwardTo(url)])),
      advice: {
        standIn: (name) => `To call a server in its place, add --forward ${name}=http://localhost:PORT.`,
        values: (names) => `Add ${names.map((name) => `${name}=VALUE`).join(' and ')} to ${this.envFile}.`,
      },
    });
  }

  private get envFile(): string {
    return this.flags.secrets ?? DEFAULT_ENV_FILE;
  }

  /** Returns once it is told to stop. */
  public async run(): Promise<void> {
    const stop = (): void => this.ending.abort();
    const ended = once(this.ending.signal, 'abort');
    onStopRequest(stop);
    try {
      this.turn = this.rebuild(0);
      this.app.hold(this.turn);
      await (this.port = this.listen());
      this.watcher = watchSources(
        '.',
        (files) => this.onEdit(files),
        ({ message }) => this.narrator.watchFailed(message),
      );
      this.watcher.add([this.envFile]);
      await ended;
    } finally {
      stop();
      this.watcher?.close();
      await this.turn;
      await this.app.stop();
    }
  }

  private async listen(): Promise<number> {
    const { port } = this.flags;
    try {
      return await this.app.listen(port ?? DEFAULT_PORT);
    } catch (error) {
      const isTaken = (error as NodeJS.ErrnoException).code === 'EADDRINUSE';
      if (port === undefined && isTaken) {
        this.narrator.notice('info', `Port ${DEFAULT_PORT} is in use, so this takes a free one.`);
        return this.app.listen(0);
      }
      const cause = isTaken ? 'it is in use' : (error as Error).message;
      throw new UsageError(`Cannot listen on port ${port}: ${cause}. Choose another with --port, or 0 for a free one.`);
    }
  }

  private onEdit(files: readonly string[]): void {
    const editedAt = performance.now();
    files.forEach((file) => this.edits.add(file));
    this.synth?.abort();
    const reloaded = this.turn.then(() => this.reloadCode(editedAt));
    // The app may import the files of a handler too, so it is run in any case.
    const turn = (this.turn = reloaded.then(() => this.rebuild(editedAt)));
    this.app.hold(reloaded.then((isReloaded) => (isReloaded ? undefined : turn)));
  }

  /** The quick way, where it will do. Whatever goes wrong with it, the synth that follows explains. */
  private async reloadCode(editedAt: number): Promise<boolean> {
    const files = [...this.edits];
    this.edits.clear();
    try {
      const build = this.build && repackage(this.build, files);
      if (build === undefined) return false;
      const { replaced } = await this.load(build, editedAt);
      // The synth would take the processor from the new process.
      await Promise.race([replaced, sleep(HEAD_START_MS, undefined, { ref: false })]);
      return true;
    } catch {
      return false;
    }
  }

  private async rebuild(editedAt: number): Promise<void> {
    if (this.edits.size > 0) return;
    this.synth = new AbortController();
    const signal = AbortSignal.any([this.synth.signal, this.ending.signal]);
    const isFirst = this.build === undefined;
    try {
      signal.throwIfAborted();
      const build = await runApp(this.flags.chart, signal);
      this.narrator.synthesized(build.output);
      await this.load(build, editedAt);
      // Without it, the first reload is only slower.
      if (isFirst) {
        this.startFunctions()
          .then(() => this.ending.signal.aborted || warmUp(build))
          .catch(() => undefined);
      }
    } catch (error) {
      if (signal.aborted) return;
      if (isFirst) this.app.closedBecause = explain(error);
      this.narrator.failed(explain(error), isFirst);
    }
  }

  private async load(build: Build, editedAt: number): Promise<{ replaced: Promise<unknown> }> {
    const { replaced } = await this.app.load(build.manifests, readEnvFile(this.flags.secrets));
    this.build = build;
    this.app.keepTime();
    this.watcher?.add(inputsElsewhere(build.sources));
    this.narrator.loaded(this.app, await this.port);
    void this.startFunctions();
    return { replaced: replaced.then((all) => this.narrator.replaced(all, performance.now() - editedAt)) };
  }

  /** One that cannot start says so in its log. */
  private async startFunctions(): Promise<void> {
    const { functions } = this.app.directory.topology;
    if (functions.length > MAX_STARTED_AHEAD) return;
    await Promise.allSettled(functions.map(({ endpoint }) => this.app.start(endpoint)));
  }
}
