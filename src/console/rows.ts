import { isUtf8 } from 'node:buffer';
import type { EventPage, EventRow, InvocationResult, LogRow } from './model';
import { stackOf } from '../rules/format-log';
import type { LogEntry } from '../rules/log-entry';
import type { QueuedEvent } from '../runner';

// How both backends cut what they have read down to what a page shows.

export const PAGE_LENGTH = 50;
export const LOG_TAIL = 2000;
export const MAX_ANSWER_BYTES = 1024 * 1024;
export const CALL_TIMEOUT_MS = 300_000;
const MAX_LISTED_EVENT_LENGTH = 64 * 1024;
const MAX_LOG_TEXT_LENGTH = 16 * 1024;

export function logRowOf({ level, message, fields }: LogEntry, time: string, origin?: string): LogRow {
  const stack = stackOf(fields);
  // A recording is a whole request, which `records` finds by its id.
  const recording = (fields.recording as { readonly id?: unknown } | null | undefined)?.id ?? fields.recording;
  const texts = Object.entries({ ...fields, recording, ...(stack !== undefined && { error: undefined }) })
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => [key, cut(typeof value === 'string' ? value : JSON.stringify(value))]);
  return { time, level, message: cut(message), fields: Object.fromEntries(texts), stack: stack && cut(stack), origin };
}

export function eventRowOf(event: QueuedEvent): EventRow {
  const { type, id } = JSON.parse(event.eventJson);
  return { ...event, type, eventId: id };
}

/** @param events With one more than a page holds, if there are more. */
export function pageOf(events: readonly QueuedEvent[]): EventPage {
  const listed = (event: QueuedEvent): EventRow => ({
    ...eventRowOf(event),
    eventJson: event.state === 'dead' ? undefined : event.eventJson.slice(0, MAX_LISTED_EVENT_LENGTH),
    isCut: event.eventJson.length > MAX_LISTED_EVENT_LENGTH,
  });
  const next = events.length > PAGE_LENGTH ? events[PAGE_LENGTH - 1].id : undefined;
  return { events: events.slice(0, PAGE_LENGTH).map(listed), next };
}

export function bodyOf(chunks: readonly Uint8Array[]): Pick<InvocationResult, 'text' | 'bytes' | 'isCut'> {
  const all = Buffer.concat(chunks);
  const body = all.subarray(0, MAX_ANSWER_BYTES);
  const isCut = all.length > body.length;
  // The cut may have split a character.
  const isText = !body.includes(0) && (isCut || isUtf8(body));
  return { text: isText ? body.toString() : undefined, bytes: body.length, isCut };
}

function cut(text: string): string {
  const left = text.length - MAX_LOG_TEXT_LENGTH;
  return left > 0 ? `${text.slice(0, MAX_LOG_TEXT_LENGTH)}… (${left} more characters)` : text;
}
