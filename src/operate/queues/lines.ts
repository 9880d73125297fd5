import { createHash } from 'node:crypto';
import { EVENT_STATES, type QueuedEvent } from '../../contract/dispatcher';
import { sizeRefusal } from '../../engine/intake';
import { isMapping, parseJson } from '../../kube/objects/object';
import { memberText } from '../../rules/json-member';
import { printable } from '../../rules/printable';
import { jsonWithEvent } from '../../rules/queues';
import { compareText } from '../../rules/text';
import { type CloudEvent, parseEvent } from '../../runtime/shared/cloud-event';
import { type ExportedRun, runIn } from '../runs/export-runs';

// The format of an export. Users keep such files, so every later release must read it.

export interface ExportedEvent extends QueuedEvent {
  /** That of its JetStream. */
  readonly namespace?: string;
}

/** The dispatcher writes the attributes, which are all strings, and then this. */
const DATA = ',"data":';
const HINT = 'Import what "cdk8s-fn queues export" wrote.';

export function toLine({ eventJson, ...fields }: ExportedEvent): string {
  return `${printable(jsonWithEvent(fields, onOneLine(eventJson)))}\n`;
}

/** Throws an error whose message says what is wrong with the line. It never quotes the event's data. */
export function fromLine(line: string): ExportedEvent | ExportedRun {
  const fields = parseJson(line);
  if (!isMapping(fields)) {
    throw new Error(
      'This is not one whole JSON object. Each event needs a line of its own, and the file may be cut short.',
    );
  }
  if ('run' in fields) return runIn(fields);
  const { id, trigger, namespace, state, time, due, attempts = 0, status, reason, event } = fields;
  const isText = (value: unknown): boolean => typeof value === 'string' && value !== '';
  const isTime = (value: unknown): boolean => isText(value) && !Number.isNaN(Date.parse(value as string));
  const isCount = (value: unknown): boolean => Number.isSafeInteger(value) && (value as number) >= 0;
  const checks = [
    ['event', isMapping(event), 'a CloudEvent'],
    ['id', isText(id), 'a text'],
    ['trigger', isText(trigger), 'a name'],
    ['state', EVENT_STATES.some((one) => one === state), `one of ${EVENT_STATES.join(', ')}`],
    ['time', isTime(time), 'a time in ISO 8601'],
    ['due', state !== 'delayed' || isTime(due), 'a time in ISO 8601'],
    ['attempts', isCount(attempts), 'a whole number'],
    ['status', status === undefined || isCount(status), 'a whole number'],
    ['reason', reason === undefined || typeof reason === 'string', 'a text'],
  ] as const;
  const failed = checks.find(([, holds]) => !holds);
  if (failed) throw new Error(`"${failed[0]}" must be ${failed[2]}. ${HINT}`);
  const eventJson = memberText(line, 'event')!;
  const refusal = sizeRefusal(parseEvent(eventJson));
  if (refusal) throw refusal;
  return { id, trigger, namespace, state, time, due, attempts, status, reason, eventJson } as ExportedEvent;
}

/** The same for two texts of one event. */
export function fingerprintOf({ eventJson }: QueuedEvent): string {
  const { attributes, body }: CloudEvent = parseEvent(eventJson);
  const sorted = Object.entries(attributes).sort(([a], [b]) => compareText(a, b));
  return createHash('sha256').update(JSON.stringify(sorted)).update(body).digest().toString('latin1', 0, 16);
}

/** JSON data goes as base64 if a line would not keep its bytes, as with a line break in it or a space around it. */
function onOneLine(eventJson: string): string {
  const start = eventJson.indexOf(DATA);
  if (start < 0) return eventJson;
  const data = eventJson.slice(start + DATA.length, -1);
  if (data === data.trim() && !data.includes('\n') && data === printable(data) && data !== 'null') return eventJson;
  const { datacontenttype = 'application/json' } = JSON.parse(`${eventJson.slice(0, start)}}`);
  // Other text is a JSON string, which the dispatcher wrote, and whose escapes are undone on import.
  if (/^text\/(?![^;]*json *(;|$))/i.test(datacontenttype)) return eventJson;
  return `${eventJson.slice(0, start)},"data_base64":"${Buffer.from(data).toString('base64')}"}`;
}
