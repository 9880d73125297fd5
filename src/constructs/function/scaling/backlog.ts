import { Duration, Lazy } from 'cdk8s';
import { ReplicaScalingOptions } from './behavior';
import { createScaledObject } from './keda';
import { checkRange, Workload, WorkloadContext } from './workload';
import { NAMESPACE_PLACEHOLDER } from '../../../contract/runtime-config';
import { Checker } from '../../core/checks/checker';
import { Flow } from '../../core/events/flow';

/**
 * Options for `Scaling.onBacklog`. Here `min` defaults to 0.
 */
export interface BacklogOptions extends ReplicaScalingOptions {
  /**
   * The backlog of one trigger that each pod should handle. It counts events that wait or are being handled. 1 or more.
   *
   * @default 10
   */
  readonly eventsPerPod?: number;

  /**
   * How often KEDA looks for events while no pod runs. At least 1 second. Only with `min: 0`.
   *
   * @default Duration.seconds(5)
   */
  readonly pollingInterval?: Duration;

  /**
   * How long KEDA waits after the last event before it removes the last pod. Only with `min: 0`.
   *
   * @default Duration.minutes(5)
   */
  readonly cooldown?: Duration;
}

/** KEDA asks the dispatcher, not NATS. So it needs no credentials, and the server's monitoring port stays fenced. */
export function bindBacklog(context: WorkloadContext, options: BacklogOptions): Workload {
  const { scope, pod } = context;
  const check = new Checker(scope);
  const range = checkRange(check, options, 0);
  const targetValue = String(check.integer('scaling.eventsPerPod', options.eventsPerPod ?? 10, { min: 1 }));
  const urls = (): string[] => {
    const backlogs = Flow.of(scope).backlogsOf({ kind: 'Service', name: pod.name, namespace: pod.namespace });
    return [...new Set(backlogs.map(({ url }) => url))].sort();
  };
  check.atSynth(() => {
    if (urls().length === 0) {
      check.fail(
        'Scaling.onBacklog() has no backlog to follow. Add a trigger from a channel or broker on JetStream, or use another Scaling.',
      );
    } else if (urls().some((url) => url.includes(NAMESPACE_PLACEHOLDER))) {
      check.fail(
        "KEDA needs the full address of the JetStream's dispatcher. Give the JetStream's chart a `namespace`.",
      );
    }
  });
  const triggers = Lazy.any({
    produce: () =>
      urls().map((url) => ({ type: 'metrics-api', metadata: { url, valueLocation: 'backlog', targetValue } })),
  });
  const pollingInterval = options.pollingInterval ?? (range.min === 0 ? Duration.seconds(5) : undefined);
  return { ...createScaledObject(context, { ...options, pollingInterval }, range, triggers), followsBacklog: true };
}
