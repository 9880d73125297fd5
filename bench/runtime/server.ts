import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { request } from 'node:http';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Contender } from './contenders';

export const REQUEST = { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{"name":"Ada","items":[1,2,3]}' };
export const EXPECTED_BODY = '{"greeting":"Hello, Ada"}';

const START_LIMIT_MS = 20_000;

/** A contender's process. */
export class Server {
  /** Resolves when it has answered its first request. */
  public static async start({ name, command: [command, ...args], env, portVariable }: Contender): Promise<Server> {
    const port = await freePort();
    const child = spawn(command, args, {
      env: { PATH: process.env.PATH, ...env, [portVariable]: String(port) },
      stdio: ['ignore', 'ignore', 'inherit'],
    });
    const server = new Server(name, `http://127.0.0.1:${port}/`, child, once(child, 'exit'));
    const deadline = performance.now() + START_LIMIT_MS;
    while (!await server.answers()) {
      if (child.exitCode !== null || performance.now() > deadline) {
        await server.stop();
        throw new Error(`${name} did not start.`);
      }
      await sleep(2);
    }
    return server;
  }

  private constructor(
    public readonly name: string,
    public readonly url: string,
    private readonly child: ChildProcess,
    private readonly exited: Promise<unknown>,
  ) {}

  public residentMegabytes(): number {
    return Number(execFileSync('ps', ['-o', 'rss=', '-p', String(this.child.pid)], { encoding: 'utf8' })) / 1024;
  }

  public async stop(): Promise<void> {
    this.child.kill('SIGKILL');
    await this.exited;
  }

  private answers(): Promise<boolean> {
    return new Promise((resolve) => {
      request(this.url, { ...REQUEST, agent: false }, (response) => resolve(response.resume().statusCode === 200))
        .on('error', () => resolve(false))
        .end(REQUEST.body);
    });
  }
}

async function freePort(): Promise<number> {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
