import { Command, InvalidArgumentError, Option } from 'commander';
import { RUN_STATUSES } from '../../contract/workflow';
import { printable } from '../../rules/printable';
import type { ChangeOptions, Cluster, RunStatus, RunSummary, RunsOptions, WorkflowCheck } from '../../runner';
import { type ReleaseFlags, addYesFlag, collect, namespaceCommand, parseCount } from '../flags';
import { formatRun, noteOnRun } from '../format-run';
import { ageOf } from '../format-status';
import { readText } from '../input';
import { Invocation } from '../invocation';
import { formatTable } from '../table';
import { UsageError } from '../usage-error';

interface Flags extends ReleaseFlags {
  readonly url?: string;
  readonly status?: readonly RunStatus[];
  readonly limit?: number;
  readonly id?: string;
  readonly data?: string;
  readonly file?: string;
  readonly force?: boolean;
  readonly yes?: boolean;
  readonly secrets?: string;
  readonly paused?: boolean;
}

const MAX_DATA_MIB = 1;
const MAX_PROBLEMS_SHOWN = 50;
const WORKFLOW = "the workflow's name";

export function runsCommand(): Command {
  const subcommand = (name: string, description: string): Command =>
    namespaceCommand(name, description)
      .option('--url <address>', 'ask the local "dev" at this address, and not the cluster')
      .showHelpAfterError(`Run "cdk8s-fn runs ${name} --help" to see the options.`);
  const ofRun = (name: string, description: string): Command =>
    subcommand(name, description).argument('<workflow>', WORKFLOW).argument('<id>', "the run's id");
  const withData = (command: Command): Command =>
    command
      .addOption(new Option('-d, --data <json>', 'its data, as JSON').conflicts('file'))
      .option('-f, --file <path>', 'a file with that data, or - for stdin');
  return new Command('runs')
    .description('List, show, start, signal, cancel, retry and check the runs of workflows.')
    .addCommand(
      subcommand('list', 'List runs, newest first.')
        .argument('[workflow]', `${WORKFLOW} (default: all)`)
        .option('--status <statuses>', `only these of ${RUN_STATUSES.join(', ')} (repeatable)`, collectStatuses)
        .option('--limit <count>', 'how many to list at most (default: 50)', parseCount)
        .action(Invocation.action(list)),
    )
    .addCommand(ofRun('show', "Draw a run's steps on a timeline.").action(Invocation.action(show)))
    .addCommand(
      withData(subcommand('start', 'Start a run.'))
        .argument('<workflow>', WORKFLOW)
        .option('--id <id>', 'an id, which starts only once (default: a random one)')
        .action(Invocation.action(start)),
    )
    .addCommand(
      withData(ofRun('signal', 'Send a signal to a run.'))
        .argument('<name>', 'the name that the run waits for')
        .action(Invocation.action(signal)),
    )
    .addCommand(
      addYesFlag(ofRun('cancel', 'Cancel a run and its children, and undo their steps.'))
        .option('--force', 'end it at once, and undo nothing')
        .action(Invocation.action(cancel)),
    )
    .addCommand(
      subcommand('retry', 'Resume a run that is paused or has failed.')
        .argument('<workflow>', WORKFLOW)
        .argument('[id]', "the run's id")
        .option('--paused', 'resume every run that is paused')
        .action(Invocation.action(retry)),
    )
    .addCommand(
      subcommand(
        'check',
        "Replay the open runs against this app's code. Exits 1 if one would pause, and 2 for an error.",
      )
        .argument('[workflow]', `${WORKFLOW} (default: all)`)
        .option(
          '-f, --filename <path>',
          'a file, a folder or - to read in place of the cdk8s app (repeatable)',
          collect,
        )
        .option('--secrets <path>', 'an env file that stands in for Secrets and ConfigMaps (default: .env)')
        .action(Invocation.action(check, 2)),
    )
    .addCommand(
      addYesFlag(subcommand('purge', 'Delete the runs of a workflow that has left the app.'))
        .argument('<workflow>', WORKFLOW)
        .action(Invocation.action(purge)),
    );
}

async function list(invocation: Invocation, flags: Flags, [workflow]: unknown[]): Promise<number> {
  const [cluster, where] = await open(invocation, flags, 'read');
  const options = { ...where, workflow: workflow as string | undefined, statuses: flags.status, limit: flags.limit };
  const runs = await invocation.runner.listRuns(cluster, options);
  const now = Date.now();
  const hasTwoNamespaces = new Set(runs.map(({ namespace }) => namespace)).size > 1;
  const cellsOf = (run: RunSummary): string[] => [
    hasTwoNamespaces ? `${run.namespace}/${run.workflow}` : run.workflow,
    run.id,
    run.status,
    ageOf(Math.max(0, now - Date.parse(run.startedAt)) / 1000),
    noteOnRun(run, now).slice(0, 120),
  ];
  invocation.print({ runs }, () =>
    runs.length > 0
      ? formatTable([['WORKFLOW', 'RUN', 'STATUS', 'AGE', 'NOTE'], ...runs.map(cellsOf)])
      : 'There are no runs.',
  );
  return 0;
}

async function show(invocation: Invocation, flags: Flags, operands: unknown[]): Promise<number> {
  const [workflow, id] = operands as string[];
  const [cluster, where] = await open(invocation, flags, 'read');
  const run = await invocation.runner.getRun(cluster, { ...where, workflow, id });
  invocation.print(run, () => formatRun(run, Date.now()));
  return 0;
}

