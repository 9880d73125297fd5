import { Backoff, DeliveryPolicy } from './delivery';
import { KafkaDispatcher } from './event-backend';
import { Checker, showMillis } from '../checks/checker';

const MINUTE = 60_000;
const DAY = 86_400_000;

/** Warns if the pauses between retries add up to longer than the user is likely to expect. */
export function checkPauses(
  check: Checker,
  { retries, backoff, delayMs, maxBackoffMs }: DeliveryPolicy,
  kafka?: KafkaDispatcher,
): void {
  // Whoever sets a ceiling has chosen how long the pauses get.
  if (maxBackoffMs !== undefined) return;
  // The Kafka dispatcher counts retries from 1, and the others from 0 (WebClientCloudEventSender.java).
  const first = kafka ? 1 : 0;
  const total =
    delayMs *
    (backoff === Backoff.EXPONENTIAL ? 2 ** first * (2 ** retries - 1) : retries * (first + (retries - 1) / 2));
  if (total >= DAY) {
    const length = total > 3650 * DAY ? 'more than ten years' : showMillis(total);
    check.warn(
      'long-backoff',
      `The pauses between ${retries} retries add up to ${length}, as the backoff has no ceiling. ` +
        'Lower `delivery.retries` or `delivery.backoffDelay`, and keep what still fails with `delivery.deadLetter`. ' +
        'On JetStream, `delivery.maxBackoff` sets a ceiling.',
    );
  } else if (kafka?.isOneQueue && total >= MINUTE) {
    check.warn(
      'blocked-channel',
      `One event that keeps failing holds up all later ones for about ${showMillis(Math.round(total / MINUTE) * MINUTE)}, as a Kafka channel ` +
        'delivers in order and this one has one partition. Lower `delivery.retries` and set `delivery.deadLetter`, ' +
        'or give a new channel more `partitions`.',
    );
  }
}
