import { ApiObject, Duration, Lazy } from 'cdk8s';
import { Construct } from 'constructs';
import { bindAddress, BoundAddress, checkStartsOfRuns } from './address';
import { bindBatch } from './batch';
import { Dispatcher } from './dispatcher';
import { purposeOf, stepNamesOf } from './queue-names';
import { connectorPath } from '../../contract/connector';
import { BACKLOG_PATH, hubPath, InputConfig, QueueConfig } from '../../contract/dispatcher';
import { Kind } from '../../contract/kinds';
import { Annotation, Label } from '../../contract/labels';
import { CONNECTOR_PORT, METRICS_PORT } from '../../contract/pod-layout';
import { NAMESPACE_PLACEHOLDER } from '../../contract/runtime-config';
import {
  DeliveryTopology,
  DispatcherRef,
  HubTopology,
  TOPOLOGY_VERSION,
  TriggerTopology,
} from '../../contract/topology';
import { labelOf } from '../../rules/queues';
import { Checker } from '../core/checks/checker';
import { endpointOf } from '../core/destination';
import { DeliveryPolicy } from '../core/events/delivery';
import {
  EventBackend,
  Hub,
  SequenceHub,
  Steps,
  SubscribableHub,
  Subscription,
  Wiring,
} from '../core/events/event-backend';
import { Flow } from '../core/events/flow';
import { checkPauses } from '../core/events/pauses';
import { unlessEmpty } from '../core/objects/metadata';
import { checkReachable, namespaceOf } from '../core/objects/references';
import { toJsonText } from '../core/objects/text';
import { describeTrigger } from '../core/objects/trigger-object';
import { GuardedPaths } from '../core/routes/guarded-paths';
import { compareRoutes, toRouteConfig } from '../core/routes/route';
import { CallType, ITarget, PodSelection } from '../core/target';

/** No such API exists. It keeps the `ref` of a hub or a workflow from being taken for one of Knative's. */
export const OWN_API_VERSION = 'cdk8s-fn/v1';
const DEFAULT_CALLS = 100;
const DEFAULT_JOBS = 10;
/** Above the nine seconds for which a dispatcher tries to store an event. */
const PUBLISH_TIMEOUT = Duration.seconds(10);

type Origin = Pick<TriggerTopology, 'source'> & Partial<TriggerTopology>;

interface BoundQueue extends Pick<QueueConfig, 'name' | 'label' | 'purpose' | 'hub' | 'filter' | 'input' | 'replyTo'> {
  readonly target: BoundAddress;
  readonly reply?: BoundAddress;
  readonly deadLetter?: BoundAddress;
}

/** Gives each trigger and each step of a sequence a queue of its own. A hub is only an address of the dispatcher. */
export class JetStreamBackend implements EventBackend {
  constructor(public readonly dispatcher: Dispatcher) {}

  public createChannel(scope: Construct, name: string): SubscribableHub {
    return this.addSubscribableHub(scope, 'Channel', name);
  }

  public createBroker(scope: Construct, name: string, url: string | undefined): SubscribableHub {
    if (url !== undefined) new Checker(scope).fail("A broker on JetStream has its dispatcher's address. Remove `url`.");
    return this.addSubscribableHub(scope, 'Broker', name);
  }

  /** Adds a trigger whose queue something outside the app fills. */
  public addInput(subscription: Subscription, input: InputConfig, origin: Origin, selection?: unknown): Wiring {
    // Neither a pause nor where it starts may make it another trigger.
    const identity = input.kind === 'connector' ? { kind: input.kind, source: input.source } : input;
    return this.addTrigger(subscription, { input }, origin, { input: identity, selection });
  }

  /** Where the connector of a trigger hands in its records. */
  public connectorUrl(scope: Construct, trigger: string, source: string): string {
    const { name, namespace, origin } = this.dispatcher;
    checkReachable(new Checker(scope), namespaceOf(scope), namespace, `JetStream "${name}"`);
    return `${origin}:${CONNECTOR_PORT}${connectorPath(this.queueName(scope, trigger), source)}`;
  }

  public admitConnector(scope: Construct, pods: PodSelection): void {
    checkReachable(new Checker(scope), this.dispatcher.namespace, pods.namespace, "trigger's connector");
    this.dispatcher.connectors.add(scope, pods);
  }

