import { type ChildProcess, spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { Client } from './client';
import { GROUPS_FD_VARIABLE } from '../../../src/contract/child';
import { adapterFolder, moduleFolder, PodProgram, type RuntimeModule } from '../../../src/contract/pod-layout';
import { type RuntimeConfig, RuntimeEnv } from '../../../src/contract/runtime-config';
import { watchChildGroups } from '../../../src/local/pods/child-groups';

export type Files = Record<string, string | Uint8Array>;
export type LogLine = Record<string, any>;

export interface Program {
  readonly folder: string;
  readonly main: string;
  readonly command: readonly string[];
  /** The code that a pod gets unless a test brings its own. */
  readonly code?: Files;
  readonly entry?: string;
}

export interface PodOptions {
  readonly config?: Partial<RuntimeConfig>;
  readonly code?: Files;
  readonly env?: Record<string, string | undefined>;
  readonly args?: string[];
  readonly modules?: RuntimeModule[];
  /** The Secrets of routes, by name. */
  readonly secrets?: Record<string, Files>;
}

const WAIT_MS = 20_000;

export function readFiles(folder: string): Files {
  const names = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => entry.name);
  return Object.fromEntries(names.map((name) => [name, readFileSync(join(folder, name))]));
}

export const NODE: Program = {
  ...PodProgram.node,
  command: [process.execPath, '--enable-source-maps', '--preserve-symlinks', '--preserve-symlinks-main'],
  code: readFiles(join(__dirname, '../fixtures')),
  entry: 'probe.cjs',
};

/** A built pod program as a real process on loopback, with its files laid out as the kubelet lays them out. */
export class Pod {
  public static async stopAll(): Promise<void> {
    await Promise.all(Pod.all.splice(0).map((pod) => pod.remove()));
  }

  private static readonly all: Pod[] = [];

  public readonly lines: LogLine[] = [];
  public readonly exited: Promise<number | null>;
  public readonly tmp: string;
  public internal!: Client;
  public public!: Client;
  public stderr = '';
  private readonly root = mkdtempSync(join(tmpdir(), 'pod-'));
  private readonly process: ChildProcess;
  private readonly events = new EventEmitter().setMaxListeners(0);
  private hasExited = false;

  constructor(
    program: Program,
    { config, code = program.code ?? {}, env, args = [], modules = [], secrets = {} }: PodOptions = {},
  ) {
    const built = (folder: string) => readFiles(join(__dirname, '../../../dist/pod', folder));
    const adapter = config?.style && built(adapterFolder(program.folder as 'node' | 'python', config.style));
    const optional = modules.map((name) => built(moduleFolder(program.folder as 'node' | 'python', name)));
    const runtime = mount(
      join(this.root, 'runtime'),
      Object.assign({ ...built(program.folder), ...adapter }, ...optional),
    );
    for (const [name, files] of Object.entries(secrets)) this.setSecret(name, files);
    mkdirSync((this.tmp = join(this.root, 'tmp')));
    const limits = args.includes('job')
      ? {}
      : { timeoutMs: 30_000, maxBodyBytes: 6 * 1024 * 1024, maxConcurrency: 100, drainDelayMs: 0 };
    const [command, ...flags] = program.command;
    const isNode = program.folder === PodProgram.node.folder;
    this.process = spawn(command, [...flags, join(runtime, program.main), ...args], {
      env: {
        PATH: process.env.PATH,
        TMPDIR: this.tmp,
        [RuntimeEnv.CONFIG]: JSON.stringify({
          name: 'probe',
          entry: program.entry,
          handler: 'handler',
          ...limits,
          ...config,
        }),
        [RuntimeEnv.CODE_DIR]: mount(join(this.root, 'code'), code),
        [RuntimeEnv.AUTH_DIR]: join(this.root, 'auth'),
        [RuntimeEnv.HOST]: '127.0.0.1',
        [RuntimeEnv.PORT]: '0',
        [RuntimeEnv.PUBLIC_PORT]: '0',
        [RuntimeEnv.NAMESPACE]: 'shop',
        [GROUPS_FD_VARIABLE]: isNode ? '3' : undefined,
        ...env,
      },
      stdio: ['pipe', 'pipe', 'pipe', isNode ? 'pipe' : 'ignore'],
    });
    if (isNode) watchChildGroups(this.process.stdio[3] as Readable);
    Pod.all.push(this);
    this.process.stderr!.on('data', (text) => (this.stderr += text));
    // A line that is not JSON throws here, and fails whichever test is running.
    createInterface(this.process.stdout!).on('line', (line) =>
      this.events.emit('change', this.lines.push(JSON.parse(line))),
    );
    this.exited = once(this.process, 'close').then(([status]) => {
      this.hasExited = true;
      this.events.emit('change');
      return status;
    });
  }

  /** Standard output. Pause it, and nobody reads the log. */
  public get log(): Readable {
    return this.process.stdout!;
  }

  public async ready(): Promise<this> {
    const { port, publicPort } = await this.logged({ message: 'Listening' });
    this.internal = new Client(port);
    this.public = new Client(publicPort);
    return this;
  }

  /** Waits for the first line that has these values. */
  public async logged(expected: LogLine): Promise<LogLine> {
    const signal = AbortSignal.timeout(WAIT_MS);
    for (;;) {
      const line = this.lines.find((candidate) =>
        Object.entries(expected).every(([key, value]) => candidate[key] === value),
      );
      if (line) return line;
      if (this.hasExited || signal.aborted) {
        throw new Error(
          `No line has ${JSON.stringify(expected)} in:\n${JSON.stringify(this.lines.slice(-20), null, 1)}\n${this.stderr}`,
        );
      }
      await once(this.events, 'change', { signal }).catch(() => {});
    }
  }

  /** Lets the probe's calls that wait at the gate with this name go on. */
  public open(gate: string): void {
    writeFileSync(join(this.tmp, gate), '');
  }

  public setSecret(name: string, files: Files): void {
    rmSync(join(this.root, 'auth', name), { recursive: true, force: true });
    mount(join(this.root, 'auth', name), files);
  }

  public kill(signal: NodeJS.Signals): void {
    this.process.kill(signal);
  }

  private async remove(): Promise<void> {
    this.kill('SIGKILL');
    this.log.destroy();
    await this.exited;
    rmSync(this.root, { recursive: true, force: true });
  }
}

/** Starts one pod for the tests of the enclosing `describe`. */
export function usePod(program: Program, options: PodOptions | (() => PodOptions) = {}): () => Pod {
  let pod: Pod;
  beforeAll(async () => {
    pod = await new Pod(program, typeof options === 'function' ? options() : options).ready();
  });
  return () => pod;
}

/** As a ConfigMap volume: each top-level name is a link through `..data` into a hidden folder. */
function mount(folder: string, files: Files): string {
  const hidden = join(folder, '..version');
  mkdirSync(hidden, { recursive: true });
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(hidden, name)), { recursive: true });
    writeFileSync(join(hidden, name), content);
  }
  symlinkSync('..version', join(folder, '..data'));
  for (const name of readdirSync(hidden)) symlinkSync(join('..data', name), join(folder, name));
  return folder;
}
