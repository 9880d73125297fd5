import { Duration, Size } from 'cdk8s';
import { Construct } from 'constructs';
import { Front, FrontKind } from './front';
import { ConnectionTiming } from './pod/connection-timing';
import { renderSpread, Spread } from './pod/placement';
import { Pod, PodExtras, PodTemplate } from './pod/pod';
import { containerPortsOf, servicePortsOf } from './pod/ports';
import { checkStartupSeconds, ProbeOptions, renderProbes } from './pod/probes';
import { ServerTraits } from './pod/program';
import { RuntimeSidecar } from './pod/runtime-sidecar';
import { RecordingOptions, toRecordingConfig } from './recording';
import { Label } from '../../contract/labels';
import { Serving } from '../../contract/pod-layout';
import { RouteConfig, RuntimeConfig, RuntimeEnv } from '../../contract/runtime-config';
import { Checker } from '../core/checks/checker';
import { checkEventType } from '../core/events/flow';
import { unlessEmpty } from '../core/objects/metadata';
import { RuntimeExtras } from '../core/pods/runtime-extras';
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
  public readonly timeoutSeconds: number;
  /** How long a caller must be ready to wait. Under Serving or a waker, a call may wait for a pod to start. */
  public readonly answerSeconds: number;
  public readonly timing: ConnectionTiming;
  public readonly startupSeconds: number;
  public readonly routes: RouteConfig[] = [];
  /** Whether it runs under Knative Serving, behind that one's proxy. */
  public readonly proxied: boolean;
  /** Set under a waker. */
  public front?: Front;
  /** Called when an image gets its sidecar, which a route that is added later may cause. */
  public onSidecar?: () => void;

  private readonly config: Partial<RuntimeConfig>;
  private readonly extras: PodExtras;
  private readonly patienceSeconds: number;
  private sidecar?: RuntimeSidecar;

  constructor(
    private readonly scope: Construct,
    private readonly pod: Pod,
    private readonly options: ServerOptions,
    frontKind: FrontKind,
  ) {
    const proxied = (this.proxied = frontKind === 'serving');
    const check = new Checker(scope);
    const { enforcesSettings, wantsSidecar } = pod.program.server;
    const timeoutMs = check.millis('timeout', options.timeout, { min: 1, max: 86_400_000 }) ?? 30_000;
    this.timeoutSeconds = Math.ceil(timeoutMs / 1000);
    this.startupSeconds = checkStartupSeconds(check, options.probes);
    this.patienceSeconds = this.timeoutSeconds + (frontKind === 'waker' ? this.startupSeconds : 0);
    // An image has no runtime to end a call, so Serving's timeout must be the function's own.
    this.answerSeconds =
      proxied && enforcesSettings
        ? Math.min(this.timeoutSeconds + this.startupSeconds, MAX_SERVING_TIMEOUT_SECONDS)
        : this.patienceSeconds;
    if (options.replyType !== undefined) checkEventType(check, 'replyType', options.replyType);
    if (!enforcesSettings && options.recording !== undefined) {
      check.fail('`recording` is not done for an image. Remove it, or run the program with Runtime.server().');
    }
    this.config = {
      timeoutMs,
      maxBodyBytes: check.bytes('maxBodySize', options.maxBodySize) ?? 6 * 1024 * 1024,
      maxConcurrency: check.integer('maxConcurrency', options.maxConcurrency, {
        min: 1,
        max: proxied ? 1000 : undefined,
      }),
      // Serving's proxy drains a pod before it is told to stop.
      drainDelayMs: 0,
      replyType: options.replyType,
      publicHostHeader: proxied ? Serving.MAPPED_HOST_HEADER : undefined,
      recording: options.recording && toRecordingConfig(check, options.recording),
    };
    this.timing = new ConnectionTiming(scope);
    this.extras = this.fixedExtras(check);
    if (wantsSidecar) this.addSidecar();
    if (!enforcesSettings) check.atSynth(() => this.checkLimitsAreEnforced(check));
    pod.checkAtSynth(() => this.currentExtras());
  }

  /** Those of whatever takes the pod's calls. */
  public get traits(): ServerTraits {
    return this.sidecar?.traits ?? this.pod.program.server;
  }

  /** The container's port for calls from inside the cluster. */
  public get port(): number {
    return this.traits.port;
  }

  /** The container's port for HTTP triggers: a second one only with our runtime outside Serving. */
  public get publicPort(): number {
    return this.proxied ? this.port : (this.traits.publicPort ?? this.port);
  }

  public get metricsPort(): number | undefined {
    return this.proxied ? undefined : this.traits.metricsPort;
  }

  public get maxConcurrency(): number | undefined {
    return this.config.maxConcurrency ?? this.traits.defaultConcurrency;
  }

  public get limits(): BackendLimits {
    return this.traits.enforcesSettings
      ? { timeoutSeconds: this.patienceSeconds, maxBodyBytes: this.config.maxBodyBytes }
      : { timeoutSeconds: this.options.timeout && this.patienceSeconds };
  }

  public get runtimeExtras(): RuntimeExtras | undefined {
    return this.sidecar?.extras ?? this.pod.runtimeExtras;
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
    return (this.sidecar ? undefined : this.options.probes?.readinessPath) ?? this.traits.readinessPath;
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
    if (route.auth === undefined) return;
    // Otherwise the route itself is refused.
    if (!this.traits.enforcesSettings && this.traits.wantsSidecar === undefined && !this.proxied) this.addSidecar();
    this.runtimeExtras?.addAuth(route.auth);
  }

  public topology(): string {
    return this.pod.topology(this.options.replyType, this.front?.topology);
  }

  public renderPod(): PodTemplate {
    return this.pod.render(this.currentExtras());
  }

  private addSidecar(): void {
    const { scope, pod } = this;
    if (this.proxied) {
      return new Checker(scope).fail(
        "`runtimeSidecar` puts the runtime beside the image, but under Scaling.knative() no NetworkPolicy closes the image's own port. " +
          'Use another Scaling, or run the program with Runtime.server().',
      );
    }
    this.sidecar = new RuntimeSidecar(scope, pod.name, pod.program.server, this.startupSeconds);
    this.onSidecar?.();
  }

  private checkLimitsAreEnforced(check: Checker): void {
    const { maxBodySize, maxConcurrency } = this.options;
    if (this.sidecar || (maxBodySize === undefined && (maxConcurrency === undefined || this.proxied))) return;
    check.fail(
      '`maxBodySize` and `maxConcurrency` are enforced by the runtime, which an image does not have. ' +
        "Set `runtimeSidecar` in Code.fromImage(), or remove them and set the image's limits in its own way.",
    );
  }

  /** With all that a trigger can change. */
  private currentExtras(): PodExtras {
    const { extras, maxConcurrency } = this;
    const config = { ...this.config, maxConcurrency, routes: unlessEmpty(this.routes)?.sort(compareRoutes) };
    if (this.proxied) return { ...extras, config: { ...config, refusesClusterCalls: this.isGuarded || undefined } };

    const { drainSeconds, idleSeconds } = this.timing;
    // An image may close its port at once on SIGTERM. The built-in sleep action would need Kubernetes 1.30.
    const sleeps = !this.traits.drains && drainSeconds > 0;
    const lifecycle = sleeps ? { preStop: { exec: { command: ['sleep', String(drainSeconds)] } } } : undefined;
    const own = {
      ...extras,
      config: { ...config, drainDelayMs: drainSeconds * 1000, idleTimeoutMs: idleSeconds && idleSeconds * 1000 },
      container: { ports: containerPortsOf(this), ...extras.container, lifecycle },
      spec: { ...extras.spec, terminationGracePeriodSeconds: drainSeconds + this.timeoutSeconds + EXIT_SECONDS },
    };
    const fronted = this.front?.extend(own) ?? own;
    return this.sidecar?.extend(fronted) ?? fronted;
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
        labels: this.traits.metricsPort === undefined ? undefined : { [Label.METRICS]: 'true' },
        container: { ports: [{ containerPort: port, protocol: 'TCP' }], ...probes },
        spec: { topologySpreadConstraints },
      };
    }

    return {
      // A PORT among the keys of a Secret or ConfigMap must not move the runtime.
      env: this.pod.program.handler && options.envFrom?.length ? [{ name: RuntimeEnv.PORT, value: String(port) }] : [],
      container: probes,
      spec: { topologySpreadConstraints },
    };
  }
}
