import { ApiObject, Chart } from 'cdk8s';
import { IConstruct } from 'constructs';
import { hasEarlyWave } from './argo-waves';
import { Rendered, RolloutGate, afterRendering } from './rollout-gate';
import { Kind, isKind } from '../../../contract/kinds';
import { Label } from '../../../contract/labels';
import { podTemplateOf } from '../../../contract/pod-template';
import { GATE_VARIABLE, JOB_VERSION_ANNOTATION, POD_VERSION_ANNOTATION } from '../../../contract/rollout-gate';
import { hashOf } from '../../core/objects/names';

/** A job that runs before or after the rollout. */
export interface GatingJob {
  readonly job: ApiObject;
  readonly target?: IConstruct;
  readonly needs: ReadonlySet<IConstruct>;
}

/** What is known of a function's workload before a synth adds dependencies and waves of its own. */
interface Workload {
  readonly needs: ReadonlySet<IConstruct>;
  /** Its user has put it before the jobs, where waiting for them would never end. */
  readonly isEarly: boolean;
}

type Containers = { env?: object[] }[] | undefined;

const VERSION_LENGTH = 12;
const PROGRESS_DEADLINE = 'serving.knative.dev/progress-deadline';
/** Serving's default. */
const PROGRESS_SECONDS = 600;

/** Decides which of an app's workloads and rollout jobs wait for which, and makes them wait. */
export class RolloutGates {
  private readonly workloads = new Map<ApiObject, Workload>();
  private readonly gates = new Map<string, RolloutGate>();
  private readonly rewritten = new Set<ApiObject>();
  /** The workloads that a job after the rollout waits for. */
  private tested = new Set<ApiObject>();
  private gatesByWorkload = new Map<ApiObject, RolloutGate[]>();

  /** @param needsOf All that `addDependency` puts before a construct. */
  constructor(
    private readonly app: IConstruct,
    private readonly needsOf: (construct: IConstruct) => ReadonlySet<IConstruct>,
  ) {}

  public survey(): ApiObject[] {
    const objects = this.app.node.findAll().filter(ApiObject.isApiObject).filter(mayRunFunction);
    const needsByScope = new Map<IConstruct, ReadonlySet<IConstruct>>();
    for (const object of objects.filter((other) => !this.workloads.has(other))) {
      const scope = object.node.scopes.filter(({ node }) => node.dependencies.length > 0).pop() ?? this.app;
      if (!needsByScope.has(scope)) needsByScope.set(scope, this.needsOf(scope));
      this.workloads.set(object, { needs: needsByScope.get(scope)!, isEarly: hasEarlyWave(object) });
    }
    return objects;
  }

  /** @param jobs Those before the rollout, in the order in which they run. */
  public assign(jobs: readonly GatingJob[], lateJobs: readonly GatingJob[]): RolloutGate[] {
    this.gates.forEach((gate) => (gate.waiting = []));
    this.gatesByWorkload = new Map();
    for (const { job } of jobs) this.rewrite(job);
    const objects = this.survey();
    for (const object of objects.filter((other) => !isExempt(other, jobs))) {
      const gates = this.awaitedBy(object, jobs).map(({ job }) => this.gateOf(job, object));
      gates.forEach((gate) => gate.waiting.push(object));
      this.gatesByWorkload.set(object, gates);
      this.rewrite(object);
    }
    this.tested = new Set();
    const servers = objects.filter((object) => isKind(object, Kind.DEPLOYMENT, Kind.KNATIVE_SERVICE));
    for (const late of lateJobs) this.holdUntilRolledOut(late.job, testedBy(late, servers));
    for (const [id, { node }] of [...this.gates].filter(([, gate]) => gate.waiting.length === 0)) {
      node.scope!.node.tryRemoveChild(node.id);
      this.gates.delete(id);
    }
    return [...this.gates.values()];
  }

  /**
   * A workload waits for the jobs of its chart and of the charts around it. Where those have none, it waits for those
   * of the one other chart in its namespace. Any further chart may be another stage, and counts only as a dependency.
   */
  private awaitedBy(object: ApiObject, jobs: readonly GatingJob[]): GatingJob[] {
    const { needs, isEarly } = this.workloads.get(object)!;
    if (isEarly) return [];
    const around = jobs.filter(({ job }) => object.node.scopes.includes(job.chart));
    const beside = jobs.filter(({ job }) => job.metadata.namespace === object.metadata.namespace);
    const near = around.length > 0 || new Set(beside.map(({ job }) => job.chart)).size > 1 ? around : beside;
    const end = jobs.findIndex((other) => other.job === object || other.needs.has(object));
    return (end < 0 ? jobs : jobs.slice(0, end)).filter(
      (other) =>
        near.includes(other) || needs.has(other.job) || (other.target !== undefined && needs.has(other.target)),
    );
  }

