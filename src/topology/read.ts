import { readDescribedHubs, readDescribedTriggers } from './described';
import { fullName, hubKindOf, keyOf } from './endpoints';
import { readEventTriggers, readHubs } from './eventing';
import { readFunctions } from './functions';
import { readHttpTriggers } from './http-triggers';
import type { FeedTrigger, HubNode, Queue, Subscriber, TimerTrigger, Topology, TriggerNode } from './model';
import { Objects } from './objects';
import { readTimers } from './timers';
import type { Endpoint } from '../contract/topology';

/** Reads manifests, or the same objects from a cluster, back into functions and the routes between them. */
export function readTopology(manifests: readonly object[]): Topology {
  const objects = new Objects(manifests);
  const functions = readFunctions(objects);
  const workflows = functions.flatMap(({ workflow }) => workflow ?? []);
  const declared = [...readHubs(objects), ...readDescribedHubs(objects)];
  const known = [
    ...readHttpTriggers(objects, functions, declared),
    ...readTimers(objects),
    ...readEventTriggers(objects),
  ];
  // A KafkaSource stays in the cluster when its trigger switches to JetStream.
  const described = readDescribedTriggers(
    objects,
    known.filter(({ kind }) => kind !== 'kafka'),
  );
  const switched = new Set(described.map(fullName));
  const triggers = [...known.filter((one) => one.kind !== 'kafka' || !switched.has(fullName(one))), ...described];
  const hubs = new Map(declared.map((hub) => [keyOf(hub.endpoint), hub]));

  for (const endpoint of endpointsOf({ functions, hubs: [...hubs.values()], triggers })) {
    const kind = hubKindOf(endpoint);
    if (kind === undefined || 'url' in endpoint || hubs.has(keyOf(endpoint))) continue;
    const { name, namespace } = endpoint;
    hubs.set(keyOf(endpoint), { kind, name, namespace, endpoint, isDeclared: false, steps: [] });
  }
  return { functions, hubs: [...hubs.values()], workflows, triggers };
}

/** What a trigger calls first: one target, or those of a split. */
export function targetsOf(trigger: TriggerNode): Endpoint[] {
  return trigger.kind === 'http' ? trigger.backends.map(({ target }) => target) : [trigger.target];
}

/** Everything that a trigger, a sequence or a grant refers to, each once. */
export function endpointsOf({ functions, hubs, triggers }: Omit<Topology, 'workflows'>): Endpoint[] {
  const ofSubscriber = ({ target, delivery }: Subscriber): (Endpoint | undefined)[] => [target, delivery.deadLetter];
  const ofHub = ({ steps, replyTo }: HubNode): (Endpoint | undefined)[] => [...steps.flatMap(ofSubscriber), replyTo];
  const endpoints = [
    ...functions.flatMap(({ publishes, invokes }) => [...publishes, ...invokes].map(({ to }) => to)),
    ...hubs.flatMap(ofHub),
    ...triggers.flatMap((trigger) => {
      if (trigger.kind === 'http') return targetsOf(trigger);
      const from = 'from' in trigger ? trigger.from : undefined;
      return [from, ...ofSubscriber(trigger), 'replyTo' in trigger ? trigger.replyTo : undefined];
    }),
  ].filter((endpoint) => endpoint !== undefined);
  return [...new Map(endpoints.map((endpoint) => [keyOf(endpoint), endpoint])).values()];
}

export function isTimer(trigger: TriggerNode): trigger is TimerTrigger {
  return trigger.kind === 'schedule' || trigger.kind === 'ping' || trigger.kind === 'rollout';
}

export function isFeed(trigger: TriggerNode): trigger is FeedTrigger {
  return 'subjects' in trigger;
}

/** The queues on JetStream of an app's triggers and sequences. */
export function queuesOf({ hubs, triggers }: Pick<Topology, 'hubs' | 'triggers'>): Queue[] {
  const subscribers = [...triggers.filter((trigger) => trigger.kind !== 'http'), ...hubs.flatMap(({ steps }) => steps)];
  return subscribers.flatMap(({ delivery }) => delivery.queue ?? []);
}
