import { clusterOf } from '../core/cluster';
import { ISource } from '../core/source';
import { reportNoEventing } from '../eventing/choose-backend';

/** Of a source that both backends have, the one that the `eventing` of the trigger's cluster chooses. */
export function chooseSource(factory: string, onKnative: ISource, onJetStream: ISource): ISource {
  return {
    bindSource(context) {
      const { eventing } = clusterOf(context.scope);
      if (eventing === undefined) reportNoEventing(context.scope, `Nothing says what runs ${factory}.`);
      const isKnative = eventing !== undefined && eventing._jetStream() === undefined;
      return (isKnative ? onKnative : onJetStream).bindSource(context);
    },
  };
}
