import { Command, InvalidArgumentError, Option } from 'commander';
import { parseGoDuration } from '../rules/durations';

export interface ReleaseFlags {
  readonly release?: string;
  readonly namespace?: string;
  readonly filename?: readonly string[];
  readonly context?: string;
  readonly kubeconfig?: string;
  readonly output: 'text' | 'json' | 'markdown';
}

export interface InputFlags {
  readonly chart?: readonly string[];
  readonly createNamespace?: boolean;
}

export interface WriteFlags {
  readonly yes?: boolean;
  readonly wait: boolean;
  /** In milliseconds. */
  readonly timeout: number;
}

/** A timer that is set for longer fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** As in kubectl. */
const WHOLE_TAIL = -1;

const PERMISSIONS = {
  adopt: 'take over objects that belong to another release or tool',
  replace: 'delete and recreate objects whose immutable fields change',
  'allow-empty': 'accept empty input, or a prune that empties a namespace',
  'delete-protected':
    'also delete Namespaces, claims, volumes, CRDs, and Kafka topics and offsets, and strand stored events',
  'same-project': 'change a release that seems to belong to another project',
  'all-stages': 'let one release hold, or destroy, several namespaces with the same functions',
} as const;

/** A command that acts on one release. */
export function releaseCommand(name: string, description: string): Command {
  const command = new Command(name)
    .description(description)
    .optionsGroup('Release:')
    .option('-f, --filename <path>', 'a file, a folder or - to read in place of the cdk8s app (repeatable)', collect)
    .option('--release <name>', 'the name of the release (default: the name in package.json or pyproject.toml)')
    .option(
      '-n, --namespace <name>',
      "the release's namespace (default: the only one that the objects name, else the context's)",
    );
  return addClusterFlags(command);
}

/** A command that acts on what runs in a namespace. It needs no release, and reads no manifests, so `-f` is free. */
export function namespaceCommand(name: string, description: string, { byRelease = true } = {}): Command {
  const command = new Command(name)
    .description(description)
    .optionsGroup('Where:')
    .option(
      '-n, --namespace <name>',
      "the namespace (default: that of the cdk8s app in this folder, else the context's)",
    )
    // Where it means nothing it is still accepted, so that a script can give every command the same flags.
    .addOption(new Option('--release <name>', 'look only at what belongs to this release').hideHelp(!byRelease));
  return addClusterFlags(command);
}

export function addClusterFlags(command: Command): Command {
  return command
    .option('--context <name>', 'the kubeconfig context to use')
    .option('--kubeconfig <path>', 'the kubeconfig file to use')
    .optionsGroup('Options:')
    .addOption(outputOption());
}

export function outputOption(): Option {
  return new Option('-o, --output <format>', 'the format of the result').choices(['text', 'json']).default('text');
}

export function chartOption(): Option {
  return new Option('--chart <id>', 'act only on this chart of the app (repeatable)')
    .argParser(collect)
    .conflicts('filename');
}

export function addInputFlags(command: Command): Command {
  return command
    .addOption(chartOption())
    .option('--create-namespace', "create the release's namespace if it is missing");
}

export function addWriteFlags(command: Command): Command {
  return addYesFlag(command)
    .option('--no-wait', 'do not wait until objects are ready or gone')
    .addOption(timeoutOption('how long each wait may take'));
}

export function addYesFlag(command: Command): Command {
  return command.option('-y, --yes', 'do not ask for confirmation (needed without a terminal)');
}

export function timeoutOption(meaning: string): Option {
  return new Option('--timeout <duration>', `${meaning}, such as 90s`)
    .argParser((text) => Math.min(parseDuration(text), LONGEST_TIMER_MS))
    .default(300_000, '5m');
}

export function addPermissionFlags(
  command: Command,
  names = Object.keys(PERMISSIONS) as (keyof typeof PERMISSIONS)[],
): Command {
  return names.reduce(
    (result, name) => result.addOption(new Option(`--${name}`, PERMISSIONS[name]).helpGroup('Allowing risky changes:')),
    command,
  );
}

/** Go's durations, as kubectl takes them. */
export function parseDuration(text: string): number {
  const total = parseGoDuration(text);
  if (!total) {
    throw new InvalidArgumentError('Give a duration above zero with its unit, such as 90s, 5m or 1h30m.');
  }
  return total;
}

export function parseCount(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Give a whole number, from 0 up.');
  return Number(text);
}

export function parseTail(text: string): number {
  return text === String(WHOLE_TAIL) ? WHOLE_TAIL : parseCount(text);
}

/** What the library takes for a `--tail`. */
export function countOf(tail: number | undefined): number | undefined {
  return tail === WHOLE_TAIL ? undefined : tail;
}

export function parseTime(text: string): Date {
  if (/^[\d.]+[a-z]/.test(text)) return new Date(Math.max(Date.now() - parseDuration(text), 0));
  if (/^\d{4}-\d\d-\d\d/.test(text) && !Number.isNaN(Date.parse(text))) return new Date(text);
  throw new InvalidArgumentError('Give an age such as 10m, or a time such as 2025-03-01T14:30:00Z.');
}

export function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}
