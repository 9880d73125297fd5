import { clearInterval, setInterval } from 'node:timers';

const HOUR_MS = 3_600_000;

/** An app's servers and processes let a script end when it is idle. This keeps the script running until `work` ends. */
export async function keepAlive<T>(work: Promise<T>): Promise<T> {
  const timer = setInterval(() => undefined, HOUR_MS);
  try {
    return await work;
  } finally {
    clearInterval(timer);
  }
}
