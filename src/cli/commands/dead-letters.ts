import { Command } from 'commander';
import { concludeCount } from './queues';
import { indentJson } from '../../rules/indent-json';
import { printable } from '../../rules/printable';
import { jsonWithEvent } from '../../rules/queues';
import type { DeadLetter } from '../../runner';
import { ReleaseFlags, addYesFlag, namespaceCommand, parseCount } from '../flags';
import { Invocation } from '../invocation';
import { formatTable } from '../table';

interface Flags extends ReleaseFlags {
  readonly trigger?: string;
  readonly limit?: number;
  readonly all?: boolean;
  readonly yes?: boolean;
}

const VERBS = {
  redrive: {
    operation: 'redriveDeadLetters',
    done: 'Sent again',
    help: 'Send dead letters again, each to the trigger that failed.',
  },
  purge: { operation: 'purgeDeadLetters', done: 'Deleted', help: 'Delete dead letters.' },
} as const;

export function deadLettersCommand(): Command {
  const subcommand = (name: string, description: string): Command =>
    namespaceCommand(name, description).showHelpAfterError(
      `Run "cdk8s-fn dead-letters ${name} --help" to see the options.`,
    );
  const changing = (verb: keyof typeof VERBS): Command =>
    addYesFlag(subcommand(verb, VERBS[verb].help))
      .argument('[id...]', 'the ids that "list" shows')
      .option('--trigger <name>', 'all the dead letters of this trigger')
      .option('--all', 'all dead letters')
      .action(Invocation.action((invocation, flags: Flags, [ids]) => change(verb, invocation, flags, ids as string[])));
  return new Command('dead-letters')
    .description('List, show, redrive and purge the events that triggers on JetStream gave up on.')
    .addCommand(
      subcommand('list', 'List dead letters, oldest first.')
        .option('--trigger <name>', 'list only the dead letters of this trigger')
        .option('--limit <count>', 'how many to list at most (default: 1000)', parseCount)
        .action(Invocation.action(list)),
    )
    .addCommand(
      subcommand('show', 'Show a dead letter with its event.')
        .argument('<id>', 'an id that "list" shows')
        .action(Invocation.action(show)),
    )
    .addCommand(changing('redrive'))
    .addCommand(changing('purge'));
}

async function list(invocation: Invocation, { trigger, limit }: Flags): Promise<number> {
  const [cluster, where] = await invocation.openNamespace();
  const deadLetters = await invocation.runner.listDeadLetters(cluster, { ...where, trigger, limit });
  const cellsOf = (letter: DeadLetter): string[] =>
    [
      letter.id,
      letter.trigger,
      letter.time.replace(/\.\d+/, ''),
      letter.attempts,
      letter.status ?? '-',
      letter.event.type,
      letter.event.id,
    ].map(String);
  invocation.printExactly(`{"deadLetters":[${deadLetters.map(jsonOf).join()}]}`, () =>
    deadLetters.length > 0
      ? formatTable([['ID', 'TRIGGER', 'TIME', 'TRIES', 'STATUS', 'TYPE', 'EVENT'], ...deadLetters.map(cellsOf)])
      : 'There are no dead letters.',
  );
  return 0;
}

async function show(invocation: Invocation, _flags: Flags, [id]: unknown[]): Promise<number> {
  const [cluster, where] = await invocation.openNamespace();
  const letter = await invocation.runner.getDeadLetter(cluster, { ...where, id: id as string });
  const facts = [
    ['Trigger:', letter.trigger],
    ['Time:', letter.time],
    ['Tries:', String(letter.attempts)],
    ['Reason:', letter.reason],
  ];
  invocation.printExactly(jsonOf(letter), () => `${formatTable(facts)}\n\n${printable(indentJson(letter.eventJson))}`);
  return 0;
}

async function change(verb: keyof typeof VERBS, invocation: Invocation, flags: Flags, ids: string[]): Promise<number> {
  const { operation, done } = VERBS[verb];
  const [cluster, options] = await invocation.openChange(flags);
  const result = await invocation.runner[operation](cluster, {
    ...options,
    ids,
    trigger: flags.trigger,
    all: flags.all,
  });
  return concludeCount(invocation, result, done);
}

function jsonOf({ event, eventJson, ...fields }: DeadLetter): string {
  return jsonWithEvent(fields, eventJson);
}
