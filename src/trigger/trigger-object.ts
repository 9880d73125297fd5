import { ApiObject } from 'cdk8s';
import { StringMap } from '../core/metadata';
import { fitName } from '../core/names';
import { namespaceOf } from '../core/references';
import { SourceContext } from '../core/source';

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

/** Creates the trigger's main object. */
export function createTriggerObject(
  context: SourceContext,
  { name, suffix, namespace, annotations, ...object }: TriggerObject,
): ApiObject {
  const home = namespaceOf(context.scope);
  // Staging and production may both put this object in a namespace that they share.
  const visitor = namespace === undefined || namespace === home ? undefined : home;
  const derived = fitName([context.name, suffix, visitor].filter((part) => part !== undefined).join('-'));
  return new ApiObject(context.scope, 'Resource', {
    ...object,
    metadata: { name: name ?? derived, namespace, labels: context.labels, annotations },
  });
}
