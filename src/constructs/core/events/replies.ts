import { Construct } from 'constructs';
import { Checker } from '../checks/checker';
import { Receiver } from './event-backend';
import { Flow } from './flow';

/**
 * Checks that a target replies if, and only if, something waits for that.
 *
 * @param next What waits for the reply.
 */
export function checkReplies(scope: Construct, target: Receiver | undefined, next: Receiver | undefined): void {
  if (target === undefined) return;
  const check = new Checker(scope);
  check.atSynth(() => {
    const replyType = Flow.of(scope).node(target.endpoint)?.replyType;
    if (next !== undefined && replyType === false) {
      check.fail(
        `The ${target.description} never replies, so nothing would reach the ${next.description}. ` +
          'Only a Function with a `replyType` passes events on.',
      );
    } else if (next === undefined && replyType) {
      check.warn(
        'reply-dropped',
        `The ${target.description} replies with "${replyType}", and that goes nowhere. Set \`replyTo\`.`,
      );
    }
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
    const replyType = Flow.of(scope).node(deadLetter.endpoint)?.replyType;
    if (!replyType) return;
    check.fail(
      `The dead letter, the ${deadLetter.description}, replies with "${replyType}". On Kafka that goes on to the ${next}, ` +
        'as if the delivery had succeeded. Use a dead letter with no `replyType`.',
    );
  });
}
