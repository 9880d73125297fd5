import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RuntimeConfig } from '../../contract/runtime-config';
import { isResponse } from '../server/answer';
import { Chunks } from '../server/chunks';
import { withLogger } from '../server/console';
import { CallContext } from '../server/context';
import { IncomingBatch } from '../server/incoming-batch';
import { callWithBatch, checkDroppedResult } from '../server/mistaken-result';
import { Sends } from '../server/sends';
import type { Context, JobHandler } from '../shared/handler';
import { callId } from '../shared/ids';
import { readStructuredEvent } from '../shared/incoming-event';
import { parseJson } from '../shared/payload';
import { scheduledEvent } from '../shared/scheduled-event';
import { tracer } from '../shared/tracer';

/** A Knative JobSink names a folder in this variable, and mounts the event there as the file `event`. */
const JOB_SINK_FOLDER = 'K_EVENT_PATH';

/** Resolves with whether the job succeeded. */
export async function runJob(config: RuntimeConfig, handler: JobHandler, signal: AbortSignal): Promise<boolean> {
  const given = readJobInput();
  const batch = Array.isArray(given) ? IncomingBatch.ofJob(given) : undefined;
  const event = batch?.event ?? readStructuredEvent(given);
  const id = callId();
  const span = tracer?.startJob(id, event);
  const sends = new Sends({ onLateFailure: (error) => context.log.error('Nothing caught an error', { error }) });
  const context: Context = new CallContext(config, { callId: id, event, trace: span, abort: { signal }, sends });
  // The code may end the process itself, as many handlers of SIGTERM do.
  const checkExit = (code: number): void => {
    if (batch?.failures.length) process.exitCode ||= 1;
    if (code !== 0 || !(signal.aborted || sends.areUnsettled)) return;
    const cause = signal.aborted ? 'after the job was told to stop' : 'before a publish or invoke had ended';
    context.log.error('The handler failed', { error: new Error(`The code called process.exit ${cause}.`) });
    process.exitCode = 1;
  };
  process.on('exit', checkExit);
  try {
    await withLogger(context.log, async () => {
      checkNoneFailed(batch);
      const result = await (batch ? callWithBatch(handler, event, context) : handler(event, context));
      if (isResponse(result) && !result.ok) {
        throw new Error(`The handler returned a response with status ${result.status}.`);
      }
      checkDroppedResult(isResponse(result) ? undefined : result);
      await Chunks.of(isResponse(result) ? result.body : result)?.discard();
      await sends.settle();
      checkNoneFailed(batch);
      if (signal.aborted) throw new Error('The job was told to stop before its handler had returned.');
      if (Number(process.exitCode ?? 0) !== 0) throw new Error(`The code set process.exitCode to ${process.exitCode}.`);
    });
    context.log.info('The job succeeded');
    span?.end();
    return true;
  } catch (error) {
    context.log.error('The handler failed', { error });
    span?.end(undefined, error instanceof Error ? error.name : '_OTHER');
    return false;
  } finally {
    batch?.end(context.log);
    sends.end();
    process.off('exit', checkExit);
  }
}

function readJobInput(): unknown {
  const folder = process.env[JOB_SINK_FOLDER];
  return folder ? parseJson(readFileSync(join(folder, 'event'))) : scheduledEvent();
}

/** A Job has no answer in which it could list single events. */
function checkNoneFailed(batch: IncomingBatch | undefined): void {
  const [first] = batch?.failures ?? [];
  if (first) throw new Error(`The event at index ${first.index} of the batch failed: ${first.reason}`);
}
