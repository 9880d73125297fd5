import { ApiObject } from 'cdk8s';
import { StringMap } from '../../core/objects/metadata';
import { BackendLimits, FunctionBackend, functionBackends, ProxyTiming } from '../../core/routes/function-backend';
import { IngressController } from '../../core/routes/ingress-controller';
import { HttpBackend } from '../../core/target';

/** How one controller differs from the plain Ingress and HTTPRoute that Kubernetes describes. */
export interface Controller {
  readonly timing?: ProxyTiming;
  /** Whether an HTTPRoute gets `timeouts`. GKE refuses a route that has them (kserve/kserve#5311). */
  readonly takesRouteTimeout?: boolean;
  /** Whether it passes over an Ingress's exact paths, and its rules with no host. */
  readonly needsHostAndPrefix?: boolean;
  /** Whether it adds its own address to `X-Forwarded-For`, after the client's. */
  readonly namesItself?: boolean;
  /** Whether an Ingress with these annotations is a load balancer, with an address of its own. */
  hasOwnAddress?(given: StringMap): boolean;
  /** An Ingress's annotations, from those that the user gave. */
  annotate?(limits: BackendLimits, given: StringMap): StringMap;
  /** Sets what the controller reads from the Service behind an Ingress. */
  prepare?(backend: FunctionBackend, given: StringMap): void;
}

/** Lets the function's own 504 arrive, which says more than the proxy's. */
const ANSWER_MARGIN_SECONDS = 5;
/** Lets the proxy be the one to close an idle connection. */
const IDLE_MARGIN_SECONDS = 20;

const ALB = 'alb.ingress.kubernetes.io';
const ALB_IDLE = { attribute: 'idle_timeout.timeout_seconds', default: 60, max: 4000 };
const NGINX = 'nginx.ingress.kubernetes.io';
const GKE_MAX_DRAINING_SECONDS = 3600;

export const CONTROLLERS: Record<IngressController, Controller> = {
  [IngressController.AWS]: {
    // The idle timeout is the whole load balancer's, so another function may have raised it.
    timing: { drainSeconds: 30, idleSeconds: ALB_IDLE.max + IDLE_MARGIN_SECONDS, switchesSlowly: true },
    hasOwnAddress: (given) => given[`${ALB}/group.name`] === undefined,
    // The default target type, `instance`, needs a NodePort.
    annotate: (limits, given) => ({ [`${ALB}/target-type`]: 'ip', ...given, ...albIdleTimeout(limits, given) }),
    prepare({ service, healthPath }, given) {
      const key = `${ALB}/healthcheck-path`;
      if (healthPath !== undefined && given[key] === undefined) annotateOnce(service, key, healthPath);
    },
  },
  [IngressController.ENVOY_GATEWAY]: {
    timing: { idleSeconds: 3600 + IDLE_MARGIN_SECONDS },
    takesRouteTimeout: true,
  },
  [IngressController.GKE]: {
    timing: { drainSeconds: 60, idleSeconds: 600 + IDLE_MARGIN_SECONDS, switchesSlowly: true },
    namesItself: true,
    hasOwnAddress: () => true,
    prepare(backend) {
      // Without endpoint groups it needs a NodePort (`maybeEnableNEG` in kubernetes/ingress-gce).
      annotateOnce(backend.service, 'cloud.google.com/neg', JSON.stringify({ ingress: true }));
      createBackendConfig(backend);
    },
  },
  [IngressController.INGRESS_NGINX]: {
    annotate: (limits, given) => ({
      ...optional(`${NGINX}/proxy-body-size`, limits.maxBodyBytes),
      ...optional(`${NGINX}/proxy-read-timeout`, proxyTimeoutOf(limits)),
      ...given,
    }),
  },
  [IngressController.OPENSHIFT]: {
    // pkg/route/ingress/ingress.go in openshift/route-controller-manager makes no Route for those.
    needsHostAndPrefix: true,
    annotate: (limits, given) => ({
      ...optional('haproxy.router.openshift.io/timeout', proxyTimeoutOf(limits), 's'),
      ...given,
    }),
  },
  [IngressController.OTHER]: {},
};

/** Limits that are wide enough for each of the functions among some backends. */
export function limitsOf(backends: readonly HttpBackend[]): BackendLimits {
  const largest = (limit: keyof BackendLimits): number | undefined =>
    Math.max(0, ...backends.map(({ service }) => functionBackends.get(service)?.[limit] ?? 0)) || undefined;
  return { timeoutSeconds: largest('timeoutSeconds'), maxBodyBytes: largest('maxBodyBytes') };
}

/** How many seconds a proxy should wait for an answer. */
export function proxyTimeoutOf({ timeoutSeconds }: BackendLimits): number | undefined {
  return timeoutSeconds === undefined ? undefined : timeoutSeconds + ANSWER_MARGIN_SECONDS;
}

function optional(key: string, value: number | undefined, unit: string = ''): StringMap {
  return value === undefined ? {} : { [key]: `${value}${unit}` };
}

/** Only ever raised, as the Ingresses of a group must agree on any attribute that they set. */
function albIdleTimeout(limits: BackendLimits, given: StringMap): StringMap {
  const key = `${ALB}/load-balancer-attributes`;
  const seconds = Math.min(proxyTimeoutOf(limits) ?? 0, ALB_IDLE.max);
  if (seconds <= ALB_IDLE.default || given[key]?.includes(ALB_IDLE.attribute)) return {};
  return { [key]: [given[key], `${ALB_IDLE.attribute}=${seconds}`].filter(Boolean).join(',') };
}

function createBackendConfig(backend: FunctionBackend): void {
  const { scope, service, labels } = backend;
  const timeoutSec = proxyTimeoutOf(backend);
  const reference = JSON.stringify({ default: service.name });
  if (timeoutSec === undefined || !annotateOnce(service, 'cloud.google.com/backend-config', reference)) return;
  new ApiObject(scope, 'BackendConfig', {
    apiVersion: 'cloud.google.com/v1',
    kind: 'BackendConfig',
    metadata: { name: service.name, labels },
    spec: { timeoutSec, connectionDraining: { drainingTimeoutSec: Math.min(timeoutSec, GKE_MAX_DRAINING_SECONDS) } },
  });
}

/** Keeps a value that the user or another trigger has set, and says whether there was none. */
function annotateOnce({ metadata }: ApiObject, key: string, value: string): boolean {
  const isNew = metadata.toJson().annotations?.[key] === undefined;
  if (isNew) metadata.addAnnotation(key, value);
  return isNew;
}
