import { Kind } from '../../contract/kinds';
import { Checker } from '../core/checks/checker';
import { isHub, isWorkflow } from '../core/destination';
import { DeliveryPolicy } from '../core/events/delivery';
import { Receiver, Wiring } from '../core/events/event-backend';
import { Flow, keyOf } from '../core/events/flow';
import { SourceContext } from '../core/source';

// Knative drops an event that it gives up on. These checks make the user keep such an event, or accept its loss.

/** For a trigger or a step that takes a whole `delivery`. */
export function checkFailuresAreKept(check: Checker, policy: DeliveryPolicy, { target, deadLetter }: Wiring): void {
  if (policy.discardFailed) return;
  if (target && kindOf(target) === Kind.JOB_SINK.kind) {
    check.fail(
      `Knative takes an event for delivered once the ${target.description} starts, so a failed run reaches no dead ` +
        'letter. Take the events from a channel on JetStream, or accept the loss with `delivery: { discardFailed: true }`.',
    );
  } else if (policy.deadLetter === undefined) {
    check.fail(
      'Knative drops an event once its retries are used up. Keep such events with `delivery: { deadLetter: target }`, ' +
        'or accept their loss with `delivery: { discardFailed: true }`.',
    );
  } else if (target && deadLetter && keyOf(target.endpoint) === keyOf(deadLetter.endpoint)) {
    check.fail(
      `The ${target.description} is its own dead letter, so Knative drops what it cannot handle. Set ` +
        '`delivery.deadLetter` to another target, or accept the loss with `delivery: { discardFailed: true }`.',
    );
  }
}

/**
 * For a source whose Knative object has no `delivery`. It may hand its events to a hub or a workflow, which keeps what fails.
 *
 * @param fix A sentence, less its full stop, that says how to keep the events.
 */
export function checkHandOver(
  { scope, delivery = {} }: SourceContext,
  source: string,
  target: Receiver | undefined,
  fix: string,
): void {
  const check = new Checker(scope);
  const { discardFailed, ...others } = delivery;
  const [other] = Object.keys(others);
  if (other !== undefined) {
    check.fail(`${source} cannot retry or keep failed calls, so it takes no \`delivery.${other}\`. ${fix}.`);
  } else if (target !== undefined && !discardFailed && !isHub(target.endpoint) && !isWorkflow(target.endpoint)) {
    check.fail(
      `${source} drops an event if the ${target.description} fails. ${fix}. ` +
        'Or accept the loss with `delivery: { discardFailed: true }`.',
    );
  }
  check.atSynth(() => {
    if (!target || !Flow.of(scope).node(target.endpoint)?.sleeps) return;
    check.fail(
      `KEDA may scale the ${target.description} to zero, and ${source} neither wakes it nor waits for it. ` +
        'Set its `scaling.min` to 1, or target a channel.',
    );
  });
}

function kindOf({ endpoint }: Receiver): string {
  return 'kind' in endpoint ? endpoint.kind : '';
}
