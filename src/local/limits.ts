import type { Version } from './fleet';
import type { Topology } from '../topology';
import { interpreterFor } from './pods/interpreters';
import type { Pod } from './pods/pod-process';

const LANGUAGES: Readonly<Record<string, string>> = { node: 'Node', python: 'Python' };

/** What of an app does not run on this machine, or runs otherwise, in sentences. */
export function limitsOf({ triggers }: Topology, versions: readonly Version[]): string[] {
  const pods = versions.flatMap(({ pod }) => pod ?? []);
  const feeds = triggers.flatMap(({ kind, name }) => {
    const source = kind === 'kafka' ? 'read Kafka' : kind === 'kubernetes' ? 'watch a cluster' : undefined;
    return source ? [`${name} does not ${source} here. Post its events to /trigger/${name}.`] : [];
  });
  const obstacles = versions.flatMap(({ obstacle }) => obstacle ?? []);
  return [...new Set([...obstacles, ...feeds, ...pods.flatMap(versionLimit)])];
}

function versionLimit({ node: { runtime, pod } }: Pod): string[] {
  const wanted = /(?:^|\/)(?:node:(\d+)|python:(\d+\.\d+))/.exec(pod.containers[0].image)?.slice(1).find(Boolean);
  try {
    const { version } = interpreterFor(runtime);
    if (wanted === undefined || wanted === version) return [];
    return [`Functions for ${LANGUAGES[runtime]} ${wanted} run on this machine's ${version}.`];
  } catch (error) {
    return [(error as Error).message];
  }
}