  public createSequence(scope: Construct, name: string, { steps, replyTo, delivery }: Steps): SequenceHub {
    const bind = (prop: string, suffix: string | undefined, target: ITarget | undefined): BoundAddress | undefined =>
      bindAddress(this.dispatcher, { scope, name, prop, suffix }, target!);
    if (delivery.batch !== undefined) {
      new Checker(scope).fail(
        'A sequence passes each event from step to step, and a batch has only one reply. ' +
          'Remove `delivery.batch`, or join the steps with channels and set it on a trigger.',
      );
    }
    const targets = steps.map((step) => bind('steps', undefined, step));
    const last = replyTo && bind('replyTo', 'reply', replyTo);
    const deadLetter = delivery.deadLetter && bind('delivery.deadLetter', 'dead-letter', delivery.deadLetter);
    const endpoints = targets.map((target) => target?.endpoint ?? { url: '' });
    const names = stepNamesOf(endpoints).map((step) => this.queueName(scope, `${name}/${step}`));
    const path = hubPath('Sequence', namespaceOf(scope) ?? NAMESPACE_PLACEHOLDER, name);

    const described = targets.flatMap((target, index) => {
      if (target === undefined) return [];
      const next = names[index + 1];
      const queue: BoundQueue = {
        name: names[index],
        label: this.queueName(scope, `${name}/${index + 1}`),
        purpose: purposeOf(endpoints, last?.endpoint, index),
        hub: index === 0 ? path : undefined,
        target,
        deadLetter,
        ...(next === undefined ? { reply: last } : { replyTo: { kind: 'queue', queue: next } }),
      };
      return { target: target.endpoint, delivery: this.addQueue(scope, queue, delivery) };
    });
    const hub = this.addHub(scope, 'Sequence', name, { steps: described, replyTo: last?.endpoint });
    const replyOf = (index: number): BoundAddress | undefined =>
      index === targets.length - 1 ? last : targets[index + 1];
    return { ...hub, steps: targets.map((target, index) => ({ target, reply: replyOf(index), deadLetter })) };
  }

  public get ref(): DispatcherRef {
    return { name: this.dispatcher.name, namespace: this.dispatcher.namespace };
  }

  private addSubscribableHub(scope: Construct, kind: 'Channel' | 'Broker', name: string): SubscribableHub {
    const hub = this.addHub(scope, kind, name, {});
    const from = endpointOf({ ref: hub.ref });
    return {
      ...hub,
      subscribe: (subscription) => {
        const { filter } = subscription;
        return this.addTrigger(subscription, { hub: hub.path, filter }, { source: name, from, filter });
      },
    };
  }

  private addHub(
    scope: Construct,
    kind: HubTopology['kind'],
    name: string,
    details: Pick<HubTopology, 'steps' | 'replyTo'>,
  ): Hub & { readonly path: string } {
    const { dispatcher } = this;
    const namespace = namespaceOf(scope);
    const check = new Checker(scope);
    checkReachable(check, namespace, dispatcher.namespace, `JetStream "${dispatcher.name}"`);
    checkReachable(check, dispatcher.namespace, namespace, `${kind.toLowerCase()} "${name}"`);
    const path = hubPath(kind, namespace ?? NAMESPACE_PLACEHOLDER, name);
    const url = dispatcher.origin + path;
    dispatcher.readCluster();
    dispatcher.hubs.add(scope, path);
    const guardedPaths = new GuardedPaths(scope);

    const describe = (): string => {
      const own = dispatcher.routes.values.filter((route) => 'hub' in route && route.hub === path);
      const routes = unlessEmpty(own)?.sort(compareRoutes);
      const topology: HubTopology = { version: TOPOLOGY_VERSION, kind, url, dispatcher: this.ref, ...details, routes };
      return toJsonText(topology);
    };
    new ApiObject(scope, 'Resource', {
      ...Kind.CONFIG_MAP,
      metadata: {
        name: `${name}-${kind.toLowerCase()}-topology`,
        labels: { [Label.HUB]: name },
        annotations: { [Annotation.TOPOLOGY]: Lazy.any({ produce: describe }) },
      },
    });
    return {
      path,
      ref: { apiVersion: OWN_API_VERSION, kind, name, namespace },
      isLossless: true,
      url: () => url,
      publishing: { pods: dispatcher.pods, canDelay: true },
      bindTarget: (context) => {
        const { scope: caller, callType, route, triggerName, sender } = context;
        // The dispatcher stores its own triggers' events with no call.
        if (sender !== dispatcher.pods) dispatcher.callers.admitTrigger(context);
        const callerCheck = new Checker(caller);
        checkReachable(callerCheck, namespaceOf(caller), namespace, `${kind.toLowerCase()} "${name}"`);
        if (callType === CallType.HTTP) {
          const config = toRouteConfig(callerCheck, triggerName ?? caller.node.id, route ?? {}, dispatcher.namespace);
          dispatcher.addRoute(caller, { ...config, hub: path });
          guardedPaths.add(caller, config, route);
        }
        return { url, backends: [dispatcher.httpBackend], timeout: PUBLISH_TIMEOUT };
      },
    };
  }

