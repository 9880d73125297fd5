import { once } from 'node:events';
import { createServer } from 'node:net';
import { networkInterfaces } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { Launcher } from './launcher';
import type { ProcessGroup } from './process-group';
import type { RuntimeConfig } from '../../../contract/runtime-config';
import { POD_ADDRESS_VARIABLE } from '../../../contract/waker';
import { passesCheck } from '../../server/health-check';
import { requiredEnv } from '../../shared/environment';
import { log } from '../../shared/log';
import { isInPod } from '../network';

const LOOPBACK = '127.0.0.1';
/** Below the ports that the system hands out by itself, one of which could go to another socket before the program binds it. */
const PORTS = { first: 20_000, count: 10_000 };
const VARIABLE = /\$(?:(HOST|PORT)\b|\{(HOST|PORT)\}|\((HOST|PORT)\))/g;
const CHECK_EVERY_MS = 10;
const SLOW_START_MS = 15_000;
/** Just under the kubelet's wait for a probe's answer, and under what a pod has left after its last call. */
const CHECK_MS = 4500;
const STOP_MS = 4000;

/** The HTTP server behind the runtime: a process of its own, or another container of the pod. */
export class ChildServer {
  /** Resolves once the server answers. */
  public static async start(config: RuntimeConfig): Promise<ChildServer> {
    const { command, port, healthPath } = config.child!;
    if (command.length === 0) {
      // An image may trust what comes from the loopback.
      return new ChildServer(port!, healthPath).awaitStart([requiredEnv(POD_ADDRESS_VARIABLE)]);
    }
    const launcher = await Launcher.open(config);
    const env: Record<string, string> = { HOST: LOOPBACK, PORT: String(await freePort()) };
    const words = launcher.command.map((word) => word.replace(VARIABLE, (_, a, b, c) => env[a ?? b ?? c]));
    const server = new ChildServer(Number(env.PORT), healthPath, launcher.start({ env, command: words }));
    // A program that binds "localhost" may get either.
    await server.awaitStart([LOOPBACK, '::1']);
    if (config.refusesClusterCalls && isInPod()) await server.refuseOpenPort();
    return server;
  }

  public host = LOOPBACK;
  /** Resolves with the reason if the program ends before it is told to. */
  public readonly broken: Promise<string>;
  private ending?: string;
  private isStopping = false;

  private constructor(
    public readonly port: number,
    private readonly healthPath?: string,
    private readonly group?: ProcessGroup,
  ) {
    this.broken = new Promise((resolve) => {
      void group?.ended.then(({ reason }) => {
        this.ending = `The program "${group.command[0]}" ${reason}`;
        if (!this.isStopping) resolve(this.ending);
      });
    });
  }

  public isHealthy(host = this.host): Promise<boolean> {
    return passesCheck({ host, port: this.port, path: this.healthPath }, CHECK_MS);
  }

  public async stop(signal?: NodeJS.Signals): Promise<void> {
    this.isStopping = true;
    await this.group?.stop(STOP_MS, signal);
  }

  private async awaitStart(hosts: readonly string[]): Promise<this> {
    const { port, healthPath } = this;
    const hint = `The program does not answer yet. It must serve HTTP on ${this.group ? '$PORT' : 'this port'}`;
    const timer = setTimeout(() => log.warn(hint, { port, healthPath }), SLOW_START_MS);
    try {
      for (let tries = 0; this.ending === undefined; tries++) {
        for (const host of hosts) {
          if (await this.isHealthy(host)) return Object.assign(this, { host });
        }
        // A slow start should not lose its processor to the checks.
        await sleep(CHECK_EVERY_MS * Math.min(10, 1 + tries / 50));
      }
      throw new Error(`${this.ending}. It must keep running, and serve HTTP on $PORT.`);
    } finally {
      clearTimeout(timer);
    }
  }

  /** Under Knative Serving, no NetworkPolicy keeps other pods from the program's port. */
  private async refuseOpenPort(): Promise<void> {
    for (const { address, internal } of Object.values(networkInterfaces()).flatMap((list) => list ?? [])) {
      if (internal || !(await passesCheck({ host: address, port: this.port }))) continue;
      throw new Error('The program listens on every address, so other pods could skip `auth`. Have it bind $HOST.');
    }
  }
}

async function freePort(): Promise<number> {
  for (;;) {
    const port = PORTS.first + Math.floor(Math.random() * PORTS.count);
    const probe = createServer().listen(port, LOOPBACK);
    try {
      await once(probe, 'listening');
      await once(probe.close(), 'close');
      return port;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
    }
  }
}
