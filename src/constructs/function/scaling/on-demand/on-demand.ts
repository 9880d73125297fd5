import { ApiObject, Duration, Lazy } from 'cdk8s';
import { ImageFront, RuntimeFront } from './fronts';
import { portLabelsOf, Waker } from './waker';
import { Kind } from '../../../../contract/kinds';
import { Label } from '../../../../contract/labels';
import { WokenFunction } from '../../../../contract/waker';
import { compareText } from '../../../../rules/text';
import { Checker } from '../../../core/checks/checker';
import { Flow } from '../../../core/events/flow';
import { createDeployment } from '../deployment';
import { checkRange, Workload, WorkloadContext } from '../workload';

/**
 * Options for `Scaling.onDemand`.
 */
export interface OnDemandOptions {
  /**
   * The minimum number of pods. Above 0, the function never sleeps.
   *
   * @default 0
   */
  readonly min?: number;

  /**
   * The maximum number of pods. 1 or more.
   *
   * @default - 10, or `min` if that is more
   */
  readonly max?: number;

  /**
   * How many calls one pod should have at once. Events that wait for the function count too. From 1 to the function's
   * `maxConcurrency`.
   *
   * @default - 10, or `maxConcurrency` if that is less
   */
  readonly callsPerPod?: number;

  /**
   * How long after its last call the function goes to sleep. From 1 second to 24 hours. Only with `min: 0`.
   *
   * @default Duration.minutes(5)
   */
  readonly idleTimeout?: Duration;
}

const DEFAULT_CALLS_PER_POD = 10;
const DEFAULT_IDLE_SECONDS = 300;

export function bindOnDemand(context: WorkloadContext, options: OnDemandOptions): Workload {
  const { scope, pod, server, network } = context;
  const { name, namespace } = pod;
  const check = new Checker(scope);
  const range = checkRange(check, options, 0);
  const callsPerPod = checkCallsPerPod(check, options.callsPerPod, server.maxConcurrency);
  const idleSeconds = check.seconds('scaling.idleTimeout', options.idleTimeout, { min: 1, max: 86_400 });
  if (range.min > 0 && options.idleTimeout !== undefined) {
    check.fail('`scaling.idleTimeout` only acts on the way to zero pods. Remove it, or set `min` to 0.');
  }

  const waker = Waker.of(scope);
  const place = waker.placeFor(name, range);
  let front = server.traits.enforcesSettings ? new RuntimeFront(context, place) : new ImageFront(context, place);
  server.standBehind(front);
  server.onSidecar = () => server.standBehind((front = new RuntimeFront(context, place)));

  const describe = (wakers: number): WokenFunction => {
    // A reply or a dead letter is a call like any other. The events that may become one are no work of this function's.
    const backlogs = Flow.of(scope)
      .backlogsOf({ kind: 'Service', name, namespace })
      .filter(({ isTarget }) => isTarget)
      .sort((a, b) => compareText(a.url, b.url))
      .map(({ url, maxConcurrency }) => [url, maxConcurrency]);
    return {
      name,
      ...range,
      callsPerPod,
      idleMs: (idleSeconds ?? DEFAULT_IDLE_SECONDS) * 1000,
      startMs: server.startupSeconds * 1000,
      staysInService: server.timing.switchesSlowly || undefined,
      ...front.toWaker(),
      maxConcurrency: server.maxConcurrency && Math.max(1, Math.floor(server.maxConcurrency / wakers)),
      backlogs: backlogs.length > 0 ? Object.fromEntries(backlogs) : undefined,
    };
  };
  waker.add({
    scope,
    server,
    get ports() {
      return front.wakerPorts;
    },
    describe,
  });
  // No function's name has a dot.
  new ApiObject(scope, 'WakerNetworkPolicy', {
    ...Kind.NETWORK_POLICY,
    metadata: { name: `${name}.waker`, labels: pod.labels },
    spec: {
      podSelector: { matchLabels: { ...place.pods.labels, ...portLabelsOf(place.ports) } },
      policyTypes: ['Ingress'],
      ingress: Lazy.any({ produce: () => network.renderWakerIngress() }),
    },
  });

  const workload = createDeployment(context, range);
  workload.service!.metadata.addLabel(Label.WOKEN_BY, waker.name);
  return workload;
}

function checkCallsPerPod(check: Checker, given: number | undefined, limit: number = Infinity): number {
  const calls = check.integer('scaling.callsPerPod', given, { min: 1 }) ?? Math.min(DEFAULT_CALLS_PER_POD, limit);
  if (calls > limit) {
    check.fail(
      `\`scaling.callsPerPod\` is ${calls}, but a pod takes only ${limit} calls at once. Lower it, or raise \`maxConcurrency\`.`,
    );
  }
  return calls;
}
