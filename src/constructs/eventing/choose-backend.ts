import { Construct } from 'constructs';
import { Checker } from '../core/checks/checker';
import { clusterOf } from '../core/cluster';
import { backendOf, EventBackend, JetStreamChoice } from '../core/events/event-backend';
import { defaultJetStream } from '../jetstream/default-server';

interface HubClass {
  _jetStream(): JetStreamChoice | undefined;
}

/** With neither field, the hub is on Knative and has the cluster's default class. */
export interface BackendChoice<T extends HubClass> {
  readonly backend?: EventBackend;
  readonly knativeClass?: T;
}

const KNATIVE_LINE = 'Cluster.configure(app, { eventing: Eventing.KNATIVE });';

/**
 * Decides what keeps the events of a channel, broker or sequence: its class, or else the cluster's `eventing`.
 *
 * @param standIn The class to go on with after an error. It must cause no errors of its own.
 */
export function chooseBackend<T extends HubClass>(
  scope: Construct,
  hubClass: T | undefined,
  standIn: T,
): BackendChoice<T> {
  const check = new Checker(scope);
  const chooser = hubClass ?? clusterOf(scope).eventing;
  if (chooser === undefined) {
    check.fail(
      'Nothing says where its events are kept. Add one of these lines before you create constructs:\n' +
        'Cluster.configure(app, { eventing: Eventing.jetStream() }); // On disk, with nothing to install.\n' +
        `${KNATIVE_LINE} // On Knative Eventing. Choose this if it already runs there.`,
    );
    return { knativeClass: standIn };
  }
  const jetStream = chooser._jetStream();
  if (jetStream === undefined) return { knativeClass: hubClass };
  const backend = backendOf(check, jetStream.factory, jetStream.server ?? defaultJetStream(scope));
  return backend ? { backend } : { knativeClass: standIn };
}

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
