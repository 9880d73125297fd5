import { ApiObject, Chart, Lazy } from 'cdk8s';
import { Construct } from 'constructs';
import { Kind, ObjectType } from '../../../contract/kinds';
import { Label } from '../../../contract/labels';
import { PodProgram, RUNTIME_DIR } from '../../../contract/pod-layout';
import { podTemplateOf } from '../../../contract/pod-template';
import {
  AwaitedWorkload,
  GateRole,
  JOB_VERSION_ANNOTATION,
  OPENER_VARIABLE,
  OpenerConfig,
  POD_VERSION_ANNOTATION,
  gateKeysOf,
} from '../../../contract/rollout-gate';
import { groupBy } from '../../../rules/grouping';
import { clusterOf } from '../../core/cluster';
import { podProgramConfigMap } from '../../core/objects/content-config-map';
import { fitName, hashOf } from '../../core/objects/names';
import { toJsonText } from '../../core/objects/text';
import { literalEnv } from '../../core/pods/container';
import { libraryPodTemplate } from '../../core/pods/library-pod';

/** What `toJson()` gives. */
export interface Rendered extends ObjectType {
  metadata: { name: string; annotations?: Record<string, string> };
  spec: { activeDeadlineSeconds?: number };
}

const LABELS = { [Label.ROLLOUT]: GateRole.OPENER };
const HASH_LENGTH = 10;
/** Its name changes with each version, and nothing prunes under kubectl. */
const KEEP_FINISHED_SECONDS = 86_400;

/** Changes what an object renders, after its user's own patches. */
export function afterRendering(object: ApiObject, change: (rendered: Rendered) => void): void {
  const render = object.toJson.bind(object);
  object.toJson = (): Rendered => {
    const rendered: Rendered = render();
    change(rendered);
    return rendered;
  };
}

function jobVersionOf(job: ApiObject): string {
  return (job.toJson() as Rendered).metadata.annotations![JOB_VERSION_ANNOTATION];
}

/**
 * The gate of one job in one chart, with its opener. It is in the chart that waits, so the two are applied together.
 * That of a job after the rollout holds back the job itself.
 */
export class RolloutGate extends Construct {
  public readonly name: string;
  public readonly opener: ApiObject;
  /** What the opener and the waiting pods need. */
  public readonly configuration: ApiObject[];
  public waiting: ApiObject[] = [];
  /** What a job after the rollout waits for. All are in its namespace. */
  public workloads: readonly ApiObject[] = [];
  public readonly followsRollout: boolean;

  /** Set if it is not the gate's. */
  private readonly jobNamespace?: string;

  constructor(
    chart: Chart,
    public readonly job: ApiObject,
    private readonly namespace: string | undefined,
  ) {
    const isOwn = chart === job.chart && namespace === job.metadata.namespace;
    const suffix = hashOf([chart.node.path, job.node.path, namespace].join(' '), 6);
    super(chart, `cdk8s-fn-gate-${suffix}`);
    this.followsRollout = job.metadata.getLabel(Label.ROLLOUT) === 'after';
    this.name = fitName(isOwn ? `${job.name}-gate` : `${job.name}-gate-${suffix}`);
    // A chart with no namespace is taken to be applied in that of the other.
    const isElsewhere = namespace !== undefined && job.metadata.namespace !== namespace;
    this.jobNamespace = isElsewhere ? job.metadata.namespace : undefined;

    const runtime = podProgramConfigMap(this, PodProgram.opener.folder);
    const program = chart.node.children.filter(ApiObject.isApiObject).find(({ name }) => name === runtime)!;
    program.metadata.addLabel(Label.ROLLOUT, GateRole.OPENER);
    this.configuration = [
      program,
      new ApiObject(this, 'ConfigMap', {
        ...Kind.CONFIG_MAP,
        metadata: { name: this.name, namespace, labels: { [Label.ROLLOUT]: GateRole.GATE } },
      }),
      this.create(Kind.SERVICE_ACCOUNT, this.name, namespace, { automountServiceAccountToken: false }),
      ...this.grant(`${this.name}-open`, namespace, () => [rule('', 'configmaps', [this.name], ['get', 'patch'])]),
      ...this.grant(`${this.name}-watch`, this.jobNamespace ?? namespace, () => this.readRules()),
    ];
    this.opener = this.create(Kind.JOB, this.name, namespace, { spec: this.openerSpec(runtime) });
    // A Job cannot be updated, so each version has a name of its own.
    afterRendering(this.opener, ({ metadata, spec }) => {
      metadata.name = `${fitName(this.name, 62 - HASH_LENGTH)}-${hashOf(JSON.stringify(spec), HASH_LENGTH)}`;
    });
  }

