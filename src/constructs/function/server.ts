import { Duration, Size } from 'cdk8s';
import { Construct } from 'constructs';
import { Front, FrontKind } from './front';
import { ConnectionTiming } from './pod/connection-timing';
import { renderSpread, Spread } from './pod/placement';
import { Pod, PodExtras, PodTemplate } from './pod/pod';
import { containerPortsOf, servicePortsOf } from './pod/ports';
import { checkStartupSeconds, ProbeOptions, renderProbes } from './pod/probes';
import { ServerTraits } from './pod/program';
import { RecordingOptions, toRecordingConfig } from './recording';
import { Serving } from '../../contract/pod-layout';
import { RouteConfig, RuntimeConfig, RuntimeEnv } from '../../contract/runtime-config';
import { Checker } from '../core/checks/checker';
import { checkEventType } from '../core/events/flow';
import { unlessEmpty } from '../core/objects/metadata';
import { BackendLimits } from '../core/routes/function-backend';
import { compareRoutes } from '../core/routes/route';

interface ServerOptions {
  readonly timeout?: Duration;
  readonly maxBodySize?: Size;
  readonly maxConcurrency?: number;
  readonly replyType?: string;
  readonly recording?: RecordingOptions;
  readonly probes?: ProbeOptions;
  readonly spread?: Spread[];
  readonly envFrom?: readonly object[];
}

const EXIT_SECONDS = 5;
/** The default of `max-revision-timeout-seconds`. */
export const MAX_SERVING_TIMEOUT_SECONDS = 600;

/** What makes a pod serve calls: its ports, probes, limits and routes. */
export class Server {
  public readonly traits: ServerTraits;
  /** The container's port for calls from inside the cluster. */
  public readonly port: number;
  /** The container's port for HTTP triggers: a second one only with our runtime outside Serving. */
  public readonly publicPort: number;
  public readonly metricsPort: number | undefined;
  public readonly timeoutSeconds: number;
  /** How long a caller must be ready to wait. Under Serving or a waker, a call may wait for a pod to start. */
  public readonly answerSeconds: number;
  public readonly maxConcurrency: number | undefined;
  public readonly limits: BackendLimits;
  public readonly timing: ConnectionTiming;
  public readonly startupSeconds: number;
  public readonly routes: RouteConfig[] = [];
  /** Whether it runs under Knative Serving, behind that one's proxy. */
  public readonly proxied: boolean;
  /** Set under a waker. */
  public front?: Front;

  private readonly config: Partial<RuntimeConfig>;
  private readonly extras: PodExtras;

  constructor(
    scope: Construct,
    private readonly pod: Pod,
    private readonly options: ServerOptions,
    frontKind: FrontKind,
  ) {
    const proxied = (this.proxied = frontKind === 'serving');
    const check = new Checker(scope);
    const { port, publicPort = port, enforcesSettings, defaultConcurrency } = (this.traits = pod.program.server);
    this.port = port;
    this.publicPort = proxied ? port : publicPort;
    this.metricsPort = proxied ? undefined : this.traits.metricsPort;
    const timeoutMs = check.millis('timeout', options.timeout, { min: 1, max: 86_400_000 }) ?? 30_000;
    this.timeoutSeconds = Math.ceil(timeoutMs / 1000);
    this.startupSeconds = checkStartupSeconds(check, options.probes);
    const patienceSeconds = this.timeoutSeconds + (frontKind === 'waker' ? this.startupSeconds : 0);
    // An image has no runtime to end a call, so Serving's timeout must be the function's own.
    this.answerSeconds =
      proxied && enforcesSettings
        ? Math.min(this.timeoutSeconds + this.startupSeconds, MAX_SERVING_TIMEOUT_SECONDS)
        : patienceSeconds;
    this.maxConcurrency =
      check.integer('maxConcurrency', options.maxConcurrency, { min: 1, max: proxied ? 1000 : undefined }) ??
      defaultConcurrency;

    if (options.replyType !== undefined) checkEventType(check, 'replyType', options.replyType);
    if (
      !enforcesSettings &&
      (options.maxBodySize !== undefined || (options.maxConcurrency !== undefined && !proxied))
    ) {
      check.fail(
        '`maxBodySize` and `maxConcurrency` are enforced by the Node and Python runtimes, which an image does not have. ' +
          'Remove them, and set its limits in its own way.',
      );
    }
    if (!enforcesSettings && options.recording !== undefined) {
      check.fail('`recording` is done by the Node and Python runtimes, which an image does not have. Remove it.');
    }
    this.config = {
      timeoutMs,
      maxBodyBytes: check.bytes('maxBodySize', options.maxBodySize) ?? 6 * 1024 * 1024,
      maxConcurrency: this.maxConcurrency,
      // Serving's proxy drains a pod before it is told to stop.
      drainDelayMs: 0,
      replyType: options.replyType,
      publicHostHeader: proxied ? Serving.MAPPED_HOST_HEADER : undefined,
      recording: options.recording && toRecordingConfig(check, options.recording),
    };
    this.limits = enforcesSettings
      ? { timeoutSeconds: patienceSeconds, maxBodyBytes: this.config.maxBodyBytes }
      : { timeoutSeconds: options.timeout && patienceSeconds };
    this.timing = new ConnectionTiming(scope);
    this.extras = this.fixedExtras(check);
    pod.checkAtSynth(() => this.currentExtras());
  }

