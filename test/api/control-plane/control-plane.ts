import { ChildProcess, execFile, spawn } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { locate } from './programs';
import { freePort } from '../../support/free-port';

const START_TIMEOUT_MS = 90_000;

/** A real etcd and kube-apiserver on loopback. There are no controllers, so no pod ever runs. */
export class ControlPlane {
  public static async start(): Promise<ControlPlane> {
    const plane = new ControlPlane(locate('kubectl'));
    try {
      await plane.launch(locate('etcd'), locate('kube-apiserver'));
    } catch (error) {
      await plane.stop();
      throw error;
    }
    return plane;
  }

  /** The path of an administrator's kubeconfig, which is JSON. */
  public readonly kubeconfig: string;

  private readonly folder = mkdtempSync(join(tmpdir(), 'cdk8s-fn-api-'));
  private readonly processes = new Map<string, ChildProcess>();

  private runApiServer?: () => void;

  private constructor(public readonly kubectlPath: string) {
    this.kubeconfig = join(this.folder, 'kubeconfig');
    process.once('exit', this.kill);
  }

  public async kubectl(...args: string[]): Promise<string> {
    const flags = ['--kubeconfig', this.kubeconfig, '--cache-dir', join(this.folder, 'cache')];
    return (await promisify(execFile)(this.kubectlPath, [...flags, ...args])).stdout;
  }

  /** etcd goes on, so the objects are there again after `startApiServer`. */
  public async killApiServer(): Promise<void> {
    const child = this.processes.get('kube-apiserver')!;
    child.kill('SIGKILL');
    await once(child, 'exit');
  }

  public async startApiServer(): Promise<void> {
    this.runApiServer!();
    await this.untilReady();
  }

  public async stop(): Promise<void> {
    process.off('exit', this.kill);
    const exits = [...this.processes.values()].filter(isRunning).map((child) => once(child, 'exit'));
    this.kill();
    await Promise.all(exits);
    rmSync(this.folder, { recursive: true, force: true });
  }

  private readonly kill = (): void => this.processes.forEach((child) => child.kill('SIGKILL'));

  private async launch(etcd: string, apiServer: string): Promise<void> {
    const [clientPort, peerPort, apiPort] = await Promise.all(Array.from({ length: 3 }, freePort));
    const [clientUrl, peerUrl] = [clientPort, peerPort].map((port) => `http://127.0.0.1:${port}`);
    this.writeCredentials(apiPort);
    this.run('etcd', etcd, {
      'data-dir': 'etcd',
      'listen-client-urls': clientUrl,
      'advertise-client-urls': clientUrl,
      'listen-peer-urls': peerUrl,
      'initial-advertise-peer-urls': peerUrl,
      'initial-cluster': `default=${peerUrl}`,
    });
    const flags = {
      'etcd-servers': clientUrl,
      'bind-address': '127.0.0.1',
      'secure-port': apiPort,
      'advertise-address': '127.0.0.1',
      // The Endpoints of the `kubernetes` Service may not hold a loopback address.
      'endpoint-reconciler-type': 'none',
      'cert-dir': '.',
      'token-auth-file': 'tokens.csv',
      'authorization-mode': 'RBAC',
      'service-account-key-file': 'accounts.key',
      'service-account-signing-key-file': 'accounts.key',
      'service-account-issuer': 'https://kubernetes.default.svc',
      'service-cluster-ip-range': '10.96.0.0/16',
      // No controller creates the `default` ServiceAccount that this plugin demands for a pod.
      'disable-admission-plugins': 'ServiceAccount',
    };
    this.runApiServer = () => this.run('kube-apiserver', apiServer, flags);
    await this.startApiServer();
  }

  private writeCredentials(port: number): void {
    const token = randomUUID();
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    writeFileSync(join(this.folder, 'accounts.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
    writeFileSync(join(this.folder, 'tokens.csv'), `${token},admin,1,system:masters\n`);
    const cluster = {
      server: `https://127.0.0.1:${port}`,
      'certificate-authority': join(this.folder, 'apiserver.crt'),
    };
    writeFileSync(
      this.kubeconfig,
      JSON.stringify({
        apiVersion: 'v1',
        kind: 'Config',
        'current-context': 'test',
        clusters: [{ name: 'test', cluster }],
        users: [{ name: 'admin', user: { token } }],
        contexts: [{ name: 'test', context: { cluster: 'test', user: 'admin' } }],
      }),
      { mode: 0o600 },
    );
  }

  private run(name: string, path: string, flags: Record<string, string | number>): void {
    const log = openSync(join(this.folder, `${name}.log`), 'w');
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    this.processes.set(name, spawn(path, args, { cwd: this.folder, stdio: ['ignore', log, log] }));
    closeSync(log);
  }

  private async untilReady(): Promise<void> {
    const deadline = Date.now() + START_TIMEOUT_MS;
    while (
      !(await this.kubectl('get', '--raw', '/api/v1/namespaces/default')
        .then(() => this.kubectl('get', '--raw', '/readyz'))
        .catch(() => ''))
    ) {
      const dead = [...this.processes].find(([, child]) => !isRunning(child))?.[0];
      if (dead || Date.now() > deadline) {
        const name = dead ?? 'kube-apiserver';
        const log = readFileSync(join(this.folder, `${name}.log`), 'utf8')
          .split('\n')
          .slice(-15)
          .join('\n');
        throw new Error(`${name} did not start. Its log ends:\n${log}`);
      }
      await sleep(300);
    }
  }
}

function isRunning(child: ChildProcess): boolean {
  return child.exitCode === null && child.signalCode === null;
}
