import { claimNameOf } from './claims';
import { type Edit, type Version, dispatcherNameOf, serverNameOf, versionOf } from './version';
import { keyOf } from '../../kube/objects/object';
import type { KubeObject } from '../../kube/types';
import { StaleObject, Step, isDeleted, objectOf } from '../plan/change-set';

const DEFAULT_PORT = '4222';

/** The JetStreams whose dispatcher or servers a plan changes or deletes. */
export function editsOf(steps: readonly Step[], staleObjects: readonly StaleObject[]): Edit[] {
  const changes = [
    ...steps.flatMap((step) =>
      step.live && step.action !== 'unchanged' ? { live: step.live, next: objectOf(step) } : [],
    ),
    ...staleObjects.filter(isDeleted).map(({ live }) => ({ live, next: undefined })),
  ].filter(({ live }) => dispatcherNameOf(live) ?? serverNameOf(live));
  if (changes.length === 0) return [];

  const existing = [...steps, ...staleObjects].flatMap(({ live }) => live ?? []);
  const liveObjects = new Map(existing.map((live) => [keyOf(live), live]));
  const nextObjects = new Map(steps.map((step) => [step.desired.key, objectOf(step)]));
  return existing.flatMap((live) => {
    const [name, { namespace }] = [dispatcherNameOf(live), live.metadata];
    const before = name && versionOf(live, liveObjects);
    if (!before) return [];
    const isServer = (object: KubeObject): boolean =>
      serverNameOf(object) === name && object.metadata.namespace === namespace;
    const [own, server] = [
      changes.find((change) => change.live === live),
      changes.find((change) => isServer(change.live)),
    ];
    if (!own && !server) return [];
    const next = own ? own.next : live;
    const after = next && versionOf(next, nextObjects);
    const staysOnOwnServer = existing.some(isServer) && [...nextObjects.values()].some(isServer);
    const departure = !after
      ? 'leaves the app, as when it or its chart is renamed, removed or moved to another namespace'
      : server?.next && claimNameOf(server.next) !== claimNameOf(server.live)
        ? 'gets servers with new, empty claims, as its `replicas` change'
        : (server && !server.next) || (!staysOnOwnServer && !sharesServer(before, after))
          ? 'moves to another server'
          : undefined;
    const keys = [own, server].flatMap((change) => (change ? keyOf(change.live) : []));
    return { dispatcher: { name, namespace }, live, before, after, departure, keys, liveObjects };
  });
}

/** Two lists with one address in common name one cluster of servers. */
function sharesServer(before: Version, after: Version): boolean {
  const addressOf = (url: string): string => {
    const host = url.replace(/^\w+:\/\/|\/$/g, '').toLowerCase();
    return /:\d+$/.test(host) ? host : `${host}:${DEFAULT_PORT}`;
  };
  return before.servers.map(addressOf).some((address) => after.servers.map(addressOf).includes(address));
}