  private holdUntilRolledOut(job: ApiObject, workloads: readonly ApiObject[]): void {
    if (workloads.length === 0) return;
    const gate = this.gateOf(job, job);
    gate.waiting.push(job);
    gate.workloads = workloads;
    this.gatesByWorkload.get(job)!.push(gate);
    workloads.forEach((workload) => this.tested.add(workload));
  }

  private gateOf(job: ApiObject, waiting: ApiObject): RolloutGate {
    const [chart, { namespace }] = [Chart.of(waiting), waiting.metadata];
    const id = JSON.stringify([job.node.path, chart.node.path, namespace]);
    if (!this.gates.has(id)) this.gates.set(id, new RolloutGate(chart, job, namespace));
    return this.gates.get(id)!;
  }

  private rewrite(object: ApiObject): void {
    if (this.rewritten.has(object)) return;
    this.rewritten.add(object);
    afterRendering(object, (rendered) => {
      holdBack(rendered, this.gatesByWorkload.get(object) ?? []);
      const isEarlyJob = object.metadata.getLabel(Label.ROLLOUT) === 'before' && isKind(object, Kind.JOB);
      if (!isEarlyJob && !this.tested.has(object)) return;
      const { metadata } = rendered;
      const key = isEarlyJob ? JOB_VERSION_ANNOTATION : POD_VERSION_ANNOTATION;
      metadata.annotations = { ...metadata.annotations, [key]: versionOf(podTemplateOf(rendered)) };
    });
  }
}

/**
 * A job after the rollout waits for the functions of its namespace that are in its chart, or that it depends on. With
 * none, it waits for those of the one other chart there. Any further chart may be another stage.
 */
function testedBy({ job, needs }: GatingJob, servers: readonly ApiObject[]): ApiObject[] {
  const beside = servers.filter(({ metadata }) => metadata.namespace === job.metadata.namespace);
  const near = beside.filter((server) => server.node.scopes.includes(job.chart) || needs.has(server));
  return near.length > 0 || new Set(beside.map(({ chart }) => chart)).size > 1 ? near : beside;
}

function mayRunFunction(object: ApiObject): boolean {
  const has = (label: string): boolean => object.metadata.getLabel(label) !== undefined;
  if (isKind(object, Kind.DEPLOYMENT, Kind.KNATIVE_SERVICE)) return has(Label.FUNCTION);
  if (isKind(object, Kind.JOB)) return has(Label.TRIGGER) && has(Label.ROLLOUT);
  // A rollout trigger's CronJob is only for `invoke`.
  return isKind(object, Kind.CRON_JOB, Kind.JOB_SINK) && !has(Label.ROLLOUT);
}

/** A migration's own job function must stay free to be run by hand. A CronJob that runs no job function is none of ours. */
function isExempt(object: ApiObject, jobs: readonly GatingJob[]): boolean {
  if (!isKind(object, Kind.CRON_JOB, Kind.JOB_SINK)) return false;
  const name = podTemplateOf(object.toJson())?.metadata?.labels?.[Label.JOB];
  const isOf = ({ job: { metadata } }: GatingJob): boolean =>
    metadata.getLabel(Label.JOB) === name && metadata.namespace === object.metadata.namespace;
  return name === undefined || jobs.some(isOf);
}

function holdBack(rendered: Rendered, gates: readonly RolloutGate[]): void {
  if (gates.length === 0) return;
  const template = podTemplateOf<{ containers: Containers; initContainers: Containers }>(rendered)!;
  if (isKind(rendered, Kind.KNATIVE_SERVICE)) {
    // Serving gives a revision up for good if its first pod is late.
    const seconds = gates.reduce(
      (sum, { job }) => sum + (job.toJson().spec.activeDeadlineSeconds ?? 0),
      PROGRESS_SECONDS,
    );
    const annotations = { [PROGRESS_DEADLINE]: `${seconds}s`, ...template.metadata?.annotations };
    template.metadata = { ...template.metadata, annotations };
  }
  // A changed job alone rolls no pods. It does run the jobs after it again, as a changed function does.
  const earlier = isKind(rendered, Kind.JOB) ? gates.flatMap(({ versions }) => versions) : [];
  const key = versionOf([template, earlier]);
  for (const container of [...(template.spec.containers ?? []), ...(template.spec.initContainers ?? [])]) {
    const waits = gates.map(({ name }, index) => ({
      name: `${GATE_VARIABLE}${index}`,
      valueFrom: { configMapKeyRef: { key, name } },
    }));
    container.env = [...(container.env ?? []), ...waits];
  }
}

function versionOf(value: unknown): string {
  // The letter keeps YAML from reading it as a number.
  return `v${hashOf(JSON.stringify(value), VERSION_LENGTH)}`;
}
