import { createHash } from 'node:crypto';
import { closeSync, openSync, readSync } from 'node:fs';
import { DiskFile } from '../../../contract/file-content';

const PIECE_BYTES = 1024 * 1024;

/** Hashes a file in bounded memory, and shows each piece to `inspect`. */
export function describeLargeFile(path: string, inspect: (piece: Buffer) => void): DiskFile {
  const [hash, buffer, descriptor] = [createHash('sha256'), Buffer.alloc(PIECE_BYTES), openSync(path, 'r')];
  let size = 0;
  try {
    for (let read; (read = readSync(descriptor, buffer)) > 0; size += read) {
      inspect(buffer.subarray(0, read));
      hash.update(buffer.subarray(0, read));
    }
  } finally {
    closeSync(descriptor);
  }
  return { path, size, sha256: hash.digest('hex') };
}
