import { Command, Option } from 'commander';
import picocolors from 'picocolors';
import { readableLine } from '../../rules/format-log';
import { printable } from '../../rules/printable';
import type { LogLine } from '../../runner';
import { ReleaseFlags, countOf, namespaceCommand, parseTail, parseTime } from '../flags';
import { Invocation } from '../invocation';
import { hasColor } from '../terminal';

interface LogsFlags extends ReleaseFlags {
  readonly all?: boolean;
  readonly call?: string;
  readonly trace?: string;
  readonly follow?: boolean;
  readonly since?: Date;
  readonly tail?: number;
  readonly previous?: boolean;
  readonly timestamps?: boolean;
  readonly prefix?: boolean;
  readonly pretty?: boolean;
}

export function logsCommand(): Command {
  return namespaceCommand('logs', "Print the merged logs of a function's pods, or of the whole app.")
    .argument('[name]', "a function, a job function, a schedule, a dispatcher, a waker or a connector's trigger")
    .option('--all', 'merge every function, job function, schedule and dispatcher')
    .option('--call <id>', 'print only the lines of this call or event (without a name: from --all)')
    .option('--trace <id>', 'print only the lines of this trace (without a name: from --all)')
    .option('-f, --follow', 'go on printing, across restarts and rollouts')
    .option('--since <time>', 'leave out lines before this: an age such as 10m, or a time in ISO 8601', parseTime)
    .option('--tail <lines>', 'start this many lines from the end (default: all)', parseTail)
    .addOption(new Option('-p, --previous', 'print what was written before the last restart').conflicts('follow'))
    .option('--timestamps', 'start each line with its time')
    .option('--prefix', 'start each line with its pod (default: on a terminal)')
    .option('--no-prefix', 'never start a line with its pod')
    .option('--pretty', 'print readable lines in place of JSON (default: on a terminal)')
    .option('--no-pretty', 'print the lines as they were written')
    .action(Invocation.action(logs));
}

async function logs(invocation: Invocation, flags: LogsFlags, [name]: unknown[]): Promise<number> {
  invocation.stopQuietly();
  const [cluster, where] = await invocation.openNamespace();
  const format = flags.output === 'json' ? (line: LogLine) => printable(JSON.stringify(line)) : formatterOf(flags);
  const { all, call, trace, follow, since, previous } = flags;
  const tail = countOf(flags.tail);
  const options = { ...where, name: name as string | undefined, all, call, trace, follow, since, tail, previous };
  for await (const line of invocation.runner.logs(cluster, options)) {
    if (!(await invocation.terminal.stream(`${format(line)}\n`))) break;
  }
  return 0;
}

function formatterOf(flags: LogsFlags): (line: LogLine) => string {
  const { timestamps, prefix = process.stdout.isTTY, pretty = process.stdout.isTTY } = flags;
  const colors = picocolors.createColors(hasColor(process.stdout));
  const hidden = flags.trace === undefined ? [] : ['traceId'];
  return (line) => {
    // Among many functions a name is easier to scan than a pod. Whoever asks for a prefix gets the pod, as ever.
    const origin = flags.prefix ? line.pod : (line.function ?? line.pod);
    const time = timestamps ? line.time : pretty && localTimeOf(new Date(line.time));
    const start = [prefix && `[${printable(origin)}]`, time].filter((part): part is string => Boolean(part));
    if (pretty) start.reverse();
    return [
      ...start.map((part) => colors.dim(part)),
      pretty ? readableLine(colors, line.text, hidden) : printable(line.text),
    ].join(' ');
  };
}

/** `14:30:05.120`, after the day if that is not today. */
function localTimeOf(time: Date): string {
  const local = new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString();
  const isToday = time.toDateString() === new Date().toDateString();
  return local.slice(isToday ? 11 : 0, -1).replace('T', ' ');
}
