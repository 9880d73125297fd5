import { Chart } from 'cdk8s';
import { Construct } from 'constructs';
import { BUSY_NODE, IDLE_NODE } from './node-commands';
import { Kind } from '../../../../contract/kinds';
import { Label } from '../../../../contract/labels';
import { PodProgram, PortName, RUNTIME_DIR, RuntimePath } from '../../../../contract/pod-layout';
import {
  POD_NAME_VARIABLE,
  portLabel,
  servingLabel,
  WAKER_PORT,
  WAKER_VARIABLE,
  WakerConfig,
  WokenFunction,
} from '../../../../contract/waker';
import { compareText } from '../../../../rules/text';
import { Checker } from '../../../core/checks/checker';
import { isAttached } from '../../../core/checks/diagnostics';
import { clusterOf } from '../../../core/cluster';
import { podProgramConfigMap } from '../../../core/objects/content-config-map';
import { StringMap } from '../../../core/objects/metadata';
import { hashOf, nameInChart } from '../../../core/objects/names';
import { namespaceOf } from '../../../core/objects/references';
import { toJsonText } from '../../../core/objects/text';
import { fieldEnv, literalEnv } from '../../../core/pods/container';
import { libraryPodTemplate } from '../../../core/pods/library-pod';
import {
  antiAffinityOf,
  createDisruptionBudget,
  createObject,
  late,
  Workload,
} from '../../../core/pods/library-workload';
import { PodSelection } from '../../../core/target';
import { tcp } from '../../peers';
import { containerPortsOf, ListeningPorts } from '../../pod/ports';
import { Server } from '../../server';
import { ReplicaRange } from '../workload';

/** What a waker sets aside for one function. */
export interface Place {
  readonly waker: string;
  readonly pods: PodSelection;
  readonly range: ReplicaRange;
  readonly ports: ListeningPorts & Required<Pick<ListeningPorts, 'names'>>;
}

interface Member {
  readonly scope: Construct;
  readonly server: Server;
  readonly ports: ListeningPorts;
  describe(wakers: number): WokenFunction;
}

/** It has the library's prefix, so that a user's own construct may be called "waker". */
const ID = 'cdk8s-fn-on-demand';
const FUNCTIONS_DIR = '/var/cdk8s-fn/functions';
/** Two ports for each function, all below those that Linux gives to outgoing connections. */
const FIRST_PORT = 10_000;
const SLOTS = 10_000;
/** kubectl keeps a copy of an object in an annotation, which holds 256 KiB. */
const MAX_FUNCTIONS_BYTES = 240 * 1024;
const EXIT_SECONDS = 5;

/**
 * Marks the waker's pods on which these ports are that function's. Another version of the waker may give them to another
 * function, and a policy that is written while both run must not open that one's.
 */
export function portLabelsOf({ port, names }: ListeningPorts): StringMap {
  return { [portLabel(port)]: names!.internal };
}

/** The pods that stand in for a chart's sleeping functions, and scale them all. */
export class Waker extends Construct {
  public static of(scope: Construct): Waker {
    const chart = Chart.of(scope);
    return (chart.node.tryFindChild(ID) as Waker | undefined) ?? new Waker(chart);
  }

  public readonly name: string;

  private readonly workload: Workload;
  private readonly program: string;
  private readonly added: Member[] = [];
  private readonly slots = new Set<number>();

