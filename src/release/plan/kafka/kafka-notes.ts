import { StaleObject, Step, isDeleted, objectOf } from '../change-set';
import { ignoredRemovals } from './kafka-removals';
import { configKeyOf } from './kafka-stale';
import { Kind, isKind } from '../../../contract/kinds';
import { tolerate } from '../../../kube/client/api-error';
import { mapConcurrently, memoize } from '../../../kube/concurrency';
import { hasExternalTopic, isFlow, isKafkaBroker, isOnKafka, kafkaDataOf } from '../../../kube/objects/kafka';
import { LiveObject, at, describe, keyOf, listAt } from '../../../kube/objects/object';
import type { KubeObject, ObjectRef } from '../../../kube/types';
import type { ReleaseContext } from '../../context';

const TOPIC_SETTINGS = ['default.topic.partitions', 'default.topic.replication.factor'];

/** Remarks on the objects of a plan, by key. */
export type Notes = ReadonlyMap<string, readonly string[]>;

/** What a plan deletes in Kafka, and which of its changes Knative's Kafka components will not carry out. */
export async function kafkaNotes(
  context: ReleaseContext,
  steps: readonly Step[],
  staleObjects: readonly StaleObject[],
): Promise<Notes> {
  const known = [...steps.flatMap(({ live }) => live ?? []), ...staleObjects.map(({ live }) => live)];
  const kafkaHubOf = kafkaHubFinder(context, known);
  const brokers = new Map(
    known.filter((live) => isKafkaBroker(live) && !hasExternalTopic(live)).map((live) => [configKeyOf(live), live]),
  );
  const replaced = new Set(steps.flatMap(({ action, live }) => (action === 'replace' ? live! : [])));

  const ofStep = async (step: Step): Promise<(string | undefined)[]> => {
    const { action, live, expected = objectOf(step), desired } = step;
    if (action === 'unchanged') return [];
    if (!live) return [await unservedChannel(context, expected)];
    const hub = await kafkaHubOf(live);
    if (action === 'replace') return [lossOf(live, hub), await unservedChannel(context, expected)];
    const broker = brokers.get(desired.key);
    return [
      ignoredRemovals(live, expected, hub),
      broker && !replaced.has(broker) ? ignoredTopicSettings(live, expected, broker) : undefined,
      ignoredInitialOffset(live, expected),
      ...(isFlow(live) ? flowNotes(live, expected) : []),
    ];
  };
  const entries = await Promise.all([
    mapConcurrently(steps, async (step) => [step.desired.key, await ofStep(step)] as const),
    mapConcurrently(staleObjects.filter(isDeleted), async ({ key, live }) => {
      return [key, [lossOf(live, await kafkaHubOf(live))]] as const;
    }),
  ]);
  return new Map(entries.flat().map(([key, notes]) => [key, notes.flatMap((note) => note ?? [])]));
}

/** Returns a function that gives the broker of a Trigger or the channel of a Subscription, if that is on Kafka. */
function kafkaHubFinder(
  { api, discovery }: ReleaseContext,
  known: readonly LiveObject[],
): (subscriber: LiveObject) => Promise<LiveObject | undefined> {
  const objects = new Map(known.map((live) => [keyOf(live), live]));
  const read = memoize(async (json): Promise<LiveObject | undefined> => {
    const { apiVersion, kind, namespace, name }: ObjectRef = JSON.parse(json);
    const resource = await discovery.findInGroup(apiVersion, kind);
    // The hub may be another team's, and a remark is not worth a failure.
    return resource && api.get({ resource, namespace, name }).catch(tolerate(403));
  });
  return async (subscriber) => {
    const ref = hubRefOf(subscriber);
    const hub = ref && (objects.get(keyOf(ref)) ?? (await read(JSON.stringify(ref))));
    return hub && isOnKafka(hub) ? hub : undefined;
  };
}

function hubRefOf(live: LiveObject): ObjectRef | undefined {
  const { apiVersion, metadata } = live;
  const hub = isKind(live, Kind.TRIGGER)
    ? { kind: 'Broker', name: at<string>(live, 'spec', 'broker') }
    : isKind(live, Kind.SUBSCRIPTION)
      ? at<Partial<ObjectRef>>(live, 'spec', 'channel')
      : undefined;
  if (!hub?.kind || !hub.name) return undefined;
  return { apiVersion: hub.apiVersion ?? apiVersion, kind: hub.kind, name: hub.name, namespace: metadata.namespace };
}

function lossOf(live: LiveObject, hub: LiveObject | undefined): string | undefined {
  if (hub) {
    return (
      `This deletes its Kafka consumer group. The events in ${describe(hub)} that it has not delivered yet ` +
      'reach no successor, which starts at the newest event.'
    );
  }
  const data = kafkaDataOf(live);
  return data && `This deletes ${data}.`;
}

/** The API server does not check a template, so the object would only never become ready. */
async function unservedChannel({ discovery }: ReleaseContext, object: KubeObject): Promise<string | undefined> {
  const { apiVersion, kind } = at<Partial<ObjectRef>>(object, 'spec', 'channelTemplate') ?? {};
  if (kind !== 'KafkaChannel' || !apiVersion || (await discovery.find(apiVersion, kind))) return undefined;
  return (
    `It cannot become ready until the cluster serves KafkaChannel in ${apiVersion}. ` +
    "Install Knative's Kafka channel, which has v1 from release 1.18."
  );
}

/** Knative only ever creates a topic: see CreateTopicIfDoesntExist in eventing-kafka-broker. */
function ignoredTopicSettings(before: KubeObject, after: KubeObject, broker: LiveObject): string | undefined {
  const changed = TOPIC_SETTINGS.filter((key) => at(before, 'data', key) !== at(after, 'data', key));
  if (changed.length === 0) return undefined;
  return (
    `Knative will not apply ${changed.join(' and ')} to the topic that ${describe(broker)} has. ` +
    "Change the topic with Kafka's own tools too."
  );
}

function ignoredInitialOffset(before: KubeObject, after: KubeObject): string | undefined {
  const offsetOf = (object: KubeObject): string => at(object, 'spec', 'initialOffset') ?? 'latest';
  if (!isKind(before, Kind.KAFKA_SOURCE) || offsetOf(before) === offsetOf(after)) return undefined;
  return "initialOffset does not move the offsets that the consumer group has. Reset them with Kafka's own tools.";
}

/** A flow has a channel and a Subscription for each step. Knative creates and deletes those channels, and never updates one. */
function flowNotes(before: LiveObject, after: KubeObject): (string | undefined)[] {
  const part = isKind(before, Kind.SEQUENCE) ? 'steps' : 'branches';
  const removed = listAt(before, 'spec', part).length - listAt(after, 'spec', part).length;
  const [old, next] = [before, after].map((object) => JSON.stringify(at(object, 'spec', 'channelTemplate')));
  const isKafka = isOnKafka(before);
  return [
    isKafka && removed > 0
      ? `This deletes the Kafka topic of each of its ${part} after number ${listAt(after, 'spec', part).length}, and the events in it.`
      : undefined,
    (isKafka || isOnKafka(after)) && old !== next
      ? 'Knative will not apply channelTemplate to the channels that exist. To change them, give it a new name.'
      : undefined,
  ];
}
