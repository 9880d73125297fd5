import { ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';

export const ROOT = join(__dirname, '../../..');
export const CLI = join(ROOT, 'dist/cli/main.js');

export interface Result {
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

export interface CliOptions {
  readonly cwd?: string;
  readonly env?: NodeJS.ProcessEnv;
  readonly input?: string;
}

const folders: string[] = [];
afterAll(() => folders.forEach((folder) => rmSync(folder, { recursive: true, force: true })));

/** A temporary folder with these files. An object is written as JSON. */
export function folderWith(files: Record<string, string | Buffer | object> = {}): string {
  const folder = mkdtempSync(join(tmpdir(), 'cdk8s-fn-test-'));
  folders.push(folder);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(
      join(folder, name),
      typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content),
    );
  }
  return folder;
}

/** Starts the built command, with nothing of the user's environment that could lead it to a cluster. */
export function startCli(
  args: readonly string[],
  { cwd = folderWith(), env, input }: CliOptions = {},
): { child: ChildProcess; result: Promise<Result> } {
  const child = spawn(process.execPath, [CLI, ...args], { cwd, env: { PATH: process.env.PATH, HOME: cwd, ...env } });
  child.stdin.on('error', () => {}).end(input);
  const result = Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { child, result: result.then(([stdout, stderr, [code]]) => ({ code, stdout, stderr })) };
}

export function runCli(args: readonly string[], options?: CliOptions): Promise<Result> {
  return startCli(args, options).result;
}

export function kubeconfigFor(cluster: object, user: object = {}, context = 'test') {
  return {
    'current-context': context,
    contexts: [{ name: context, context: { cluster: context, user: context } }],
    clusters: [{ name: context, cluster }],
    users: [{ name: context, user }],
  };
}
