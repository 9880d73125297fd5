import { Construct } from 'constructs';
import { Client, GuardedServices } from './guarded-services';
import { Resources } from './resources';
import { GuardedPeer, PEERS_VARIABLE, peersIn, WAITING_CONTAINER } from '../../../contract/guarded-peers';
import { PodProgram } from '../../../contract/pod-layout';
import { compareText } from '../../../rules/text';
import { clusterOf } from '../../core/cluster';
import { podProgramFiles } from '../../core/objects/content-config-map';
import { escapeExpansion, toJsonText } from '../../core/objects/text';
import { EnvVar, literalEnv, securityContext, userOf } from '../../core/pods/container';

// How a pod is told to wait for its guarded peers. See contract/guarded-peers.ts.

/** For the Node and Python runtimes, which wait by themselves, and also read the pod's other variables. */
export function peersEnv(scope: Construct, client: Client): EnvVar[] {
  const peers = GuardedServices.of(scope).usedBy(client);
  return peers.length > 0 ? [literalEnv(PEERS_VARIABLE, toText(peers))] : [];
}

/**
 * The init container of a job that runs a script or an image, if it has a guarded peer.
 *
 * @param job Its CPU is taken over, as a ResourceQuota may demand a limit of each container.
 */
export function waitingContainer(scope: Construct, client: Client, job: Resources['resources']): object | undefined {
  const peers = [...GuardedServices.of(scope).usedBy(client), ...client.values.flatMap(peersIn)];
  if (peers.length === 0) return undefined;
  const { folder, main } = PodProgram.networkWait;
  return {
    name: WAITING_CONTAINER,
    image: clusterOf(scope).nodeImage,
    // It is short, and only rendering shows that it is needed, which is too late to add a ConfigMap.
    command: ['node', '-e', podProgramFiles(folder)[main], toText(peers)].map(escapeExpansion),
    resources: {
      requests: { cpu: job.requests.cpu, memory: '64Mi' },
      limits: { cpu: job.limits.cpu, memory: '128Mi' },
    },
    securityContext: securityContext(userOf(scope), true),
  };
}

/** In a fixed order, so that moving a line of the app rolls no pods. */
function toText(peers: readonly GuardedPeer[]): string {
  return `[${[...new Set(peers.map(toJsonText))].sort(compareText).join()}]`;
}
