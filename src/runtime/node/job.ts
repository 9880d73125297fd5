import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isResponse } from './answer';
import { Chunks } from './chunks';
import { withLogger } from './console';
import { CallContext } from './context';
import type { JobEvent, JobHandler } from './handler';
import { callId } from './ids';
import { readStructuredEvent } from './incoming-event';
import { parseJson } from './payload';
import { scheduledEvent } from './scheduled-event';
import { tracer } from './tracer';
import type { RuntimeConfig } from '../../contract/runtime-config';

/** A Knative JobSink names a folder in this variable, and mounts the event there as the file `event`. */
const JOB_SINK_FOLDER = 'K_EVENT_PATH';

/** Resolves with whether the job succeeded. */
export async function runJob(config: RuntimeConfig, handler: JobHandler, signal: AbortSignal): Promise<boolean> {
  const event = readJobEvent();
  const id = callId();
  const span = tracer?.startJob(id, event);
  const context = new CallContext(config, { callId: id, event, trace: span, abort: { signal } });
  try {
    await withLogger(context.log, async () => {
      const result = await handler(event, context);
      if (isResponse(result) && !result.ok) {
        throw new Error(`The handler returned a response with status ${result.status}.`);
      }
      await Chunks.of(isResponse(result) ? result.body : result)?.discard();
    });
    context.log.info('The job succeeded');
    span?.end();
    return true;
  } catch (error) {
    context.log.error('The handler failed', { error });
    span?.end(undefined, error instanceof Error ? error.name : '_OTHER');
    return false;
  }
}

function readJobEvent(): JobEvent {
  const folder = process.env[JOB_SINK_FOLDER];
  if (folder) return readStructuredEvent(parseJson(readFileSync(join(folder, 'event'))));
  return readStructuredEvent(scheduledEvent());
}
