import { ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { App, Chart } from 'cdk8s';
import { BATCH_TYPE } from '../../../src/contract/batch';
import type { DeadLetter, EventSelection, QueuedEvent, QueueState } from '../../../src/contract/dispatcher';
import { NATS_USER, PasswordEnv } from '../../../src/contract/passwords';
import { POD_ADDRESS_VARIABLE } from '../../../src/contract/waker';
import { workflowPath } from '../../../src/contract/workflow-api';
import { toDeadLetter } from '../../../src/rules/queues';
import { freePort } from '../../support/free-port';

// Runs the servers and the dispatcher of a chart on loopback, from its manifests. Benchmarks use it too.

const ROOT = join(__dirname, '../../..');
const running = new Set<ChildProcess>();
process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));

let program: string | undefined;

/** `NATS_SERVER`, or else Debian's build. */
export function natsServer(): string {
  const install = () =>
    execFileSync(join(ROOT, 'test/cluster/one-node'), ['program', 'nats-server'], { encoding: 'utf8' }).trim();
  return (program ??= process.env.NATS_SERVER ?? install());
}

export function manifestsOf(define: (chart: Chart) => unknown): any[] {
  const chart = new Chart(new App(), 'app', { namespace: 'ns' });
  define(chart);
  return chart.toJson();
}

