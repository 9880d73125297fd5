import type { IncomingMessage } from 'node:http';
import type { Pod } from './pod';

const MI = 1024 * 1024;

/** More than the kernel's buffers take. */
export const RESPONSE_BYTES = 16 * MI;
export const SLOW_READERS_CONFIG = { memoryLimitBytes: 64 * MI, timeoutMs: 12_000 };

/** For a pod that answers each call with `RESPONSE_BYTES`. */
export async function holdsBackForSlowReaders(pod: Pod): Promise<void> {
  const responses: IncomingMessage[] = [];
  while (responses.length < 6 && responses.at(-1)?.statusCode !== 429) responses.push(await pod.internal.begin({}));
  expect([responses[0].statusCode, responses.at(-1)!.statusCode]).toEqual([200, 429]);

  for (const response of responses) response.destroy();
  expect((await pod.internal.call()).bytes.length).toBe(RESPONSE_BYTES);
  await pod.internal.metric('cdk8s_fn_bytes_in_flight{function="probe"} 0');
}
