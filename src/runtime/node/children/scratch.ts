import { execFile } from 'node:child_process';
import {
  closeSync,
  constants,
  existsSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readdirSync,
  rmSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { rm } from 'node:fs/promises';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Readable } from 'node:stream';

const FIFOS = ['stdout', 'stderr'] as const;
const REMOVAL = { recursive: true, force: true, maxRetries: 2 };

const folders = new Set<string>();
// A pod's /tmp outlives its container.
process.on('exit', () => folders.forEach((folder) => rmSync(folder, REMOVAL)));

/**
 * A folder that one process at a time uses for its standard streams and its temporary files.
 *
 * Node would give a child sockets for its streams, and Linux cannot open a socket as /dev/stdin or /dev/stderr, which
 * scripts often do. So the input is a file, and the outputs are FIFOs.
 */
export class Scratch {
  public static async take(): Promise<Scratch> {
    const idle = Scratch.idle.pop();
    if (idle && existsSync(idle.temporary)) return idle;
    // Hidden, so that it outlasts a script's `rm -r /tmp/*`.
    const folder = mkdtempSync(join(tmpdir(), '.cdk8s-fn-'));
    folders.add(folder);
    return new Scratch(folder, process.platform === 'linux' && (await makeFifos(folder)));
  }

  private static readonly idle: Scratch[] = [];

  /** Empty when it is taken. */
  public readonly temporary: string;
  private readonly childEnds: number[] = [];

  /** @param hasFifos False in an image with no `mkfifo`, where sockets have to do. */
  private constructor(
    private readonly folder: string,
    private readonly hasFifos: boolean,
  ) {
    mkdirSync((this.temporary = join(folder, 'tmp')));
  }

  public openInput(content: Uint8Array): number | 'ignore' {
    if (content.length === 0) return 'ignore';
    const path = join(this.folder, 'stdin');
    writeFileSync(path, content);
    const descriptor = this.openForChild(path, constants.O_RDONLY);
    unlinkSync(path);
    return descriptor;
  }

  /** With no `reader`, read the child's own stream. */
  public openOutput(name: (typeof FIFOS)[number]): { readonly end: number | 'pipe'; readonly reader?: Readable } {
    if (!this.hasFifos) return { end: 'pipe' };
    const path = join(this.folder, name);
    // eslint-disable-next-line no-bitwise
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const end = this.openForChild(path, constants.O_WRONLY);
    return { end, reader: new Socket({ fd, readable: true, writable: false }) };
  }

  /** Call it once the child has its copies, or its outputs never end. */
  public closeChildEnds(): void {
    for (const descriptor of this.childEnds.splice(0)) closeSync(descriptor);
  }

  /** @param haveOutputsEnded If not, a process that has left its group could write into the next call's answer. */
  public release(haveOutputsEnded: boolean): void {
    if (haveOutputsEnded && this.isClean) return void Scratch.idle.push(this);
    const forget = (): boolean => folders.delete(this.folder);
    void rm(this.folder, REMOVAL).then(forget, forget);
  }

  private get isClean(): boolean {
    try {
      return readdirSync(this.temporary).length === 0;
    } catch {
      return false;
    }
  }

  private openForChild(path: string, flags: number): number {
    const descriptor = openSync(path, flags);
    this.childEnds.push(descriptor);
    return descriptor;
  }
}

function makeFifos(cwd: string): Promise<boolean> {
  return new Promise((resolve) => execFile('mkfifo', FIFOS, { cwd }, (error) => resolve(!error)));
}
