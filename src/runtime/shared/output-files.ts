import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { OutputRule } from '../../contract/object-job';
import { outputKeyOf } from '../../rules/object-files';

export interface OutputFile {
  readonly path: string;
  readonly key: string;
}

/**
 * The files that a job has left for upload. It throws for a link, a pipe or a device. Whoever uploads holds the
 * bucket's keys, and a link to /proc/self/environ would publish them.
 */
export function outputFilesOf(folder: string, rule: OutputRule, inputKey: string, below: string = ''): OutputFile[] {
  return readdirSync(join(folder, below), { withFileTypes: true }).flatMap((entry) => {
    const name = below + entry.name;
    if (entry.isDirectory()) return outputFilesOf(folder, rule, inputKey, `${name}/`);
    const key = outputKeyOf(rule, name, inputKey);
    if (key === undefined) return [];
    if (entry.isFile()) return [{ path: join(folder, name), key }];
    throw new Error(
      `${JSON.stringify(name)} in $TMP_OUTPUT_DIR is a link or a special file. Write a plain file there.`,
    );
  });
}
