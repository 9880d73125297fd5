import { Kind, isKind } from '../../../contract/kinds';
import { isFlow, kafkaDataOf, statusAnnotation } from '../../../kube/objects/kafka';
import { LiveObject, at, describe, keyOf } from '../../../kube/objects/object';
import { StaleObject, isDeleted } from '../change-set';

const AUTH_SECRET = 'auth.secret.ref.name';

/** Why an object stays for the sake of what it has in Kafka, if it does. */
export function kafkaReasonToKeep(live: LiveObject): string | undefined {
  const data = kafkaDataOf(live);
  if (data === undefined) return undefined;
  const meanwhile = isKind(live, Kind.KAFKA_SOURCE)
    ? '. It stays paused until then'
    : isFlow(live)
      ? '. It goes on calling its steps until then'
      : '';
  return `deleting it would delete ${data}, so only --delete-protected does that${meanwhile}`;
}

/**
 * Whether a stale object is a KafkaSource that is kept for its offsets, and still reads. It would go on calling a target
 * that no longer expects it, or move the offsets past every record that a deleted target fails to take.
 */
export function needsPause({ live, keptBecause }: StaleObject): boolean {
  const isReading = isKind(live, Kind.KAFKA_SOURCE) && at(live, 'spec', 'consumers') !== 0;
  return isReading && keptBecause === kafkaReasonToKeep(live);
}

/** Keeps the ConfigMaps and Secrets by which a kept object reaches Kafka. */
export function keepKafkaSettings(staleObjects: readonly StaleObject[]): StaleObject[] {
  const objects = new Map(staleObjects.map(({ key, live }) => [key, live]));
  const users = new Map(
    staleObjects
      .filter((staleObject) => !isDeleted(staleObject) && kafkaDataOf(staleObject.live) !== undefined)
      .flatMap(({ live }) => settingsOf(live, objects).map((key) => [key, live] as const)),
  );
  return staleObjects.map((staleObject) => {
    const user = isDeleted(staleObject) && users.get(staleObject.key);
    return user ? { ...staleObject, keptBecause: `${describe(user)} stays, and needs it` } : staleObject;
  });
}

/** The key of the ConfigMap that holds a broker's settings. */
export function configKeyOf(broker: LiveObject): string | undefined {
  const config = at<{ kind: string; name: string; namespace?: string }>(broker, 'spec', 'config');
  if (!isKind(broker, Kind.BROKER) || config?.kind !== 'ConfigMap') return undefined;
  const { kind, name, namespace = broker.metadata.namespace } = config;
  return keyOf({ apiVersion: 'v1', kind, name, namespace });
}

function settingsOf(live: LiveObject, objects: ReadonlyMap<string, LiveObject>): string[] {
  const config = configKeyOf(live);
  const namespace = (config && at<string>(live, 'spec', 'config', 'namespace')) ?? live.metadata.namespace;
  const secrets = [
    config && (at<string>(objects.get(config), 'data', AUTH_SECRET) ?? statusAnnotation(live, AUTH_SECRET)),
    at<string>(live, 'spec', 'auth', 'secret', 'ref', 'name'),
    ...['sasl', 'tls']
      .flatMap((part) => Object.values(at<object>(live, 'spec', 'net', part) ?? {}))
      .map((value) => at<string>(value, 'secretKeyRef', 'name')),
  ];
  const keys = secrets.map((name) => name && keyOf({ ...Kind.SECRET, name, namespace }));
  return [config, ...keys].filter((key): key is string => Boolean(key));
}
