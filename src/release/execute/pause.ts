import { ApiError } from '../../kube/client/api-error';
import { mapConcurrently } from '../../kube/concurrency';
import { RunnerError } from '../../kube/errors';
import { isOurs } from '../../kube/objects/managed-fields';
import { FieldSet, LiveObject, describe, isMapping, withSpec } from '../../kube/objects/object';
import type { KubeObject } from '../../kube/types';
import type { ReleaseContext } from '../context';
import type { StaleObject } from '../plan/change-set';
import { needsPause } from '../plan/kafka/kafka-stale';
import { keepMarkOf } from '../plan/stale';
import { setOf } from '../store/membership';

/** Stops the KafkaSources that are kept from reading. It must come before their targets are deleted. */
export async function pauseKeptSources(
  { api }: ReleaseContext,
  staleObjects: readonly StaleObject[],
  { dryRun = false } = {},
): Promise<void> {
  await mapConcurrently(staleObjects.filter(needsPause), async ({ address, live }) => {
    try {
      const current = await api.get(address);
      if (current?.metadata.uid !== live.metadata.uid || current.metadata.deletionTimestamp) return;
      if (setOf(current) !== setOf(live) || keepMarkOf(current)) return;
      // As an apply, so that the next one takes the zero away even if its manifest has no `consumers`.
      await api.apply(address, withSpec(lastApplied(current), { consumers: 0 }), { dryRun });
    } catch (error) {
      throw error instanceof ApiError
        ? new RunnerError('cluster', `${describe(live)} cannot be paused: ${error.message}`)
        : error;
    }
  });
}

/** The fields of a KafkaSource that we own. An apply that left one out would remove it. */
function lastApplied(live: LiveObject): KubeObject {
  const { apiVersion, kind, metadata } = live;
  const { name, namespace, uid, managedFields } = metadata;
  const owned = pick(live, managedFields?.find(isOurs)?.fieldsV1 ?? {}) as Partial<KubeObject>;
  // With the UID, the apply fails rather than create the object again.
  const identity = { name, namespace, uid };
  return { ...owned, apiVersion, kind, metadata: { ...owned.metadata, ...identity } };
}

/** A list is taken whole, as those of a KafkaSource's spec are atomic. */
function pick(value: unknown, fields: FieldSet): unknown {
  const names = Object.keys(fields).flatMap((key) => (key.startsWith('f:') ? key.slice('f:'.length) : []));
  if (!isMapping(value) || names.length === 0) return value;
  return Object.fromEntries(names.map((name) => [name, pick(value[name], fields[`f:${name}`])]));
}
