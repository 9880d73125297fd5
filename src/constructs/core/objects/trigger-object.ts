import { ApiObject, Lazy } from 'cdk8s';
import { IConstruct } from 'constructs';
import { StringMap } from './metadata';
import { fitName } from './names';
import { namespaceOf } from './references';
import { SourceContext } from '../source';
import { toJsonText } from './text';
import { Kind } from '../../../contract/kinds';
import { Annotation } from '../../../contract/labels';
import { TOPOLOGY_VERSION, TriggerTopology } from '../../../contract/topology';

export interface TriggerObject {
  readonly apiVersion: string;
  readonly kind: string;
  /** For a kind whose name is not ours to choose. */
  readonly name?: string;
  /** Follows the trigger's name. */
  readonly suffix?: string;
  readonly namespace?: string;
  readonly annotations?: StringMap;
  readonly spec: object;
}

/** The triggers that `dev`, `graph` and `status` can read from the objects that their sources made. */
export const readableTriggers = new WeakSet<IConstruct>();

/** Creates the trigger's main object. */
export function createTriggerObject(
  context: SourceContext,
  { name, suffix, namespace, annotations, ...object }: TriggerObject,
): ApiObject {
  readableTriggers.add(context.scope);
  const home = namespaceOf(context.scope);
  // Staging and production may both put this object in a namespace that they share.
  const visitor = namespace === undefined || namespace === home ? undefined : home;
  const derived = fitName([context.name, suffix, visitor].filter((part) => part !== undefined).join('-'));
  return new ApiObject(context.scope, 'Resource', {
    ...object,
    metadata: { name: name ?? derived, namespace, labels: context.labels, annotations },
  });
}

/** Creates the ConfigMap in whose annotation a trigger says what it is. Readers can list that kind anywhere. */
export function describeTrigger(
  { scope, name, labels }: SourceContext,
  describe: () => Omit<TriggerTopology, 'version'>,
): ApiObject {
  readableTriggers.add(scope);
  const topology = Lazy.any({ produce: () => toJsonText({ version: TOPOLOGY_VERSION, ...describe() }) });
  return new ApiObject(scope, 'Topology', {
    ...Kind.CONFIG_MAP,
    metadata: { name: `${name}-topology`, labels, annotations: { [Annotation.TOPOLOGY]: topology } },
  });
}
