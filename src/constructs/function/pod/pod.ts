import { JsonPatch } from 'cdk8s';
import { EnvValue, IServiceAccount, ISubject, ServiceAccount } from 'cdk8s-plus-27';
import { Construct } from 'constructs';
import { Callees } from './callees';
import { toEnvVar } from './env';
import { checkNotBoundClusterWide, isGranted } from './grants';
import { Client } from './guarded-services';
import { bindMounts, Volumes } from './mount';
import { peersEnv, waitingContainer } from './network-wait';
import { copyingContainer } from './node-copy';
import { checkProcessLimits } from './process-limits';
import { BROKEN, Program } from './program';
import { Publications } from './publications';
import { bindResources, Resources } from './resources';
import { grantLabel, Label } from '../../../contract/labels';
import { FUNCTION_CONTAINER } from '../../../contract/pod-layout';
import { DEFAULT_MEMORY_LIMIT_BYTES, RuntimeConfig, RuntimeEnv } from '../../../contract/runtime-config';
import { FunctionTopology, TOPOLOGY_VERSION, WakerTopology, WorkflowTopology } from '../../../contract/topology';
import { WorkflowRuntimeConfig } from '../../../contract/workflow';
import { AddressHolders, ServiceName, servicesIn } from '../../core/address-holders';
import { Checker } from '../../core/checks/checker';
import { isLazy, resolveNow } from '../../core/checks/late-values';
import { checkAnnotations, checkLabels, checkSelector, StringMap, unlessEmpty } from '../../core/objects/metadata';
import { localName, namespaceOf } from '../../core/objects/references';
import { toJsonText } from '../../core/objects/text';
import { EnvVar, literalEnv, namespaceEnv, securityContext, userOf } from '../../core/pods/container';
import { libraryPullSecrets } from '../../core/pods/library-pod';
import { RuntimeExtras } from '../../core/pods/runtime-extras';
import { renderTolerations } from '../../core/pods/toleration';
import { CommonFunctionProps } from '../common-props';
import { isInherited } from '../defaults/origins';
import { HandlerStyle } from '../handler-style';
import { LambdaOptions } from '../lambda-options';
import { LogLevel } from '../log-level';

interface PodProps extends CommonFunctionProps {
  readonly handlerStyle?: HandlerStyle;
  readonly lambda?: LambdaOptions;
}

export interface PodSpec {
  readonly [field: string]: unknown;
  readonly initContainers?: readonly object[];
  readonly containers: ReadonlyArray<{ readonly [field: string]: unknown; readonly env?: readonly EnvVar[] }>;
}

export interface PodTemplate {
  readonly metadata: { readonly labels: StringMap; readonly annotations?: StringMap };
  readonly spec: PodSpec;
}

/** What a Deployment, a Knative Service or a Job adds to the pod that they have in common. */
export interface PodExtras {
  readonly config?: Partial<RuntimeConfig>;
  readonly env?: readonly EnvVar[];
  readonly labels?: StringMap;
  readonly container?: object;
  readonly volumeMounts?: readonly object[];
  readonly sidecars?: PodSpec['containers'];
  readonly volumes?: readonly object[];
  /** The names of the Secrets that pull the sidecars' images. */
  readonly imagePullSecrets?: readonly string[];
  readonly spec?: object;
}

export interface PodIdentity {
  readonly name: string;
  readonly isJob: boolean;
  readonly isWorkflow?: boolean;
  /** Knative Serving refuses some fields. A pod cannot ask for its token there, so its ServiceAccount must offer one. */
  readonly underServing?: boolean;
}

const PULL_POLICIES = { ALWAYS: 'Always', IF_NOT_PRESENT: 'IfNotPresent', NEVER: 'Never' };

/** The pod of a function or job function. Props are checked at once; what can still be added is rendered at synth. */
export class Pod {
  public readonly name: string;
  public readonly namespace: string | undefined;
  public readonly selector: StringMap;
  public readonly labels: StringMap;
  public readonly program: Program;
  public readonly volumes: Volumes;
  public readonly serviceAccount: IServiceAccount;
  public readonly publications: Publications;
  public readonly callees: Callees;
  /** Set when one of our runtimes runs. */
  public readonly runtimeExtras?: RuntimeExtras;

