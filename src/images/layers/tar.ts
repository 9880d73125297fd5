import { posix } from 'node:path';
import { Header } from 'tar/header';
import { Pax } from 'tar/pax';
import { CODE_DIR } from '../../contract/pod-layout';
import { RunnerError } from '../../kube/errors';
import { cannotHold, fitsInLayer } from '../../rules/layer-paths';
import { compareText } from '../../rules/text';

export interface TarFile {
  /** Below `CODE_DIR`. */
  readonly path: string;
  readonly size: number;
  readonly isExecutable?: boolean;
  /** By default, 1970. */
  readonly mtime?: Date;
  read(): Iterable<Buffer> | AsyncIterable<Buffer>;
}

const RECORD = 512;
const EPOCH = new Date(0);

/** A tar that depends only on the files' paths, dates and content: sorted, and owned by root. */
export async function* tarOf(files: readonly TarFile[]): AsyncGenerator<Buffer> {
  const folders = new Set(['.']);
  function* missingFolders(path: string): Generator<Buffer> {
    if (folders.has(path)) return;
    folders.add(path);
    yield* missingFolders(posix.dirname(path));
    yield headerOf(`${path}/`, 'Directory', 0, 0o755);
  }

  // Of two files with one path, the later wins, as it would in an install.
  const distinct = [...new Map(files.map((file) => [file.path, file])).values()];
  for (const file of distinct.sort((a, b) => compareText(a.path, b.path))) {
    if (!fitsInLayer(file.path)) throw new RunnerError('input', cannotHold(file.path));
    const path = `${CODE_DIR.slice(1)}/${file.path}`;
    yield* missingFolders(posix.dirname(path));
    let size: number | undefined;
    for await (const chunk of file.read()) {
      if (size === undefined) {
        yield headerOf(path, 'File', file.size, file.isExecutable || isProgram(chunk) ? 0o755 : 0o644, file.mtime);
      }
      size = (size ?? 0) + chunk.length;
      yield chunk;
    }
    if (size === undefined) yield headerOf(path, 'File', 0, 0o644, file.mtime);
    if ((size ?? 0) !== file.size) throw new RunnerError('input', `${file.path} changed while it was read. Try again.`);
    yield Buffer.alloc((RECORD - (file.size % RECORD)) % RECORD);
  }
  yield Buffer.alloc(2 * RECORD);
}

/** By its first bytes, as a file's mode is lost on Windows and in some archives. */
function isProgram(start: Buffer): boolean {
  const magic = start.toString('latin1', 0, 4);
  return magic.startsWith('#!') || magic === '\x7fELF';
}

function headerOf(path: string, type: 'File' | 'Directory', size: number, mode: number, mtime: Date = EPOCH): Buffer {
  const header = new Header({ path, type, size, mode, uid: 0, gid: 0, mtime });
  const block = Buffer.alloc(RECORD);
  const needsPax = header.encode(block);
  return needsPax ? Buffer.concat([new Pax({ path, size, mtime }).encode(), block]) : block;
}
