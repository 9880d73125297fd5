import { isoDuration } from '../../rules/durations';
import { Checker } from '../core/checks/checker';
import { bindDestination, Destination, Sender } from '../core/destination';
import { DeliveryPolicy } from '../core/events/delivery';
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
  if (policy.maxConcurrency !== undefined) {
    check.fail(
      'Knative cannot keep to `delivery.maxConcurrency`. Remove it, or take the events from a channel on JetStream.',
    );
  }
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
