import { Metadata } from './layout';
import type { Link } from './link';
import type { Streams } from './streams';
import { derivedId } from '../../shared/ids';
import { clusterAuthority } from '../../shared/kube-api';
import { SetupError } from '../setup-error';

/**
 * Keeps two clusters that share a server from handling each other's events. A cluster is known by its certificate
 * authorities. While those are rotated it has the old and the new, so the mark follows them.
 */
export async function claimStreams({ config }: Link, streams: Streams): Promise<void> {
  const own = (clusterAuthority()?.match(/-----BEGIN[^-]*-----[^-]+/g) ?? []).map((pem) =>
    derivedId([pem.replace(/\s/g, '')]).slice(0, 12),
  );
  if (config.diskBytes !== undefined || own.length === 0) return;
  const info = await streams.ensure('dead');
  const marked = info.config.metadata![Metadata.CLUSTER];
  if (marked?.split(' ').every((id) => !own.includes(id) && id !== config.takeOverFrom)) {
    throw new SetupError(
      `The streams of the JetStream "${config.name}" in the namespace "${config.namespace}" belong to another cluster. ` +
        `Give this one another \`name\`. If this cluster replaces the other, set \`takeOverFrom: '${marked.split(' ')[0]}'\`.`,
    );
  }
  if (marked !== own.join(' ')) await streams.mark(info, { [Metadata.CLUSTER]: own.join(' ') });
}
