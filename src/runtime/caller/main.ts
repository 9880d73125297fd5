// Sends one run of a schedule to its target. The Job around it does the retries.
import { INPUT_HEADER, RuntimeEnv } from '../../contract/runtime-config';
import { integerEnv, requiredEnv, resolveAddress } from '../shared/environment';
import { exit, fail } from '../shared/exit';
import { log } from '../shared/log';
import { eventHeaders } from '../shared/outgoing-event';
import { isJsonType, JSON_TYPE, mediaType, type Payload } from '../shared/payload';
import { post } from '../shared/post';
import { scheduledEvent } from '../shared/scheduled-event';
import { traceHeaders } from '../shared/trace';
import { startTracing, tracer } from '../shared/tracer';

async function main(): Promise<void> {
  const { data, datacontenttype, ...attributes } = scheduledEvent();
  const url = resolveAddress(requiredEnv(RuntimeEnv.TARGET_URL));
  const timeoutMs = integerEnv(RuntimeEnv.TARGET_TIMEOUT_MS);
  // Credentials and the query may be secret.
  const about = { eventId: attributes.id, target: url.origin + url.pathname };
  startTracing();
  const span = tracer?.startSend('publish', attributes.source.split('/').pop()!, attributes);
  try {
    const status = await post(
      url,
      [[INPUT_HEADER, 'schedule'], ...eventHeaders(attributes), ...traceHeaders(span), ...traceHeaders(span, 'ce-')],
      payloadOf(data, datacontenttype),
      timeoutMs,
    );
    log.info('The scheduled call succeeded', { ...about, status });
    span?.end(status);
    exit(0);
  } catch (error) {
    log.error('The scheduled call failed', { ...about, reason: (error as Error).message });
    span?.end(undefined, 'not_accepted');
    exit(1);
  }
}

function payloadOf(data: unknown, contentType = JSON_TYPE): Payload | undefined {
  if (data === undefined) return undefined;
  return {
    contentType,
    body: typeof data === 'string' && !isJsonType(mediaType(contentType)) ? data : JSON.stringify(data),
  };
}

// PID 1 ignores a signal that it does not handle.
process.on('SIGTERM', () => fail('Received SIGTERM before the target answered'));
main().catch((error) => fail('The caller could not start', error));
