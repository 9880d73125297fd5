import { setTimeout as sleep } from 'node:timers/promises';
import type { ConsumerOptions } from './consumer';
import { decode, identityOf } from './format';
import type { JsMsg } from './nats';
import type { Store } from './store';
import type { Streams } from './streams';
import type { StreamSource } from '../../contract/dispatcher';
import { type CloudEvent, createEvent, eventIn, toBinaryMessage } from '../shared/cloud-event';
import { Refusal } from '../shared/refusal';

const WRAPPED_TYPE = 'cdk8s-fn.nats';
const COPIES_AT_ONCE = 64;

/** Copies the messages of someone else's stream into a trigger's queue. All that it adds to that stream is a consumer. */
export function streamSource(
  queue: string,
  { stream, subjects, fromBeginning }: StreamSource,
  { store, streams, stopping }: { store: Store; streams: Streams; stopping: AbortSignal },
): ConsumerOptions {
  const name = store.layout.sourceConsumer(queue);
  const wanted = { max_ack_pending: COPIES_AT_ONCE, filter_subjects: subjects && [...subjects] };
  return {
    stream,
    name,
    prepare: () => streams.ensureConsumer(stream, name, wanted, { deliver_policy: fromBeginning ? 'all' : 'new' }),
    handle: async (message) => {
      const event = eventOf(message);
      const id = identityOf(event);
      for (;;) {
        try {
          return await store.enqueue([queue], event, { id });
        } catch (error) {
          if (!(error instanceof Refusal) || error.status < 500) throw error;
          await sleep(1000, undefined, { signal: stopping });
        }
      }
    },
  };
}

/** A CloudEvent in either mode is passed on. Any other message becomes the data of one. */
function eventOf(message: JsMsg): CloudEvent {
  const { attributes, body } = decode(message).event;
  const [, [contentType] = []] = [...(message.headers ?? [])].find(([name]) => /^content-type$/i.test(name)) ?? [];
  const datacontenttype = [attributes.datacontenttype, contentType].find((type) => type && /^[ -~]+$/.test(type));
  try {
    const event = eventIn(
      toBinaryMessage({ attributes: { ...attributes, datacontenttype: datacontenttype ?? '' }, body }),
    );
    if (event !== undefined) return event;
  } catch {
    // It is no CloudEvent, or a malformed one.
  }
  const { stream, streamSequence, timestampNanos } = message.info;
  const time = new Date(timestampNanos / 1e6);
  // With the time, as a stream that is created again starts its sequence again.
  const id = `${streamSequence}-${time.getTime()}`;
  const { subject } = message;
  return createEvent(
    { id, source: `/nats/${stream}`, type: WRAPPED_TYPE, subject, time: time.toISOString(), datacontenttype },
    body,
  );
}
