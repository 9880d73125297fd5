import { HEADER_NAMES_ATTRIBUTE, headerAttribute, percentEncode } from '../../../contract/event-attributes';
import type { InputRecord } from '../../../engine/ports';
import { attributesFrom, type CloudEvent, eventIn, toBinaryMessage } from '../../shared/cloud-event';
import { JSON_TYPE, mediaType } from '../../shared/payload';

type Values = Readonly<Record<string, string | undefined>>;

/** A message of a broker, in the words of no one client. */
export interface BrokerMessage {
  readonly body: Buffer;
  readonly headers: Iterable<readonly [name: string, value: string]>;
  /** If the broker has a field for it. Otherwise it is the header `content-type`. */
  readonly contentType?: string;
  /** The attributes of the event that wraps it, unless it is a CloudEvent. `id` and `source` say where it is. */
  readonly wrapper: Values & { readonly id: string; readonly source: string; readonly type: string };
  /** Attributes that its event gets in either case. */
  readonly extensions?: Values;
  /** Any other header becomes an attribute: this, and the letters and digits of its name in lower case. */
  readonly headerPrefix: string;
}

/** As the bindings for Kafka, HTTP and AMQP write them. */
const ATTRIBUTE_HEADER = /^(?:ce[_-]|cloudevents[_:])(.+)$/;
const TRACE_HEADERS = ['traceparent', 'tracestate'];
const PRINTABLE = /^[ -~]+$/;

/** A CloudEvent in either mode is passed on, and any other message becomes the data of one. */
export function recordOf(message: BrokerMessage): InputRecord {
  const { body, wrapper, headerPrefix } = message;
  const given: Record<string, string> = Object.create(null);
  const others: Record<string, string> = {};
  const asHeaders: Record<string, string> = {};
  const spellings: string[] = [];
  let { contentType } = message;
  for (const [header, value] of message.headers) {
    const name = header.toLowerCase();
    const attribute = ATTRIBUTE_HEADER.exec(name)?.[1];
    const plain = headerAttribute(headerPrefix, name);
    if (name === 'content-type') contentType ??= value;
    else if (TRACE_HEADERS.includes(name)) others[name] = value;
    else if (attribute === undefined) others[plain] = value;
    else asHeaders[plain] = given[attribute] = value;
    if (plain in others && plain !== headerPrefix + header) spellings.push(percentEncode(header, /[^\w.-]+/g));
  }
  if (spellings.length > 0) others[HEADER_NAMES_ATTRIBUTE] = spellings.join();
  const datacontenttype = [contentType, given.datacontenttype].find((type) => type && PRINTABLE.test(type));
  const extensions = attributesFrom({ ...others, ...message.extensions });
  const place = `${wrapper.id} of ${wrapper.source}`;
  const wrapped = (): CloudEvent => {
    const own = attributesFrom({ specversion: '1.0', ...wrapper, datacontenttype, ...asHeaders });
    return { attributes: { ...own, ...extensions }, body };
  };
  const isStructured = mediaType(datacontenttype ?? '').startsWith('application/cloudevents');
  if (!isStructured && given.specversion === undefined) return { event: wrapped(), place };
  try {
    const { headers } = toBinaryMessage({ attributes: attributesFrom({ ...given, datacontenttype }), body });
    const event = eventIn({ headers, body });
    if (event === undefined) throw new Error('it lacks an attribute');
    // The data of a structured event is JSON unless it says otherwise, whatever the source's `contentType` is.
    const implied = isStructured && { datacontenttype: JSON_TYPE };
    return { event: { attributes: { ...implied, ...event.attributes, ...extensions }, body: event.body }, place };
  } catch (error) {
    return { event: wrapped(), place, problem: `it is a malformed CloudEvent (${(error as Error).message})` };
  }
}
