import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ChildConfig } from '../../../src/contract/child';
import type { RouteConfig } from '../../../src/contract/runtime-config';
import type { PodOptions } from '../support/pod';

export const KEY = 'a-key-that-is-long-enough';
export const API_KEY = { kind: 'api-key', secret: 'keys' } as const;
export const OPEN: RouteConfig = { trigger: 'open', path: '/' };

export const PROGRAM = { 'program.cjs': readFileSync(join(__dirname, 'program.cjs')) };

/** A pod with program.cjs behind its runtime. */
export function serverPod({ config, env, ...others }: PodOptions = {}, child: Partial<ChildConfig> = {}): PodOptions {
  return {
    code: PROGRAM,
    modules: ['auth'],
    secrets: { keys: { 'ann lée': KEY } },
    ...others,
    env: { WS_MODULE: require.resolve('ws'), ...env },
    config: { style: 'server', child: { command: [process.execPath, 'program.cjs'], ...child }, ...config },
  };
}

/** A zombie has ended too. Who reaps it is this machine's affair. */
export async function untilEnded(pid: number): Promise<void> {
  for (;;) {
    try {
      process.kill(pid, 0);
      if (process.platform === 'linux' && /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'))) return;
    } catch {
      return;
    }
    await sleep(10);
  }
}
