import { Observation, verdictsOn } from './observation';
import { restartWarningOf } from './restarts';
import type { QueueState } from '../../contract/dispatcher';
import { Kind, isKind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import type { DispatcherRef } from '../../contract/topology';
import type { RunCounts } from '../../contract/workflow';
import type { WorkflowState } from '../../contract/workflow-api';
import { denialOf } from '../../kube/client/denial';
import { messageOf } from '../../kube/errors';
import type { LiveObject } from '../../kube/objects/object';
import { withoutOptionNames } from '../../kube/option-names';
import { type QueueReading, describeEvents, counted, eventsIn, readStore } from '../../release/dispatcher-client';
import { countRuns } from '../../release/runs/read-runs';
import { heirOf } from '../../rules/queues';
import { Queue, Topology, WorkflowNode, fullName, queuesOf } from '../../topology';
import type { NamespacesContext } from '../context';
import { listMatching } from '../query';
import type { QueueStatus } from '../types';

interface Reading {
  readonly objects: readonly LiveObject[];
  readonly problems: readonly string[];
  readonly states?: readonly QueueState[];
  readonly workflows?: readonly WorkflowState[];
}

/** How the JetStreams of some hubs and triggers are, and what their queues hold. */
export class JetStreams {
  public static async load(
    context: NamespacesContext,
    observation: Observation,
    topology: Topology,
  ): Promise<JetStreams> {
    const all = [
      ...topology.hubs.flatMap(({ durable }) => durable ?? []),
      ...queuesOf(topology),
      ...topology.workflows,
    ];
    const dispatchers = new Map(all.map(({ dispatcher }) => [fullName(dispatcher), dispatcher]));
    const readings = [...dispatchers].map(async ([key, ref]) => [key, await read(context, observation, ref)] as const);
    return new JetStreams(new Map(await Promise.all(readings)));
  }

  private constructor(private readonly readings: ReadonlyMap<string, Reading>) {}

  /** The workloads and pods of the dispatchers and the servers. */
  public get objects(): LiveObject[] {
    return [...this.readings.values()].flatMap(({ objects }) => objects);
  }

  public problemsOf(dispatcher: DispatcherRef | undefined): readonly string[] {
    return dispatcher ? this.readings.get(fullName(dispatcher))!.problems : [];
  }

  /** Why the sources of these queues cannot be read. */
  public sourceProblemsOf(queues: readonly Queue[]): string[] {
    return this.statesOf(queues).flatMap(({ problem }) => (problem ? `Its source cannot be read: ${problem}` : []));
  }

  public statusOf(queues: readonly Queue[]): QueueStatus {
    const states = this.statesOf(queues);
    if (states.length === 0) return {};
    const sum = (field: 'backlog' | 'delayed' | 'deadLetters' | 'lag'): number =>
      states.reduce((total, state) => total + (state[field] ?? 0), 0);
    const blocked = states.flatMap((state) => state.blocked ?? []);
    const count = blocked.reduce((total, one) => total + one.count, 0);
    const ages = states.flatMap(({ oldestAgeSeconds }) => oldestAgeSeconds ?? []);
    return {
      backlog: sum('backlog'),
      oldestEventAgeSeconds: ages.length > 0 ? Math.max(...ages) : undefined,
      delayed: sum('delayed'),
      deadLetters: sum('deadLetters'),
      ...(states.some(({ lag }) => lag !== undefined) && { lag: sum('lag') }),
      ...(count > 0 && { blocked: { count, keys: blocked.flatMap(({ keys }) => keys) } }),
      ...(states.some(({ isRateLimited }) => isRateLimited) && { isRateLimited: true }),
    };
  }

  public runsOf({ storedAs, dispatcher }: WorkflowNode): RunCounts | undefined {
    return this.readings.get(fullName(dispatcher))!.workflows?.find(({ name }) => name === storedAs)?.counts;
  }

  private statesOf(queues: readonly Queue[]): QueueState[] {
    return queues.flatMap(
      ({ name, dispatcher }) =>
        this.readings.get(fullName(dispatcher))!.states?.filter((state) => state.name === name) ?? [],
    );
  }
}

async function read(context: NamespacesContext, observation: Observation, dispatcher: DispatcherRef): Promise<Reading> {
  const { name, namespace } = dispatcher;
  const kinds = [
    [Label.DISPATCHER, Kind.DEPLOYMENT],
    [Label.DISPATCHER, Kind.POD],
    [Label.JETSTREAM, Kind.STATEFUL_SET],
    [Label.JETSTREAM, Kind.POD],
  ] as const;
  const queries = kinds.map(([label, kind]) => ({ kind, labelSelector: `${label}=${name}`, isOutsideRelease: true }));
  const objects = await listMatching(
    { ...context, namespaces: [namespace!] },
    queries,
    'This status may be incomplete.',
  );
  warnOfRestarts(context, name, objects);
  const verdicts = verdictsOn(objects);
  if (verdicts.length > 0) verdicts.push(...observation.symptomsOf(objects));
  try {
    const { queues: states, workflows } = await readStore(context.api, dispatcher);
    warnOfStranded(context, name, states);
    warnOfStrandedRuns(context, name, workflows);
    return { objects, problems: verdicts, states, workflows };
  } catch (error) {
    context.api.signal?.throwIfAborted();
    const denial = denialOf(error);
    if (denial) context.report({ type: 'warning', message: `This status has no backlogs.\n  ${denial}` });
    return { objects, problems: denial || verdicts.length > 0 ? verdicts : [withoutOptionNames(messageOf(error))] };
  }
}

/** A queue that has an heir is being handed over. */
function warnOfStranded(context: NamespacesContext, jetStream: string, states: readonly QueueReading[]): void {
  const heirs = states.flatMap(({ isDeclared, name, storedAs, purpose }) =>
    isDeclared && purpose ? { name: storedAs, label: name, purpose } : [],
  );
  for (const state of states.filter((one) => !one.isDeclared && eventsIn(one) > 0 && !heirOf(one, heirs))) {
    const message =
      `The JetStream "${jetStream}" keeps ${describeEvents(state)} for "${state.name}", which is no longer in the app. ` +
      `${state.isFormat1 ? 'Apply the app, and then give' : 'Give'} them to a trigger with ` +
      `"cdk8s-fn queues move ${state.storedAs} TRIGGER", or export or purge them.`;
    context.report({ type: 'warning', message });
  }
}

function warnOfStrandedRuns(context: NamespacesContext, jetStream: string, workflows: readonly WorkflowState[]): void {
  for (const { name, counts } of workflows.filter(({ isDeclared }) => !isDeclared)) {
    const message =
      `The JetStream "${jetStream}" keeps ${counted(countRuns(counts), 'run')} of "${name}", which is no longer in the app. ` +
      `Save them with "cdk8s-fn queues export ${name}", or delete them with "cdk8s-fn runs purge ${name}".`;
    context.report({ type: 'warning', message });
  }
}

function warnOfRestarts(context: NamespacesContext, name: string, objects: readonly LiveObject[]): void {
  for (const [part, label] of Object.entries({ dispatcher: Label.DISPATCHER, server: Label.JETSTREAM })) {
    const pods = objects.filter((object) => isKind(object, Kind.POD) && object.metadata.labels?.[label] === name);
    const message = restartWarningOf(`The ${part} of the JetStream "${name}"`, pods);
    if (message) context.report({ type: 'warning', message });
  }
}
