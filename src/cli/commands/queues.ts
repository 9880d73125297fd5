import { Command, InvalidArgumentError, Option } from 'commander';
import { EVENT_STATES } from '../../contract/dispatcher';
import { jsonWithEvent } from '../../rules/queues';
import type { EventState, QueueResult, QueueSummary, QueuedEvent } from '../../runner';
import { ReleaseFlags, addYesFlag, namespaceCommand, parseCount } from '../flags';
import { ageOf, describeBlocked, holdsOn } from '../format-status';
import { Invocation } from '../invocation';
import { formatTable } from '../table';
import { UsageError } from '../usage-error';

interface Flags extends ReleaseFlags {
  readonly jetstream?: string;
  readonly state?: readonly EventState[];
  readonly limit?: number;
  readonly after?: string;
  readonly trigger?: string;
  readonly to?: string;
  readonly yes?: boolean;
}

const TRIGGER = 'a trigger, or a step as SEQUENCE/N';

export function queuesCommand(): Command {
  const subcommand = (name: string, description: string): Command =>
    namespaceCommand(name, description)
      .option('--jetstream <name>', 'look only in this JetStream')
      .showHelpAfterError(`Run "cdk8s-fn queues ${name} --help" to see the options.`);
  const stateOption = (): Option =>
    new Option('--state <states>', `only these of ${EVENT_STATES.join(', ')} (repeatable)`).argParser(collectStates);
  return new Command('queues')
    .description('List, peek at, move, purge, export and import the events that wait on JetStream.')
    .addCommand(subcommand('list', 'List the queues, and what each holds.').action(Invocation.action(list)))
    .addCommand(
      subcommand('peek', 'Show the oldest events of a queue, and leave them in it.')
        .argument('<trigger>', TRIGGER)
        .addOption(stateOption())
        .option('--limit <count>', 'how many of each state to show at most (default: 10)', parseCount)
        .option('--after <id>', 'start after the event with this `id` of -o json, in one --state')
        .action(Invocation.action(peek)),
    )
    .addCommand(
      addYesFlag(subcommand('move', 'Give all events of a queue to another trigger.'))
        .argument('<from>', `${TRIGGER}, which may have left the app`)
        .argument('<to>', 'one of the same JetStream')
        .action(Invocation.action(move)),
    )
    .addCommand(
      addYesFlag(subcommand('purge', 'Delete the events of a queue.'))
        .argument('<trigger>', TRIGGER)
        .addOption(stateOption())
        .action(Invocation.action(purge)),
    )
    .addCommand(
      subcommand('export', 'Print events and runs as JSON lines, and leave them where they are.')
        .argument('[trigger]', `${TRIGGER}, or a workflow (default: all)`)
        .addOption(stateOption())
        .action(Invocation.action(exportLines)),
    )
    .addCommand(
      addYesFlag(subcommand('import', 'Store the events and runs of an export.'))
        .argument('<file>', 'a file, or - for standard input')
        .option('--trigger <name>', 'import only what was exported from this trigger or workflow')
        .option('--to <name>', 'give it to this trigger or workflow')
        .action(Invocation.action(importLines)),
    );
}

async function list(invocation: Invocation, { jetstream }: Flags): Promise<number> {
  const [cluster, where] = await invocation.openNamespace();
  const queues = await invocation.runner.listQueues(cluster, { ...where, jetStream: jetstream });
  const hasTwoNamespaces = new Set(queues.map(({ namespace }) => namespace)).size > 1;
  const cellsOf = (queue: QueueSummary): string[] =>
    [
      queue.name,
      hasTwoNamespaces ? `${queue.namespace}/${queue.jetStream}` : queue.jetStream,
      queue.backlog,
      ageOf(queue.oldestEventAgeSeconds),
      queue.delayed,
      queue.deadLetters,
      noteOn(queue),
    ].map(String);
  const headings = ['QUEUE', 'JETSTREAM', 'BACKLOG', 'OLDEST', 'DELAYED', 'DEAD LETTERS', 'NOTE'];
  const blocked = queues.map((queue) => describeBlocked(queue, queue.name)).filter(Boolean);
  invocation.print({ queues }, () =>
    queues.length > 0
      ? [formatTable([headings, ...queues.map(cellsOf)]), ...blocked].join('\n\n')
      : 'There are no queues.',
  );
  return 0;
}

