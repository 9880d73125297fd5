import { relative, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Build, isInput, repackage, runApp } from './build';
import type { Narrator } from './narrator';
import { explain } from '../local-action';

export interface ReloaderOptions {
  readonly charts?: readonly string[];
  readonly envFile: string;
  readonly narrator: Narrator;
  readonly ending: AbortSignal;
  /** Runs a build. Its `replaced` settles once the functions that it changed have restarted. */
  readonly load: (build: Build, editedAt: number) => Promise<{ readonly replaced: Promise<unknown> }>;
  /** Has requests wait for an edit to take effect. */
  readonly hold: (until: Promise<unknown>) => void;
  /** There is no version to run, for this reason. */
  readonly onBroken: (message: string) => void;
}

const CODE_FILE = /\.([cm]?[jt]sx?|py)$/;
const HEAD_START_MS = 500;
const MAX_HOLD_MS = 3000;
const SLOW_SYNTH_MS = 10_000;
/** After so many changes in a row with no effect, a file is taken for output, such as a log or a database. */
const MAX_IDLE_CHANGES = 5;

/** Turns edits into builds, one at a time. */
export class Reloader {
  private readonly edits = new Set<string>();
  private readonly idleChanges = new Map<string, number>();
  private build?: Build;
  private synth?: AbortController;
  private turn: Promise<void> = Promise.resolve();

  constructor(private readonly options: ReloaderOptions) {}

  public start(): void {
    this.turn = this.rebuild([], 0);
    this.options.hold(this.turn);
  }

  public settled(): Promise<void> {
    return this.turn;
  }

  public onEdit(changed: readonly string[]): void {
    const files = changed.filter((file) => (this.idleChanges.get(file) ?? 0) < MAX_IDLE_CHANGES);
    if (files.length === 0) return;
    const editedAt = performance.now();
    files.forEach((file) => this.edits.add(file));
    const isUrgent = files.some((file) => this.isSource(file));
    if (isUrgent) this.synth?.abort();

    const taken = this.turn.then(() => this.takeEdits());
    const reloaded = taken.then((edits) => this.reloadCode(edits, editedAt));
    // The app may import the files of a handler too, so it is run in any case.
    const turn = (this.turn = reloaded.then(async () => {
      const edits = await taken;
      if (edits.length > 0 && ![...this.edits].some((file) => this.isSource(file))) await this.rebuild(edits, editedAt);
    }));
    if (!isUrgent) return;
    const effective = reloaded.then((isReloaded) => (isReloaded ? undefined : turn));
    this.options.hold(this.build ? Promise.race([effective, sleep(MAX_HOLD_MS, undefined, { ref: false })]) : turn);
  }

  private takeEdits(): string[] {
    const files = [...this.edits];
    this.edits.clear();
    return files;
  }

  /** Any other file may be read by the app, but is as likely to be something's output. */
  private isSource(file: string): boolean {
    const isCode = this.build?.sources.some((source) => isInput(source, file));
    return isCode || CODE_FILE.test(file) || file === resolve(this.options.envFile);
  }

  /** The quick way, where it will do. Whatever goes wrong with it, the synth that follows explains. */
  private async reloadCode(files: readonly string[], editedAt: number): Promise<boolean> {
    try {
      const build = this.build && repackage(this.build, files);
      if (build === undefined) return false;
      const { replaced } = await this.options.load(build, editedAt);
      this.build = build;
      // The synth would take the processor from the new process.
      await Promise.race([replaced, sleep(HEAD_START_MS, undefined, { ref: false })]);
      return true;
    } catch {
      return false;
    }
  }

  private async rebuild(files: readonly string[], editedAt: number): Promise<void> {
    const { charts, narrator, ending, load, onBroken } = this.options;
    this.synth = new AbortController();
    const signal = AbortSignal.any([this.synth.signal, ending]);
    const slow = `The app has been running for ${SLOW_SYNTH_MS / 1000} s. Its manifests are read once it exits.`;
    const timer = setTimeout(() => narrator.notice('info', slow), SLOW_SYNTH_MS);
    try {
      signal.throwIfAborted();
      const build = await runApp(charts, signal);
      narrator.synthesized(build.output);
      await load(build, editedAt);
      this.countIdleChanges(files, JSON.stringify(build.manifests) === JSON.stringify(this.build?.manifests));
      this.build = build;
    } catch (error) {
      if (signal.aborted) return;
      if (this.build === undefined) onBroken(explain(error));
      narrator.failed(explain(error), this.build === undefined);
    } finally {
      clearTimeout(timer);
    }
  }

  private countIdleChanges(files: readonly string[], wereIdle: boolean): void {
    for (const file of files.filter((other) => !this.isSource(other))) {
      const count = wereIdle ? (this.idleChanges.get(file) ?? 0) + 1 : 0;
      this.idleChanges.set(file, count);
      if (count !== MAX_IDLE_CHANGES) continue;
      this.options.narrator.notice(
        'info',
        `${relative('.', file)} keeps changing to no effect, so it is no longer watched.`,
      );
    }
  }
}
