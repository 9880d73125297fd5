import { createHash } from 'node:crypto';
import { FILE_HASH_LENGTH } from '../contract/source-listing';

/** The hash by which a listing knows a file. */
export function fileHashOf(content: string | Buffer): string {
  return createHash('sha256').update(content).digest('hex').slice(0, FILE_HASH_LENGTH);
}

/** A Windows checkout gives the same bundle, so it must give the same sources. */
export function withUnixLineEnds(content: Buffer): string {
  return content.toString().replaceAll('\r\n', '\n');
}
