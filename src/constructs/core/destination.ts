import { Construct } from 'constructs';
import { Checker } from './checks/checker';
import { checkReachable } from './objects/references';
import { CallType, ITarget, ObjectReference, PodSelection, TargetConfig, TargetContext } from './target';
import { endpointAt } from '../../contract/dispatcher';
import { NAMESPACE_PLACEHOLDER } from '../../contract/runtime-config';
import { Endpoint } from '../../contract/topology';

/** A target bound for events. */
export interface Destination {
  readonly description: string;
  readonly endpoint: Endpoint;
  /** As Knative's objects take it. */
  readonly spec: { readonly ref: ObjectReference } | { readonly uri: string };
}

/** The object that sends events. */
export interface Sender {
  readonly scope: Construct;
  readonly namespace: string | undefined;
  /** Set when the calls do not come from Knative Eventing's own pods. */
  readonly pods?: PodSelection;
}

export function bindTarget(prop: string, target: ITarget, context: TargetContext): TargetConfig | undefined {
  const expected = 'a Function, JobFunction, Workflow, Channel, Broker or Sequence, or come from Target';
  return new Checker(context.scope).implements(prop, target, 'bindTarget', expected)
    ? target.bindTarget(context)
    : undefined;
}

export function endpointOf({ ref, url }: Pick<TargetConfig, 'ref' | 'url'>): Endpoint {
  return ref === undefined ? endpointAt(url ?? '') : { kind: ref.kind, name: ref.name, namespace: ref.namespace };
}

export function isHub(endpoint: Endpoint): boolean {
  return 'kind' in endpoint && /(Channel|Broker|Sequence)$/.test(endpoint.kind);
}

export function isWorkflow(endpoint: Endpoint): boolean {
  return 'kind' in endpoint && endpoint.kind === 'Workflow';
}

export function bindDestination(
  { scope, namespace, pods }: Sender,
  prop: string,
  target: ITarget,
): Destination | undefined {
  const check = new Checker(scope);
  const config = bindTarget(prop, target, { scope, callType: CallType.EVENT, sender: pods });
  if (config === undefined) return undefined;

  const { description, ref, url } = config;
  const endpoint = endpointOf(config);
  if (ref !== undefined) {
    checkReachable(check, namespace, ref.namespace, description);
    return { description, endpoint, spec: { ref: { ...ref } } };
  }
  if (url === undefined) {
    check.fail(
      `\`${prop}\` is the ${description}, which cannot take events. Use one function, or a channel with a trigger for each.`,
    );
  } else if (url.includes(NAMESPACE_PLACEHOLDER) && namespace === undefined) {
    check.fail(`Knative needs the full address of the ${description}. Give it, or this chart, a \`namespace\`.`);
  } else {
    return { description, endpoint, spec: { uri: url.replaceAll(NAMESPACE_PLACEHOLDER, namespace ?? '') } };
  }
  return undefined;
}