export async function until<T>(check: () => T | Promise<T>, seconds = 40): Promise<T> {
  for (const deadline = Date.now() + seconds * 1000; ; await sleep(25)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export function listening(port: number): Promise<void> {
  return until(async () => {
    const socket = connect(port, '127.0.0.1');
    await once(socket, 'connect').finally(() => socket.destroy());
  });
}

/** A process that can be killed and started again. */
export class Process {
  public lines: string[] = [];
  public child?: ChildProcess;
  public ended: Promise<unknown[]> = Promise.resolve([]);

  constructor(
    public command: string[],
    public env: Record<string, string> = {},
  ) {}

  public start(): this {
    const [file, ...args] = this.command;
    const child = (this.child = spawn(file, args, { env: { PATH: process.env.PATH, ...this.env } }));
    running.add(child);
    this.lines = [];
    for (const stream of [child.stdout, child.stderr]) {
      createInterface(stream).on('line', (line) => this.lines.push(line));
    }
    this.ended = once(child, 'close').finally(() => running.delete(child));
    return this;
  }

  public async stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<unknown> {
    this.child?.kill(signal);
    return (await this.ended)[0];
  }

  public logged(text: string): Promise<string> {
    return until(
      () =>
        this.lines.find((line) => line.includes(text)) ??
        Promise.reject(new Error(`No "${text}" in:\n${this.lines.join('\n')}`)),
    );
  }
}

export interface DispatcherProcess extends Process {
  readonly origin: string;
  readonly publicOrigin: string;
  readonly adminOrigin: string;
  /** The address of each workflow. */
  readonly workflows: Record<string, string>;
}

export class System {
  public readonly folder = mkdtempSync(join(tmpdir(), 'cdk8s-fn-nats-'));
  public readonly servers: Process[] = [];
  public readonly dispatchers: DispatcherProcess[] = [];
  public readonly functions: Process[] = [];
  public readonly ports: number[] = [];
  public readonly routePorts: number[] = [];
  /** Where a function listens that `origins` lacks. */
  public otherOrigin?: (name: string) => string;
  /** More variables for the dispatchers. */
  public env: Record<string, string> = {};
  /** What the pods get from their Secret. */
  public passwords = { password: 'for-clients', routes: 'for-servers' };

  /** @param origins Where each function of the chart listens. */
  constructor(
    public objects: any[],
    public readonly origins: Record<string, string> = {},
  ) {}

  /** What a NATS client of a test connects with. */
  public get client() {
    const servers = this.ports.map((port) => `127.0.0.1:${port}`);
    return { servers, user: NATS_USER, pass: this.passwords.password };
  }

  /** @param edit Changes the configuration, for a server that someone else would run. */
  public async startServers(edit = (text: string) => text): Promise<this> {
    const { replicas, template } = this.objects.find(({ kind }) => kind === 'StatefulSet').spec;
    this.routePorts.push(...(await Promise.all(Array.from({ length: replicas }, freePort))));
    for (let index = 0; index < replicas; index++) {
      const home = join(this.folder, `nats-${index}`);
      const port = (this.ports[index] = await freePort());
      const config = (await this.configOf(template.spec))
        .replace('port: 4222', `listen: "127.0.0.1:${port}"`)
        .replace('http: "127.0.0.1:8222"\n', '')
        .replace('port: 6222', `listen: "127.0.0.1:${this.routePorts[index]}"`)
        .replace(/@[-\w]+-(\d)\.[^"]+/g, (_, peer) => `@127.0.0.1:${this.routePorts[peer]}`)
        .replace(/"\/(data|var\/run\/nats)/g, `"${home}`);
      mkdirSync(home);
      writeFileSync(join(home, 'nats.conf'), edit(config));
      const own = envOf(template.spec.containers[0], { POD_NAME: `nats-${index}` });
      this.servers.push(new Process([natsServer(), '--config', join(home, 'nats.conf')], own).start());
    }
    await Promise.all(this.ports.map(listening));
    return this;
  }

  /** Runs a server's init container, and gives the configuration that it writes. */
  public async configOf({ initContainers: [container], volumes }: any): Promise<string> {
    const files = volumes.flatMap(({ configMap }: any) => (configMap ? this.dataOf(configMap.name) : []));
    const folder = this.folderWith(Object.assign({}, ...files));
    const [, ...args] = container.command.map((word: string) => join(folder, basename(word)));
    const env = envOf(container, this.passwordEnv);
    const init = new Process([process.execPath, ...args], env).start();
    if ((await init.ended)[0] !== 0) throw new Error(init.lines.join('\n'));
    return readFileSync(args[2], 'utf8');
  }

  private get passwordEnv(): Record<string, string> {
    return { [PasswordEnv.password]: this.passwords.password, [PasswordEnv.routes]: this.passwords.routes };
  }

  /** Starts one from the current `objects`, and does not wait for it. */
  public async launchDispatcher(secret: Record<string, string> = {}, scheme = 'nats'): Promise<DispatcherProcess> {
    const { spec } = this.objects.find(
      ({ kind, metadata }) => kind === 'Deployment' && metadata.labels['cdk8s-fn/dispatcher'],
    ).spec.template;
    const [container] = spec.containers;
    const programs = Object.assign(
      {},
      ...spec.volumes[0].projected.sources.map(({ configMap }: any) => this.dataOf(configMap.name)),
    );
    const runtime = this.folderWith(programs);
    const env = envOf(container, {
      CDK8S_FN_NAMESPACE: 'ns',
      [POD_ADDRESS_VARIABLE]: '127.0.0.1',
      ...this.passwordEnv,
    });
    const config = JSON.parse(
      env.CDK8S_FN_DISPATCHER.replace(
        /http:\/\/([-\w]+)\.[^"/]+\.svc\.cluster\.local/g,
        (url, name) => this.origins[name] ?? this.otherOrigin?.(name) ?? url,
      ),
    );
    const [port, publicPort, adminPort, connectorPort] = await Promise.all(Array.from({ length: 4 }, freePort));
    const workflows: Record<string, string> = {};
    for (const workflow of config.workflows ?? []) {
      workflow.port = await freePort();
      workflows[workflow.name] = `http://127.0.0.1:${workflow.port}${workflowPath(workflow.name)}`;
    }
    const [, ...args] = container.command.map((word: string) => word.replace('/var/cdk8s-fn/runtime', runtime));
    const dispatcher = new Process([process.execPath, ...args], {
      ...env,
      CDK8S_FN_CONNECTOR_PORT: String(connectorPort),
      ...this.env,
      CDK8S_FN_CONFIG: JSON.stringify({ ...JSON.parse(env.CDK8S_FN_CONFIG), drainDelayMs: 0 }),
      CDK8S_FN_DISPATCHER: JSON.stringify({
        ...config,
        servers: this.ports.map((one) => `${scheme}://127.0.0.1:${one}`),
      }),
      ...(env.CDK8S_FN_CREDENTIALS_DIR && { CDK8S_FN_CREDENTIALS_DIR: this.folderWith(secret) }),
      CDK8S_FN_HOST: '127.0.0.1',
      PORT: String(port),
      CDK8S_FN_PUBLIC_PORT: String(publicPort),
      CDK8S_FN_ADMIN_PORT: String(adminPort),
    });
    const [origin, publicOrigin, adminOrigin] = [port, publicPort, adminPort].map((one) => `http://127.0.0.1:${one}`);
    this.dispatchers.push(Object.assign(dispatcher.start(), { origin, publicOrigin, adminOrigin, workflows }));
    return this.dispatchers.at(-1)!;
  }

  public async startDispatcher(secret?: Record<string, string>, scheme?: string): Promise<DispatcherProcess> {
    const dispatcher = await this.launchDispatcher(secret, scheme);
    await dispatcher.logged('Dispatching');
    return dispatcher;
  }

  /** Starts the pod of a Node function with inline code, where dispatchers that start later look for it. */
  public async startFunction(name: string): Promise<Process> {
    const { spec } = this.objects.find(({ kind, metadata }) => kind === 'Deployment' && metadata.name === name).spec
      .template;
    const [container] = spec.containers;
    const mount = (volume: string) => {
      const { configMap, projected } = spec.volumes.find((one: any) => one.name === volume);
      const sources: any[] = projected?.sources ?? [{ configMap }];
      return this.folderWith(Object.assign({}, ...sources.map((source) => this.dataOf(source.configMap.name))));
    };
    const [runtime, port] = [mount('runtime'), await freePort()];
    const [, ...args] = container.command.map((word: string) => word.replace('/var/cdk8s-fn/runtime', runtime));
    const pod = new Process([process.execPath, ...args], {
      ...envOf(container, { CDK8S_FN_NAMESPACE: 'ns' }),
      CDK8S_FN_CODE_DIR: mount('code'),
      CDK8S_FN_HOST: '127.0.0.1',
      CDK8S_FN_PUBLIC_PORT: '0',
      PORT: String(port),
    });
    this.functions.push(pod.start());
    this.origins[name] = `http://127.0.0.1:${port}`;
    await listening(port);
    return pod;
  }

  /** Asks the newest dispatcher, as the runner does. */
  public async admin(path: string, body: object = {}): Promise<any> {
    const response = await fetch(this.dispatchers.at(-1)!.adminOrigin + path, {
      method: 'POST',
      body: JSON.stringify(body),
    });
    const answer: any = await response.json();
    if (!response.ok) throw new Error(answer.error);
    return answer;
  }

  public async queue(name: string): Promise<QueueState> {
    return (await this.admin('/queues')).queues.find((queue: QueueState) => queue.name === name);
  }

  public async deadLetters(): Promise<DeadLetter[]> {
    return (await this.events({ state: 'dead' })).map(toDeadLetter);
  }

  public async events(selection: EventSelection): Promise<QueuedEvent[]> {
    const all: QueuedEvent[] = [];
    for (;;) {
      const { events: page } = await this.admin('/queues/list', { ...selection, after: all.at(-1)?.id });
      if (page.length === 0) return all;
      all.push(...page);
    }
  }

  public async stop(): Promise<void> {
    await Promise.all([...this.functions, ...this.dispatchers, ...this.servers].map((one) => one.stop()));
    rmSync(this.folder, { recursive: true, force: true });
  }

  public folderWith(files: Record<string, string>): string {
    const folder = mkdtempSync(join(this.folder, 'files-'));
    for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
    return folder;
  }

  private dataOf(name: string): Record<string, string> {
    return this.objects.find(({ kind, metadata }) => kind === 'ConfigMap' && metadata.name === name).data;
  }
}

/** As the kubelet gives them, with `given` for those that come from the pod or a Secret. */
export function envOf(container: any, given: Record<string, string>): Record<string, string> {
  const env: Record<string, string> = {};
  for (const { name, value } of container.env) {
    env[name] =
      value?.replace(/\$\$|\$\((\w+)\)/g, (_: string, other?: string) => (other ? env[other] : '$')) ?? given[name];
  }
  return env;
}

export interface Sent {
  readonly id?: string;
  readonly type?: string;
  readonly data?: unknown;
  readonly headers?: Record<string, string>;
}

let events = 0;

export async function postBatch(url: string, batch: readonly object[]) {
  const body = batch.map((one) => ({ specversion: '1.0', id: `e${++events}`, source: '/test', type: 'test', ...one }));
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': BATCH_TYPE },
    body: JSON.stringify(body),
  });
  return { status: response.status, text: await response.text() };
}

export async function post(url: string, { id = `e${++events}`, type = 'test', data = {}, headers }: Sent = {}) {
  const isBytes = data instanceof Uint8Array;
  const response = await fetch(url, {
    method: 'POST',
    headers: {
      'ce-specversion': '1.0',
      'ce-id': id,
      'ce-source': '/test',
      'ce-type': type,
      'content-type': isBytes ? 'application/octet-stream' : 'application/json',
      ...headers,
    },
    body: isBytes ? (data as Uint8Array<ArrayBuffer>) : JSON.stringify(data),
  });
  return { status: response.status, text: await response.text() };
}
