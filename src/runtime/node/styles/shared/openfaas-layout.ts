import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** A working folder in which the code is `./function`, where OpenFaaS's templates put it. */
export function templateFolder(codeFolder: string): string {
  const folder = mkdtempSync(join(tmpdir(), 'cdk8s-fn-'));
  symlinkSync(codeFolder, join(folder, 'function'), 'junction');
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
