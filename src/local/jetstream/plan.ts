import { type Address, type DispatcherConfig, DispatcherEnv, type QueueConfig } from '../../contract/dispatcher';
import type { BucketTopology } from '../../contract/inputs/bucket';
import { Kind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import { NAMESPACE_PLACEHOLDER } from '../../contract/runtime-config';
import type { Endpoint } from '../../contract/topology';
import type { WorkflowConfig } from '../../contract/workflow';
import type { EngineConfig } from '../../engine/engine';
import type { Leg } from '../../engine/ports';
import { labelOf } from '../../rules/queues';
import { fullName, isFeed, type PodSpec, type Queue, queuesOf, type WorkflowNode } from '../../topology';
import { jsonVariable, Objects } from '../../topology/objects';
import type { Directory } from '../directory';
import { LocalError } from '../errors';

/** The parts of the app that a queue's events come from and go to. */
export interface Course {
  /** The name of the hub, the outside source's trigger, or the step before. */
  readonly from: string;
  readonly trigger?: string;
  readonly bucket?: BucketTopology;
  /** Set for each step of a sequence but the first. */
  readonly takesReplies?: boolean;
  /** Set for a workflow's turns, which are no hop of the app. */
  readonly isHidden?: boolean;
  readonly receivers: { readonly event: Endpoint } & { readonly [Role in Leg['role']]?: Endpoint };
}

/** One version of one JetStream. */
export interface JetStreamPlan {
  readonly config: EngineConfig;
  /** By the queue's stored name. */
  readonly courses: Readonly<Record<string, Course>>;
}

/**
 * What each JetStream's dispatcher would run, by the JetStream's full name. Triggers of charts that are not run are left out.
 *
 * @param wholeApp Gives the objects of all charts. It is called only if a JetStream is not among the manifests.
 */
export function planJetStreams(
  directory: Directory,
  manifests: readonly object[],
  wholeApp: () => readonly object[],
): Map<string, JetStreamPlan> {
  const { topology } = directory;
  const users = [
    ...topology.hubs.flatMap(({ durable }) => durable ?? []),
    ...queuesOf(topology),
    ...topology.workflows,
  ];
  const needed = new Set(users.map(({ dispatcher }) => fullName(dispatcher)));
  let configs = dispatchersIn(manifests);
  if ([...needed].some((name) => !configs.has(name))) configs = dispatchersIn(wholeApp());

  const known = coursesIn(directory);
  const planOf = (name: string): JetStreamPlan => {
    const config = configs.get(name);
    if (config === undefined) {
      throw new LocalError(`The app uses the JetStream "${name}", but does not define it. Add the chart that does.`);
    }
    const workflows = config.workflows?.flatMap((workflow) => {
      const node = topology.workflows.find(
        (one) => fullName(one.dispatcher) === name && one.storedAs === workflow.name,
      );
      for (const [queue, course] of node ? coursesOfWorkflow(directory, node, workflow) : []) {
        known.set(`${name} ${queue}`, course);
      }
      return node ? workflow : [];
    });
    const courseOf = (queue: QueueConfig): Course | undefined => known.get(`${name} ${labelOf(queue)}`);
    const queues = config.queues.filter(courseOf).map(inDefaultNamespace);
    const courses = Object.fromEntries(queues.map((queue) => [queue.name, courseOf(queue)!]));
    return { config: { name: config.name, hubs: config.hubs, queues, workflows }, courses };
  };
  return new Map([...needed].map((name) => [name, planOf(name)]));
}

function dispatchersIn(manifests: readonly object[]): Map<string, DispatcherConfig> {
  const deployments = new Objects(manifests).of<{ template?: { spec?: PodSpec } }>(Kind.DEPLOYMENT);
  return new Map(
    deployments.flatMap((deployment) => {
      const { namespace, labels } = deployment.metadata;
      const container = labels?.[Label.DISPATCHER] ? deployment.spec.template?.spec?.containers[0] : undefined;
      const config = jsonVariable<DispatcherConfig>(deployment, container, DispatcherEnv.CONFIG);
      return config ? [[fullName({ name: config.name, namespace }), config]] : [];
    }),
  );
}

/** By the JetStream's full name and the queue's label. */
function coursesIn(directory: Directory): Map<string, Course> {
  const courses = new Map<string, Course>();
  const add = (queue: Queue | undefined, course: Course): unknown =>
    queue && courses.set(`${fullName(queue.dispatcher)} ${queue.name}`, course);
  for (const trigger of directory.topology.triggers) {
    if (!isFeed(trigger) && !('from' in trigger)) continue;
    const { name, target, delivery } = trigger;
    const reply = trigger.kind === 'broker' ? trigger.from : trigger.replyTo;
    add(delivery.queue, {
      from: isFeed(trigger) ? name : directory.nameOf(trigger.from),
      trigger: name,
      bucket: isFeed(trigger) ? trigger.bucket : undefined,
      receivers: { event: target, reply, 'dead-letter': delivery.deadLetter },
    });
  }
  for (const { endpoint, steps, replyTo } of directory.topology.hubs) {
    steps.forEach(({ target, delivery }, index) =>
      add(delivery.queue, {
        from: directory.nameOf(steps[index - 1]?.target ?? endpoint),
        takesReplies: index > 0,
        receivers: { event: target, reply: steps[index + 1]?.target ?? replyTo, 'dead-letter': delivery.deadLetter },
      }),
    );
  }
  return courses;
}

function coursesOfWorkflow(
  directory: Directory,
  node: WorkflowNode,
  { turns, invokes = {} }: WorkflowConfig,
): [string, Course][] {
  const from = directory.nameOf(node.server);
  const calls = directory.functionAt(node.server)!.invokes.flatMap(({ alias, to }): [string, Course][] => {
    const callee = invokes[alias];
    return 'queue' in callee ? [[callee.queue, { from, receivers: { event: to, call: to } }]] : [];
  });
  return [[turns, { from, isHidden: true, receivers: { event: node.server, call: node.server } }], ...calls];
}

/** A dead letter names the address that failed, which must read as it would in a cluster. */
function inDefaultNamespace(queue: QueueConfig): QueueConfig {
  const placed = (to: Address): Address =>
    to.kind === 'url' ? { ...to, url: to.url.replaceAll(NAMESPACE_PLACEHOLDER, 'default') } : to;
  return { ...queue, target: placed(queue.target), replyTo: queue.replyTo && placed(queue.replyTo) };
}
