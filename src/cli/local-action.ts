import { Terminal } from './terminal';

/** The names of the errors that are the user's to fix. Names, as each bundle has its own copy of a class. */
const EXPECTED_ERRORS = ['UsageError', 'RunnerError', 'ScaffoldError', 'ImportError', 'LocalError', 'TopologyError'];

/** Runs a command that needs no cluster, and sets the exit code. */
export async function runLocally(body: (terminal: Terminal) => Promise<number>): Promise<void> {
  const terminal = new Terminal();
  try {
    process.exitCode = await body(terminal);
  } catch (error) {
    terminal.error(explain(error));
    process.exitCode = 1;
  }
}

export function explain(error: unknown): string {
  const { name, message, stack } = error as Error;
  return EXPECTED_ERRORS.includes(name) ? message : `This is a bug in cdk8s-fn. Please report it.\n${stack ?? error}`;
}
