import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { parse as parseToml } from 'smol-toml';
import { textOf } from './input';
import { UsageError } from './usage-error';

/** What the package.json or pyproject.toml of a project says about its releases. */
export interface Project {
  /** The package's name, made fit to name a release. */
  readonly release?: string;
  /** The only contexts that it may be written to, and the file that says so. */
  readonly pin?: { readonly contexts: readonly string[]; readonly file: string };
}

type Table = Readonly<Record<string, unknown>>;

const SETTINGS_KEY = 'cdk8s-fn';

/** The name comes from this folder alone, lest two apps share one by accident. A pin holds for all folders below it. */
export function readProject(folder: string): Project {
  const name = readPackage(folder)?.name ?? pythonNameOf(folder);
  const release =
    typeof name === 'string'
      ? name
          .toLowerCase()
          .replace(/[^a-z0-9]+/g, '-')
          .replace(/^-|-$/g, '')
      : undefined;
  return { release, pin: findPin(folder) };
}

export function assertContextAllowed({ pin }: Project, context: string): void {
  if (pin && !pin.contexts.includes(context)) {
    throw new UsageError(
      `This project may not be written to the context "${context}". ` +
        `${pin.file} allows: ${pin.contexts.join(', ') || 'none'}. Choose one with --context.`,
    );
  }
}

/** The commit that is checked out, marked if the work tree differs from it. */
export async function currentCommit(): Promise<string | undefined> {
  const args = ['describe', '--always', '--abbrev=12', '--dirty', '--exclude=*'];
  return promisify(execFile)('git', args).then(
    ({ stdout }) => stdout.trim(),
    () => undefined,
  );
}

function findPin(folder: string): Project['pin'] {
  const settings = readPackage(folder)?.[SETTINGS_KEY];
  if (settings === undefined) return dirname(folder) === folder ? undefined : findPin(dirname(folder));
  const file = join(folder, 'package.json');
  const { contexts, ...unknown } = (settings ?? {}) as { contexts?: unknown };
  // A misspelt key must not switch the guard off.
  if (
    !Array.isArray(contexts) ||
    contexts.some((context) => typeof context !== 'string') ||
    Object.keys(unknown).length > 0
  ) {
    throw new UsageError(`In ${file}, "${SETTINGS_KEY}" must look like { "contexts": ["staging", "production"] }.`);
  }
  return { contexts, file };
}

function pythonNameOf(folder: string): unknown {
  const project = readTable(join(folder, 'pyproject.toml'), parseToml)?.project;
  return (project as { name?: unknown } | undefined)?.name;
}

function readPackage(folder: string): Table | undefined {
  return readTable(join(folder, 'package.json'), JSON.parse);
}

function readTable(file: string, parse: (text: string) => Table): Table | undefined {
  if (!existsSync(file)) return undefined;
  try {
    return parse(textOf(readFileSync(file), file));
  } catch (error) {
    if (error instanceof UsageError) throw error;
    throw new UsageError(`Cannot read ${file}: ${(error as Error).message}`);
  }
}
