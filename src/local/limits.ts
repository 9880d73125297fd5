import type { Version } from './fleet';
import { languageVersionOf } from '../rules/images';
import { isFeed, type Topology } from '../topology';
import { interpreterFor } from './pods/interpreters';
import type { Pod } from './pods/pod-process';

const LANGUAGES: Readonly<Record<string, string>> = { node: 'Node', python: 'Python' };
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

function versionLimit({ node: { runtime, pod, config } }: Pod): string[] {
  const wanted = config?.languageVersion ?? languageVersionOf(pod.containers[0].image);
  try {
    const { version } = interpreterFor(runtime);
    if (wanted === undefined || wanted === version) return [];
    return [`Functions for ${LANGUAGES[runtime]} ${wanted} run on this machine's ${version}.`];
  } catch (error) {
    return [(error as Error).message];
  }
}