async function start(invocation: Invocation, flags: Flags, [workflow]: unknown[]): Promise<number> {
  const dataJson = await dataOf(invocation, flags);
  const [cluster, where] = await open(invocation, flags, 'write');
  const options = { ...where, workflow: workflow as string, id: flags.id, dataJson };
  const started = await invocation.runner.startRun(cluster, options);
  if (!started.isNew) invocation.terminal.info('A run has this id already, so none was started.');
  invocation.print(started, () => printable(started.id));
  return 0;
}

async function signal(invocation: Invocation, flags: Flags, operands: unknown[]): Promise<number> {
  const [workflow, id, name] = operands as string[];
  const dataJson = await dataOf(invocation, flags);
  const [cluster, where] = await open(invocation, flags, 'write');
  await invocation.runner.signalRun(cluster, { ...where, workflow, id, name, dataJson });
  return invocation.concludeChange({ status: 'changed' }, { changed: `The run "${id}" has the signal "${name}".` });
}

async function cancel(invocation: Invocation, flags: Flags, operands: unknown[]): Promise<number> {
  const [workflow, id] = operands as string[];
  const [cluster, where] = await open(invocation, flags, 'ask');
  const result = await invocation.runner.cancelRun(cluster, { ...where, workflow, id, force: flags.force });
  return invocation.concludeChange(result, {
    changed: `The run "${id}" is ${result.runStatus === 'cancelled' ? 'cancelled' : 'being cancelled'}.`,
    unchanged: `The run "${id}" had ended already: ${result.runStatus}.`,
  });
}

async function retry(invocation: Invocation, flags: Flags, operands: unknown[]): Promise<number> {
  const [workflow, id] = operands as string[];
  if ((id === undefined) !== (flags.paused === true)) throw new UsageError("Give either a run's id or --paused.");
  const [cluster, where] = await open(invocation, flags, 'write');
  if (flags.paused) {
    const resumed = await invocation.runner.retryPausedRuns(cluster, { ...where, workflow });
    return invocation.concludeChange(resumed, {
      changed: `Runs resumed: ${resumed.count}.`,
      unchanged: 'No run is paused.',
    });
  }
  const result = await invocation.runner.retryRun(cluster, { ...where, workflow, id });
  return invocation.concludeChange(result, { changed: `The run "${id}" goes on.` });
}

async function purge(invocation: Invocation, flags: Flags, [workflow]: unknown[]): Promise<number> {
  const [cluster, where] = await open(invocation, flags, 'ask');
  const result = await invocation.runner.purgeRuns(cluster, { ...where, workflow: workflow as string });
  return invocation.concludeChange(result, { changed: `Runs deleted: ${result.count}.` });
}

async function check(invocation: Invocation, flags: Flags, [workflow]: unknown[]): Promise<number> {
  const { url, namespace, release } = flags;
  const { values, doubts } = (await import('../dev/env-file')).readEnvFile(flags.secrets);
  for (const { message } of doubts) invocation.terminal.warning(message);
  const cluster = url === undefined ? await invocation.connect() : undefined;
  const checks = await invocation.runner.checkRuns(cluster, {
    ...{ url, namespace, release, values, workflow: workflow as string | undefined },
    manifests: await invocation.manifests('manifests'),
    signal: invocation.signal,
    onEvent: invocation.terminal.show,
  });
  invocation.print({ workflows: checks }, () => printable(checks.map(describeCheck).join('\n\n')));
  return checks.some(({ problems }) => problems.length > 0) ? 1 : 0;
}

function describeCheck({ workflow, checked, problems }: WorkflowCheck): string {
  if (checked === 0) return `${workflow}: no run is open.`;
  if (problems.length === 0) return `${workflow}: no run would pause, of ${checked} open.`;
  const lines = problems.slice(0, MAX_PROBLEMS_SHOWN).map(({ id, status, error }) => {
    return `${id}${status === 'paused' ? ' (paused already)' : ''}: ${error.message.replace(/\s+/g, ' ')}`;
  });
  const more =
    problems.length > lines.length ? [`And ${problems.length - lines.length} more, which "-o json" lists.`] : [];
  return [`${workflow}: ${problems.length} would pause, of ${checked} open.`, ...lines, ...more].join('\n  ');
}

/** A local `dev` needs no cluster, and keeps nothing that is worth a question. */
async function open(
  invocation: Invocation,
  flags: Flags,
  access: 'read' | 'write' | 'ask',
): Promise<[Cluster | undefined, RunsOptions & ChangeOptions]> {
  const { signal: stopping, terminal } = invocation;
  if (flags.url !== undefined) return [undefined, { url: flags.url, signal: stopping, onEvent: terminal.show }];
  return access === 'ask' ? invocation.openChange(flags) : invocation.openNamespace({ writes: access === 'write' });
}

async function dataOf(invocation: Invocation, { data, file }: Flags): Promise<string | undefined> {
  return file === undefined ? data : readText(file, MAX_DATA_MIB, invocation.signal);
}

function collectStatuses(text: string, earlier: readonly RunStatus[] = []): RunStatus[] {
  const statuses = text.split(',') as RunStatus[];
  if (statuses.every((status) => RUN_STATUSES.includes(status))) return [...earlier, ...statuses];
  throw new InvalidArgumentError(`Give some of ${RUN_STATUSES.join(', ')}.`);
}
