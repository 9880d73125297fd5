import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  constants,
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Writable } from 'node:stream';
import type { ContainerPlan } from './container';
import { CODE_DIR } from '../../contract/pod-layout';
import { LOCAL_DIST } from '../dist';

const REAPER = join(LOCAL_DIST, 'pods/reaper.js');

/** A temporary folder for the files of pods, which goes, with their processes, however this process ends. */
export class Workspace {
  private readonly folder = realpathSync(mkdtempSync(join(tmpdir(), 'cdk8s-fn-local-')));
  private readonly closer = new AbortController();
  private readonly reaper: ChildProcessByStdio<Writable, null, null>;

  constructor() {
    this.reaper = spawn(process.execPath, [REAPER, this.folder], {
      stdio: ['pipe', 'ignore', 'ignore'],
      // A Ctrl-C must not reach it first, nor must it inherit a debugger.
      detached: true,
      env: { SystemRoot: process.env.SystemRoot },
      windowsHide: true,
    });
    this.reaper.unref();
    (this.reaper.stdin.on('error', () => undefined) as Socket).unref();
  }

  /** Ends the tools that write into it. */
  public get closing(): AbortSignal {
    return this.closer.signal;
  }

  public newFolder(): string {
    return mkdtempSync(join(this.folder, 'pod-'));
  }

  /** Gives a folder that stands for the root of the container. */
  public mount({ files, links, mountPaths }: ContainerPlan, packages?: string): string {
    const root = this.newFolder();
    for (const [path, content] of files) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      // Any file of the code may be a program.
      writeFileSync(join(root, path), content, { mode: path.startsWith(`${CODE_DIR}/`) ? 0o755 : undefined });
    }
    for (const path of [...mountPaths, '/tmp'].filter((mountPath) => !files.has(mountPath))) {
      mkdirSync(join(root, path), { recursive: true });
    }
    for (const [path, target] of links ?? []) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      // Windows lets anyone link to a folder, but not to a file.
      if (statSync(target).isDirectory()) symlinkSync(target, join(root, path), 'junction');
      else copyFileSync(target, join(root, path), constants.COPYFILE_FICLONE);
    }
    if (packages !== undefined) symlinkSync(packages, join(root, 'node_modules'), 'junction');
    return root;
  }

  public adopt(pid: number): void {
    this.reaper.stdin.write(`+${pid}\n`);
  }

  public release(pid: number): void {
    if (this.reaper.stdin.writable) this.reaper.stdin.write(`-${pid}\n`);
  }

  public async close(): Promise<void> {
    this.closer.abort();
    if (this.reaper.exitCode !== null || this.reaper.signalCode !== null) return;
    this.reaper.ref();
    this.reaper.stdin.end();
    await once(this.reaper, 'exit');
  }
}
