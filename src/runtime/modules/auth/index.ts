import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { guardsFor, type GuardHost } from './guards';
import { AUTH_DIR } from '../../../contract/auth';
import { RuntimeEnv } from '../../../contract/runtime-config';
import type { GuardedCode, Guards } from '../../server/guard';
import { log } from '../../shared/log';
import { loadModule } from '../../shared/optional-module';

export function createGuards(code: GuardedCode): Guards {
  return guardsFor(code, { log, readSecret, loadJwt: () => loadModule<ReturnType<GuardHost['loadJwt']>>('jwt') });
}

function* readSecret(name: string): Iterable<[string, Buffer]> {
  const folder = join(process.env[RuntimeEnv.AUTH_DIR] || AUTH_DIR, name);
  // The kubelet's own entries start with two dots.
  for (const key of attempt(() => readdirSync(folder))?.filter((entry) => !entry.startsWith('..')) ?? []) {
    const value = attempt(() => readFileSync(join(folder, key)));
    if (value) yield [key, value];
  }
}

/** What cannot be read, such as a key that has just been removed, lets nobody in. */
function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