  private constructor(chart: Chart) {
    super(chart, ID);
    const name = (this.name = nameInChart(chart, 'waker'));
    const labels = { [Label.WAKER]: name };
    const workload = (this.workload = { scope: this, name, labels });
    this.program = podProgramConfigMap(this, PodProgram.waker.folder);

    createObject(workload, Kind.SERVICE_ACCOUNT, { automountServiceAccountToken: false });
    createObject(workload, Kind.ROLE, { rules: late(this, () => this.renderRules()) });
    createObject(workload, Kind.ROLE_BINDING, {
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name },
      subjects: [{ kind: 'ServiceAccount', name, namespace: namespaceOf(this) }],
    });
    // A new pod announces itself before any policy knows of it, so its token is all that guards this port.
    createObject(workload, Kind.NETWORK_POLICY, {
      spec: { podSelector: { matchLabels: labels }, policyTypes: ['Ingress'], ingress: [{ ports: [tcp(WAKER_PORT)] }] },
    });
    createObject(workload, Kind.CONFIG_MAP, { data: late(this, () => this.renderFunctions()) });
    createObject(workload, Kind.SERVICE, {
      spec: { clusterIP: 'None', selector: labels, ports: [{ name: 'http', ...tcp(WAKER_PORT) }] },
    });
    createObject(workload, Kind.STATEFUL_SET, { spec: late(this, () => this.renderSpec()) });
    createDisruptionBudget(workload);
  }

  /**
   * The numbers come from the function's name, so that the old waker and the new agree on them, and so do the policies
   * of both, unless two names collide. The names are the function's own, as a waker's pod has those of all.
   */
  public placeFor(functionName: string, range: ReplicaRange): Place {
    const hash = hashOf(functionName, 10);
    let slot = parseInt(hash, 16) % SLOTS;
    while (this.slots.has(slot)) slot++;
    this.slots.add(slot);
    const port = FIRST_PORT + 2 * slot;
    return {
      waker: this.name,
      pods: { namespace: namespaceOf(this), labels: this.workload.labels },
      range,
      ports: { port, publicPort: port + 1, names: { internal: `fn-${hash}`, public: `fn-${hash}-p` } },
    };
  }

  public add(member: Member): void {
    this.added.push(member);
  }

  private get replicas(): number {
    return clusterOf(this).wakers ?? 1;
  }

  /** Sorted, so that the order of a program's lines does not replace the pods. */
  private get members(): Member[] {
    return this.added.filter(({ scope }) => isAttached(scope)).sort((a, b) => a.ports.port - b.ports.port);
  }

  private renderFunctions(): StringMap {
    const { replicas } = this;
    const functions = this.members.map((member) => member.describe(replicas));
    const data = Object.fromEntries(
      functions.sort((a, b) => compareText(a.name, b.name)).map((fn) => [fn.name, toJsonText(fn)]),
    );
    if (Buffer.byteLength(JSON.stringify(data)) > MAX_FUNCTIONS_BYTES) {
      new Checker(Chart.of(this)).fail(
        `Its ${functions.length} functions under Scaling.onDemand(), with their routes, are more than one waker's ` +
          'settings can hold. Put the new ones in a second chart.',
      );
    }
    return data;
  }

  private renderRules(): object[] {
    const { replicas, ordinals } = this.renderSpec();
    const functions = Object.keys(this.renderFunctions());
    const pods = Array.from({ length: replicas }, (_, index) => `${this.name}-${ordinals.start + index}`);
    return [
      // An empty list of names would mean every Deployment.
      ...(functions.length === 0
        ? []
        : [
            {
              apiGroups: ['apps'],
              resources: ['deployments/scale'],
              resourceNames: functions,
              verbs: ['get', 'patch'],
            },
          ]),
      { apiGroups: [''], resources: ['pods'], resourceNames: pods, verbs: ['patch'] },
      { apiGroups: ['discovery.k8s.io'], resources: ['endpointslices'], verbs: ['list', 'watch'] },
    ];
  }

  /**
   * Only a StatefulSet has pods whose names a Role can list. It would stop its pod before it starts the next, and
   * sleeping functions would be down meanwhile. So each version has ordinals of its own: the controller then starts
   * the new pods first, and removes the old once those are ready.
   */
  private renderSpec(): { readonly replicas: number; readonly ordinals: { readonly start: number } } {
    const functions = this.renderFunctions();
    const template = this.renderPod(Object.keys(functions));
    const spec = {
      replicas: this.replicas,
      ordinals: { start: parseInt(hashOf(JSON.stringify([template, functions]), 6), 16) },
      serviceName: this.name,
      selector: { matchLabels: this.workload.labels },
      revisionHistoryLimit: 1,
      template,
    };
    return spec;
  }

  private renderPod(functionNames: readonly string[]): object {
    const { name, members, workload } = this;
    const longest = (seconds: (server: Server) => number | undefined): number =>
      Math.max(0, ...members.map(({ server }) => seconds(server) ?? 0));
    const drainSeconds = longest(({ timing }) => timing.drainSeconds);
    const config: WakerConfig = {
      name,
      port: WAKER_PORT,
      drainDelayMs: drainSeconds * 1000,
      idleTimeoutMs: longest(({ timing }) => timing.idleSeconds) * 1000 || undefined,
      functionsDir: FUNCTIONS_DIR,
    };
    const node = members.some(({ server }) => server.timing.switchesSlowly) ? BUSY_NODE : IDLE_NODE;
    const probe = (path: string): object => ({ httpGet: { path, port: WAKER_PORT }, timeoutSeconds: 5 });
    return libraryPodTemplate(this, {
      labels: {
        ...workload.labels,
        ...Object.fromEntries(members.flatMap(({ ports }) => Object.entries(portLabelsOf(ports)))),
        // A new pod is in every function's Service, and leaves those that have pods before it says that it is ready.
        ...Object.fromEntries(functionNames.map((fn) => [servingLabel(fn), 'true'])),
      },
      container: {
        name: 'waker',
        image: clusterOf(this).nodeImage,
        command: [...node, `${RUNTIME_DIR}/${PodProgram.waker.main}`],
        env: [literalEnv(WAKER_VARIABLE, toJsonText(config)), fieldEnv(POD_NAME_VARIABLE, 'metadata.name')],
        ports: [
          ...members.flatMap(({ ports }) => containerPortsOf(ports)),
          { name: PortName.WAKER, containerPort: WAKER_PORT, protocol: 'TCP' },
        ],
        readinessProbe: { ...probe(RuntimePath.READY), periodSeconds: 1, failureThreshold: 10 },
        livenessProbe: { ...probe(RuntimePath.LIVE), failureThreshold: 6 },
        resources: { requests: { cpu: '50m', memory: '80Mi' }, limits: { memory: '512Mi' } },
        volumeMounts: [
          { name: 'runtime', mountPath: RUNTIME_DIR, readOnly: true },
          { name: 'functions', mountPath: FUNCTIONS_DIR, readOnly: true },
        ],
      },
      spec: {
        serviceAccountName: name,
        automountServiceAccountToken: true,
        affinity: this.replicas > 1 ? antiAffinityOf(workload) : undefined,
        terminationGracePeriodSeconds: drainSeconds + longest(({ answerSeconds }) => answerSeconds) + EXIT_SECONDS,
        volumes: [
          { name: 'runtime', configMap: { name: this.program } },
          { name: 'functions', configMap: { name } },
        ],
      },
    });
  }
}
