import { Command, InvalidArgumentError } from 'commander';
import type { SecretSummary } from '../../runner';
import { ReleaseFlags, addYesFlag, collect, namespaceCommand } from '../flags';
import { Invocation } from '../invocation';
import { readProject } from '../project';
import { SecretSources, secretInEnvFile } from '../secret-sources';
import { formatTable } from '../table';
import { UsageError } from '../usage-error';

interface SetFlags extends ReleaseFlags {
  readonly yes?: boolean;
  readonly fromFile?: readonly string[];
  readonly fromEnvFile?: string;
  readonly bareKeys?: boolean;
  readonly createNamespace?: boolean;
}

interface DeleteFlags extends ReleaseFlags {
  readonly yes?: boolean;
  readonly force?: boolean;
}

export function secretCommand(): Command {
  const subcommand = (name: string, description: string): Command =>
    namespaceCommand(name, description, { byRelease: false }).showHelpAfterError(
      `Run "cdk8s-fn secret ${name} --help" to see the options.`,
    );
  return new Command('secret')
    .description('Set, list and delete Secrets that belong to no release.')
    .addCommand(
      addYesFlag(subcommand('set', 'Create a Secret, or set keys of one. Its other keys are kept.'))
        .argument('<name>', "the Secret's name")
        .argument('[key]', 'a key whose value is asked for, or read from stdin')
        .option(
          '--from-file <[key=]path>',
          "a key whose value is a file; by default the file's name (repeatable)",
          collect,
        )
        .option('--from-env-file <path>', 'the NAME.KEY=value lines of an env file, as "dev" reads it', onlyOnce)
        .option('--bare-keys', 'with --from-env-file, also take every KEY=value line')
        .option('--create-namespace', 'create the namespace if it is missing')
        .configureOutput({ outputError: (message, write) => write(withoutValue(message)) })
        .action(Invocation.action(set)),
    )
    .addCommand(
      subcommand('list', 'List the Secrets, their keys and the functions that use them.').action(
        Invocation.action(list),
      ),
    )
    .addCommand(
      addYesFlag(subcommand('delete', 'Delete a Secret, or one key of it.'))
        .argument('<name>', "the Secret's name")
        .argument('[key]', 'the key to delete (default: the whole Secret)')
        .option('--force', 'delete it even though a function uses it')
        .action(Invocation.action(remove)),
    );
}

function onlyOnce(path: string, earlier: string | undefined): string {
  if (earlier !== undefined) {
    throw new InvalidArgumentError('Give one env file, and run the command again for the next.');
  }
  return path;
}

/** Commander quotes an unknown option whole, such as kubectl's `--from-literal=KEY=VALUE`. */
function withoutValue(message: string): string {
  const [, option] = /^error: unknown option '(--[\w-]+)=/.exec(message) ?? [];
  return option ? `error: unknown option '${option}'. Give the key alone, and type or pipe the value.\n` : message;
}

async function set(invocation: Invocation, flags: SetFlags, operands: unknown[]): Promise<number> {
  const [name, key] = operands as [string, string | undefined];
  const { fromFile, fromEnvFile } = flags;
  if (flags.bareKeys && fromEnvFile === undefined) throw new UsageError('--bare-keys needs --from-env-file PATH.');
  const known = fromEnvFile === undefined ? undefined : secretInEnvFile(name, fromEnvFile, flags, invocation.terminal);
  const sources = new SecretSources(key, fromFile, known);
  const [cluster, options] = await invocation.openChange(flags);
  const values = await sources.read(invocation.terminal, invocation.signal);
  const { createNamespace } = flags;
  const release = flags.release ?? readProject(process.cwd()).release;
  const result = await invocation.runner.setSecret(cluster, { ...options, release, name, values, createNamespace });
  const keys = Object.keys(values);
  const subject = keys.length === 1 ? 'It' : 'What changed';
  const advice =
    result.usedBy.length > 0
      ? `\n${subject} is used by ${result.usedBy.join(', ')}. ` +
        'Guarded routes and mounted folders get the change within a minute or two. ' +
        'Variables and single files keep the old value until "cdk8s-fn restart NAME".'
      : '';
  return invocation.concludeChange(result, {
    changed: `Set ${keys.join(', ')} of ${nameOf(result)}.${advice}`,
    unchanged: `Nothing was changed: ${nameOf(result)} already holds that.`,
  });
}

async function list(invocation: Invocation): Promise<number> {
  const secrets = await invocation.runner.listSecrets(...(await invocation.openNamespace()));
  const rows = secrets.map(({ namespace, name, keys, usedBy }) => [
    namespace,
    name,
    keys.join() || '-',
    usedBy.join() || '-',
  ]);
  invocation.print({ secrets }, () =>
    rows.length > 0
      ? formatTable([['NAMESPACE', 'SECRET', 'KEYS', 'USED BY'], ...rows])
      : 'There are no Secrets outside releases.',
  );
  return 0;
}

async function remove(invocation: Invocation, flags: DeleteFlags, operands: unknown[]): Promise<number> {
  const [name, key] = operands as [string, string | undefined];
  const [cluster, options] = await invocation.openChange(flags);
  const result = await invocation.runner.deleteSecret(cluster, { ...options, name, key, force: flags.force });
  return invocation.concludeChange(result, {
    changed: `Deleted ${key === undefined ? '' : `${key} of `}${nameOf(result)}.`,
  });
}

function nameOf({ name, namespace }: SecretSummary): string {
  return `the Secret "${name}" in the namespace "${namespace}"`;
}
