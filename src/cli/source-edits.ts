import { Stats, unwatchFile, watchFile } from 'node:fs';
import { inputsElsewhere, recordingSources } from './source-records';
import { SourceWatcher, watchSources } from './source-watcher';

const STAT_EVERY_MS = 500;

/** The edits of a project, or of the files and folders given to `-f`, for a reader that takes them at its own pace. */
export class SourceEdits {
  private watcher?: SourceWatcher;
  private isEdited = false;
  private isClosed = false;
  private wake?: () => void;

  /** @param filenames Not set for the project in the working directory. */
  public constructor(
    private readonly filenames: readonly string[] | undefined,
    private readonly onError: (error: Error) => void,
  ) {}

  public async start(): Promise<void> {
    // A watcher loses a path that is deleted and made again, as the output folder of `cdk8s synth` is.
    this.filenames?.forEach((path) => watchFile(path, { interval: STAT_EVERY_MS }, this.onStat));
    await this.watch();
  }

  /** Does something that may run the app, and from then on also watches the code that it took from elsewhere. */
  public async following<T>(read: () => Promise<T>): Promise<T> {
    const [result, sources] = await recordingSources(read);
    this.watcher?.add(inputsElsewhere(sources));
    return result;
  }

  /** Waits for an edit, or for none if one was made since the last call. `false` means closed. */
  public async next(): Promise<boolean> {
    while (!this.isEdited && !this.isClosed) await new Promise<void>((resolve) => (this.wake = resolve));
    this.isEdited = false;
    return !this.isClosed;
  }

  public close(): void {
    this.isClosed = true;
    this.watcher?.close();
    this.filenames?.forEach((path) => unwatchFile(path, this.onStat));
    this.wake?.();
  }

  private async watch(): Promise<void> {
    const [first, ...others] = this.filenames ?? ['.'];
    if (first === undefined) return;
    this.watcher?.close();
    this.watcher = watchSources(first, this.onEdit, this.onError);
    this.watcher.add(others);
    await this.watcher.ready;
  }

  private readonly onEdit = (): void => {
    this.isEdited = true;
    this.wake?.();
  };

  private readonly onStat = (now: Stats, before: Stats): void => {
    if (now.isDirectory() || now.ino !== before.ino) void this.watch().then(this.onEdit);
  };
}
