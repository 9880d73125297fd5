import { isUtf8 } from 'node:buffer';
import { existsSync } from 'node:fs';
import { Command, Option } from 'commander';
import type { CallResult, InvokeOptions, JobResult, LogLine } from '../../runner';
import { printable } from '../../runner/text/printable';
import { BodyPrinter } from '../body-printer';
import { ReleaseFlags, collect, namespaceCommand, timeoutOption } from '../flags';
import { readBytes } from '../input';
import { Invocation } from '../invocation';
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
/** After this long, an open pipe may be one that nobody means to write to. */
const STDIN_HINT_MS = 2000;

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
    .option('--trigger <name>', 'call it as this HTTP trigger does, with its route and parameters')
    .optionsGroup('Event:')
    .option('--type <type>', 'send the body as a CloudEvent of this type')
    .option('--source <source>', 'its source (default: /cdk8s-fn/invoke)')
    .option('--id <id>', 'its id (default: a random one)')
    .action(Invocation.action(invoke));
}

async function invoke(invocation: Invocation, flags: InvokeFlags, [name]: unknown[]): Promise<number> {
  const { terminal } = invocation;
  const { method, path, trigger, wait, timeout: timeoutMs } = flags;
  const request = { name: name as string, method, path, trigger, headers: headersOf(flags), event: eventOf(flags) };
  invocation.stopQuietly();
  const [cluster, where] = await invocation.openNamespace({ writes: true });
  const body = await bodyOf(invocation, flags);

  const isJson = flags.output === 'json';
  const printer = new BodyPrinter(terminal);
  const onLog = ({ text }: LogLine): void => terminal.result(printable(text), isJson ? process.stderr : process.stdout);
  const onData = isJson || flags.include ? undefined : (chunk: Uint8Array) => printer.write(chunk);
  const result = await invocation.runner
    .invoke(cluster, { ...where, ...request, body, wait, timeoutMs, onData, onLog })
    .finally(() => printer.end());

  if (isJson) terminal.json(result.kind === 'call' ? withTextBody(result) : result);
  if (result.kind === 'call' && flags.include) terminal.info(await headOf(result));
  if (result.kind === 'call' && flags.include && !isJson) printer.print(result.body);
  const summary = result.kind === 'job' ? summaryOf(result) : await answerOf(request.name, result);
  if (!result.ok) terminal.error(summary);
  else if (!isJson && printer.bytes === 0) terminal.info(summary);
  return result.ok ? 0 : 1;
}

function headersOf({ header = [] }: InvokeFlags): InvokeOptions['headers'] {
  const headers = new Map<string, string[]>();
  for (const line of header) {
    const [, name, value] = /^([^:]+):(.*)$/s.exec(line) ?? [];
    // The line is not repeated, as it may hold a credential.
    if (name === undefined) throw new UsageError('Give each header with a colon, as in -H "Name: value".');
    headers.set(name, [...(headers.get(name) ?? []), value.trim()]);
  }
  return Object.fromEntries(headers);
}

function eventOf({ type, source, id }: InvokeFlags): InvokeOptions['event'] {
  if (type !== undefined) return { type, source, id };
  if ((source ?? id) !== undefined) throw new UsageError('--source and --id are for an event. Give its --type too.');
  return undefined;
}

async function bodyOf({ terminal, signal }: Invocation, { data, file }: InvokeFlags): Promise<InvokeOptions['body']> {
  if (data?.startsWith('@') && existsSync(data.slice(1))) {
    terminal.warning(`-d sends the text "${data}" itself. To send the file, use -f ${data.slice(1)}.`);
  }
  if (file !== undefined) return readBytes(file, MAX_BODY_MIB, signal);
  if (data !== undefined || process.stdin.isTTY) return data;
  const hint = setTimeout(() => terminal.info("Reading the body from stdin. Pass -d '' for none."), STDIN_HINT_MS);
  return readBytes('-', MAX_BODY_MIB, signal).finally(() => clearTimeout(hint));
}

function withTextBody({ body, ...result }: CallResult): object {
  const bytes = Buffer.from(body);
  return { ...result, ...(isUtf8(bytes) ? { body: bytes.toString() } : { bodyBase64: bytes.toString('base64') }) };
}

async function statusLineOf({ status }: CallResult): Promise<string> {
  const { STATUS_CODES } = await import('node:http');
  return `${status} ${STATUS_CODES[status] ?? ''}`.trim();
}

async function headOf(result: CallResult): Promise<string> {
  const lines = Object.entries(result.headers).flatMap(([name, values]) =>
    [values].flat().map((value) => `${name}: ${value}`),
  );
  return [await statusLineOf(result), ...lines].join('\n');
}

async function answerOf(name: string, result: CallResult): Promise<string> {
  return `"${name}" answered ${await statusLineOf(result)}${result.eventId ? ` to the event ${result.eventId}` : ''}.`;
}

function summaryOf({ job, status, reason }: JobResult): string {
  return `The Job ${job} ${status === 'running' ? 'is running' : status}${reason ? `: ${reason.replace(/\.$/, '')}` : ''}.`;
}
