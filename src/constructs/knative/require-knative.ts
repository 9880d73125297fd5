import { Construct } from 'constructs';
import { Checker } from '../core/checks/checker';
import { clusterOf } from '../core/cluster';

export const KNATIVE_LINE = 'Cluster.configure(app, { eventing: Eventing.KNATIVE });';

/** Checks that `eventing` chooses Knative, for a source that runs nowhere else. */
export function requireKnative(scope: Construct, source: string): void {
  const { eventing } = clusterOf(scope);
  const jetStream = eventing?._jetStream();
  if (eventing !== undefined && jetStream === undefined) return;
  const server = jetStream?.server === undefined ? '' : 'server';
  new Checker(scope).fail(
    jetStream === undefined
      ? `${source} needs Knative, and \`eventing\` is not set. Add this line before you create constructs:\n${KNATIVE_LINE}`
      : `${source} needs Knative, and \`eventing\` is Eventing.jetStream(). These options choose Knative for it, and keep ` +
          'channels, brokers and sequences on the same JetStream:\n' +
          `{ eventing: Eventing.KNATIVE, channelClass: ChannelClass.jetStream(${server}), brokerClass: BrokerClass.jetStream(${server}) }`,
  );
}