function noteOn({ name, storedAs, isDeclared, problem, ...status }: QueueSummary): string {
  if (!isDeclared) return 'not in the app';
  return problem ?? [...holdsOn(status), ...(name === storedAs ? [] : [`stored as ${storedAs}`])].join(', ');
}

async function peek(invocation: Invocation, flags: Flags, [trigger]: unknown[]): Promise<number> {
  const [cluster, where] = await invocation.openNamespace();
  const options = {
    ...where,
    ...selectionOf(flags),
    trigger: trigger as string,
    limit: flags.limit,
    after: flags.after,
  };
  const events = await invocation.runner.peekQueue(cluster, options);
  const cellsOf = ({ state, time, due = '-', attempts, eventJson }: QueuedEvent): string[] => {
    const { type, id } = JSON.parse(eventJson);
    return [state, ...[time, due].map((one) => one.replace(/\.\d+/, '')), String(attempts), type, id];
  };
  const each = events.map(({ eventJson, ...fields }) => jsonWithEvent(fields, eventJson));
  invocation.printExactly(`{"events":[${each.join()}]}`, () =>
    events.length > 0
      ? formatTable([['STATE', 'TIME', 'DUE', 'TRIES', 'TYPE', 'EVENT'], ...events.map(cellsOf)])
      : 'There are no events.',
  );
  return 0;
}

async function move(invocation: Invocation, flags: Flags, operands: unknown[]): Promise<number> {
  const [from, to] = operands as string[];
  const [cluster, where] = await invocation.openChange(flags);
  const result = await invocation.runner.moveQueue(cluster, { ...where, jetStream: flags.jetstream, from, to });
  return concludeCount(invocation, result, 'Moved');
}

async function purge(invocation: Invocation, flags: Flags, [trigger]: unknown[]): Promise<number> {
  const [cluster, where] = await invocation.openChange(flags);
  const options = { ...where, ...selectionOf(flags), trigger: trigger as string };
  return concludeCount(invocation, await invocation.runner.purgeQueue(cluster, options), 'Deleted');
}

async function exportLines(invocation: Invocation, flags: Flags, [trigger]: unknown[]): Promise<number> {
  const [cluster, where] = await invocation.openNamespace();
  const options = { ...where, ...selectionOf(flags), trigger: trigger as string | undefined };
  let [events, runs] = [0, 0];
  for await (const line of invocation.runner.exportQueues(cluster, options)) {
    // A script may purge after an export that succeeds, so one that is cut short must not.
    if (!(await invocation.terminal.stream(line))) return 1;
    if (line.startsWith('{"workflow":')) runs++;
    else events++;
  }
  invocation.terminal.info(`Exported: ${counted(events)}${runs > 0 ? ` and ${counted(runs, 'run')}` : ''}.`);
  return 0;
}

async function importLines(invocation: Invocation, flags: Flags, [file]: unknown[]): Promise<number> {
  const { jetstream: jetStream, trigger, to, yes } = flags;
  if (file === '-' && !yes) {
    throw new UsageError('Standard input has the events, so nothing can be confirmed. Pass --yes.');
  }
  const [cluster, where] = await invocation.openChange(flags);
  const input = file === '-' ? process.stdin : (file as string);
  const result = await invocation.runner.importQueues(cluster, { ...where, jetStream, trigger, to, input });
  const noun = result.hasRuns ? 'line' : 'event';
  if (result.skipped > 0) {
    invocation.terminal.info(`Skipped, as imported or held already: ${counted(result.skipped, noun)}.`);
  }
  return concludeCount(invocation, result, 'Imported', noun);
}

/** Prints how a change to stored events ended, and returns the exit code. */
export function concludeCount(invocation: Invocation, result: QueueResult, done: string, noun?: string): number {
  const { status, count } = result;
  invocation.print(result, () => (status === 'changed' ? `${done}: ${counted(count, noun)}.` : 'Nothing was changed.'));
  return status === 'declined' ? 1 : 0;
}

function counted(count: number, noun: string = 'event'): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

function selectionOf({ jetstream, state }: Flags): { jetStream?: string; states?: readonly EventState[] } {
  return { jetStream: jetstream, states: state };
}

function collectStates(text: string, earlier: readonly EventState[] = []): EventState[] {
  const states = text.split(',') as EventState[];
  if (states.every((state) => EVENT_STATES.includes(state))) return [...earlier, ...states];
  throw new InvalidArgumentError(`Give some of ${EVENT_STATES.join(', ')}.`);
}
