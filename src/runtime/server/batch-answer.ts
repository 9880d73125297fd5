import { ACCEPTED, type Answer, answerFor } from './answer';
import { Chunks } from './chunks';
import type { IncomingBatch } from './incoming-batch';
import { callWithBatch } from './mistaken-result';
import type { Sends } from './sends';
import { type BatchFailure, PARTIAL_STATUS } from '../../contract/batch';
import { MAX_ANSWER_BYTES, type RuntimeConfig } from '../../contract/runtime-config';
import { eventIn, toStructuredMessage } from '../shared/cloud-event';
import type { Context, Handler, HandlerEvent } from '../shared/handler';
import { derivedId } from '../shared/ids';
import { JSON_TYPE } from '../shared/payload';

export interface BatchCall {
  readonly batch: IncomingBatch;
  readonly event: HandlerEvent;
  readonly context: Context;
  readonly sends: Sends;
  readonly config: RuntimeConfig;
}

/** Calls the handler with a batch. The answer waits until nothing is left that could fail an event. */
export async function answerBatch(handler: Handler, call: BatchCall): Promise<Answer> {
  const { batch, event, context, sends, config } = call;
  let answer = ACCEPTED;
  try {
    if (batch.event.batch.length > 0) {
      const result = await callWithBatch(handler, event, context);
      // A reply takes its id from that of the event.
      const id = config.replyType === undefined ? undefined : derivedId(batch.identity);
      answer = await answerFor(result, { ...event, id }, config);
      if (answer.body instanceof Chunks) answer = { ...answer, body: await gather(answer.body) };
      await sends.settle();
    }
  } finally {
    batch.end(context.log);
  }
  const failed = batch.failures;
  if (failed.length === 0 || answer.status >= 300) return answer;
  if (answer.status === PARTIAL_STATUS) {
    throw new TypeError(
      `The handler answered ${PARTIAL_STATUS}, and other events had failed. Use fail() for each event.`,
    );
  }
  return partialAnswer(failed, answer);
}

/** @param answer May be a reply event. */
export function partialAnswer(failed: readonly BatchFailure[], answer: Answer = ACCEPTED): Answer {
  const reply = eventIn({
    headers: Object.fromEntries(answer.headers),
    body: Buffer.from((answer.body as string | undefined) ?? ''),
  });
  const replyMember = reply ? `,"reply":${toStructuredMessage(reply).body}` : '';
  return {
    status: PARTIAL_STATUS,
    headers: [['content-type', JSON_TYPE]],
    body: `{"failed":${JSON.stringify(failed)}${replyMember}}`,
  };
}

async function gather(chunks: Chunks): Promise<Buffer> {
  const pieces: Buffer[] = [];
  let size = 0;
  for (let chunk = await chunks.next(); chunk !== undefined; chunk = await chunks.next()) {
    pieces.push(Buffer.from(chunk));
    size += pieces.at(-1)!.length;
    if (size > MAX_ANSWER_BYTES) {
      await chunks.cancel();
      throw new RangeError(
        `The answer to a batch is over ${MAX_ANSWER_BYTES} bytes. Reply with a reference to the data.`,
      );
    }
  }
  return Buffer.concat(pieces);
}
