import type { Recording } from './types';
import { RECORDING_MESSAGE, RECORDING_VERSION, RecordedBody } from '../../contract/recording';
import { RunnerError } from '../../kube/errors';
import { at, isMapping, parseJson } from '../../kube/objects/object';

/** The recording in a line of a log, which may start with a time or a pod's name. A handler can print anything. */
export function parseLine(line: string): Recording | undefined {
  if (!line.includes(RECORDING_MESSAGE)) return undefined;
  const entry = parseJson(line.slice(line.indexOf('{')));
  // As `logs -o json` prints it.
  const text = at(entry, 'text');
  if (typeof text === 'string') return parseLine(text);
  const [recording, callId] = [at(entry, 'recording'), at(entry, 'callId')];
  if (at(entry, 'message') !== RECORDING_MESSAGE || !isRecording(recording)) return undefined;
  return { ...recording, ...(typeof callId === 'string' && { callId }) };
}

/** The recordings in what `records -o json` or `logs` has printed. */
export function parseSaved(text: string): Recording[] {
  const whole = parseJson(text);
  const listed = [at(whole, 'recordings') ?? whole].flat().filter(isRecording);
  return listed.length > 0 ? listed : text.split('\n').flatMap((line) => parseLine(line) ?? []);
}

export function bytesOf(body: RecordedBody | undefined): Buffer {
  if (!body) return Buffer.alloc(0);
  return 'text' in body ? Buffer.from(body.text) : Buffer.from(body.base64, 'base64');
}

function isRecording(value: unknown): value is Recording {
  const version = at(value, 'version');
  if (typeof version === 'number' && version > RECORDING_VERSION && isMapping(at(value, 'request'))) {
    throw new RunnerError(
      'record',
      `A recording has version ${version}, and this version reads up to ${RECORDING_VERSION}. Upgrade cdk8s-fn.`,
    );
  }
  const [request, response] = [at(value, 'request'), at(value, 'response')];
  return (
    version === RECORDING_VERSION &&
    [at(value, 'id'), at(value, 'time'), at(value, 'function'), at(value, 'trigger') ?? ''].every(isText) &&
    [at(request, 'method'), at(request, 'url')].every(isText) &&
    [at(value, 'durationMs'), at(response, 'status')].every(Number.isFinite) &&
    [request, response].every(isMessage)
  );
}

function isMessage(message: unknown): boolean {
  const [headers, body] = [at(message, 'headers'), at(message, 'body')];
  const lists = [at(message, 'redactedHeaders'), at(message, 'redactedQuery'), at(body, 'redactedFields')];
  return (
    isMapping(headers) &&
    Object.values(headers).every(isText) &&
    lists.every((names = []) => Array.isArray(names) && names.every(isText)) &&
    (body === undefined || (isMapping(body) && isText('text' in body ? body.text : body.base64)))
  );
}

function isText(value: unknown): boolean {
  return typeof value === 'string';
}
