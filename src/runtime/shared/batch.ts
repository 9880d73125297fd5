import { isAscii, isUtf8 } from 'node:buffer';
import { type CloudEvent, envelopeOf, fromEnvelope, type Message } from './cloud-event';
import { Refusal } from './refusal';
import { BATCH_TYPE, MAX_BATCH_EVENTS } from '../../contract/batch';
import { MAX_EVENT_BYTES } from '../../contract/dispatcher';
import { scanValue } from '../../rules/json-member';

/** As for a request with one event. Parsing a longer text could take all of a dispatcher's memory. */
const MAX_ENVELOPE_BYTES = 2 * MAX_EVENT_BYTES;
const OPENING = /^(?:\xEF\xBB\xBF)?[ \t\r\n]*\[[ \t\r\n]*/;
const CLOSING = /^\][ \t\r\n]*$/;

/**
 * Each event of a batch, or why it is refused. Throws a `Refusal` for a body that is no JSON array, or has too many events.
 * JSON data stays as it was written, and shares its memory with `body`.
 */
export function eventsInBatch(body: Buffer): (CloudEvent | Refusal)[] {
  if (!isUtf8(body)) throw malformed('it is not UTF-8');
  // With one character for each byte, an index into the text is one into the body.
  const text = body.toString('latin1');
  const isPlain = isAscii(body);
  const opening = OPENING.exec(text);
  if (opening === null) throw malformed('it does not start with "["');

  const events: (CloudEvent | Refusal)[] = [];
  let end = opening[0].length;
  for (let start = end, hasMore = text[end] !== ']'; hasMore; start = end + 1, hasMore = text[end] === ',') {
    if (events.length === MAX_BATCH_EVENTS) {
      throw new Refusal(413, `A batch holds at most ${MAX_BATCH_EVENTS} events. Send the rest in another request.`);
    }
    try {
      const scanned = scanValue(text, start, 'data');
      end = scanned.end;
      if (end - start > MAX_ENVELOPE_BYTES) {
        throw new Refusal(413, `The event is larger than ${MAX_EVENT_BYTES / 1024} KiB. Send a reference to its data.`);
      }
      const envelope = JSON.parse(isPlain ? text.slice(start, end) : body.toString('utf8', start, end));
      events.push(fromEnvelope(envelope, () => trimmed(body, ...scanned.member!)));
    } catch (error) {
      // Past invalid JSON, nothing tells where an event begins.
      if (error instanceof SyntaxError) throw malformed(`event ${events.length}: ${error.message}`);
      if (!(error instanceof Refusal)) throw error;
      events.push(error);
    }
  }
  if (!CLOSING.test(text.slice(end))) throw malformed('it does not end with "]"');
  return events;
}

export function toBatchMessage(events: readonly CloudEvent[]): Message {
  const pieces = events.flatMap((event, index) => [index === 0 ? '' : ',', ...envelopeOf(event)]);
  return { headers: { 'content-type': BATCH_TYPE }, body: join(['[', ...pieces, ']']) };
}

/** With no buffer for each piece. */
function join(pieces: readonly (string | Buffer)[]): Buffer {
  const body = Buffer.allocUnsafe(pieces.reduce((total, piece) => total + Buffer.byteLength(piece), 0));
  let length = 0;
  for (const piece of pieces) {
    length += typeof piece === 'string' ? body.write(piece, length) : piece.copy(body, length);
  }
  return body;
}

/** In valid JSON, only white space is as low as a space. */
function trimmed(body: Buffer, start: number, end: number): Buffer {
  while (body[start] <= 32) start++;
  while (body[end - 1] <= 32) end--;
  return body.subarray(start, end);
}

function malformed(cause: string): Refusal {
  return new Refusal(400, `The batch is not valid (${cause}). Send a JSON array of CloudEvents.`);
}
