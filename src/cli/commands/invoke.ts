import { existsSync } from 'node:fs';
import { Command, Option } from 'commander';
import picocolors from 'picocolors';
import { bodyField } from '../../operate/replay/body';
import { readableLine } from '../../rules/format-log';
import { printable } from '../../rules/printable';
import type { CallHead, CallResult, InvokeOptions, JobResult } from '../../runner';
import { BodyPrinter } from '../body-printer';
import { ReleaseFlags, collect, namespaceCommand, timeoutOption } from '../flags';
import { parseHeaders } from '../headers';
import { readBytes, readStdin } from '../input';
import { Invocation } from '../invocation';
import { assertNotBrokenJson } from '../json-body';
import { hasColor } from '../terminal';
import { UsageError } from '../usage-error';

interface InvokeFlags extends ReleaseFlags {
  readonly data?: string;
  readonly file?: string;
  readonly method?: string;
  readonly path?: string;
  readonly header?: readonly string[];
  readonly trigger?: string;
  readonly type?: string;
  readonly source?: string;
  readonly id?: string;
  readonly include?: boolean;
  readonly wait: boolean;
  /** In milliseconds. */
  readonly timeout: number;
}

const MAX_BODY_MIB = 512;

export function invokeCommand(): Command {
  return namespaceCommand('invoke', 'Call a function, send an event, or run a job now. Needs no Ingress.')
    .argument('<name>', 'a function, job function, schedule, channel, broker or sequence')
    .option('-i, --include', "print the answer's status and headers, to stderr")
    .option('--no-wait', 'do not wait for a Job to finish')
    .addOption(timeoutOption('how long to wait for the answer or the Job'))
    .optionsGroup('Request:')
    .addOption(
      new Option('-d, --data <text>', 'the body (default: stdin, unless that is a terminal)').conflicts('file'),
    )
    .option('-f, --file <path>', 'a file to send as the body, or - for stdin')
    .option('-X, --method <method>', 'the method (default: POST with a body or an event, else GET)')
    .option('--path <path>', 'the path and the query')
    .option('-H, --header <header>', 'a header, as "Name: value" (repeatable)', collect)
    .option('--trigger <name>', 'call the function through the route of this HTTP trigger, or run the job as it does')
    .optionsGroup('Event:')
    .option('--type <type>', 'send the body as a CloudEvent of this type')
    .option('--source <source>', "the event's source (default: /cdk8s-fn/invoke)")
    .option('--id <id>', "the event's id (default: a random one)")
    .action(Invocation.action(invoke));
}

async function invoke(invocation: Invocation, flags: InvokeFlags, operands: unknown[]): Promise<number> {
  const { terminal, signal } = invocation;
  const [name] = operands as [string];
  const { method, path, trigger, wait, timeout: timeoutMs } = flags;
  const request = { name, method, path, trigger, headers: parseHeaders(flags.header), event: eventOf(flags) };
  invocation.stopQuietly();
  const [cluster, where] = await invocation.openNamespace({ writes: true });
  const body = await bodyOf(invocation, flags);
  if (body !== undefined && !Object.keys(request.headers ?? {}).some((header) => /^content-type$/i.test(header))) {
    assertNotBrokenJson(Buffer.from(body), flags.file === '-' ? undefined : flags.file);
  }
  const { STATUS_CODES } = await import('node:http');
  const statusLineOf = ({ status }: CallHead): string => `${status} ${STATUS_CODES[status] ?? ''}`.trim();

  const isJson = flags.output === 'json';
  const logStream = isJson ? process.stderr : process.stdout;
  const printer = new BodyPrinter(terminal);
  let head: CallHead | undefined;
  const result = await invocation.runner
    .invoke(cluster, {
      ...where,
      ...{ ...request, body, wait, timeoutMs },
      // An answer may stream for ever, and so would outlast a reader such as `head`.
      signal: AbortSignal.any([signal, printer.unread]),
      onHead: (arrived) => {
        head = arrived;
        if (flags.include) terminal.info([statusLineOf(head), ...headerLinesOf(head)].join('\n'));
      },
      onData: isJson ? undefined : (chunk) => printer.write(chunk),
      onLog: ({ text }) => terminal.result(jobLine(text, logStream), logStream),
    })
    .catch((error: unknown): CallResult => {
      if (!head || !printer.unread.aborted) throw error;
      return { kind: 'call', ...head, body: Buffer.of() };
    })
    .finally(() => printer.end());

  if (isJson) terminal.json(result.kind === 'call' ? withJsonBody(result) : result);
  const summary =
    result.kind === 'job'
      ? summaryOf(result)
      : `"${name}" answered ${statusLineOf(result)}${result.eventId ? ` to the event ${result.eventId}` : ''}.`;
  if (!result.ok) terminal.error(summary);
  else if (!isJson && printer.bytes === 0) terminal.info(summary);
  return result.ok ? 0 : 1;
}

/** Readable on a terminal, and otherwise as it was written. */
function jobLine(text: string, stream: NodeJS.WriteStream): string {
  if (!stream.isTTY) return printable(text);
  return readableLine(picocolors.createColors(hasColor(stream)), text, ['callId', 'eventId']);
}

function eventOf({ type, source, id }: InvokeFlags): InvokeOptions['event'] {
  if (type !== undefined) return { type, source, id };
  if ((source ?? id) !== undefined) throw new UsageError('--source and --id are for an event. Give its --type too.');
  return undefined;
}

async function bodyOf(
  { terminal, signal }: Invocation,
  { data, file, timeout }: InvokeFlags,
): Promise<InvokeOptions['body']> {
  if (data?.startsWith('@') && existsSync(data.slice(1))) {
    terminal.warning(`-d sends the text "${data}" itself. To send the file, use -f ${data.slice(1)}.`);
  }
  if (file !== undefined) return readBytes(file, MAX_BODY_MIB, signal);
  if (data !== undefined || process.stdin.isTTY) return data;
  const deadline = AbortSignal.timeout(Math.ceil(timeout));
  const fix = "Pass -d '' for no body.";
  const waiting = (): void => terminal.info(`Reading the body from stdin. ${fix}`);
  return readStdin(MAX_BODY_MIB, AbortSignal.any([signal, deadline]), waiting).catch((error: unknown) => {
    throw deadline.aborted
      ? new UsageError(`stdin did not end in ${timeout / 1000} s, so nothing was sent. ${fix}`)
      : error;
  });
}

function withJsonBody({ body, ...result }: CallResult): object {
  return { ...result, ...bodyField(Buffer.from(body)) };
}

function headerLinesOf({ headers }: CallHead): string[] {
  return Object.entries(headers).flatMap(([name, values]) => [values].flat().map((value) => `${name}: ${value}`));
}

function summaryOf({ job, status, reason }: JobResult): string {
  return `The Job ${job} ${status === 'running' ? 'is running' : status}${reason ? `: ${reason.replace(/\.$/, '')}` : ''}.`;
}
