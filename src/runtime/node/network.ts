import { type GuardedPeer, PEERS_VARIABLE, peersIn } from '../../contract/guarded-peers';
import { awaitPeers } from '../shared/await-peers';
import { jsonEnv } from '../shared/environment';
import { log } from '../shared/log';

export function isInPod(): boolean {
  return Boolean(process.env.KUBERNETES_SERVICE_HOST);
}

/** Waits for the peers that synth knew of, and for those that the user's variables name, as a Secret's may. */
export async function awaitNetwork(): Promise<void> {
  // Outside a pod, the same names would mean other hosts.
  if (!isInPod()) return;
  const known = process.env[PEERS_VARIABLE] ? jsonEnv<GuardedPeer[]>(PEERS_VARIABLE) : [];
  const named = Object.entries(process.env).flatMap(([name, value = '']) =>
    name.startsWith('CDK8S_FN_') ? [] : peersIn(value),
  );
  const peer = await awaitPeers([...known, ...named]);
  if (peer) log.warn('A Service refuses this pod. The code starts all the same', { host: peer.host, port: peer.port });
}
