import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, IncomingHttpHeaders, Server } from 'node:http';
import { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { Chart } from 'cdk8s';
import { podNode } from './programs';
import {
  Cluster,
  Code,
  DeliveryOptions,
  Eventing,
  Function,
  ISource,
  JetStream,
  JetStreamProps,
  Runtime,
  Trigger,
} from '../../../src';
import { ConnectorEnv } from '../../../src/contract/connector';
import { DeadLetter, DispatcherEnv, QueueState } from '../../../src/contract/dispatcher';
import { Label } from '../../../src/contract/labels';
import { RUNTIME_DIR, RuntimePath } from '../../../src/contract/pod-layout';
import { DispatcherProcess, envOf, manifestsOf, Process, System, until } from '../../nats/support/system';
import { freePort } from '../../support/free-port';

// Runs one trigger with an outside source on loopback, from its manifests. Benchmarks use it too.

export interface TestRecord {
  /** Records of one key must arrive in order, if the source keeps any. */
  readonly key: string;
  readonly seq: number;
}

export interface Call {
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
  readonly bytes: Buffer;
}

/** What a rig needs to know of a source. */
export interface SourceUnderTest {
  /** By `SECRET/KEY`. */
  readonly secrets?: Readonly<Record<string, string>>;
  /** More variables for its connectors. */
  readonly env?: Readonly<Record<string, string>>;
  source(chart: Chart): ISource;
}

/** A source and its server. */
export interface Upstream extends SourceUnderTest {
  /** Resolves once the server has them for good. If it rejects, they are sent again. */
  send(records: readonly TestRecord[]): Promise<void>;
  /** By default the record is the call's JSON. */
  recordOf?(call: Call): TestRecord;
  kill(): Promise<void>;
  start(): Promise<void>;
}

export interface RigOptions {
  /** The trigger's. Default: `source`. */
  readonly name?: string;
  readonly delivery?: DeliveryOptions;
  readonly jetStream?: JetStreamProps;
  /** How many connectors start. Default 1. With 0, a test starts them itself. */
  readonly members?: number;
}

export class ConnectorProcess extends Process {
  private earlier: string[] = [];

  constructor(
    command: string[],
    env: Record<string, string>,
    /** Where its secrets are mounted. */
    public readonly secretsFolder: string,
  ) {
    super(command, env);
  }

  /** Where an input that is sent its records listens. */
  public get origin(): string {
    return `http://127.0.0.1:${this.env.PORT}`;
  }

  /** All that it has logged, over its restarts. */
  public get output(): string {
    return [...this.earlier, ...this.lines].join('\n');
  }

  public override start(): this {
    this.earlier.push(...this.lines);
    return super.start();
  }

  public probe(path: string): Promise<Response> {
    return fetch(`http://127.0.0.1:${this.env[ConnectorEnv.PROBE_PORT]}${path}`);
  }

  public async ready(): Promise<void> {
    const isOver = async () => {
      if (this.child!.exitCode === null && !(await this.probe(RuntimePath.READY)).ok) throw new Error('Not ready');
    };
    await until(isOver, 90).catch(() => undefined);
    if (!(await this.probe(RuntimePath.READY).catch(() => undefined))?.ok) {
      throw new Error(`The connector is not ready:\n${this.output}`);
    }
  }
}

export class Rig {
  public static async start(source: SourceUnderTest, options: RigOptions = {}): Promise<Rig> {
    const rig = new Rig(source, options);
    try {
      await once(rig.target.listen(0, '127.0.0.1'), 'listening');
      rig.system.origins.fn = `http://127.0.0.1:${(rig.target.address() as AddressInfo).port}`;
      rig.system.env[DispatcherEnv.CONNECTOR_PORT] = String(await freePort());
      await rig.system.startServers();
      await rig.startPods();
      return rig;
    } catch (error) {
      await rig.stop();
      throw error;
    }
  }

  public readonly system: System;
  /** What the trigger's target has got. */
  public readonly calls: Call[] = [];
  public connectors: ConnectorProcess[] = [];
  /** Gives the status of the target's answer. */
  public answer: (call: Call) => number | Promise<number>;

  private readonly target: Server = createServer(async (request, response) => {
    const pieces = await request.toArray().catch(() => undefined);
    if (pieces === undefined) return;
    const bytes = Buffer.concat(pieces);
    const call = { headers: request.headers, body: bytes.toString(), bytes };
    this.calls.push(call);
    response.writeHead(await this.answer(call)).end();
  });

  private constructor(
    private source: SourceUnderTest,
    private options: RigOptions,
  ) {
    this.system = new System(this.synthesize());
    this.answer = () => 204;
  }

  public get dispatcher(): DispatcherProcess {
    return this.system.dispatchers.at(-1)!;
  }

  /** Where a connector hands in its records. */
  public get connectorUrl(): string {
    const { url } = JSON.parse(envOf(this.connectorPod.containers[0], {})[ConnectorEnv.CONFIG]);
    return `http://127.0.0.1:${this.system.env[DispatcherEnv.CONNECTOR_PORT]}${new URL(url).pathname}`;
  }

  private get connectorPod(): any {
    return this.system.objects.find(({ kind, metadata }) => kind === 'Deployment' && metadata.labels[Label.CONNECTOR])
      .spec.template.spec;
  }

  /** Stops the pods in good order, and starts those of an edited app on the same store. */
  public async redeploy(source: SourceUnderTest = this.source, options: RigOptions = this.options): Promise<void> {
    await Promise.all(this.connectors.map((connector) => connector.stop('SIGTERM')));
    await this.dispatcher.stop('SIGTERM');
    [this.source, this.options, this.connectors] = [source, options, []];
    this.system.objects = this.synthesize();
    await this.startPods();
  }

  /** Starts one more, and does not wait for it. */
  public async launchConnector(): Promise<ConnectorProcess> {
    const { source } = this;
    const spec = this.connectorPod;
    const [container] = spec.containers;
    const [runtime, secrets] = ['runtime', 'secrets'].map((name) =>
      this.mount(spec.volumes.find((volume: any) => volume.name === name)?.projected.sources ?? []),
    );
    const fromSecrets = container.env.flatMap(({ name, valueFrom: { secretKeyRef: ref } = {} }: any) =>
      ref ? [[name, source.secrets?.[`${ref.name}/${ref.key}`]]] : [],
    );
    const env = envOf(container, { CDK8S_FN_NAMESPACE: 'ns', ...Object.fromEntries(fromSecrets) });
    const config = JSON.parse(env[ConnectorEnv.CONFIG]);
    const [, ...args] = container.command.map((word: string) => word.replace(RUNTIME_DIR, runtime));
    const local = {
      [ConnectorEnv.CONFIG]: JSON.stringify({ ...config, url: this.connectorUrl, drainDelayMs: 0 }),
      [ConnectorEnv.SECRETS_DIR]: secrets,
      [ConnectorEnv.PROBE_PORT]: String(await freePort()),
      PORT: String(await freePort()),
      CDK8S_FN_HOST: '127.0.0.1',
    };
    const connector = new ConnectorProcess([podNode(), ...args], { ...env, ...local, ...source.env }, secrets);
    this.connectors.push(connector.start());
    return connector;
  }

  /** As `status` reads it. */
  public state(): Promise<QueueState> {
    return this.system.queue(this.options.name ?? 'source');
  }

  public deadLetters(): Promise<DeadLetter[]> {
    return this.system.deadLetters();
  }

  /** Waits until the target has had this many calls. */
  public called(count: number, seconds?: number): Promise<Call[]> {
    return until(() => {
      if (this.calls.length >= count) return this.calls;
      const logs = this.connectors.map(({ output }) => output).join('\n');
      throw new Error(`The target has had ${this.calls.length} of ${count} calls.\n${logs}`);
    }, seconds);
  }

  public async stop(): Promise<void> {
    await Promise.all(this.connectors.map((connector) => connector.stop()));
    await this.system.stop();
    this.target.close().closeAllConnections();
  }

  private async startPods(): Promise<void> {
    await this.system.startDispatcher();
    for (let count = 0; count < (this.options.members ?? 1); count++) await this.launchConnector();
    await Promise.all(this.connectors.map((connector) => connector.ready()));
  }

  private synthesize(): any[] {
    const { name = 'source', delivery, jetStream } = this.options;
    return manifestsOf((chart) => {
      const events = new JetStream(chart, 'events', { syncWrites: false, ...jetStream });
      Cluster.configure(chart, { eventing: Eventing.jetStream(events) });
      const code = Code.fromInline('exports.handler = () => {};');
      const target = new Function(chart, 'fn', { code, runtime: Runtime.NODE_24 });
      new Trigger(chart, name, { source: this.source.source(chart), target, delivery });
    });
  }

  /** Writes the files of a projected volume, as the kubelet does. */
  private mount(sources: readonly any[]): string {
    const folder = this.system.folderWith({});
    const write = (name: string, content: string | Buffer) => writeFileSync(join(folder, name), content);
    for (const { configMap, secret } of sources) {
      for (const { key, path } of secret?.items ?? []) {
        const value = this.source.secrets?.[`${secret.name}/${key}`];
        if (value !== undefined) write(path, value);
        else if (!secret.optional) throw new Error(`The test gives no secret "${secret.name}/${key}".`);
      }
      if (configMap === undefined) continue;
      const { data = {}, binaryData = {} } = this.system.objects.find(
        ({ kind, metadata }) => kind === 'ConfigMap' && metadata.name === configMap.name,
      );
      for (const name in data) write(name, data[name]);
      for (const name in binaryData) write(name, Buffer.from(binaryData[name], 'base64'));
    }
    return folder;
  }
}
