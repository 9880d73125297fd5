import { Kind, isKind } from '../../../contract/kinds';
import { Label } from '../../../contract/labels';
import { Step, objectOf } from '../change-set';

/** The new policies would shut the old waker out before the new one runs, and no bridge spans two wakers. */
export function wakerChanges(steps: readonly Step[]): string[] {
  return steps.flatMap((step) => {
    const wanted = objectOf(step);
    const live = step.live?.metadata.labels ?? {};
    const [from, to] = [live[Label.WOKEN_BY], wanted.metadata.labels?.[Label.WOKEN_BY]];
    // A Service that is being handed over already leads past its waker.
    if (!from || !to || from === to || live[Label.HANDOVER] || !isKind(wanted, Kind.SERVICE)) return [];
    return (
      `The function "${wanted.metadata.name}" would go from the waker "${from}" to "${to}", as its chart has changed, ` +
      'and would drop requests. Apply it with Scaling.fixed(1) first, and then with Scaling.onDemand() in the new chart.'
    );
  });
}
