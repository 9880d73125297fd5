import type { Version } from './fleet';
import { isFeed, type Topology } from '../topology';
import { LANGUAGES } from './pods/languages';
import type { Pod } from './pods/pod-process';

const FEEDS: Readonly<Record<string, string>> = {
  kafka: 'read Kafka',
  nats: 'read NATS',
  sqs: 'read SQS',
  rabbitmq: 'read RabbitMQ',
  kubernetes: 'watch a cluster',
};

/** What of an app does not run on this machine, or runs otherwise, in sentences. */
export function limitsOf({ triggers }: Topology, versions: readonly Version[]): string[] {
  const pods = versions.flatMap(({ pod }) => pod ?? []);
  const feeds = triggers
    .filter(isFeed)
    .map(({ kind, name, bucket }) =>
      bucket
        ? `${name} does not watch its store here. PUT a file to /bucket/${bucket.name}/${bucket.prefix}NAME${bucket.suffix}.`
        : `${name} does not ${FEEDS[kind] ?? 'run its source'} here. Post its events to /trigger/${name}.`,
    );
  const obstacles = versions.flatMap(({ obstacle }) => obstacle ?? []);
  return [...new Set([...obstacles, ...feeds, ...pods.flatMap(versionLimit)])];
}

function versionLimit({ node }: Pod): string[] {
  try {
    return LANGUAGES[node.runtime].limits?.(node) ?? [];
  } catch (error) {
    return [(error as Error).message];
  }
}
