import { createRequire } from 'node:module';
import type * as V8 from 'node:v8';
import type * as Vm from 'node:vm';

/** Less than this is not worth a look at the process's size. */
const LARGE_BYTES = 1024 * 1024;
const GARBAGE_SHARE = 1 / 4;
const CROWDED_SHARE = 2 / 3;

/** V8 lets a heap grow to several times what is alive in it. Near the memory limit, this has it collect sooner. */
export class Garbage {
  private bytes = 0;
  private collect?: () => void;

  constructor(private readonly limitBytes: number) {}

  public add(bytes: number): void {
    if (bytes >= LARGE_BYTES) this.bytes += bytes;
  }

  public makeRoomFor(bytes: number): void {
    if (bytes < LARGE_BYTES || this.bytes < this.limitBytes * GARBAGE_SHARE) return;
    if (process.memoryUsage.rss() + bytes < this.limitBytes * CROWDED_SHARE) return;
    this.bytes = 0;
    (this.collect ??= exposeCollector())();
  }
}

/** The flag gives `gc` to contexts that are made from then on, and so not to the code. */
function exposeCollector(): () => void {
  const load = createRequire(__filename);
  (load('node:v8') as typeof V8).setFlagsFromString('--expose-gc');
  return (load('node:vm') as typeof Vm).runInNewContext('gc');
}
