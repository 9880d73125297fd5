import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream, mkdtempSync, readFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { Compressor } from './compressor';
import { TarFile, tarOf } from './tar';
import { Platform } from '../../contract/image-build';
import { RunnerError } from '../../kube/errors';
import { MIB } from '../../kube/manifests/limits';
import { Blob, Layer } from '../oci';

/** The machine that packages are installed for. */
export interface Target {
  readonly platform: Platform;
  readonly libc: 'glibc' | 'musl';
  /** The minor version of glibc, if it is known. */
  readonly glibc?: number;
}

export type BuiltLayer = Layer & Blob;

/** Builds layers, with a temporary folder and some threads. */
export class LayerBuilder {
  private readonly compressor = new Compressor();
  private readonly startTime = Date.now();
  private root?: string;

  public constructor(
    public readonly signal: AbortSignal,
    public readonly warn: (message: string) => void,
  ) {}

  /** The time of this build, unless the variable of reproducible-builds.org gives one. */
  public get date(): Date {
    const seconds = process.env.SOURCE_DATE_EPOCH;
    if (!seconds) return new Date(this.startTime);
    if (/^\d{1,10}$/.test(seconds)) return new Date(Number(seconds) * 1000);
    throw new RunnerError('input', `SOURCE_DATE_EPOCH is "${seconds}". Set it to seconds since 1970, or unset it.`);
  }

  public newFolder(): string {
    this.signal.throwIfAborted();
    return mkdtempSync(join((this.root ??= mkdtempSync(join(tmpdir(), 'cdk8s-fn-image-'))), 'part-'));
  }

  /** Streams the files into a compressed layer on disk. */
  public async buildLayer(files: readonly TarFile[]): Promise<BuiltLayer> {
    const path = join(this.newFolder(), 'layer');
    const [plain, compressed] = [new Meter(), new Meter()];
    const content = compressed.measure(this.compressor.gzip(plain.measure(tarOf(files))));
    await pipeline(content, createWriteStream(path), { signal: this.signal });
    const { size } = compressed;
    return { diffId: plain.digest(), digest: compressed.digest(), size, read: () => createReadStream(path) };
  }

  public async close(): Promise<void> {
    await this.compressor.close();
    // A program that was just stopped may still be writing.
    if (this.root) await rm(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** A small file is read in one call, which is several times quicker than a stream. */
export function readFile(path: string, size: number): Iterable<Buffer> | AsyncIterable<Buffer> {
  return size <= MIB ? [readFileSync(path)] : createReadStream(path, { highWaterMark: MIB / 4 });
}

class Meter {
  public size = 0;

  private readonly hash = createHash('sha256');

  public async *measure<T extends Uint8Array>(chunks: AsyncIterable<T>): AsyncGenerator<T> {
    for await (const chunk of chunks) {
      this.hash.update(chunk);
      this.size += chunk.length;
      yield chunk;
    }
  }

  public digest(): string {
    return `sha256:${this.hash.digest('hex')}`;
  }
}
