import { ApiObject, resolve } from 'cdk8s';
import { IConstruct } from 'constructs';
import { Endpoint } from '../../contract/topology';
import { Checker } from '../core/checks/checker';
import { bindDestination } from '../core/destination';
import { resolveDelivery } from '../core/events/delivery';
import { Wiring } from '../core/events/event-backend';
import { namespaceOf } from '../core/objects/references';
import { describeTrigger } from '../core/objects/trigger-object';
import { SourceConfig, SourceContext } from '../core/source';
import { ITarget } from '../core/target';
import { bindDelivery } from '../knative/delivery';
import { checkFailuresAreKept } from '../knative/failures';

/**
 * A trigger's target and `delivery`, as the `spec` of a Knative source takes them.
 */
export interface KnativeSink {
  /**
   * The target, as a `ref` or a `uri`.
   */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- jsii has no other type for a raw manifest
  readonly sink: any;

  /**
   * A whole `delivery` block, with this library's defaults.
   */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- jsii has no other type for a raw manifest
  readonly delivery: any;
}

/** This library's targets say where they are without being bound, which a user's own may not bear twice. */
interface KnownTarget extends ITarget {
  _endpoint?(scope: IConstruct): Endpoint;
}

/** The triggers whose own source has called `bindKnativeSink`, and what that bound. */
const knativeSinks = new WeakMap<IConstruct, Wiring>();

export function bindKnativeSink({ scope, target, delivery }: SourceContext): KnativeSink {
  const sender = { scope, namespace: namespaceOf(scope) };
  const sink = bindDestination(sender, 'target', target);
  const { spec, deadLetter } = bindDelivery(sender, resolveDelivery(new Checker(scope), delivery));
  knativeSinks.set(scope, { target: sink, deadLetter });
  return { sink: sink?.spec, delivery: spec };
}

/** Says what a trigger with a user's own source is, from what it was given and the objects that the source made. */
export function describeOwnSource(context: SourceContext, { description, supportsDelivery }: SourceConfig): void {
  const { scope, name, target } = context;
  const endpointOf = (known: KnownTarget | undefined, role: string): Endpoint =>
    known?._endpoint?.(scope) ?? { kind: 'Target', name: `${name}-${role}`, namespace: namespaceOf(scope) };
  const policy = supportsDelivery ? resolveDelivery(new Checker(scope), context.delivery) : undefined;
  const wiring = knativeSinks.get(scope);
  if (policy && wiring) checkFailuresAreKept(new Checker(scope), policy, wiring);
  const objects = scope.node.findAll().filter(ApiObject.isApiObject);
  describeTrigger(context, () => ({
    source: description,
    target: endpointOf(target, 'target'),
    delivery: policy && {
      retries: policy.retries,
      backoff: { policy: policy.backoff, delayMs: policy.delayMs },
      timeoutMs: policy.timeoutMs,
      deadLetter: policy.deadLetter && endpointOf(policy.deadLetter, 'dead-letter'),
    },
    objects: objects.map((object) => ({
      apiVersion: object.apiVersion,
      kind: object.kind,
      ...resolve(['metadata'], { name: object.name, namespace: object.metadata.namespace }, object),
    })),
  }));
}
