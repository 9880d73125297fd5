import type { Command } from 'commander';
import { ATTEMPT_HEADER, BATCH_TYPE } from '../../contract/batch';
import { REDACTED } from '../../contract/recording';
import type { Recording } from '../../runner';
import { ReleaseFlags, countOf, namespaceCommand, parseTail, parseTime } from '../flags';
import { Invocation } from '../invocation';
import { formatTable } from '../table';

interface RecordsFlags extends ReleaseFlags {
  readonly since?: Date;
  readonly until?: Date;
  readonly status?: readonly string[];
  readonly trigger?: string;
  readonly tail?: number;
}

const HEADINGS = ['ID', 'TIME', 'TRIGGER', 'STATUS', 'TOOK', 'REQUEST', 'NOTE'];
const MAX_REQUEST_LENGTH = 60;

export function recordsCommand(): Command {
  return namespaceCommand('records', 'List the calls that a function has recorded.')
    .argument('<name>', 'a function with the prop `recording`')
    .option('--since <time>', 'leave out calls before this: an age such as 10m, or a time in ISO 8601', parseTime)
    .option('--until <time>', 'leave out calls after this', parseTime)
    .option('--status <codes>', 'only these statuses, such as 404,5xx (repeatable)', collectStatuses)
    .option('--trigger <name>', 'only the calls of this HTTP trigger or schedule')
    .option('--tail <count>', 'only this many of the newest', parseTail)
    .action(Invocation.action(records));
}

async function records(invocation: Invocation, flags: RecordsFlags, [name]: unknown[]): Promise<number> {
  const [cluster, where] = await invocation.openNamespace();
  const { since, until, status: statuses, trigger } = flags;
  const tail = countOf(flags.tail);
  const options = { ...where, name: name as string, since, until, statuses, trigger, tail };
  const recordings = await invocation.runner.records(cluster, options);
  if (recordings.length === 0 && flags.output === 'text') {
    invocation.terminal.info(
      'No recordings were found. They are in the logs of the pods that run now, and go with them.',
    );
  } else {
    invocation.print({ recordings }, () => formatTable([HEADINGS, ...recordings.map(rowOf)]));
  }
  return 0;
}

export function describeRequest({ request: { method, url, headers } }: Recording): string {
  const attempts = headers['content-type'] === BATCH_TYPE ? headers[ATTEMPT_HEADER]?.split(',') : undefined;
  const event = attempts ? `batch of ${attempts.length}` : headers['ce-type'] && `event ${headers['ce-type']}`;
  const text = event ?? `${method} ${url}`;
  return text.length > MAX_REQUEST_LENGTH ? `${text.slice(0, MAX_REQUEST_LENGTH - 3)}...` : text;
}

function rowOf(recording: Recording): string[] {
  const { id, time, trigger = '-', durationMs, request, response } = recording;
  const notes = [
    (request.redactedHeaders || request.body?.redactedFields || request.url.includes(REDACTED)) && 'redacted',
    request.body?.truncated && 'request truncated',
    response.body?.truncated && 'answer truncated',
    response.incomplete && 'broke off',
  ];
  return [
    id,
    time.replace(/\.\d+Z$/, 'Z'),
    trigger,
    String(response.status),
    `${Math.round(durationMs)} ms`,
    describeRequest(recording),
    notes.filter(Boolean).join(', '),
  ];
}

function collectStatuses(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...text.split(',')];
}
