import type { Command } from 'commander';
import picocolors from 'picocolors';
import { describeRequest } from './records';
import { printable } from '../../rules/printable';
import type { ReplayDifference, ReplayOutcome, ReplayPlan } from '../../runner';
import { ReleaseFlags, collect, namespaceCommand, timeoutOption } from '../flags';
import { parseHeaders } from '../headers';
import { readBytes, readText } from '../input';
import { Invocation } from '../invocation';
import { hasColor } from '../terminal';
import { UsageError } from '../usage-error';

interface ReplayFlags extends ReleaseFlags {
  readonly file?: string;
  readonly to?: string;
  readonly url?: string;
  readonly header?: readonly string[];
  readonly query?: readonly string[];
  readonly path?: string;
  readonly body?: string;
  readonly allowTruncated?: boolean;
  readonly allowRedacted?: boolean;
  readonly yes?: boolean;
  /** In milliseconds. */
  readonly timeout: number;
}

const MAX_FILE_MIB = 256;

export function replayCommand(): Command {
  return namespaceCommand('replay', 'Send a recorded request again, and show how the answer differs.')
    .argument('<id>', 'an id that "records" shows, or the start of one')
    .option(
      '-f, --file <path>',
      'find the recording in this saved output of "records -o json" or "logs", or - for stdin',
    )
    .option('--to <name>', 'send the request to another function')
    .option('--url <address>', 'send the request to the local "dev" at this address, and not to the cluster')
    .option('-H, --header <header>', 'set a header, such as a redacted one, as "Name: value" (repeatable)', collect)
    .option('--query <parameter>', 'set a query parameter, as name=value (repeatable)', collect)
    .option('--path <path>', 'send the request to this path, in place of the recorded one')
    .option('--body <path>', 'send this file, or -, in place of the recorded body')
    .option('--allow-truncated', 'send a body of which only the start was recorded')
    .option('--allow-redacted', 'send a path or a body with REDACTED in the place of a credential')
    .addOption(timeoutOption('how long the answer may take'))
    .option('-y, --yes', 'do not ask before running the handler again (needed without a terminal)')
    .action(Invocation.action(replay));
}

async function replay(invocation: Invocation, flags: ReplayFlags, [id]: unknown[]): Promise<number> {
  const { runner, terminal, signal } = invocation;
  const { file, url, to, yes, path, allowTruncated, allowRedacted } = flags;
  if (file === '-' && flags.body === '-') throw new UsageError('Only one of -f and --body can be "-".');
  if (!yes && (!terminal.isInteractive || [file, flags.body].includes('-'))) {
    throw new UsageError(
      'A replay runs the handler again, side effects included, and there is no terminal on which to confirm that. Pass --yes.',
    );
  }
  const [headers, query] = [parseHeaders(flags.header), parseQuery(flags.query)];
  const saved = file === undefined ? undefined : await readText(file, MAX_FILE_MIB, signal);
  const body = flags.body === undefined ? undefined : await readBytes(flags.body, MAX_FILE_MIB, signal);
  const [cluster, where] =
    file !== undefined && url !== undefined
      ? [undefined, { signal, onEvent: terminal.show }]
      : await invocation.openNamespace({ writes: url === undefined });

  const outcome = await runner.replay(cluster, {
    ...where,
    ...{ id: id as string, saved, to, url, headers, query, body, allowTruncated },
    ...{ path, allowRedacted },
    timeoutMs: flags.timeout,
    confirm: (plan) => {
      terminal.info(describePlan(plan, cluster?.context));
      return yes === true || terminal.confirm('This runs the handler again, side effects included. Send it?', signal);
    },
  });
  invocation.print(outcome, () => describeOutcome(outcome));
  return outcome.response && outcome.response.status < 400 ? 0 : 1;
}

/** A text that does not fit is not shown, as it may be a credential. */
function parseQuery(texts: readonly string[] = []): Record<string, string> {
  return Object.fromEntries(
    texts.map((text) => {
      const match = /^([^=]+)=(.*)$/s.exec(text);
      if (!match) throw new UsageError('Give each query parameter as --query name=value.');
      return [match[1], match[2]];
    }),
  );
}

function describePlan({ recording, function: name, namespace, url }: ReplayPlan, context?: string): string {
  const destination = url ?? `the function "${name}" in namespace "${namespace}", on context "${context}"`;
  return `Recording ${recording.id}, ${describeRequest(recording)} of ${recording.time}, goes to ${destination}.`;
}

function describeOutcome({ status, response, differences }: ReplayOutcome): string {
  if (!response) return 'Nothing was sent.';
  const summary = `status ${response.status}, ${response.body?.size ?? 0} bytes`;
  if (status === 'same') return `The answer is the same: ${summary}.`;
  const { red, green } = picocolors.createColors(hasColor(process.stdout));
  const lines = differences.flatMap(({ patch, ...difference }) => [
    printable(describeDifference(difference)),
    ...printable(patch ?? '')
      .split('\n')
      .filter(Boolean)
      .map((line) => `    ${line.startsWith('+') ? green(line) : line.startsWith('-') ? red(line) : line}`),
  ]);
  return [...lines, '', `The answer differs: ${summary}.`].join('\n');
}

function describeDifference({ path, before, after }: ReplayDifference): string {
  if (path === 'body') return `~ body: ${before} bytes -> ${after} bytes`;
  if (before === undefined) return `+ ${path}: ${JSON.stringify(after)}`;
  if (after === undefined) return `- ${path}: ${JSON.stringify(before)}`;
  return `~ ${path}: ${JSON.stringify(before)} -> ${JSON.stringify(after)}`;
}
