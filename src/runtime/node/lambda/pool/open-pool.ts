import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { startClient } from './client-link';
import type { StartProcess } from './link';
import { MemoryGauge } from './memory';
import { Pool } from './pool';
import { startBootstrap } from './runtime-api';
import { HEAP_FLAGS } from '../../../../contract/child';
import { LAMBDA_CLIENT_FILES } from '../../../../contract/lambda';
import {
  DEFAULT_MEMORY_LIMIT_BYTES,
  MAX_ANSWER_BYTES,
  type RuntimeConfig,
  RuntimeEnv,
} from '../../../../contract/runtime-config';
import { Launcher } from '../../children/launcher';
import { lambdaVariables } from '../identity';

/** The part of its timeout that a call may spend in waiting for a process. */
const WAIT_SHARE = 1 / 4;

/** Resolves once the first process has loaded the code. */
export async function openPool(config: RuntimeConfig): Promise<Pool> {
  const { timeoutMs, memoryLimitBytes = DEFAULT_MEMORY_LIMIT_BYTES } = config;
  const { processes, fitsMemory } = config.lambda!;
  const pool = new Pool({
    start: starterOf(config, await Launcher.open(config)),
    size: processes,
    maxWaitMs: timeoutMs! * WAIT_SHARE,
    memory: fitsMemory ? new MemoryGauge(memoryLimitBytes) : undefined,
  });
  await pool.open();
  return pool;
}

function starterOf(config: RuntimeConfig, launcher: Launcher): StartProcess {
  const { client } = config.lambda!;
  const maxBytes = Math.max(MAX_ANSWER_BYTES, config.maxBodyBytes ?? 0);
  const variables = (): NodeJS.ProcessEnv => lambdaVariables(config, launcher.folder, randomUUID());
  if (client === undefined) return (listener) => startBootstrap(launcher, { env: variables() }, maxBytes, listener);

  const ownNode = [process.execPath, ...process.execArgv.filter((flag) => !HEAP_FLAGS.includes(flag))];
  const command = [...(client === 'node' ? ownNode : launcher.command), join(__dirname, LAMBDA_CLIENT_FILES[client])];
  const own = { [RuntimeEnv.CONFIG]: JSON.stringify(config) };
  return async (listener) => startClient(launcher, { command, env: { ...variables(), ...own } }, maxBytes, listener);
}
