import { Kind, isKind } from '../../../contract/kinds';
import { isKafkaBroker, isOnKafka } from '../../../kube/objects/kafka';
import { at, isMapping, listAt } from '../../../kube/objects/object';
import type { KubeObject } from '../../../kube/types';

// Knative's Kafka controllers compare a consumer with its new settings by DeepDerivative, for which whatever is unset
// is equal. So an update that only removes settings becomes Ready and changes nothing. See eventing-kafka-broker,
// control-plane/pkg/reconciler: source/source.go, trigger/v2/triggerv2.go, channel/channel.go and consumergroup/.

/** What one Kafka consumer is made from, by the path of each field. */
type Settings = Readonly<Record<string, unknown>>;

const SOURCE_DELIVERY = { retry: 10, backoffPolicy: 'exponential', backoffDelay: 'PT0.3S', timeout: 'PT600S' };

/**
 * Says what an update removes in vain.
 * @param hub The channel or broker on Kafka that the object subscribes to.
 */
export function ignoredRemovals(before: KubeObject, after: KubeObject, hub?: KubeObject): string | undefined {
  const old = consumersOf(before, hub);
  const ignored = consumersOf(after, hub).flatMap((settings, index) =>
    isDerivative(settings, old[index])
      ? Object.keys(settings).flatMap((path) => removedPaths(old[index][path], settings[path], path))
      : [],
  );
  if (ignored.length === 0) return undefined;
  return (
    `Knative will go on using ${ignored.join(', ')}, as its Kafka components ignore a change that only removes. ` +
    'Change another of its values too, such as the number of retries.'
  );
}

function consumersOf(object: KubeObject, hub: KubeObject | undefined): Settings[] {
  const field = (name: string): unknown => at(object, 'spec', name);
  const fields = (...names: string[]): Settings => Object.fromEntries(names.map((n) => [`spec.${n}`, field(n)]));
  if (isKind(object, Kind.KAFKA_SOURCE)) {
    return [
      {
        ...fields('topics', 'net', 'sink', 'ceOverrides', 'initialOffset'),
        'spec.delivery': field('delivery') ?? SOURCE_DELIVERY,
        ...whole({ servers: field('bootstrapServers'), ordering: field('ordering') ?? 'ordered' }),
      },
    ];
  }
  if (isKind(object, Kind.SEQUENCE) && isOnKafka(object)) {
    return listAt<Settings>(object, 'spec', 'steps').map(({ delivery, ...subscriber }, index, steps) => ({
      [`spec.steps[${index}].delivery`]: delivery,
      ...whole({ subscriber, reply: index === steps.length - 1 ? field('reply') : index }),
    }));
  }
  if (hub === undefined) return [];
  const delivery = { 'spec.delivery': field('delivery') ?? at(hub, 'spec', 'delivery') };
  if (isKafkaBroker(hub)) {
    const order = object.metadata.annotations?.['kafka.eventing.knative.dev/delivery.order'] ?? 'unordered';
    return [{ ...delivery, ...fields('filter', 'filters', 'subscriber'), ...whole({ order }) }];
  }
  // A channel-based broker filters and finds the subscriber itself, so its consumer knows of neither.
  if (isKind(hub, Kind.BROKER)) return [delivery];
  return [{ ...delivery, ...whole({ subscriber: field('subscriber'), reply: field('reply') }) }];
}

/** For what the consumer gets as one value, so that every change of it counts. */
function whole(values: Settings): Settings {
  return { whole: JSON.stringify(values) };
}

/** Whether `next` has nothing that `old` lacks, as DeepDerivative judges the Go values behind this JSON. */
function isDerivative(next: unknown, old: unknown): boolean {
  // A boolean is no pointer there, so one that is unset is false.
  if (typeof next === 'boolean' || typeof old === 'boolean') return Boolean(next) === Boolean(old);
  if (next == null || next === '') return !hasEnabledPart(old);
  if (Array.isArray(next)) return next.every((item, index) => isDerivative(item, at(old, index)));
  if (!isMapping(next)) return next === old;
  const keys = new Set([...Object.keys(next), ...Object.keys(isMapping(old) ? old : {})]);
  return [...keys].every((key) => isDerivative(next[key], at(old, key)));
}

function hasEnabledPart(value: unknown): boolean {
  return value === true || (isMapping(value) && Object.values(value).some(hasEnabledPart));
}

function removedPaths(old: unknown, next: unknown, path: string): string[] {
  if (next == null) return isEmpty(old) ? [] : [path];
  if (Array.isArray(old)) return old.flatMap((item, index) => removedPaths(item, at(next, index), `${path}[${index}]`));
  return isMapping(old)
    ? Object.keys(old).flatMap((key) => removedPaths(old[key], at(next, key), `${path}.${key}`))
    : [];
}

function isEmpty(value: unknown): boolean {
  return value == null || value === false || (typeof value === 'object' && Object.values(value).every(isEmpty));
}
