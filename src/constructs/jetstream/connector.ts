import { IServiceAccount, SecretValue } from 'cdk8s-plus-27';
import { Construct } from 'constructs';
import { nodeCommand } from './node-command';
import { ConnectorConfig, ConnectorEnv } from '../../contract/connector';
import { Kind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import { INTERNAL_PORT, METRICS_PORT, PodProgram, PortName, RUNTIME_DIR, RuntimePath } from '../../contract/pod-layout';
import { RuntimeEnv } from '../../contract/runtime-config';
import { Checker } from '../core/checks/checker';
import { clusterOf, serviceUrl } from '../core/cluster';
import { podInputConfigMap, podProgramConfigMap } from '../core/objects/content-config-map';
import { localName, namespaceOf, secretKeyOf } from '../core/objects/references';
import { toJsonText } from '../core/objects/text';
import { EnvVar, fieldEnv, literalEnv } from '../core/pods/container';
import { libraryPodTemplate } from '../core/pods/library-pod';
import { antiAffinityOf, createDisruptionBudget, createObject, late, Workload } from '../core/pods/library-workload';
import { SourceContext } from '../core/source';
import { PodSelection } from '../core/target';
import { AnyPeer, resolvePeers, tcp } from '../function/peers';
import { containerPortsOf, servicePortsOf } from '../function/pod/ports';
import { checkProcessLimits } from '../function/pod/process-limits';

export interface SourceSecret {
  /** The option that gave it, for messages. */
  readonly prop: string;
  /** Nothing is mounted if it is not set. */
  readonly value: SecretValue | undefined;
  /** Whether the Secret may lack the key. */
  readonly isOptional?: boolean;
}

/** What a source needs of its connector. */
export interface ConnectorSpec {
  /** The input's folder in src/runtime/connectors/inputs. */
  readonly kind: string;
  /** What the input is created with. It is written into the manifests. */
  readonly settings: object;
  /** For a record that names none. */
  readonly contentType?: string;
  /** By the name under which the input reads each. */
  readonly secrets?: Readonly<Record<string, SourceSecret>>;
  readonly env?: readonly EnvVar[];
  /** Default 1. */
  readonly replicas?: number;
  /** Whether a new pod must wait until the old one has ended. */
  readonly isExclusive?: boolean;
  /** By default it gets one of its own. */
  readonly serviceAccount?: IServiceAccount;
  /** Whether the account's token is mounted. */
  readonly usesKubernetes?: boolean;
  /** The limit. Default 256. */
  readonly memoryMiB?: number;
  /** For an input that is sent its records: who may connect to its Service. */
  readonly listensTo?: 'anyone' | readonly AnyPeer[];
}

const SECRETS_DIR = '/var/cdk8s-fn/secrets';
const PORTS = { port: INTERNAL_PORT, publicPort: INTERNAL_PORT };
const DRAIN_DELAY_MS = 5000;

/** The Deployment that reads one trigger's source. It knows of no other trigger, so no other's change restarts it. */
export class Connector {
  public readonly pods: PodSelection;
  public readonly serviceAccountName: string;
  /** That of its Service, which it has with `listensTo`. */
  public readonly url: string;

  private readonly scope: Construct;
  private readonly workload: Workload;

  /** @param dispatcherUrl Where the dispatcher takes this trigger's records. */
  constructor(
    private readonly trigger: SourceContext,
    private readonly spec: ConnectorSpec,
    private readonly dispatcherUrl: string,
  ) {
    const scope = (this.scope = trigger.scope);
    const name = `${trigger.name}-connector`;
    const labels = { ...trigger.labels, [Label.CONNECTOR]: trigger.name };
    const workload = (this.workload = { scope, name, labels });
    const namespace = namespaceOf(scope);
    const { serviceAccount, replicas = 1 } = spec;
    this.pods = { namespace, labels };
    this.url = serviceUrl(scope, name, namespace);
    this.serviceAccountName = serviceAccount
      ? localName(new Checker(scope), 'serviceAccount', serviceAccount, namespace, 'serviceaccounts')
      : createObject(workload, Kind.SERVICE_ACCOUNT, { automountServiceAccountToken: false }).name;

    this.createNetwork();
    const volumes = this.createVolumes();
    scope.node.defaultChild = createObject(workload, Kind.DEPLOYMENT, {
      spec: {
        replicas,
        selector: { matchLabels: labels },
        revisionHistoryLimit: 1,
        strategy: spec.isExclusive
          ? { type: 'Recreate' }
          : { type: 'RollingUpdate', rollingUpdate: { maxSurge: '100%', maxUnavailable: 0 } },
        template: late(scope, () => this.renderPod(volumes)),
      },
    });
    if (replicas > 1) createDisruptionBudget(workload);
  }

  private createNetwork(): void {
    const { workload } = this;
    const { listensTo } = this.spec;
    const ingress: object[] = [{ ports: [tcp(METRICS_PORT)] }];
    if (listensTo !== undefined) {
      createObject(workload, Kind.SERVICE, { spec: { selector: workload.labels, ports: servicePortsOf(PORTS) } });
      const peers =
        listensTo === 'anyone' ? [undefined] : resolvePeers(new Checker(this.scope), 'allowFrom', listensTo);
      for (const peer of peers) ingress.push({ from: peer?.selectors(this.pods.namespace), ports: [tcp(PORTS.port)] });
    }
    createObject(workload, Kind.NETWORK_POLICY, {
      spec: { podSelector: { matchLabels: workload.labels }, policyTypes: ['Ingress'], ingress },
    });
  }

  /** The secrets are files, which the kubelet keeps up to date. */
  private createVolumes(): { readonly name: string; readonly mountPath: string; readonly sources: object[] }[] {
    const { scope, spec } = this;
    const programs = [podProgramConfigMap(scope, PodProgram.connector.folder), podInputConfigMap(scope, spec.kind)];
    const secrets = Object.entries(spec.secrets ?? {}).flatMap(([path, { prop, value, isOptional }]) => {
      const found = value === undefined ? undefined : secretKeyOf(new Checker(scope), prop, value, namespaceOf(scope));
      return found ? { secret: { name: found.name, items: [{ key: found.key, path }], optional: isOptional } } : [];
    });
    return [
      { name: 'runtime', mountPath: RUNTIME_DIR, sources: programs.map((name) => ({ configMap: { name } })) },
      ...(secrets.length > 0 ? [{ name: 'secrets', mountPath: SECRETS_DIR, sources: secrets }] : []),
    ];
  }

  private renderPod(volumes: ReturnType<Connector['createVolumes']>): object {
    const { scope, workload } = this;
    const { settings, env = [], replicas = 1, usesKubernetes = false, memoryMiB = 256, listensTo } = this.spec;
    const config: ConnectorConfig = {
      trigger: this.trigger.name,
      url: this.dispatcherUrl,
      settings,
      contentType: this.spec.contentType,
      drainDelayMs: listensTo && DRAIN_DELAY_MS,
    };
    const probe = (path: string): object => ({ httpGet: { path, port: METRICS_PORT }, timeoutSeconds: 5 });
    const container = {
      name: 'connector',
      image: clusterOf(scope).nodeImage,
      command: nodeCommand(PodProgram.connector.main),
      env: [
        fieldEnv(RuntimeEnv.NAMESPACE, 'metadata.namespace'),
        literalEnv(ConnectorEnv.CONFIG, toJsonText(config)),
        literalEnv(ConnectorEnv.SECRETS_DIR, SECRETS_DIR),
        ...env,
      ],
      ports: [
        ...(listensTo ? containerPortsOf(PORTS) : []),
        { name: PortName.METRICS, containerPort: METRICS_PORT, protocol: 'TCP' },
      ],
      readinessProbe: { ...probe(RuntimePath.READY), periodSeconds: 2 },
      livenessProbe: { ...probe(RuntimePath.LIVE), failureThreshold: 6 },
      resources: { requests: { cpu: '50m', memory: '96Mi' }, limits: { memory: `${memoryMiB}Mi` } },
      volumeMounts: volumes.map(({ name, mountPath }) => ({ name, mountPath, readOnly: true })),
    };
    checkProcessLimits(scope, container);
    return libraryPodTemplate(scope, {
      labels: workload.labels,
      container,
      spec: {
        serviceAccountName: this.serviceAccountName,
        automountServiceAccountToken: usesKubernetes,
        affinity: replicas > 1 ? antiAffinityOf(workload) : undefined,
        volumes: volumes.map(({ name, sources }) => ({ name, projected: { sources } })),
      },
    });
  }
}
