import { bodyField, isText } from './body';
import { bytesOf } from './parse';
import { CONNECTION_HEADERS } from './request';
import type { Recording, ReplayDifference, ReplayResponse } from './types';
import { PARTIAL_STATUS } from '../../contract/batch';
import { REDACTED, RecordedBody } from '../../contract/recording';
import type { PodResponse } from '../../kube/client/pod-request';
import { at, parseJson } from '../../kube/objects/object';
import { linePatch } from '../../release/plan/display/line-patch';
import { redactBody } from '../../rules/body-redaction';
import { Redaction } from '../../rules/redaction';

/** They are new in every answer. */
const EVER_NEW_HEADERS = ['date', 'ce-id', 'ce-time'];

/** An answer in the form of a recorded one. */
export function responseOf(answer: PodResponse, { response }: Recording, durationMs: number): ReplayResponse {
  const headers = Object.entries(answer.headers)
    .filter(([name]) => !CONNECTION_HEADERS.includes(name))
    .map(([name, value]) => [name, response.redactedHeaders?.includes(name) ? REDACTED : [value].flat().join(', ')]);
  const names = response.body?.redactedFields?.map((name) => name.toLowerCase());
  const type = String(answer.headers['content-type'] ?? '');
  const body = names ? redactBody(new Redaction({ names }), answer.body, type, new Set()) : answer.body;
  const field = bodyField(body).body;
  const shown = field && { body: { ...field, size: answer.body.length } };
  return { status: answer.status, headers: Object.fromEntries(headers), ...shown, durationMs };
}

export function differencesOf(recording: Recording, now: ReplayResponse): ReplayDifference[] {
  const then = recording.response;
  const names = [...new Set([...Object.keys(then.headers), ...Object.keys(now.headers)])].sort();
  const recorded = (name: string): unknown =>
    then.redactedHeaders?.includes(name) ? REDACTED : at(then.headers, name);
  return [
    ...[
      { path: 'status', before: then.status, after: now.status },
      ...names
        .filter((name) => !EVER_NEW_HEADERS.includes(name) && !CONNECTION_HEADERS.includes(name))
        .map((name) => ({ path: `headers.${name}`, before: recorded(name), after: at(now.headers, name) })),
    ].filter(({ before, after }) => before !== after),
    ...bodyDifference(recording, now.body),
  ];
}

function bodyDifference({ response, callId }: Recording, body: RecordedBody | undefined): ReplayDifference[] {
  const before = bytesOf(response.body);
  const answer = withCallId(bytesOf(body), callId);
  const whole = response.status === PARTIAL_STATUS ? withRecordedReply(answer, before) : answer;
  const isCut = response.body?.truncated === true || response.incomplete === true;
  const after = isCut ? whole.subarray(0, before.length) : whole;
  const size = response.body?.size ?? 0;
  // A credential need not have the length of the one before.
  if (before.equals(after) && (size === whole.length || response.body?.redactedFields)) return [];

  const difference = { path: 'body', before: size, after: body?.size ?? 0 };
  if (!isText(before) || !isText(whole)) return [difference];
  const texts = [before, after].map((bytes) => `${bytes}\n`);
  const patch = linePatch(indented(texts[0]), indented(texts[1])) || linePatch(texts[0], texts[1]);
  return [{ ...difference, ...(patch && { patch }) }];
}

/** The runtime's own errors name their call, which would make any two of them differ. */
function withCallId(body: Buffer, callId: string | undefined): Buffer {
  const text = body.toString();
  const { error } = Object(parseJson(text)) as { error?: unknown };
  const isRefusal = callId !== undefined && /^\{"error":"(?:[^"\\]|\\.)*","callId":"[^"]*"\}$/.test(text);
  return isRefusal ? Buffer.from(JSON.stringify({ error, callId })) : body;
}

/** The answer to a batch in which some events failed has the ever new headers of its reply in its body. */
function withRecordedReply(body: Buffer, recorded: Buffer): Buffer {
  let text = body.toString('latin1');
  for (const name of ['id', 'time']) {
    const attribute = new RegExp(`(?<=,"reply":\\{)([^{]*?"${name}":)"[^"]*"`);
    const then = attribute.exec(recorded.toString('latin1'));
    if (then) text = text.replace(attribute, (_, start: string) => start + then[0].slice(then[1].length));
  }
  return Buffer.from(text, 'latin1');
}

/** JSON comes on one line, where a difference is hard to find. */
function indented(text: string): string {
  const value = parseJson(text);
  if (typeof value !== 'object' || value === null) return text;
  // Printing it again would round a large number, and so could hide or garble what differs.
  return /\d{16}/.test(text) ? text : `${JSON.stringify(value, undefined, 2)}\n`;
}
