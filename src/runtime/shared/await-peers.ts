import { connect, isIP } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { GuardedPeer } from '../../contract/guarded-peers';

/** `over` is a success, or a failure that no policy causes, such as an unknown name. */
type Outcome = 'refused' | 'silent' | 'over';

const PATIENCE_MS = 10_000;
/** Linux may report a refusal only once it has sent its packet again, after a second. */
const FIRST_TRY_MS = 2500;
const LATER_TRY_MS = 200;
const PAUSE_MS = 50;

/** Waits until no peer refuses this pod. Resolves with the one that still did when the time was up. */
export async function awaitPeers(peers: readonly GuardedPeer[]): Promise<GuardedPeer | undefined> {
  const deadline = performance.now() + PATIENCE_MS;
  for (const peer of peers) {
    if (performance.now() > deadline) break;
    const { host, port, openPort } = peer;
    // A plugin that drops packets does no harm, as TCP sends them again.
    if ((await knock(host, port, FIRST_TRY_MS)) !== 'refused') continue;
    if (openPort !== undefined && (await knock(host, openPort, FIRST_TRY_MS)) === 'refused') continue;
    // These tries are short, so silence counts as a refusal.
    do {
      if (performance.now() > deadline) return peer;
      await sleep(PAUSE_MS);
    } while ((await knock(host, port, LATER_TRY_MS)) !== 'over');
  }
  return undefined;
}

/** Opens a connection, and closes it. */
function knock(host: string, port: number, timeoutMs: number): Promise<Outcome> {
  return new Promise((resolve) => {
    const socket = connect({ host, port, autoSelectFamily: false });
    // Only once the name is resolved, so that a slow lookup does not pass for silence.
    if (isIP(host)) socket.setTimeout(timeoutMs);
    else socket.once('lookup', () => socket.setTimeout(timeoutMs));
    const end = (outcome: Outcome): void => {
      socket.destroy();
      resolve(outcome);
    };
    socket.on('connect', () => end('over'));
    socket.on('timeout', () => end('silent'));
    socket.on('error', ({ code }: NodeJS.ErrnoException) => end(code === 'ECONNREFUSED' ? 'refused' : 'over'));
  });
}
