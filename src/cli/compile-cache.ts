import Module from 'node:module';
import { homedir } from 'node:os';
import { join } from 'node:path';

/** Compiling the runner is a third of a short command's time. Node 22 and later can keep the result. */
export function enableCompileCache(): void {
  // Node's default is the temporary folder, where another user could plant code.
  const folder = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'cdk8s-fn');
  (Module as { enableCompileCache?(folder: string): void }).enableCompileCache?.(folder);
}
