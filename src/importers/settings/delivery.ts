import { Source, TriggerModel } from '../model';

/** Knative drops what these fail to deliver. No input names a dead letter that could be carried over. */
const DISCARDING: ReadonlyArray<Source['kind']> = ['broker', 'ping'];

export function discardsFailures({ source }: TriggerModel): boolean {
  return DISCARDING.includes(source.kind);
}

/** Only the user can decide that events may be lost, so `discardFailed` is never written in silence. */
export function noteDiscarding(trigger: TriggerModel): void {
  if (!discardsFailures(trigger)) return;
  trigger.origin.guess(
    'An event that its target fails is dropped, as `discardFailed` says. To keep it, make a channel the target, ' +
      'and add a trigger from that channel to the function.',
    'delivery',
  );
}
