import { isoDuration } from '../../rules/durations';
import { Checker } from '../core/checks/checker';
import { bindDestination, Destination, Sender } from '../core/destination';
import { DeliveryPolicy, QUEUE_OPTIONS } from '../core/events/delivery';
import { KafkaDispatcher } from '../core/events/event-backend';
import { checkPauses } from '../core/events/pauses';

export interface KnativeDelivery {
  /** Knative's `delivery` block. */
  readonly spec: object;
  readonly deadLetter?: Destination;
}

/** Always a whole block: Knative does not merge a partial one with any defaults, and then does not retry or pause. */
export function bindDelivery(sender: Sender, policy: DeliveryPolicy, kafka?: KafkaDispatcher): KnativeDelivery {
  const check = new Checker(sender.scope);
  const { retries, backoff, delayMs, timeoutMs } = policy;
  const deadLetter =
    policy.deadLetter === undefined ? undefined : bindDestination(sender, 'delivery.deadLetter', policy.deadLetter);
  refuseQueueOptions(check, policy, kafka);
  checkPauses(check, policy, kafka);
  return {
    deadLetter,
    spec: {
      retry: retries,
      backoffPolicy: backoff,
      backoffDelay: isoDuration(delayMs),
      timeout: timeoutMs === undefined ? undefined : isoDuration(timeoutMs),
      deadLetterSink: deadLetter?.spec,
    },
  };
}

function refuseQueueOptions(check: Checker, policy: DeliveryPolicy, kafka: KafkaDispatcher | undefined): void {
  // Knative's own `backoffMax` is an alpha feature that is off by default, and 1.23 does not have it.
  const given = { ...policy, maxBackoff: policy.maxBackoffMs };
  for (const option of QUEUE_OPTIONS.filter((name) => given[name] !== undefined)) {
    const nearest =
      option === 'orderBy' && kafka
        ? ' Its Kafka dispatcher can only order a whole partition, where one failing event holds up every key.'
        : '';
    check.fail(
      `Knative cannot keep to \`delivery.${option}\`.${nearest} Remove it, or take the events from a channel on JetStream.`,
    );
  }
}
