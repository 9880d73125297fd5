import { ApiObject, Lazy } from 'cdk8s';
import { Construct } from 'constructs';
import { dispatcherName } from './dispatcher-name';
import { nodeCommand } from './node-command';
import { ServerPasswords } from './passwords';
import { workflowPortName, WorkflowPorts } from './workflow-ports';
import { MAX_BATCH_BYTES } from '../../contract/batch';
import {
  DispatcherConfig,
  DispatcherEnv,
  HubRoute,
  MAX_EVENT_BYTES,
  QueueConfig,
  ROUTING_KEY,
  routingName,
  WorkflowRoute,
} from '../../contract/dispatcher';
import { Kind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import {
  CONNECTOR_PORT,
  INTERNAL_PORT,
  METRICS_PORT,
  NATS_CLIENT,
  PodProgram,
  PortName,
  PUBLIC_PORT,
  RUNTIME_DIR,
  RuntimePath,
} from '../../contract/pod-layout';
import { NAMESPACE_PLACEHOLDER, RuntimeConfig, RuntimeEnv } from '../../contract/runtime-config';
import { POD_ADDRESS_VARIABLE } from '../../contract/waker';
import { WorkflowConfig } from '../../contract/workflow';
import { routingOf } from '../../rules/queues';
import { compareText } from '../../rules/text';
import { Checker } from '../core/checks/checker';
import { isAttached } from '../core/checks/diagnostics';
import { clusterOf, serviceUrl } from '../core/cluster';
import { podProgramConfigMap } from '../core/objects/content-config-map';
import { unlessEmpty } from '../core/objects/metadata';
import { namespaceOf } from '../core/objects/references';
import { toJsonText } from '../core/objects/text';
import { fieldEnv, literalEnv, namespaceEnv } from '../core/pods/container';
import { libraryPodTemplate } from '../core/pods/library-pod';
import { antiAffinityOf, createDisruptionBudget, createObject, late, Workload } from '../core/pods/library-workload';
import { RuntimeExtras } from '../core/pods/runtime-extras';
import { functionBackends } from '../core/routes/function-backend';
import { compareRoutes } from '../core/routes/route';
import { HttpBackend, PodSelection } from '../core/target';
import { Callers } from '../function/callers';
import { AnyPeer, distinct, fromConfig, resolvePeers, tcp } from '../function/peers';
import { ConnectionTiming } from '../function/pod/connection-timing';
import { containerPortsOf, servicePortsOf } from '../function/pod/ports';
import { checkProcessLimits } from '../function/pod/process-limits';

export interface DispatcherSettings {
  readonly name: string;
  readonly servers: () => readonly string[];
  /** Of each stream. */
  readonly replicas: number;
  readonly dispatchers: number;
  readonly maxBytes: number;
  readonly diskBytes?: number;
  readonly takeOverFrom?: string;
  /** For an existing server: the user's Secret with the credentials. */
  readonly secretName?: string;
  /** For the JetStream's own servers. */
  readonly passwords?: ServerPasswords;
  readonly publishers: readonly AnyPeer[];
}

/** What constructs have asked for. One that is taken out of the app takes its entries along. */
class Registry<T> {
  private readonly entries: Array<readonly [Construct, T]> = [];

  public add(scope: Construct, value: T): void {
    this.entries.push([scope, value]);
  }

  public get all(): Array<readonly [Construct, T]> {
    return this.entries.filter(([scope]) => isAttached(scope));
  }

  public get values(): T[] {
    return this.all.map(([, value]) => value);
  }
}

const PORTS = { port: INTERNAL_PORT, publicPort: PUBLIC_PORT, metricsPort: METRICS_PORT };
const CREDENTIALS_DIR = '/var/cdk8s-fn/credentials';
const TIMEOUT_SECONDS = 30;
/** How long a stopping pod waits for the calls that it has made. The event of a longer one is delivered again. */
const CALLS_GRACE_SECONDS = 60;
/** Linux allows 128 KiB for one variable. */
const MAX_CONFIG_BYTES = 120 * 1024;

/** The Deployment that takes the events of one `JetStream`, and calls their targets. */
export class Dispatcher {
  public readonly name: string;
  public readonly namespace: string | undefined;
  /** That of its objects, its ServiceAccount among them. */
  public readonly objectName: string;
  public readonly pods: PodSelection;
  public readonly httpBackend: HttpBackend;
  public readonly deployment: ApiObject;
  public readonly callers: Callers;
  public readonly hubs = new Registry<string>();
  public readonly queues = new Registry<QueueConfig>();
  public readonly routes = new Registry<HubRoute | WorkflowRoute>();
  public readonly workflows = new Registry<{ readonly url: string; readonly config: () => WorkflowConfig }>();
  public readonly workflowPorts = new WorkflowPorts();
  public readonly connectors = new Registry<PodSelection>();

  private readonly workload: Workload;
  private readonly timing: ConnectionTiming;
  private chosenExtras?: RuntimeExtras;
  private readonly programs: readonly string[];

  constructor(
    private readonly scope: Construct,
    private readonly settings: DispatcherSettings,
  ) {
    const labels = { [Label.DISPATCHER]: settings.name };
    const name = (this.objectName = dispatcherName(settings.name));
    const workload = (this.workload = { scope, name, labels });
    this.name = settings.name;
    this.namespace = namespaceOf(scope);
    this.pods = { namespace: this.namespace, labels };
    this.timing = new ConnectionTiming(scope);
    this.programs = [PodProgram.dispatcher, NATS_CLIENT].map(({ folder }) => podProgramConfigMap(scope, folder));

    createObject(workload, Kind.SERVICE_ACCOUNT, { automountServiceAccountToken: false });
    this.createRouting();
    const ports = Lazy.any({ produce: () => this.servicePorts() });
    const service = createObject(workload, Kind.SERVICE, { spec: { selector: labels, ports } });
    this.callers = new Callers(scope, { name, namespace: this.namespace }, PORTS);
    this.callers.admit(resolvePeers(new Checker(scope), 'publishers', settings.publishers));
    const ingress = Lazy.any({ produce: () => [...this.callers.render('holders'), ...this.connectorRules()] });
    createObject(workload, Kind.NETWORK_POLICY, {
      spec: { podSelector: { matchLabels: labels }, policyTypes: ['Ingress'], ingress },
    });
    this.deployment = createObject(workload, Kind.DEPLOYMENT, {
      spec: {
        replicas: settings.dispatchers,
        selector: { matchLabels: labels },
        revisionHistoryLimit: 1,
        strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: '100%', maxUnavailable: 0 } },
        template: late(scope, () => this.renderPod()),
      },
    });
    if (settings.dispatchers > 1) createDisruptionBudget(workload);

    this.httpBackend = {
      service: { ...Kind.SERVICE, name, namespace: this.namespace },
      port: PUBLIC_PORT,
      enforcesRoute: true,
    };
    functionBackends.set(this.httpBackend.service, {
      scope,
      service,
      labels,
      timeoutSeconds: TIMEOUT_SECONDS,
      maxBodyBytes: MAX_EVENT_BYTES,
      expectProxy: (timing) => this.timing.expectProxy(timing),
    });
    new Checker(scope).atSynth(() => this.checkQueueNames());
  }

  /** Waits for the first hub or trigger, so that `Cluster.configure` may follow the `JetStream` and name it in a class. */
  public readCluster(): RuntimeExtras {
    return (this.chosenExtras ??= new RuntimeExtras(this.scope, 'node', this.objectName));
  }

  public get origin(): string {
    return serviceUrl(this.scope, this.objectName, this.namespace);
  }

  public addRoute(trigger: Construct, route: HubRoute | WorkflowRoute): void {
    if (this.routes.all.some(([other]) => other === trigger)) {
      new Checker(trigger).fail(
        `The targets of a split are both served by the JetStream "${this.name}", which cannot tell their requests apart. ` +
          'Give each a trigger of its own, or split between functions.',
      );
    }
    this.routes.add(trigger, route);
    if (route.auth !== undefined) this.extras.addAuth(route.auth);
  }

  private get extras(): RuntimeExtras {
    return this.readCluster();
  }

  /** A running dispatcher watches it, so it stores events for a new trigger before its own successor has started. */
  private createRouting(): void {
    const { workload } = this;
    const routing = { ...workload, name: routingName(this.name) };
    createObject(routing, Kind.CONFIG_MAP, {
      data: Lazy.any({ produce: () => ({ [ROUTING_KEY]: toJsonText(routingOf(this.config())) }) }),
    });
    createObject(routing, Kind.ROLE, {
      rules: [{ apiGroups: [''], resources: ['configmaps'], resourceNames: [routing.name], verbs: ['watch'] }],
    });
    createObject(routing, Kind.ROLE_BINDING, {
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: routing.name },
      subjects: [{ kind: 'ServiceAccount', name: workload.name, namespace: this.namespace }],
    });
  }

  private servicePorts(): object[] {
    const forConnectors = { name: PortName.CONNECTORS, port: CONNECTOR_PORT, protocol: 'TCP' };
    return [...servicePortsOf(PORTS), ...(this.connectors.all.length > 0 ? [forConnectors] : [])];
  }

  /** That port fills a trigger's queue past any hub, so no publisher may reach it. */
  private connectorRules(): object[] {
    const peers = this.connectors.values.map((pods) => fromConfig({ pods }));
    return distinct(peers.map((peer) => ({ from: peer.selectors(this.namespace), ports: [tcp(CONNECTOR_PORT)] })));
  }

  private checkQueueNames(): void {
    const owners = new Map<string, Construct>();
    for (const [scope, { name }] of this.queues.all) {
      const other = owners.get(name);
      if (other) {
        new Checker(scope).fail(`Its queue "${name}" is also that of ${other.node.path}. Give one another \`name\`.`);
      }
      owners.set(name, scope);
    }
  }

  private renderPod(): object {
    const { scope, settings, workload } = this;
    const { secretName, passwords } = settings;
    const workflowPorts = this.workflows.values.map(({ config }) => config().port).sort((a, b) => a - b);
    const setup = passwords?.forClient();
    const probe = (path: string): object => ({ httpGet: { path, port: INTERNAL_PORT }, timeoutSeconds: 5 });
    const container = {
      name: 'dispatcher',
      image: clusterOf(scope).nodeImage,
      // By default, the old generation also grows to many times what short-lived events need.
      command: nodeCommand(PodProgram.dispatcher.main, '--heap-growing-percent=20'),
      env: [
        ...namespaceEnv([this.origin]),
        // Otherwise each of Node's threads keeps what it has freed.
        literalEnv('MALLOC_ARENA_MAX', '1'),
        literalEnv(RuntimeEnv.CONFIG, toJsonText(this.runtimeConfig())),
        literalEnv(DispatcherEnv.CONFIG, this.configText()),
        ...(secretName ? [literalEnv(DispatcherEnv.CREDENTIALS_DIR, CREDENTIALS_DIR)] : []),
        ...(passwords ? [passwords.clientEnv] : []),
        ...(workflowPorts.length > 0 ? [fieldEnv(POD_ADDRESS_VARIABLE, 'status.podIP')] : []),
        ...this.extras.env,
      ],
      ports: [
        ...containerPortsOf(PORTS),
        ...workflowPorts.map((port) => ({ name: workflowPortName(port), containerPort: port, protocol: 'TCP' })),
      ],
      readinessProbe: { ...probe(RuntimePath.READY), periodSeconds: 2 },
      livenessProbe: { ...probe(RuntimePath.LIVE), failureThreshold: 6 },
      resources: { requests: { cpu: '50m', memory: '128Mi' }, limits: { memory: '512Mi' } },
      volumeMounts: [
        { name: 'runtime', mountPath: RUNTIME_DIR, readOnly: true },
        ...(secretName ? [{ name: 'credentials', mountPath: CREDENTIALS_DIR, readOnly: true }] : []),
        ...this.extras.volumeMounts,
      ],
    };
    checkProcessLimits(scope, container);
    return libraryPodTemplate(scope, {
      labels: workload.labels,
      container,
      spec: {
        serviceAccountName: workload.name,
        automountServiceAccountToken: true,
        affinity: settings.dispatchers > 1 ? antiAffinityOf(workload) : undefined,
        terminationGracePeriodSeconds: this.timing.drainSeconds + CALLS_GRACE_SECONDS,
        initContainers: setup?.initContainers,
        volumes: this.extras.extend([
          { name: 'runtime', projected: { sources: this.programs.map((name) => ({ configMap: { name } })) } },
          ...(secretName ? [{ name: 'credentials', secret: { secretName } }] : []),
          ...(setup?.volumes ?? []),
        ]),
      },
    });
  }

  private runtimeConfig(): RuntimeConfig {
    const { drainSeconds, idleSeconds } = this.timing;
    return {
      name: this.objectName,
      entry: '',
      handler: '',
      timeoutMs: TIMEOUT_SECONDS * 1000,
      // The data of each event is checked on its own.
      maxBodyBytes: MAX_BATCH_BYTES,
      maxConcurrency: 2000,
      drainDelayMs: drainSeconds * 1000,
      idleTimeoutMs: idleSeconds && idleSeconds * 1000,
      routes: unlessEmpty(this.routes.values)?.sort(compareRoutes),
    };
  }

  private config(): DispatcherConfig {
    const { name, servers, replicas, maxBytes, diskBytes, takeOverFrom } = this.settings;
    return {
      name,
      namespace: this.namespace ?? NAMESPACE_PLACEHOLDER,
      servers: servers(),
      replicas,
      maxBytes,
      diskBytes,
      takeOverFrom,
      hubs: this.hubs.values.sort(),
      queues: this.queues.values.sort((a, b) => compareText(a.name, b.name)),
      workflows: unlessEmpty(this.workflows.values.map(({ config }) => config()))?.sort((a, b) =>
        compareText(a.name, b.name),
      ),
    };
  }

  /** In a variable, so that a change rolls the pods and an old pod keeps what it had. */
  private configText(): string {
    const config = this.config();
    const text = toJsonText(config);
    if (Buffer.byteLength(text) > MAX_CONFIG_BYTES) {
      new Checker(this.scope).fail(
        `Its ${config.queues.length} triggers and steps are more than one dispatcher's settings can hold. Move some channels to a second JetStream.`,
      );
    }
    return text;
  }
}
