// The init container of a job that runs a script or an image. Its argument is a list of `GuardedPeer`.
import { awaitPeers } from './await-peers';

void awaitPeers(JSON.parse(process.argv[1])).then((peer) => {
  if (peer) console.log('%s:%d refuses this pod. The job starts all the same.', peer.host, peer.port);
});
