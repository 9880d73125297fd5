import { ApiObject } from 'cdk8s';
import { StringMap } from '../core/metadata';
import { SourceContext } from '../core/source';

export interface TriggerObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name?: string;
  readonly namespace?: string;
  readonly annotations?: StringMap;
  readonly spec: object;
}

/** Creates the trigger's main object. */
export function createTriggerObject(
  context: SourceContext,
  { name = context.name, namespace, annotations, ...object }: TriggerObject,
): ApiObject {
  return new ApiObject(context.scope, 'Resource', {
    ...object,
    metadata: { name, namespace, labels: context.labels, annotations },
  });
}
