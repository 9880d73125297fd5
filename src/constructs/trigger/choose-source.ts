import { Construct } from 'constructs';
import { clusterOf } from '../core/cluster';
import { ISource } from '../core/source';
import { reportNoEventing } from '../eventing/choose-backend';

/** Of a source that both backends have, the one that the cluster's `eventing` chooses. */
export function chooseSource(scope: Construct, factory: string, onKnative: ISource, onJetStream: ISource): ISource {
  const { eventing } = clusterOf(scope);
  if (eventing === undefined) reportNoEventing(scope, `Nothing says what runs ${factory}.`);
  return eventing !== undefined && eventing._jetStream() === undefined ? onKnative : onJetStream;
}
