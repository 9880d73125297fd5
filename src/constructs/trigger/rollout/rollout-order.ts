import { ApiObject, App, Chart, resolve } from 'cdk8s';
import { IConstruct } from 'constructs';
import { ArgoWaves } from './argo-waves';
import { GatingJob, RolloutGates } from './rollout-gates';
import { Annotation, Label } from '../../../contract/labels';
import { ROLLOUT_VERSION, RolloutMark, RolloutPhase } from '../../../contract/rollout';
import { Checker } from '../../core/checks/checker';
import { isAttached } from '../../core/checks/diagnostics';
import { perApp } from '../../core/checks/per-app';
import { toJsonText } from '../../core/objects/text';

export interface RolloutJob {
  readonly phase: RolloutPhase;
  readonly job: ApiObject;
  /** The job function, whose dependencies are the Job's too. */
  readonly target?: IConstruct;
}

/** Puts an app's rollout jobs in order, and writes that order and what each job needs into the manifests. */
export class RolloutOrder {
  public static readonly of = perApp((app) => new RolloutOrder(app));

  private readonly jobs: RolloutJob[] = [];
  /** Found once, as each synth adds dependencies of its own, such as between whole charts. */
  private readonly needs = new Map<RolloutJob, ReadonlySet<IConstruct>>();
  private readonly waves = new ArgoWaves();
  private readonly gates: RolloutGates;

  private constructor(app: IConstruct) {
    this.gates = new RolloutGates(app, (construct) => needsOf([construct]));
    new Checker(app).atSynth(() => this.arrange());
    // Unlike `synth()`, this adds its own dependencies before it validates, and cdk8s has no earlier hook.
    const synthYaml = (app as App).synthYaml?.bind(app);
    (app as App).synthYaml = (): string => {
      this.findNeeds();
      return synthYaml();
    };
  }

  public add(job: RolloutJob): void {
    this.jobs.push(job);
  }

  private findNeeds(): void {
    for (const job of this.jobs.filter((other) => !this.needs.has(other))) {
      const trigger = job.job.node.scope!;
      this.needs.set(job, needsOf([trigger, job.target ?? trigger]));
    }
    if (this.jobs.some(({ phase }) => phase === 'before')) this.gates.survey();
  }

  private arrange(): void {
    this.findNeeds();
    const jobs = this.jobs.filter(({ job }) => isAttached(job));
    const [before, after] = (['before', 'after'] as const).map((phase) =>
      this.inOrder(jobs.filter((job) => job.phase === phase)),
    );

    for (const early of before) {
      for (const late of after.filter(({ job }) => this.needs.get(early)!.has(job))) {
        new Checker(early.job.node.scope!).fail(
          `This runs before the rollout, but depends on ${late.job.node.scope!.node.path}, which runs after it. Remove that dependency.`,
        );
      }
    }
    const neededBy = (job: RolloutJob): ApiObject[] =>
      [...this.needs.get(job)!].filter(ApiObject.isApiObject).filter((object) => object !== job.job);
    before.forEach((job, order) => mark(job, order, neededBy(job)));
    after.forEach((job, order) => mark(job, order, []));
    const withNeeds = (job: RolloutJob): GatingJob => ({ ...job, needs: this.needs.get(job)! });
    const gates = this.gates.assign(before.map(withNeeds), after.map(withNeeds));
    this.waves.assign(
      before.map((job) => ({
        job: job.job,
        needs: neededBy(job),
        gates: gates.filter((gate) => gate.job === job.job),
      })),
      after.map(({ job }) => job),
      gates.filter(({ followsRollout }) => followsRollout).map(({ opener }) => opener),
    );
  }

  /** In the order of their creation, but each after those that it depends on. */
  private inOrder(jobs: readonly RolloutJob[]): RolloutJob[] {
    const [seen, ordered] = [new Set<RolloutJob>(), new Array<RolloutJob>()];
    const visit = (job: RolloutJob): void => {
      if (seen.has(job)) return;
      seen.add(job);
      const needs = this.needs.get(job)!;
      jobs.filter((other) => needs.has(other.job) || (other.target && needs.has(other.target))).forEach(visit);
      ordered.push(job);
    };
    jobs.forEach(visit);
    return ordered;
  }
}

/** All that `addDependency` puts before some constructs, directly or not. */
function needsOf(constructs: readonly IConstruct[]): Set<IConstruct> {
  const needs = new Set<IConstruct>();
  const follow = (construct: IConstruct): void => {
    const { scopes } = construct.node;
    // cdk8s makes a chart depend on the charts inside it, and `chart.toJson()` does so before it validates.
    const declared = scopes.flatMap((scope) =>
      scope.node.dependencies.filter((other) => !(Chart.isChart(other) && other.node.scope === scope)),
    );
    for (const dependency of declared.filter((other) => !scopes.includes(other))) {
      if (!needs.has(dependency)) dependency.node.findAll().forEach((inner) => needs.add(inner));
    }
  };
  constructs.forEach(follow);
  // The loop also visits what is added while it runs.
  for (const construct of needs) follow(construct);
  return needs;
}

function mark({ phase, job }: RolloutJob, order: number, needs: readonly ApiObject[]): void {
  const value: RolloutMark = {
    version: ROLLOUT_VERSION,
    phase,
    order,
    // Code is configuration, which comes first anyway, and its name changes with every edit.
    needs: needs
      .filter(({ metadata }) => metadata.getLabel(Label.CONTENT) === undefined)
      .map((object) => {
        const { apiVersion, kind, name, metadata } = object;
        // Left out where it can be, so that it still holds after Kustomize has changed the namespace.
        const namespace = metadata.namespace === job.metadata.namespace ? undefined : metadata.namespace;
        return { apiVersion, kind, ...resolve(['metadata'], { name, namespace }, object) };
      }),
  };
  job.metadata.addAnnotation(Annotation.ROLLOUT, toJsonText(value));
}
