import type { Addresses } from './addresses';
import type { Backend, StandIn } from './backend';
import type { Directory } from './directory';
import { Unavailable } from './errors';
import type { Inspector } from './inspector/inspector';
import { digestOf, planContainer } from './pods/container';
import type { Data, DataStore } from './pods/data-store';
import { FunctionServer } from './pods/function-server';
import { ImageCode } from './pods/image-code';
import { LANGUAGES } from './pods/languages';
import type { Pod } from './pods/pod-process';
import type { Workspace } from './pods/workspace';
import type { Reporter } from './reports';
import { type Handover, RollingBackend } from './rolling-backend';
import type { Endpoint } from '../contract/topology';
import { keyOf } from '../topology';

/** How the user of this kind of run makes up for what cannot run. Each gives a sentence. */
export interface Advice {
  readonly standIn: (name: string) => string;
  readonly values: (names: readonly string[]) => string;
}

export interface FleetOptions {
  readonly addresses: Addresses;
  readonly workspace: Workspace;
  readonly report: Reporter;
  readonly advice: Advice;
  /** By the name of a function or a Service, or by the host of an address. */
  readonly standIns: ReadonlyMap<string, StandIn>;
  readonly inspector?: Inspector;
}

/** One version of a function or an outsider. */
export interface Version {
  readonly name: string;
  readonly digest: string;
  readonly create: () => Backend;
  /** Set when it runs from its own code. */
  readonly pod?: Pod;
  /** Why it cannot run. */
  readonly obstacle?: string;
}

/** How a function is doing. */
export interface Condition {
  readonly hasStarted: boolean;
  /** Why it cannot run, or why its newest version did not start. */
  readonly problem?: string;
}

export type Replacement = Handover & { readonly name: string };

/** What answers for each function and outsider of an app. */
export class Fleet {
  private readonly members = new Map<string, { version: Version; readonly backend: RollingBackend }>();
  private readonly departed: Backend[] = [];
  private readonly imageCode: ImageCode;

  constructor(private readonly options: FleetOptions) {
    this.imageCode = new ImageCode(options.workspace, options.report);
  }

  public get versions(): Version[] {
    return [...this.members.values()].map(({ version }) => version);
  }

  /** Prepares an app's versions, and gives a function that switches to them all at once. */
  public async prepare(
    directory: Directory,
    store: DataStore,
    endpoints: readonly Endpoint[] = directory.callable,
  ): Promise<() => Promise<Replacement[]>> {
    this.options.inspector?.choose(directory);
    const versions = new Map<string, Version>();
    for (const endpoint of endpoints) {
      versions.set(keyOf(endpoint), await this.versionOf(endpoint, directory, store));
    }
    return () => this.switchTo(versions);
  }

  public backendOf(endpoint: Endpoint): Backend {
    return this.members.get(keyOf(endpoint))?.backend ?? unavailable('It is no longer in the app.');
  }

  public conditionOf(endpoint: Endpoint): Condition {
    const { version, backend } = this.members.get(keyOf(endpoint)) ?? {};
    return { hasStarted: backend?.hasStarted ?? false, problem: version?.obstacle ?? backend?.problem };
  }

  public podOf(endpoint: Endpoint): Pod | undefined {
    return this.members.get(keyOf(endpoint))?.version.pod;
  }

  /** Whether a debugger may pause the function of this name. */
  public isDebugged(name: string): boolean {
    return this.options.inspector !== undefined && this.versions.some(({ pod }) => pod?.name === name && pod.debug);
  }

  public async warmUp(isWanted: (pod: Pod) => boolean): Promise<void> {
    const servers = [...this.members.values()].filter(
      ({ version: { pod } }) => pod?.node.kind === 'function' && isWanted(pod),
    );
    await Promise.all(servers.map(({ backend }) => backend.warmUp()));
  }

  public async flushLogs(): Promise<void> {
    await Promise.all([...this.members.values()].map(({ backend }) => backend.flushLog()));
  }

  public async stop(): Promise<void> {
    const backends = [...this.members.values()].map(({ backend }) => backend);
    await Promise.all([...backends, ...this.departed].map((backend) => backend.stop(true)));
  }

  private async switchTo(versions: ReadonlyMap<string, Version>): Promise<Replacement[]> {
    for (const [key, { backend }] of [...this.members].filter(([known]) => !versions.has(known))) {
      this.members.delete(key);
      this.departed.push(backend);
      void backend.stop(false);
    }
    const replacements = [...versions].map(async ([key, version]) => {
      const member = this.members.get(key);
      if (member === undefined) this.members.set(key, { version, backend: new RollingBackend(version.create()) });
      if (member === undefined || member.version.digest === version.digest) return [];
      member.version = version;
      const { obstacle, pod } = version;
      const handover = await member.backend.replace(version.create(), obstacle !== undefined, pod?.debug !== undefined);
      return handover ? [{ name: version.name, ...handover }] : [];
    });
    return (await Promise.all(replacements)).flat();
  }

  private async versionOf(endpoint: Endpoint, directory: Directory, store: DataStore): Promise<Version> {
    const { addresses, workspace, report, advice, standIns, inspector } = this.options;
    const name = directory.nameOf(endpoint);
    const node = directory.functionAt(endpoint);
    const blocked = (obstacle: string): Version => ({
      name,
      digest: obstacle,
      obstacle,
      create: () => unavailable(obstacle),
    });

    const standIn = directory
      .aliasesOf(endpoint)
      .map((alias) => standIns.get(alias))
      .find(Boolean);
    if (standIn !== undefined) {
      const config = node ? await addresses.configOf(node, directory) : { name, entry: '', handler: '' };
      const readSecret = (secret: string): Data => store.named('Secret', node?.namespace, secret) ?? new Map();
      return { name, digest: JSON.stringify(config), create: () => standIn(config, readSecret) };
    }
    if (node === undefined) {
      const isOwn = !('url' in endpoint) && store.has(endpoint.kind, endpoint.namespace, endpoint.name);
      const what = isOwn
        ? `a ${endpoint.kind} that is no function, and does not run here`
        : 'outside the app, and is not called';
      return blocked(`${name} is ${what}. ${advice.standIn(name)}`);
    }
    if (node.config === undefined || node.runtime === 'image') {
      const what = LANGUAGES[node.runtime].unhosted ?? 'an image';
      return blocked(`${name} is ${what}, which does not run here. ${advice.standIn(name)}`);
    }
    const planned = planContainer(node, store);
    if (planned.missing.length > 0) {
      return blocked(`${name} cannot start without its Secrets and ConfigMaps. ${advice.values(planned.missing)}`);
    }
    const plan = { ...planned, env: await addresses.localize(planned.env, node, directory) };
    const withCode = await this.imageCode.addTo({ name, node, plan }, store.buildOf(node.pod.containers[0].image));
    if (typeof withCode === 'string') return blocked(`${name} ${withCode}`);
    const pod = inspector?.prepare(withCode) ?? withCode;
    const create = (): Backend =>
      node.kind === 'job'
        ? unavailable(`${name} is a job, which takes only events.`)
        : new FunctionServer(pod, workspace, report);
    return { name, digest: digestOf(pod.plan), pod, create };
  }
}

function unavailable(reason: string): Backend {
  return { origin: () => Promise.reject(new Unavailable(reason)), stop: async () => undefined };
}