  private readonly check: Checker;
  private readonly env = new Map<string, EnvVar>();
  private readonly grantLabels: Record<string, string> = {};
  private readonly held: ServiceName[] = [];
  private readonly patches: JsonPatch[] = [];
  private readonly memoryLimitBytes: number | undefined;
  private readonly pullSecrets: readonly string[];
  private readonly container: Pick<Resources, 'resources'> & Record<string, unknown>;
  private readonly spec: object;
  private workflow?: { readonly config: WorkflowRuntimeConfig; readonly describe: () => WorkflowTopology };

  constructor(
    private readonly owner: Construct & ISubject,
    private readonly props: PodProps,
    private readonly identity: PodIdentity,
  ) {
    const check = (this.check = new Checker(owner));
    const name = (this.name = identity.name);
    const namespace = (this.namespace = namespaceOf(owner));
    checkLabels(check, 'labels', props.labels);
    checkAnnotations(check, 'annotations', props.annotations);
    checkAnnotations(check, 'podAnnotations', props.podAnnotations);
    checkSelector(check, 'nodeSelector', props.nodeSelector);

    this.selector = { [identity.isJob ? Label.JOB : Label.FUNCTION]: name };
    this.labels = { ...props.labels, ...this.selector };
    this.publications = new Publications(owner);
    this.callees = new Callees(owner);
    this.program = this.bindCode();
    const { host } = this.program;
    if (host !== undefined) this.runtimeExtras = new RuntimeExtras(owner, host, name);
    this.volumes = bindMounts(check, props.mounts ?? {}, namespace);
    this.serviceAccount =
      props.serviceAccount ??
      new ServiceAccount(owner, 'ServiceAccount', {
        metadata: { name, labels: this.labels },
        automountToken: identity.underServing,
      });
    if (name === 'default' && props.serviceAccount === undefined) {
      check.fail(
        'A function named "default" would take over the ServiceAccount that its whole namespace shares. Set another `name`.',
      );
    }
    if (namespace === undefined) check.atSynth(() => checkNotBoundClusterWide(check, owner));
    Object.entries(props.env ?? {}).forEach(([variable, value]) => this.addEnv(variable, value));

    const logLevel = check.oneOf('logLevel', props.logLevel, LogLevel, 'LogLevel');
    if (logLevel && !this.runtimeExtras && !isInherited(owner, 'logLevel')) {
      check.fail('`logLevel` is applied by the Node and Python runtimes, which this code does not use. Remove it.');
    }
    check.integer('user', props.user, { min: 1 });
    const envFrom = props.envFrom?.filter((source) =>
      check.implements('envFrom', source, '_render', 'a list of EnvSource'),
    );
    const { resources, memoryLimitBytes } = bindResources(check, props.resources, props.gpu);
    this.memoryLimitBytes = memoryLimitBytes === DEFAULT_MEMORY_LIMIT_BYTES ? undefined : memoryLimitBytes;
    this.container = {
      name: FUNCTION_CONTAINER,
      ...this.program.container,
      imagePullPolicy: check.oneOf('imagePullPolicy', props.imagePullPolicy, PULL_POLICIES, 'ImagePullPolicy'),
      envFrom: unlessEmpty(envFrom?.map((source) => source._render(check, namespace))),
      resources,
    };
    this.pullSecrets = props.imagePullSecrets?.map((it) => localName(check, 'imagePullSecrets', it, namespace)) ?? [];
    this.spec = {
      serviceAccountName: localName(check, 'serviceAccount', this.serviceAccount, namespace, 'serviceaccounts'),
      enableServiceLinks: false,
      nodeSelector: Object.keys(props.nodeSelector ?? {}).length > 0 ? { ...props.nodeSelector } : undefined,
      tolerations: renderTolerations(check, props.tolerations),
    };
  }

  public get needsToken(): boolean {
    return this.props.mountServiceAccountToken ?? (isGranted(this.owner) || isGranted(this.serviceAccount));
  }

