import { Construct } from 'constructs';
import { PodExtras } from './pod';
import { RUNTIME_SERVER, ServerTraits } from './program';
import { SERVER_STYLE, SIDECAR, HEAP_FLAGS } from '../../../contract/child';
import { RuntimePath } from '../../../contract/pod-layout';
import { RuntimeConfig, RuntimeEnv } from '../../../contract/runtime-config';
import { DRAINED_PATH, POD_ADDRESS_VARIABLE } from '../../../contract/waker';
import { Checker } from '../../core/checks/checker';
import { clusterOf } from '../../core/cluster';
import { toJsonText } from '../../core/objects/text';
import { fieldEnv, literalEnv, securityContext, userOf } from '../../core/pods/container';
import { libraryPullSecrets } from '../../core/pods/library-pod';
import { RuntimeExtras } from '../../core/pods/runtime-extras';
import { startHost } from '../languages/host';
import { Start } from '../languages/language';

const { container: CONTAINER, ...PORTS } = SIDECAR;

/** The Node runtime in a container of its own, which takes an image's calls and passes them on. */
export class RuntimeSidecar {
  public readonly traits: ServerTraits;
  public readonly extras: RuntimeExtras;
  private readonly start: Start;

  constructor(
    private readonly scope: Construct,
    private readonly name: string,
    private readonly image: ServerTraits,
    private readonly startupSeconds: number,
  ) {
    this.start = startHost({ scope, isJob: false }, 'node', SERVER_STYLE);
    this.traits = { ...RUNTIME_SERVER, ...this.start.server, ...PORTS, choosesReplyType: true };
    this.extras = new RuntimeExtras(scope, 'node', name);
    if (Object.values<number>(PORTS).includes(image.port)) {
      new Checker(scope).fail(`The image's \`port\` is ${image.port}, which its sidecar listens on. Use another.`);
    }
  }

  /** Takes what is meant for a runtime from the image's container, which keeps its own probes. */
  public extend({ config, container, volumeMounts = [], volumes = [], ...rest }: PodExtras): PodExtras {
    const { ports, ...probes } = container as { ports?: object[] };
    // The image gets SIGTERM only once the runtime has seen its last call end.
    const lifecycle = { preStop: { httpGet: { path: DRAINED_PATH, port: PORTS.metricsPort } } };
    return {
      ...rest,
      container: { ...probes, lifecycle },
      sidecars: [this.renderContainer(config, ports, volumeMounts)],
      volumes: [...volumes, ...this.extras.extend(this.start.volumes)],
      imagePullSecrets: libraryPullSecrets(this.scope),
    };
  }

  private renderContainer(
    settings: PodExtras['config'],
    ports: object[] | undefined,
    volumeMounts: readonly object[],
  ): Record<string, unknown> {
    const { scope, name, image, start, extras } = this;
    const child = { command: [], port: image.port, healthPath: image.healthPath };
    const config: RuntimeConfig = { name, entry: '', handler: '', style: SERVER_STYLE, child, ...settings };
    const [node, ...args] = start.command;
    const probe = (path: string): object => ({ httpGet: { path, port: PORTS.port }, timeoutSeconds: 5 });
    return {
      name: CONTAINER,
      image: clusterOf(scope).nodeImage,
      command: [node, ...HEAP_FLAGS, ...args],
      env: [
        literalEnv(RuntimeEnv.CONFIG, toJsonText(config)),
        fieldEnv(POD_ADDRESS_VARIABLE, 'status.podIP'),
        ...extras.env,
      ],
      ports,
      startupProbe: { ...probe(RuntimePath.LIVE), periodSeconds: 1, failureThreshold: this.startupSeconds },
      readinessProbe: probe(RuntimePath.READY),
      livenessProbe: { ...probe(RuntimePath.LIVE), failureThreshold: 6 },
      resources: { requests: { cpu: '50m', memory: '64Mi' }, limits: { memory: '512Mi' } },
      volumeMounts: [...start.volumeMounts, ...extras.volumeMounts, ...volumeMounts],
      securityContext: securityContext(userOf(scope), true),
    };
  }
}
