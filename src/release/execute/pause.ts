import { isKind, Kind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import { ApiError } from '../../kube/client/api-error';
import { mapConcurrently } from '../../kube/concurrency';
import { RunnerError } from '../../kube/errors';
import { isOurs } from '../../kube/objects/managed-fields';
import { FieldSet, LiveObject, describe, isMapping, withSpec } from '../../kube/objects/object';
import type { KubeObject } from '../../kube/types';
import type { ReleaseContext } from '../context';
import { type ChangeSet, objectOf, type StaleObject } from '../plan/change-set';
import { needsPause } from '../plan/kafka/kafka-stale';
import { keepMarkOf } from '../plan/stale';
import { setOf } from '../store/membership';

/** Stops the KafkaSources that are kept from reading. It must come before their targets are deleted. */
export function pauseKeptSources(
  context: ReleaseContext,
  staleObjects: readonly StaleObject[],
  { dryRun = false } = {},
): Promise<void> {
  return pause(context, staleObjects.filter(needsPause), dryRun);
}

/**
 * Stops the KafkaSources whose triggers get a connector. It must come before the rollout, which closes their targets
 * to Knative: it would then move the offsets past each record that it gave up on. An undo sets them going again.
 */
export function pauseReplacedSources(context: ReleaseContext, { steps, staleObjects }: ChangeSet): Promise<void> {
  const triggerOf = ({ metadata }: KubeObject, namespace: string | undefined, label: string): string | undefined =>
    metadata.labels?.[label] && `${namespace}/${metadata.labels[label]}`;
  const connected = new Set(
    steps.flatMap((step) => triggerOf(objectOf(step), step.desired.address.namespace, Label.CONNECTOR) ?? []),
  );
  const replaced = staleObjects.filter(
    ({ live, address }) =>
      isKind(live, Kind.KAFKA_SOURCE) && connected.has(triggerOf(live, address.namespace, Label.TRIGGER)!),
  );
  return pause(context, replaced, false);
}

async function pause({ api }: ReleaseContext, staleObjects: readonly StaleObject[], dryRun: boolean): Promise<void> {
  await mapConcurrently(staleObjects, async ({ address, live }) => {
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
