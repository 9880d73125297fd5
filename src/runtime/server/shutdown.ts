import { Sends } from './sends';
import { SHUTDOWN_EVENT } from '../shared/handler';
import { log } from '../shared/log';

/**
 * Runs what the code gave to `onShutdown`, newest first, and waits for every publish and invoke.
 * One failure does not keep the rest from running. Resolves with whether all the work succeeded.
 */
export async function runShutdownWork(): Promise<boolean> {
  let succeeded = true;
  await Sends.allEnded();
  for (const work of (process as NodeJS.EventEmitter).listeners(SHUTDOWN_EVENT).reverse()) {
    try {
      await work();
    } catch (error) {
      log.error('Work for shutdown failed', { error });
      succeeded = false;
    }
  }
  await Sends.allEnded();
  return succeeded;
}
