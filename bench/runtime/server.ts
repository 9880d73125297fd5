import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Contender } from './contenders';
import { callUntil, requestWith } from './load';
import { freePort } from '../../test/support/free-port';

const START_LIMIT_MS = 20_000;

/** A contender's process. */
export class Server {
  /** Resolves when it has answered its first request. */
  public static async start(contender: Contender): Promise<Server> {
    const {
      name,
      command: [command, ...args],
      env,
      headers,
      portVariable,
    } = contender;
    const port = await freePort();
    const child = spawn(command, args, {
      env: { PATH: process.env.PATH, ...env, [portVariable]: String(port) },
      stdio: ['ignore', 'ignore', 'inherit'],
    });
    const server = new Server(port, requestWith(headers), child, once(child, 'exit'));
    const deadline = performance.now() + START_LIMIT_MS;
    while (!(await callUntil(server, 0).catch(() => false))) {
      if (child.exitCode !== null || performance.now() > deadline) {
        await server.stop();
        throw new Error(`${name} did not start, or gave a wrong response.`);
      }
      await sleep(2);
    }
    return server;
  }

  private constructor(
    public readonly port: number,
    public readonly request: Buffer,
    private readonly child: ChildProcess,
    private readonly exited: Promise<unknown>,
  ) {}

  public residentMegabytes(): number {
    return Number(execFileSync('ps', ['-o', 'rss=', '-p', String(this.child.pid)], { encoding: 'utf8' })) / 1024;
  }

  /** The CPU time so far, which does not count waiting on a busy machine. Only Linux has it. */
  public mainThreadMs(): number {
    return parseInt(readFileSync(`/proc/${this.child.pid}/schedstat`, 'utf8'), 10) / 1e6;
  }

  /** @param signal One that can be caught lets a server stop the processes that it has started. */
  public async stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
    this.child.kill(signal);
    await this.exited;
  }
}
