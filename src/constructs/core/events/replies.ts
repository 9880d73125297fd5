import { Construct } from 'constructs';
import { Hub, Receiver, Wiring } from './event-backend';
import { Flow } from './flow';
import { Checker } from '../checks/checker';

/** Checks that a target replies if, and only if, something waits for that. */
export function checkReplies(
  scope: Construct,
  { target, reply: next }: Wiring,
  { isLossless }: Pick<Hub, 'isLossless'> = {},
): void {
  if (target === undefined) return;
  const check = new Checker(scope);
  check.atSynth(() => {
    const replyType = replyTypeOf(scope, target);
    if (next !== undefined && replyType === false) {
      check.fail(
        `The ${target.description} never replies, so nothing would reach the ${next.description}. ` +
          'Only a Function with a `replyType` passes events on.',
      );
    } else if (next === undefined && replyType) {
      const message = `The ${target.description} replies with "${replyType}", and that goes nowhere. Set \`replyTo\``;
      if (isLossless) check.fail(`${message}, or remove its \`replyType\`.`);
      else check.warn('reply-dropped', `${message}.`);
    }
  });
}

/** Nothing takes the answer of a `replyTo`, so on JetStream that must not be a function that replies. */
export function checkLastReply(
  scope: Construct,
  replyTo: Receiver | undefined,
  { isLossless }: Pick<Hub, 'isLossless'> = {},
): void {
  if (replyTo === undefined || !isLossless) return;
  const check = new Checker(scope);
  check.atSynth(() => {
    const replyType = replyTypeOf(scope, replyTo);
    if (!replyType) return;
    check.fail(
      `\`replyTo\` is the ${replyTo.description}, which replies with "${replyType}", and that goes nowhere. ` +
        'Make it a step of a Sequence that has a `replyTo`, or remove its `replyType`.',
    );
  });
}

/**
 * Knative's Kafka dispatcher takes a dead letter's reply for the subscriber's (RecordDispatcherImpl.java).
 *
 * @param next Describes where the subscriber's replies go.
 */
export function checkDeadLetterReply(scope: Construct, deadLetter: Receiver | undefined, next: string): void {
  if (deadLetter === undefined) return;
  const check = new Checker(scope);
  check.atSynth(() => {
    const replyType = replyTypeOf(scope, deadLetter);
    if (!replyType) return;
    check.fail(
      `The dead letter, the ${deadLetter.description}, replies with "${replyType}". On Kafka that goes on to the ${next}, ` +
        'as if the delivery had succeeded. Use a dead letter with no `replyType`.',
    );
  });
}

function replyTypeOf(scope: Construct, { endpoint }: Receiver): string | false | undefined {
  return Flow.of(scope).node(endpoint)?.replyType;
}
