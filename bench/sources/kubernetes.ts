import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Contest } from './harness';
import { ApiServer, CONFIG_MAPS, kubernetesUpstream } from '../../test/sources/support/api-server';

/** The bare client keeps its place in a file, and remembers no objects. */
export default async function prepare(): Promise<Contest> {
  const server = await ApiServer.start();
  const placeFile = join(dirname(server.plane.kubeconfig), 'place');
  writeFileSync(placeFile, (await server.call('GET', CONFIG_MAPS)).metadata.resourceVersion);
  return {
    upstream: await kubernetesUpstream(server),
    bare: { file: join(__dirname, 'bare/kubernetes.ts'), settings: { path: CONFIG_MAPS, placeFile } },
    count: 3000,
    startsAtEnd: true,
    stop: () => server.stop(),
  };
}
