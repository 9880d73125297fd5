import { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { Dispatcher } from './dispatcher';
import { Address } from '../../contract/dispatcher';
import { Kind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import { NAMESPACE_PLACEHOLDER, ScheduledEvent } from '../../contract/runtime-config';
import { Checker } from '../core/checks/checker';
import { bindTarget, endpointOf, isWorkflow } from '../core/destination';
import { DeliveryOptions } from '../core/events/delivery';
import { Receiver } from '../core/events/event-backend';
import { neverScheduled } from '../core/objects/job-template';
import { fitName } from '../core/objects/names';
import { checkReachable, namespaceOf } from '../core/objects/references';
import { CallType, ITarget, TargetConfig } from '../core/target';

/** A target, bound for a dispatcher. */
export interface BoundAddress extends Receiver {
  readonly address: Address;
}

/** The trigger or sequence that has a target, and what that target is to it. */
export interface Use {
  readonly scope: Construct;
  readonly name: string;
  readonly prop: string;
  /** Tells its targets apart, in the name of an object. A step has none, as its position may change while events wait. */
  readonly suffix?: string;
  /** Whether it gets batches. A new dispatcher must then search for the Jobs of the last one. */
  readonly isBatched?: boolean;
}

/** What a Job gets if someone starts it from the template by hand. */
const STAND_IN_EVENT: ScheduledEvent = { specversion: '1.0', type: 'cdk8s-fn.invoke', source: '/cdk8s-fn/invoke' };
/** A target's own timeout ends a call. This one is for a target that has none, or does not keep to it. */
const MIN_TIMEOUT_MS = 600_000;
const ANSWER_MARGIN_MS = 5000;
const SERVICE_URL = /^https?:\/\/[^./]+\.[^./]+\.svc\b/;

export function bindAddress(dispatcher: Dispatcher, use: Use, target: ITarget): BoundAddress | undefined {
  const { scope, prop } = use;
  const check = new Checker(scope);
  const event = JSON.stringify(STAND_IN_EVENT);
  const config = bindTarget(prop, target, { scope, callType: CallType.EVENT, sender: dispatcher.pods, event });
  if (config === undefined) return undefined;

  const { description, url, ref, timeout } = config;
  const receiver = { description, endpoint: endpointOf(config) };
  if (ref !== undefined || url?.includes(NAMESPACE_PLACEHOLDER)) {
    checkReachable(check, dispatcher.namespace, ref?.namespace, description);
  }
  if (config.jobTemplate !== undefined) return { ...receiver, address: createJobTemplate(dispatcher, use, config) };
  if (url === undefined) {
    check.fail(
      `\`${prop}\` is the ${description}, which has no single address. Use one function, or a channel with a trigger for each.`,
    );
    return undefined;
  }
  const path = url.slice(dispatcher.origin.length);
  if (url.startsWith(dispatcher.origin) && dispatcher.hubs.values.includes(path)) {
    return { ...receiver, address: { kind: 'hub', hub: path } };
  }
  const workflow = dispatcher.workflows.values.find((one) => one.url === url);
  if (workflow) return { ...receiver, address: { kind: 'workflow', workflow: workflow.config().name } };
  const timeoutMs = Math.max(MIN_TIMEOUT_MS, (timeout?.toMilliseconds() ?? 0) + ANSWER_MARGIN_MS);
  return { ...receiver, address: { kind: 'url', url, timeoutMs, isService: SERVICE_URL.test(url) || undefined } };
}

/** A workflow has taken an event once its run is stored. So these options would not do what they seem to. */
export function checkStartsOfRuns(check: Checker, delivery: DeliveryOptions | undefined, target: Receiver): void {
  if (!isWorkflow(target.endpoint)) return;
  const fixes = {
    orderBy: 'have a function signal one run for each key',
    maxConcurrency: "set the workflow's `maxConcurrency`",
  };
  for (const [option, fix] of Object.entries(fixes)) {
    if (delivery?.[option as keyof typeof fixes] === undefined) continue;
    check.fail(
      `\`delivery.${option}\` would apply only to storing the runs of the ${target.description}, which then all go on at once. ` +
        `Remove it, or ${fix}.`,
    );
  }
}

function createJobTemplate(dispatcher: Dispatcher, use: Use, { ref, jobTemplate }: TargetConfig): Address {
  const { scope, suffix = `step-${ref?.name}` } = use;
  // A job's code and Secrets are in its own namespace.
  const namespace = ref?.namespace ?? namespaceOf(scope);
  const visitor = namespace === namespaceOf(scope) ? [] : [namespaceOf(scope)];
  const name = fitName([use.name, suffix, ...visitor].join('-'));
  const metadata = { name, namespace, labels: { [Label.TRIGGER]: use.name } };
  const create = (type: typeof Kind.ROLE, fields: object): void => {
    const id = [suffix, ...(visitor.length > 0 ? [namespace] : []), type.kind].join('-');
    // Two steps may run the same job.
    if (!scope.node.tryFindChild(id)) new ApiObject(scope, id, { ...type, metadata, ...fields });
  };

  create(Kind.CRON_JOB, { spec: neverScheduled(jobTemplate) });
  create(Kind.ROLE, {
    rules: [
      { apiGroups: ['batch'], resources: ['cronjobs'], resourceNames: [name], verbs: ['get'] },
      { apiGroups: ['batch'], resources: ['jobs'], verbs: ['create', 'get', ...(use.isBatched ? ['list'] : [])] },
      // Each Job's event. The dispatcher can read no Secret.
      { apiGroups: [''], resources: ['secrets'], verbs: ['create'] },
    ],
  });
  create(Kind.ROLE_BINDING, {
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name },
    subjects: [{ kind: 'ServiceAccount', name: dispatcher.objectName, namespace: dispatcher.namespace }],
  });
  return { kind: 'job', cronJob: name, namespace: namespace ?? NAMESPACE_PLACEHOLDER };
}
