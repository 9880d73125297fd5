import { readFileSync, writeFileSync } from 'node:fs';
import { watchLines } from '../../../src/runtime/shared/kube-api';

/** One watch, whose lines go on as they come. */
export async function read(
  { path, placeFile }: { path: string; placeFile: string },
  handOver: (bodies: Buffer[]) => Promise<void>,
): Promise<void> {
  for await (const lines of watchLines(path, { resourceVersion: readFileSync(placeFile, 'utf8') })) {
    const changed = lines.map((line) => JSON.parse(line).object.metadata);
    await handOver(changed.map(({ name, namespace }) => Buffer.from(JSON.stringify({ name, namespace }))));
    writeFileSync(placeFile, changed.at(-1).resourceVersion);
  }
}