  /** The versions of what opens it. */
  public get versions(): string[] {
    return this.followsRollout ? this.awaitedWorkloads().map(({ version }) => version) : [jobVersionOf(this.job)];
  }

  private awaitedWorkloads(): AwaitedWorkload[] {
    return this.workloads.map((object) => {
      const { kind, metadata }: Rendered = object.toJson();
      return {
        kind: kind as AwaitedWorkload['kind'],
        name: metadata.name,
        version: metadata.annotations![POD_VERSION_ANNOTATION],
      };
    });
  }

  private readRules(): object[] {
    if (!this.followsRollout) return [rule('batch', 'jobs', [this.job.name], ['get'])];
    return [...groupBy(this.workloads, ({ kind }) => kind)].map(([kind, objects]) =>
      rule(
        objects[0].apiGroup,
        `${kind.toLowerCase()}s`,
        objects.map(({ name }) => name),
        ['get'],
      ),
    );
  }

  private create(type: ObjectType, name: string, namespace: string | undefined, fields: object): ApiObject {
    return new ApiObject(this, `${type.kind}-${name}`, {
      ...type,
      metadata: { name, namespace, labels: LABELS },
      ...fields,
    });
  }

  private grant(name: string, namespace: string | undefined, rules: () => object[]): ApiObject[] {
    // Without a namespace, a subject is in that of its binding.
    const subject = {
      kind: 'ServiceAccount',
      name: this.name,
      ...(namespace !== this.namespace && { namespace: this.namespace }),
    };
    return [
      this.create(Kind.ROLE, name, namespace, { rules: Lazy.any({ produce: rules }) }),
      this.create(Kind.ROLE_BINDING, name, namespace, {
        roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name },
        subjects: [subject],
      }),
    ];
  }

  private openerSpec(runtime: string): object {
    const container = {
      name: 'opener',
      image: clusterOf(this).nodeImage,
      command: ['node', `${RUNTIME_DIR}/${PodProgram.opener.main}`],
      env: Lazy.any({ produce: () => [literalEnv(OPENER_VARIABLE, toJsonText(this.config()))] }),
      resources: { requests: { cpu: '10m', memory: '64Mi' }, limits: { memory: '128Mi' } },
      volumeMounts: [{ name: 'runtime', mountPath: RUNTIME_DIR, readOnly: true }],
    };
    return {
      // It has no deadline and outlasts evictions, as a failed job may be run again days later.
      backoffLimit: 1000,
      ttlSecondsAfterFinished: KEEP_FINISHED_SECONDS,
      template: libraryPodTemplate(this, {
        labels: LABELS,
        container,
        spec: {
          restartPolicy: 'Never',
          serviceAccountName: this.name,
          automountServiceAccountToken: true,
          volumes: [{ name: 'runtime', configMap: { name: runtime } }],
        },
      }),
    };
  }

  private config(): OpenerConfig {
    const { job, jobNamespace: namespace } = this;
    const keys = this.waiting
      .flatMap((object) => gateKeysOf(podTemplateOf(object.toJson())?.spec))
      .flatMap(({ name, key }) => (name === this.name ? key : []));
    const awaited = this.followsRollout
      ? { workloads: this.awaitedWorkloads() }
      : { job: { name: job.name, namespace, version: jobVersionOf(job) } };
    return { ...awaited, gate: this.name, keys };
  }
}

function rule(group: string, resource: string, resourceNames: string[], verbs: string[]): object {
  return { apiGroups: [group], resources: [resource], resourceNames, verbs };
}
