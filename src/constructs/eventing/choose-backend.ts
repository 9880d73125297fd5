import { Construct } from 'constructs';
import { Checker } from '../core/checks/checker';
import { clusterOf } from '../core/cluster';
import { EventBackend, JetStreamChoice } from '../core/events/event-backend';
import { backendOf } from '../jetstream/backend-of';
import { defaultJetStream } from '../jetstream/default-server';

interface HubClass {
  _jetStream(): JetStreamChoice | undefined;
}

/**
 * Decides what keeps the events of a channel, broker or sequence: its class, or else the cluster's `eventing`.
 *
 * @param onKnative Gives Knative's backend for a class, or for none.
 * @param standIn The class to go on with after an error. It must cause no errors of its own.
 */
export function chooseBackend<T extends HubClass>(
  scope: Construct,
  hubClass: T | undefined,
  onKnative: (hubClass: T | undefined) => EventBackend,
  standIn: T,
): EventBackend {
  const check = new Checker(scope);
  const chooser = hubClass ?? clusterOf(scope).eventing;
  if (chooser === undefined) {
    reportNoEventing(scope, 'Nothing says where its events are kept.');
    return onKnative(standIn);
  }
  const jetStream = chooser._jetStream();
  if (jetStream === undefined) return onKnative(hubClass);
  return backendOf(check, jetStream.factory, jetStream.server ?? defaultJetStream(scope)) ?? onKnative(standIn);
}

export function reportNoEventing(scope: Construct, lead: string): void {
  new Checker(scope).fail(
    `${lead} Add one of these lines before you create constructs:\n` +
      'Cluster.configure(app, { eventing: Eventing.jetStream() }); // On disk, with nothing to install.\n' +
      'Cluster.configure(app, { eventing: Eventing.KNATIVE }); // On Knative Eventing. Choose this if it already runs there.',
  );
}
