import { Duration } from 'cdk8s';
import { Checker } from '../../core/checks/checker';

/**
 * How a function's health is checked.
 */
export interface ProbeOptions {
  /**
   * The path of the readiness probe, which decides whether a pod gets calls. Your handler or image must answer it.
   *
   * @default - the runtime's own check, or an image's `healthPath`
   */
  readonly readinessPath?: string;

  /**
   * The path of the liveness probe, which decides whether a pod is restarted. Your handler or image must answer it.
   *
   * @default - the runtime's own check, or an image's `healthPath`
   */
  readonly livenessPath?: string;

  /**
   * The time between checks. At least 1 second.
   *
   * @default Duration.seconds(10)
   */
  readonly period?: Duration;

  /**
   * How long each check waits for an answer. At least 1 second.
   *
   * @default Duration.seconds(5)
   */
  readonly timeout?: Duration;

  /**
   * How many checks in a row must fail before a pod stops getting calls. 1 or more.
   *
   * Before a pod is restarted, the checks must also fail for the length of the function's `timeout`.
   *
   * @default 3
   */
  readonly failureThreshold?: number;

  /**
   * How long a pod may take to start. At least 1 second.
   *
   * @default Duration.minutes(2)
   */
  readonly startupTimeout?: Duration;
}

interface ProbedServer {
  readonly port: number;
  readonly readinessPath?: string;
  readonly livenessPath?: string;
  readonly callSeconds: number;
  readonly startupSeconds: number;
  /** Under Knative Serving, whose proxy makes the readiness checks. */
  readonly proxied: boolean;
}

// Kubernetes' defaults, which are left out of the manifests.
const KUBERNETES_PERIOD = 10;
const KUBERNETES_THRESHOLD = 3;

export function checkStartupSeconds(check: Checker, options: ProbeOptions = {}): number {
  return check.seconds('probes.startupTimeout', options.startupTimeout, { min: 1 }) ?? 120;
}

export function checkProbePath(check: Checker, prop: string, path: string | undefined): string | undefined {
  if (path !== undefined) {
    check.matches(prop, path, /^\/[\x21-\x7e]*$/, 'a path that starts with "/" and has no spaces');
  }
  return path;
}

export function renderProbes(check: Checker, server: ProbedServer, options: ProbeOptions = {}): object {
  const action = (path: string | undefined): object =>
    path === undefined ? { tcpSocket: { port: server.port } } : { httpGet: { path, port: server.port } };
  const ready = action(checkProbePath(check, 'probes.readinessPath', options.readinessPath) ?? server.readinessPath);
  const live = action(checkProbePath(check, 'probes.livenessPath', options.livenessPath) ?? server.livenessPath);
  const periodSeconds = check.seconds('probes.period', options.period, { min: 1 });
  const timeoutSeconds = check.seconds('probes.timeout', options.timeout, { min: 1 }) ?? 5;
  const failureThreshold = check.integer('probes.failureThreshold', options.failureThreshold, { min: 1 });
  const { startupSeconds } = server;

  const readinessProbe = { ...ready, periodSeconds, timeoutSeconds, failureThreshold };
  // A handler that computes without yielding cannot answer, and must not be killed before its time is up.
  const patience =
    (failureThreshold ?? KUBERNETES_THRESHOLD) + Math.ceil(server.callSeconds / (periodSeconds ?? KUBERNETES_PERIOD));
  const livenessProbe = { ...live, periodSeconds, timeoutSeconds, failureThreshold: patience };
  if (!server.proxied) {
    return {
      readinessProbe,
      livenessProbe,
      startupProbe: { ...live, periodSeconds: 1, timeoutSeconds, failureThreshold: startupSeconds },
    };
  }
  // With no timing of its own, Serving checks readiness many times a second, which shortens a start from zero.
  const timed = [options.period, options.timeout, options.failureThreshold].some((value) => value !== undefined);
  return {
    readinessProbe: timed ? { ...readinessProbe, periodSeconds: periodSeconds ?? KUBERNETES_PERIOD } : ready,
    livenessProbe: { ...livenessProbe, initialDelaySeconds: startupSeconds },
  };
}