  private addTrigger(
    { trigger, delivery: policy }: Subscription,
    feed: Pick<QueueConfig, 'hub' | 'filter' | 'input'>,
    origin: Origin,
    identity: object = feed,
  ): Wiring {
    const { scope, name } = trigger;
    const bind = (prop: string, suffix: string, target: ITarget, isBatched?: boolean): BoundAddress | undefined =>
      bindAddress(this.dispatcher, { scope, name, prop, suffix, isBatched }, target);
    const target = bind('target', 'job', trigger.target, policy.batch !== undefined);
    const reply = trigger.replyTo && bind('replyTo', 'reply', trigger.replyTo);
    const deadLetter = policy.deadLetter && bind('delivery.deadLetter', 'dead-letter', policy.deadLetter);
    if (target === undefined) return {};
    checkStartsOfRuns(new Checker(scope), trigger.delivery, target);

    const isBroker = origin.from !== undefined && 'kind' in origin.from && origin.from.kind === 'Broker';
    const replyTo = isBroker ? ({ kind: 'hub', hub: feed.hub! } as const) : undefined;
    const purpose = purposeOf(identity, target.endpoint);
    const queue = { name: this.queueName(scope, name), purpose, ...feed, target, reply, replyTo, deadLetter };
    const delivery = this.addQueue(scope, queue, policy);
    const topology = { ...origin, target: target.endpoint, replyTo: reply?.endpoint, delivery };
    scope.node.defaultChild = describeTrigger(trigger, () => topology);
    return { target, reply, deadLetter };
  }

  public addQueue(
    scope: Construct,
    { target, reply, deadLetter, ...queue }: BoundQueue,
    policy: DeliveryPolicy,
  ): DeliveryTopology {
    const { dispatcher } = this;
    const check = new Checker(scope);
    checkPauses(check, policy);
    const { retries, delayMs, maxBackoffMs: maxMs, timeoutMs, discardFailed, orderBy, rateLimit } = policy;
    const backoff = { policy: policy.backoff, delayMs, maxMs };
    const batch = bindBatch(check, policy, target, Flow.of(scope).node(target.endpoint));
    const delivery = { retries, backoff, timeoutMs, discardFailed, orderBy, batch, rateLimit };
    const maxConcurrency = policy.maxConcurrency ?? (target.address.kind === 'job' ? DEFAULT_JOBS : DEFAULT_CALLS);
    const addresses = {
      target: target.address,
      replyTo: queue.replyTo ?? reply?.address,
      deadLetter: deadLetter?.address,
    };
    dispatcher.readCluster();
    dispatcher.queues.add(scope, { ...queue, ...addresses, delivery, maxConcurrency });

    // An event stays in the queue until its reply or its dead letter is taken too.
    for (const receiver of [target, reply, deadLetter]) {
      if (receiver) {
        Flow.of(scope).addBacklog(receiver.endpoint, {
          scope,
          isTarget: receiver === target,
          maxConcurrency,
          url: `${dispatcher.origin}:${METRICS_PORT}${BACKLOG_PATH}${labelOf(queue)}`,
        });
      }
    }
    return {
      ...delivery,
      deadLetter: deadLetter?.endpoint,
      queue: { name: labelOf(queue), dispatcher: this.ref, maxConcurrency },
    };
  }

  public queueName(scope: Construct, name: string): string {
    const namespace = namespaceOf(scope);
    return namespace === undefined || namespace === this.dispatcher.namespace ? name : `${name}.${namespace}`;
  }
}
