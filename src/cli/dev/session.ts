import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { type Build, warmUpPackager } from './build';
import { DEFAULT_ENV_FILE, readEnvFile } from './env-file';
import type { DevFlags } from './flags';
import { inspectorFor, openInspector } from './inspection';
import { Narrator } from './narrator';
import { Reloader } from './reloader';
import { DevConsole } from '../../console';
import { forwardTo, type Inspector, LocalApp, NotInspectable, systemClock } from '../../local';
import { explain } from '../local-action';
import { inputsElsewhere } from '../source-records';
import { type SourceWatcher, watchSources } from '../source-watcher';
import { onStopRequest } from '../stop-signals';
import type { Terminal } from '../terminal';
import { UsageError } from '../usage-error';

const DEFAULT_PORT = 8080;
/** Past this many, a function starts on its first call, and its process costs nothing until then. */
const MAX_STARTED_AHEAD = 24;

/** Keeps the app of the working directory running, and the same as its source. */
export class DevSession {
  private readonly app: LocalApp;
  private readonly narrator: Narrator;
  private readonly console: DevConsole;
  private readonly ending = new AbortController();
  private readonly reloader: Reloader;
  private readonly inspector?: Inspector;
  private build?: Build;
  private hasLoaded = false;
  /** What ends the session, as no edit would mend it. */
  private fatal?: Error;
  private isPackagerWarm = false;
  private watcher?: SourceWatcher;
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
    const narrator = (this.narrator = new Narrator(terminal, flags.trace === true));
    this.inspector = inspectorFor(
      flags,
      (report) => narrator.report(report),
      () => this.build!,
    );
    this.console = new DevConsole({
      app: () => this.app,
      port: () => this.port,
      name: basename(process.cwd()),
      problem: () => narrator.error,
      explain,
    });
    this.app = new LocalApp({
      inspector: this.inspector,
      witness: this.console.witness,
      intercept: (...call) => this.console.intercept(...call),
      report: (report) => {
        narrator.report(report);
        this.console.report(report);
      },
      onError: (error) => narrator.notice('error', explain(error)),
      clock: systemClock,
      standIns: new Map([...(flags.forward ?? [])].map(([name, url]) => [name, forwardTo(url)])),
      advice: {
        standIn: (name) => `To call a server in its place, add --forward ${name}=http://localhost:PORT.`,
        values: (names) => `Add ${names.map((name) => `${name}=VALUE`).join(' and ')} to ${this.envFile}.`,
      },
    });
    this.reloader = new Reloader({
      charts: flags.chart,
      envFile: this.envFile,
      narrator,
      ending: this.ending.signal,
      load: (build, editedAt) => this.load(build, editedAt),
      hold: (until) => this.app.hold(until),
      onBroken: (message) => (this.app.closedBecause = message),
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
      if (this.inspector) this.narrator.notice('info', await openInspector(this.inspector, this.flags));
      this.reloader.start();
      await (this.port = this.listen());
      this.watcher = watchSources(
        '.',
        (files) => this.reloader.onEdit(files),
        ({ message }) => this.narrator.watchFailed(message),
      );
      this.watcher.add([this.envFile]);
      await ended;
      if (this.fatal) throw this.fatal;
    } finally {
      stop();
      this.watcher?.close();
      this.inspector?.close();
      await this.reloader.settled();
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

  private async load(build: Build, editedAt: number): Promise<{ replaced: Promise<unknown> }> {
    this.build = build;
    const { values, doubts } = readEnvFile(this.flags.secrets);
    const { replaced } = await this.app
      .load(build.manifests, values, () => build.wholeApp)
      .catch((error: Error) => {
        if (error instanceof NotInspectable && !this.hasLoaded) {
          this.fatal = error;
          this.ending.abort();
        }
        throw error;
      });
    this.hasLoaded = true;
    this.app.keepTime();
    this.watcher?.add(inputsElsewhere(build.sources));
    const warnings = doubts.map(({ key, message }) => `${message} Until then, ${key ?? 'the line'} is left out.`);
    this.narrator.loaded(this.app, await this.port, warnings, this.console.path);
    // Should this fail, the first call or reload is only slower.
    this.warmUp(build).catch(() => undefined);
    return { replaced: replaced.then((all) => this.narrator.replaced(all, performance.now() - editedAt)) };
  }

  private async warmUp(build: Build): Promise<void> {
    const isSmall = this.app.directory.topology.functions.length <= MAX_STARTED_AHEAD;
    await this.app.startFunctions(({ debug }) => isSmall || debug !== undefined);
    if (!this.ending.signal.aborted) this.isPackagerWarm ||= warmUpPackager(build);
  }
}
