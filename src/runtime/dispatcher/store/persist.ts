import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode, type Link } from './link';
import { noRoomFor } from './room';
import { Refusal } from '../../shared/refusal';
import { MsgHdrsImpl } from '../nats';

/** Long enough for three servers to elect a leader, and shorter than `context.publish` waits. */
const WRITE_DEADLINE_MS = 9000;
const TRY_MS = 3000;
const PAUSE_MS = 100;
/** JSAccountResourcesExceededErr, JSInsufficientResourcesErr and JSStreamStoreFailedF. */
const FULL_CODES = [10002, 10023, 10077];
/** JSStreamWrongLastSequenceErrF, and JSStreamWrongLastSequenceConstantErr for a write that is still under way. */
const CONFLICT_CODES = [10071, 10164];

export function writeDeadline(): number {
  return performance.now() + WRITE_DEADLINE_MS;
}

export function isFull(error: unknown): boolean {
  return hasCode(error, ...FULL_CODES);
}

/** For `catch`, where a write comes before the removal that makes room. */
export function ignoreFull(error: unknown): void {
  if (!isFull(error)) throw error;
}

/** Someone else has written since the sequence that a write expected. */
export function isConflict(error: unknown): boolean {
  return hasCode(error, ...CONFLICT_CODES);
}

/** That is the client's name for a subject on which no stream answers. */
export function isMissing(error: unknown): boolean {
  return (error as Error).name === 'JetStreamNotEnabled';
}

/** Writes a message once, unless its subject has had another since the one at `after`. Gives its sequence. */
export async function writeFenced(link: Link, subject: string, data: Buffer, after: number): Promise<number> {
  const headers = MsgHdrsImpl.fromRecord({ 'Nats-Expected-Last-Subject-Sequence': [String(after)] });
  return (await link.client.publish(subject, data, { headers, timeout: TRY_MS })).seq;
}

/**
 * Tries a write until it is confirmed or the deadline is near. Rejects with a `Refusal`.
 *
 * @param write A try whose answer is lost may have been stored, so it must be harmless to repeat.
 */
export async function persist<T>(
  link: Link,
  queue: string,
  deadline: number,
  write: (timeout: number) => Promise<T>,
): Promise<T> {
  let cause = link.isConnected ? 'earlier events took too long' : 'there is no connection';
  for (let left; (left = deadline - performance.now()) > PAUSE_MS; await sleep(PAUSE_MS)) {
    if (!link.isConnected) continue;
    try {
      return await write(Math.ceil(Math.min(left, TRY_MS)));
    } catch (error) {
      if (error instanceof Refusal) throw error;
      if (isFull(error)) throw noRoomFor(`"${queue}" (${(error as Error).message})`);
      cause = isMissing(error) ? `the stream of "${queue}" does not answer` : (error as Error).message;
    }
  }
  const message = `NATS did not confirm the event: ${cause}. Send it again with the same id.`;
  throw new Refusal(503, message, [['retry-after', '1']]);
}
