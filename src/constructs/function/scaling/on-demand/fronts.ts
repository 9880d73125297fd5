import { BUSY_NODE } from './node-commands';
import { Place } from './waker';
import { PodProgram, RUNTIME_DIR, RuntimePath } from '../../../../contract/pod-layout';
import { AnnouncementConfig } from '../../../../contract/runtime-config';
import { WakerTopology } from '../../../../contract/topology';
import {
  announcementAudience,
  DRAINED_PATH,
  POD_ADDRESS_VARIABLE,
  RELAY_METRICS_PORT,
  RELAY_PORT,
  RELAY_VARIABLE,
  RelayConfig,
  servingLabel,
  WAKER_PORT,
  WokenFunction,
} from '../../../../contract/waker';
import { Checker } from '../../../core/checks/checker';
import { clusterOf } from '../../../core/cluster';
import { podProgramConfigMap } from '../../../core/objects/content-config-map';
import { StringMap } from '../../../core/objects/metadata';
import { toJsonText } from '../../../core/objects/text';
import { fieldEnv, literalEnv, securityContext, userOf } from '../../../core/pods/container';
import { libraryPullSecrets } from '../../../core/pods/library-pod';
import { PodSelection } from '../../../core/target';
import { Front } from '../../front';
import { PodExtras } from '../../pod/pod';
import { containerPortsOf, ListeningPorts } from '../../pod/ports';
import { WorkloadContext } from '../workload';

type PodAccess = Pick<WokenFunction, 'internal' | 'public' | 'metricsPort' | 'readiness' | 'finishMs'>;

const TOKEN_MOUNT = { name: 'waker-token', mountPath: '/var/cdk8s-fn/waker', readOnly: true };

/** What a function's Service and pods need so that a waker can stand in for them. */
abstract class WakerFront implements Front {
  public readonly selector: StringMap;
  public readonly wakerPods: PodSelection;
  public readonly topology: WakerTopology;
  public readonly ports: ListeningPorts;
  public readonly wakerPorts: ListeningPorts;
  protected readonly announcement: AnnouncementConfig;

  /** @param ports Those at which a pod takes what its Service sends. */
  constructor(
    protected readonly context: WorkloadContext,
    { waker, range, pods, ports: wakerPorts }: Place,
    { port, publicPort, metricsPort }: ListeningPorts,
  ) {
    const { names } = wakerPorts;
    const hasPublicPort = publicPort !== port;
    this.selector = { [servingLabel(context.pod.name)]: 'true' };
    this.wakerPods = pods;
    this.ports = { port, publicPort, metricsPort, names };
    this.wakerPorts = hasPublicPort ? wakerPorts : { ...wakerPorts, publicPort: wakerPorts.port };
    this.topology = { name: waker, ...range, ports: hasPublicPort ? names : { internal: names.internal } };
    this.announcement = { host: waker, port: WAKER_PORT, tokenFile: `${TOKEN_MOUNT.mountPath}/token` };
  }

  public extend(extras: PodExtras): PodExtras {
    const serviceAccountToken = { audience: announcementAudience(this.context.pod.name), path: 'token' };
    const token = { name: TOKEN_MOUNT.name, projected: { sources: [{ serviceAccountToken }] } };
    return this.extendPod({ ...extras, labels: this.selector, volumes: [token] });
  }

  public abstract toWaker(): PodAccess;

  protected abstract extendPod(extras: PodExtras): PodExtras;
}

/** For the Node and Python runtimes, which count their calls and announce themselves. */
export class RuntimeFront extends WakerFront {
  constructor(context: WorkloadContext, place: Place) {
    super(context, place, context.server);
    context.server.runtimeExtras?.addModule('announce');
  }

  public toWaker(): PodAccess {
    const { ports, wakerPorts } = this;
    const { routes, readinessPath } = this.context.server;
    return {
      internal: { waker: wakerPorts.port, pod: ports.port },
      public: {
        waker: wakerPorts.publicPort,
        pod: ports.publicPort,
        routes: routes.map(({ host, path, exact, methods }) => ({ host, path, exact, methods })),
      },
      metricsPort: ports.metricsPort!,
      readiness: { port: ports.port, path: readinessPath! },
    };
  }

  protected extendPod(extras: PodExtras): PodExtras {
    return {
      ...extras,
      config: { ...extras.config, waker: this.announcement },
      container: { ...extras.container, ports: containerPortsOf(this.ports) },
      volumeMounts: [TOKEN_MOUNT],
    };
  }
}

/** An image tells nobody of its calls. A relay in its pod does, so that the waker need not carry them all. */
export class ImageFront extends WakerFront {
  private readonly program: string;

  constructor(context: WorkloadContext, place: Place) {
    super(context, place, { port: RELAY_PORT, publicPort: RELAY_PORT, metricsPort: RELAY_METRICS_PORT });
    const { scope, server } = context;
    this.program = podProgramConfigMap(scope, PodProgram.relay.folder);
    if (server.port === RELAY_PORT || server.port === RELAY_METRICS_PORT) {
      new Checker(scope).fail(
        `The image's \`port\` is ${server.port}, which the relay of Scaling.onDemand() listens on. Use another.`,
      );
    }
  }

  public toWaker(): PodAccess {
    return {
      internal: { waker: this.wakerPorts.port, pod: RELAY_PORT },
      metricsPort: RELAY_METRICS_PORT,
      readiness: { port: RELAY_METRICS_PORT, path: RuntimePath.READY },
      finishMs: this.context.server.timeoutSeconds * 1000,
    };
  }

  protected extendPod(extras: PodExtras): PodExtras {
    // The image gets SIGTERM only once the relay has seen its last call end.
    const lifecycle = { preStop: { httpGet: { path: DRAINED_PATH, port: RELAY_METRICS_PORT } } };
    return {
      ...extras,
      container: { ...extras.container, lifecycle },
      sidecars: [this.renderRelay()],
      volumes: [...extras.volumes!, { name: 'relay', configMap: { name: this.program } }],
      imagePullSecrets: libraryPullSecrets(this.context.scope),
    };
  }

  private renderRelay(): Record<string, unknown> {
    const { scope, pod, server } = this.context;
    const { drainSeconds, idleSeconds } = server.timing;
    const config: RelayConfig = {
      name: pod.name,
      port: RELAY_PORT,
      metricsPort: RELAY_METRICS_PORT,
      image: { port: server.port, readinessPath: server.readinessPath },
      drainDelayMs: drainSeconds * 1000,
      idleTimeoutMs: idleSeconds && idleSeconds * 1000,
      waker: this.announcement,
    };
    const probe = { httpGet: { path: RuntimePath.LIVE, port: RELAY_METRICS_PORT }, timeoutSeconds: 5 };
    return {
      name: 'relay',
      image: clusterOf(scope).nodeImage,
      command: [...BUSY_NODE, `${RUNTIME_DIR}/${PodProgram.relay.main}`],
      env: [literalEnv(RELAY_VARIABLE, toJsonText(config)), fieldEnv(POD_ADDRESS_VARIABLE, 'status.podIP')],
      ports: containerPortsOf(this.ports),
      startupProbe: { ...probe, periodSeconds: 1, failureThreshold: 120 },
      livenessProbe: { ...probe, failureThreshold: 6 },
      resources: { requests: { cpu: '10m', memory: '48Mi' }, limits: { memory: '512Mi' } },
      volumeMounts: [{ name: 'relay', mountPath: RUNTIME_DIR, readOnly: true }, TOKEN_MOUNT],
      securityContext: securityContext(userOf(scope), true),
    };
  }
}