  public get publicServicePort(): number {
    return this.publicPort === this.port ? 80 : this.publicPort;
  }

  public get isGuarded(): boolean {
    return this.routes.some(({ auth }) => auth !== undefined);
  }

  public get serviceSpec(): object {
    return { selector: this.front?.selector ?? this.pod.selector, ports: servicePortsOf(this.front?.ports ?? this) };
  }

  public get readinessPath(): string | undefined {
    return this.options.probes?.readinessPath ?? this.traits.readinessPath;
  }

  /** Whether every route says that a request may be an event. */
  public get acceptsPublicEvents(): boolean {
    return this.routes.every(({ events }) => events);
  }

  public standBehind(front: Front): void {
    this.front = front;
  }

  public addRoute(route: RouteConfig): void {
    // Serving's own gateway redirects. Behind its second hop, a pod cannot be sure of the scheme.
    this.routes.push(this.proxied ? { ...route, https: undefined } : route);
    if (route.auth !== undefined) this.pod.runtimeExtras?.addAuth(route.auth);
  }

  public topology(): string {
    return this.pod.topology(this.options.replyType, this.front?.topology);
  }

  public renderPod(): PodTemplate {
    return this.pod.render(this.currentExtras());
  }

  /** With all that a trigger can change. */
  private currentExtras(): PodExtras {
    const { extras } = this;
    const config = { ...this.config, routes: unlessEmpty(this.routes)?.sort(compareRoutes) };
    if (this.proxied) return { ...extras, config: { ...config, refusesClusterCalls: this.isGuarded || undefined } };

    const { drainSeconds, idleSeconds } = this.timing;
    // An image may close its port at once on SIGTERM. The built-in sleep action would need Kubernetes 1.30.
    const sleeps = !this.traits.drains && drainSeconds > 0;
    const lifecycle = sleeps ? { preStop: { exec: { command: ['sleep', String(drainSeconds)] } } } : undefined;
    const own = {
      ...extras,
      config: { ...config, drainDelayMs: drainSeconds * 1000, idleTimeoutMs: idleSeconds && idleSeconds * 1000 },
      container: { ...extras.container, lifecycle },
      spec: { ...extras.spec, terminationGracePeriodSeconds: drainSeconds + this.timeoutSeconds + EXIT_SECONDS },
    };
    return this.front?.extend(own) ?? own;
  }

  private fixedExtras(check: Checker): PodExtras {
    const { port, proxied, options, startupSeconds, timeoutSeconds: callSeconds } = this;
    const { readinessPath, livenessPath } = this.traits;
    const probes = renderProbes(
      check,
      { port, proxied, callSeconds, startupSeconds, readinessPath, livenessPath },
      options.probes,
    );
    const topologySpreadConstraints = renderSpread(check, this.pod.selector, options.spread);
    if (proxied) {
      return {
        container: { ports: [{ containerPort: port, protocol: 'TCP' }], ...probes },
        spec: { topologySpreadConstraints },
      };
    }

    return {
      // A PORT among the keys of a Secret or ConfigMap must not move the runtime.
      env: this.pod.program.handler && options.envFrom?.length ? [{ name: RuntimeEnv.PORT, value: String(port) }] : [],
      container: { ports: containerPortsOf(this), ...probes },
      spec: { topologySpreadConstraints },
    };
  }
}
