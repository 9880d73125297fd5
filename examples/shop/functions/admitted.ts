import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE_MS = 10_000;

/**
 * A network policy may refuse a new pod until the network plugin has heard of it. So this tries again while the
 * connection is refused, which is safe, as nothing has been sent by then.
 */
export async function onceAdmitted<T>(attempt: () => Promise<T>): Promise<T> {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(200)) {
    try {
      return await attempt();
    } catch (error) {
      if (!isRefusal(error) || Date.now() > deadline) throw error;
    }
  }
}

function isRefusal(error: unknown): boolean {
  return error instanceof Error && (('code' in error && error.code === 'ECONNREFUSED') || isRefusal(error.cause));
}
