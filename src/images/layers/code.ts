import { createHash } from 'node:crypto';
import { BuiltLayer, LayerBuilder, readFile } from './layer-builder';
import { DiskFile } from '../../contract/file-content';
import { ImageBuild } from '../../contract/image-build';
import { RunnerError, fileProblem } from '../../kube/errors';

/** No server hands these to a browser. */
const NEVER_SERVED = /^bundle\.[cm]js(\.map)?$|\.(pyc?|sh)$/;

/**
 * File servers make ETag and Last-Modified of a file's date, and browsers guess from its age how long to keep it.
 * So a file that may be served needs a date that is recent, and later than that of the last image.
 */
export function buildCodeLayer({ files, isExecutable }: ImageBuild, builder: LayerBuilder): Promise<BuiltLayer> {
  return builder.buildLayer(
    files.map(([path, file]) => ({
      path,
      isExecutable,
      mtime: NEVER_SERVED.test(path) ? undefined : builder.date,
      ...(Buffer.isBuffer(file)
        ? { size: file.length, read: () => [file] }
        : { size: file.size, read: () => readUnchanged(file) }),
    })),
  );
}

/** The tag stands for what the synth saw, so nothing else may go under it. */
export async function* readUnchanged({ path, size, sha256 }: DiskFile): AsyncGenerator<Buffer> {
  const hash = createHash('sha256');
  try {
    for await (const chunk of readFile(path, size)) {
      hash.update(chunk);
      yield chunk;
    }
  } catch (error) {
    throw new RunnerError('input', `Cannot read ${path}: ${fileProblem(error)}. Run the synth again.`);
  }
  if (hash.digest('hex') !== sha256) {
    throw new RunnerError('input', `${path} has changed since the synth. Run that again.`);
  }
}
