// Some network plugins, such as that of k3s, refuse a new pod until they have heard of it. So before a user's code
// starts, its pod waits to be admitted by the Services that it is known to use.

/** The variable of a Node or Python runtime that holds a list of `GuardedPeer`. */
export const PEERS_VARIABLE = 'CDK8S_FN_PEERS';

/** The init container of a job with another program. The last word of its command is that list. */
export const WAITING_CONTAINER = 'network-wait';

/** A Service that a NetworkPolicy may guard. */
export interface GuardedPeer {
  readonly host: string;
  readonly port: number;
  /** A port that admits anyone. If it refuses too, the Service has no pods, and no wait would help. */
  readonly openPort?: number;
}

const CLUSTER_ADDRESS = /(?<![-.\w])((?:[-a-z0-9]{1,63}\.){2,3}svc(?:\.[-.a-z0-9]{1,253})?):(\d{1,5})\b/g;

/** Each `SERVICE.NAMESPACE.svc:PORT` in a text. It may be another app's, whose policies no synth knows. */
export function peersIn(text: string): GuardedPeer[] {
  return [...text.matchAll(CLUSTER_ADDRESS)]
    .map(([, host, port]) => ({ host, port: Number(port) }))
    .filter(({ port }) => port > 0 && port <= 65_535);
}