  public addEnv(name: string, value: string | EnvValue): void {
    if (name === RuntimeEnv.PORT && this.program.handler !== undefined && !this.identity.isJob) {
      this.check.fail('`env` has PORT, which the runtime listens on. Remove it: callers always use port 80.');
    }
    const variable = toEnvVar(this.check, name, value);
    this.env.set(name, variable);
    if (typeof variable.value === 'string') this.hold(servicesIn(variable.value, this.namespace), false);
  }

  /** Lets its pods through the NetworkPolicy of the function or dispatcher at an address that it was granted. */
  public holdGranted(url: string): void {
    const services = servicesIn(url, this.namespace);
    this.hold(services, true);
    for (const { name, namespace } of services) this.grantLabels[grantLabel(name, namespace)] = 'true';
  }

  /** Has the runtime take the handler for a workflow's. */
  public runWorkflow(config: WorkflowRuntimeConfig, describe: () => WorkflowTopology): void {
    this.workflow = { config, describe };
  }

  public addPatches(patches: readonly JsonPatch[]): void {
    this.patches.push(...patches);
  }

  /** Reports a bad patch, or a process that could not start, with the other errors. */
  public checkAtSynth(extras: () => PodExtras): void {
    this.check.atSynth(() => {
      const given = extras();
      const containers =
        this.patches.length > 0
          ? this.render(given).spec.containers
          : [{ ...this.container, env: this.variables(given), ...given.container }];
      for (const container of containers ?? []) checkProcessLimits(this.owner, container);
    });
  }

  public topology(replyType?: string, waker?: WakerTopology): string {
    const topology: FunctionTopology = {
      version: TOPOLOGY_VERSION,
      runtime: this.program.kind,
      replyType,
      publishes: this.publications.toTopology(),
      invokes: this.callees.toTopology(),
      waker,
      workflow: this.workflow?.describe(),
    };
    return toJsonText(topology);
  }

  public render(extras: PodExtras): PodTemplate {
    const env = this.variables(extras);
    const user = this.props.user ?? userOf(this.owner);
    const volumes = [...this.program.volumes, ...this.volumes.volumes, ...(extras.volumes ?? [])];
    const first = this.ownInitContainer(user);
    const pullSecrets = new Set([
      ...this.pullSecrets,
      ...(extras.imagePullSecrets ?? []),
      ...(first ? libraryPullSecrets(this.owner) : []),
    ]);
    const container = {
      ...this.container,
      volumeMounts: [
        ...this.program.volumeMounts,
        ...this.volumes.volumeMounts,
        ...(this.runtimeExtras?.volumeMounts ?? []),
        ...(extras.volumeMounts ?? []),
      ],
      securityContext: securityContext(user, this.props.readOnlyRootFilesystem ?? true),
    };
    const spec = {
      ...this.spec,
      imagePullSecrets: unlessEmpty([...pullSecrets].map((name) => ({ name }))),
      volumes: this.runtimeExtras?.extend(volumes) ?? volumes,
      securityContext: this.claimOwnership(user),
      shareProcessNamespace: this.needsReaper || undefined,
      automountServiceAccountToken: this.needsToken && this.identity.underServing ? undefined : this.needsToken,
      containers: [{ ...container, env: unlessEmpty(env), ...extras.container }, ...(extras.sidecars ?? [])],
      ...extras.spec,
    };
    const patched = this.patch(spec);
    return {
      metadata: {
        labels: { ...this.labels, ...this.grantLabels, ...extras.labels },
        annotations: this.props.podAnnotations && { ...this.props.podAnnotations },
      },
      // After the patches, one of which may set the whole list.
      spec: first ? { ...patched, initContainers: [first, ...(patched.initContainers ?? [])] } : patched,
    };
  }

  /**
   * Node as PID 1 would leave a program's orphans as zombies. In a shared namespace, the pod's sandbox reaps them.
   * Under Serving that needs a flag, which is asked only of a function that needs one for its init container anyway.
   */
  private get needsReaper(): boolean {
    const { handler, copiesNode = false } = this.program;
    return handler?.child !== undefined && (copiesNode || !this.identity.underServing);
  }

  private ownInitContainer(user: number | undefined): object | undefined {
    const { resources } = this.container;
    const { memoryLimitBytes = DEFAULT_MEMORY_LIMIT_BYTES } = this;
    if (this.program.copiesNode) return copyingContainer(this.owner, user, { resources, memoryLimitBytes });
    return this.identity.isJob && !this.runtimeExtras
      ? waitingContainer(this.owner, this.asClient(), resources)
      : undefined;
  }

