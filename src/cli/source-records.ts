import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, sep } from 'node:path';
import { SOURCE_RECORDS_ENV, type SourceRecord } from '../contract/source-records';

/** Does something that runs the app, and also gives where the app took its functions' code from. */
export async function recordingSources<T>(synth: () => Promise<T>): Promise<[T, SourceRecord[]]> {
  const folder = mkdtempSync(join(tmpdir(), 'cdk8s-fn-'));
  const file = (process.env[SOURCE_RECORDS_ENV] = join(folder, 'sources.jsonl'));
  try {
    const result = await synth();
    const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : [];
    return [result, lines.map((line) => JSON.parse(line))];
  } finally {
    delete process.env[SOURCE_RECORDS_ENV];
    rmSync(folder, { recursive: true, force: true });
  }
}

/** What a watch on the working directory would miss. */
export function inputsElsewhere(sources: readonly SourceRecord[]): string[] {
  return sources
    .flatMap(({ inputs }) => inputs)
    .filter((path) => !path.startsWith(process.cwd() + sep) && !path.includes(`${sep}node_modules${sep}`));
}