  private variables(extras: PodExtras): EnvVar[] {
    return [
      this.runtimeEnv(extras.config),
      this.runtimeExtras ? [...this.runtimeExtras.env, ...peersEnv(this.owner, this.asClient())] : [],
      extras.env ?? [],
      [...this.env.values()],
      this.program.env ?? [],
    ].flat();
  }

  private asClient(): Client {
    const values = [...this.env.values()].flatMap(({ value }) => (typeof value === 'string' ? value : []));
    return { namespace: this.namespace, labels: this.labels, values, held: this.held };
  }

  private hold(services: readonly ServiceName[], byGrant: boolean): void {
    // A function uses its grants through the runtime's clients, which wait by themselves. Its start need not.
    if (!byGrant || this.identity.isJob) this.held.push(...services);
    const pods = { namespace: this.namespace, labels: this.selector };
    AddressHolders.of(this.owner).add(services, { scope: this.owner, pods, isGranted: byGrant });
  }

  private bindCode(): Program {
    const { check, name, labels } = this;
    const { code, runtime, handler, handlerStyle: style, lambda } = this.props;
    if (lambda !== undefined && style !== HandlerStyle.LAMBDA) {
      check.fail('`lambda` is for `handlerStyle: HandlerStyle.LAMBDA`. Set that, or remove it.');
    }
    if (check.oneOf('handlerStyle', style, HandlerStyle, 'HandlerStyle') !== style) return BROKEN;
    if (!check.implements('code', code, '_bind', 'a Code, such as Code.fromAsset("functions/hello.ts")')) return BROKEN;
    const { isJob, isWorkflow } = this.identity;
    return code._bind({ scope: this.owner, name, labels, isJob, isWorkflow, runtime, handler, style, lambda });
  }

  /** A new persistent volume belongs to root. */
  private claimOwnership(fsGroup: number | undefined): object | undefined {
    const fsGroupChangePolicy = this.identity.underServing ? undefined : 'OnRootMismatch';
    return this.volumes.claims.length > 0 && (fsGroup ?? fsGroupChangePolicy)
      ? { fsGroup, fsGroupChangePolicy }
      : undefined;
  }

  private runtimeEnv(config: Partial<RuntimeConfig> | undefined): EnvVar[] {
    const { handler, kind } = this.program;
    const granted = [this.publications, this.callees];
    const env = namespaceEnv(granted.flatMap(({ grants }) => grants.map(({ url }) => url)));
    if (handler === undefined) {
      env.push(...granted.flatMap((aliases) => aliases.toEnv()));
    } else {
      const whole: RuntimeConfig = {
        name: this.name,
        ...handler,
        ...config,
        memoryLimitBytes: this.memoryLimitBytes,
        languageVersion: this.program === BROKEN ? undefined : this.props.runtime?._versionUnlessInTag(),
        logLevel: this.props.logLevel,
        publish: this.publications.toAddresses(),
        delays: this.publications.toDelays(),
        invoke: this.callees.toAddresses('Service'),
        workflows: this.callees.toAddresses('Workflow'),
        workflow: this.workflow?.config,
      };
      env.push(literalEnv(RuntimeEnv.CONFIG, toJsonText(whole)));
    }
    // Libraries keep their caches under HOME, and only /tmp is writable.
    return kind === 'image' || this.env.has('HOME') ? env : [...env, { name: 'HOME', value: '/tmp' }];
  }

  private patch(spec: PodSpec): PodSpec {
    if (this.patches.length === 0) return spec;
    try {
      // JsonPatch.apply changes its input, parts of which are kept for the next synth.
      const copy = JSON.stringify(spec, (_, value: unknown) => (isLazy(value) ? resolveNow(this.owner, value) : value));
      return JsonPatch.apply(JSON.parse(copy), ...this.patches);
    } catch (error) {
      this.check.fail(
        `A patch given to addPodSpecPatch() does not apply: ${(error as Error).message.split('\n')[0]}. ` +
          'Paths start at the pod spec, as in "/containers/0/stdin".',
      );
      return spec;
    }
  }
}
