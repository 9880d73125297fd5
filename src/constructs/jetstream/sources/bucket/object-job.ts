import { Lazy } from 'cdk8s';
import { Construct } from 'constructs';
import { BucketAccess } from './bucket';
import { Label } from '../../../../contract/labels';
import {
  FOLDER_VARIABLES,
  INPUT_DIR,
  OUTPUT_DIR,
  OutputRule,
  TRANSFER_VARIABLE,
  TransferConfig,
  TransferContainer,
} from '../../../../contract/object-job';
import { FUNCTION_CONTAINER, PodProgram } from '../../../../contract/pod-layout';
import { Checker } from '../../../core/checks/checker';
import { clusterOf } from '../../../core/cluster';
import { podInputConfigMap, podProgramConfigMap } from '../../../core/objects/content-config-map';
import { StringMap, unlessEmpty } from '../../../core/objects/metadata';
import { localName, namespaceOf } from '../../../core/objects/references';
import { toJsonText } from '../../../core/objects/text';
import { EnvVar, literalEnv } from '../../../core/pods/container';
import { awsEnv } from '../aws-access';

export interface Output extends OutputRule {
  readonly bucket: BucketAccess;
}

interface Container {
  readonly name: string;
  readonly env?: readonly EnvVar[];
  readonly volumeMounts?: readonly object[];
  readonly securityContext?: object;
}

interface PodTemplate {
  readonly metadata: { readonly labels: StringMap; readonly annotations?: StringMap };
  readonly spec: {
    readonly initContainers?: readonly Container[];
    readonly containers: readonly Container[];
    readonly volumes?: readonly object[];
    readonly imagePullSecrets?: readonly { readonly name: string }[];
    readonly serviceAccountName?: string;
    readonly automountServiceAccountToken?: boolean;
  };
}

const PROGRAM_DIR = '/var/cdk8s-fn/transfer';
const PROGRAM = { name: 'cdk8s-fn-transfer', mountPath: PROGRAM_DIR, readOnly: true };
const INPUT = { name: 'cdk8s-fn-input', mountPath: INPUT_DIR };
const OUTPUT = { name: 'cdk8s-fn-output', mountPath: OUTPUT_DIR };
/** EKS gives an account's identity to each container of a pod that this does not name. */
const SKIP_IDENTITY = 'eks.amazonaws.com/skip-containers';

/** Puts a job function's container between one that downloads its object and one that uploads its results. */
export class ObjectJob {
  private readonly check: Checker;
  private readonly download: object;
  private readonly upload?: object;
  private readonly volumes: readonly object[];
  /** The ServiceAccount that the buckets need, if they name one. */
  private readonly account?: string;

  /** @param job Its pods run in its own namespace, which may not be the trigger's. */
  constructor(
    trigger: Construct,
    private readonly job: Construct,
    input: BucketAccess,
    output: Output | undefined,
  ) {
    const check = (this.check = new Checker(trigger));
    this.download = this.transfer(TransferContainer.DOWNLOAD, input, INPUT);
    if (output !== undefined) {
      const { bucket, ...rule } = output;
      this.upload = this.transfer(TransferContainer.UPLOAD, bucket, { ...OUTPUT, readOnly: true }, rule);
    }
    const programs = [podProgramConfigMap(job, PodProgram.transfer.folder), podInputConfigMap(job, 'bucket')];
    this.volumes = [
      { name: PROGRAM.name, projected: { sources: programs.map((name) => ({ configMap: { name } })) } },
      ...[INPUT, OUTPUT].map(({ name }) => ({ name, emptyDir: {} })),
    ];
    const accounts = [input, output?.bucket]
      .flatMap((bucket) => bucket?.serviceAccount ?? [])
      .map((account) => localName(check, 'serviceAccount', account, namespaceOf(job), 'serviceaccounts'));
    if (new Set(accounts).size > 1) {
      check.fail("The two buckets have different accounts, and a job's pod has one. Give one of them `credentials`.");
    }
    this.account = accounts[0];
  }

  /** @param jobTemplate As a job function gives it: rendered at synth, with its patches applied. */
  public wrap(jobTemplate: Lazy): object {
    const produce = (): object => {
      const { spec, ...rest } = jobTemplate.produce() as { spec: { template: PodTemplate } };
      return { ...rest, spec: { ...spec, template: this.withAccount(this.withTransfers(spec.template)) } };
    };
    // What rendering finds wrong must be reported with the other errors.
    this.check.atSynth(produce);
    return Lazy.any({ produce });
  }

  private transfer(name: string, bucket: BucketAccess, mount: object, output?: OutputRule): object {
    const config: TransferConfig = { bucket: bucket.address, output };
    return {
      name,
      image: clusterOf(this.job).nodeImage,
      command: ['node', '--preserve-symlinks-main', `${PROGRAM_DIR}/${PodProgram.transfer.main}`],
      env: [
        literalEnv(TRANSFER_VARIABLE, toJsonText(config)),
        ...(output ? [literalEnv('TMP_OUTPUT_DIR', OUTPUT_DIR)] : []),
        ...awsEnv(this.job, bucket.credentials),
      ],
      resources: { requests: { cpu: '10m', memory: '64Mi' }, limits: { memory: '512Mi' } },
      volumeMounts: [PROGRAM, mount],
    };
  }

  private withTransfers({ metadata, spec }: PodTemplate): PodTemplate {
    const { initContainers = [], containers, volumes = [], imagePullSecrets = [] } = spec;
    const [own, ...others] = containers;
    if (own.name !== FUNCTION_CONTAINER || others.length > 0) {
      this.check.fail(
        "A patch renames the job's container or adds one, and a bucket's job runs its containers one at a time. " +
          'Add a sidecar to /initContainers, with restartPolicy "Always".',
      );
    }
    const folders = Object.entries(FOLDER_VARIABLES).map(([name, path]) => literalEnv(name, path));
    const script = {
      ...own,
      env: [...folders, ...(own.env ?? []).filter(({ name }) => !Object.hasOwn(FOLDER_VARIABLES, name))],
      volumeMounts: [...(own.volumeMounts ?? []), INPUT, OUTPUT],
    };
    // As the script's user, which alone may be able to read what it writes.
    const securityContext = { ...own.securityContext, readOnlyRootFilesystem: true };
    const ours = (container: object): Container => ({ ...(container as Container), securityContext });
    const stages = [ours(this.download), script, ...(this.upload ? [ours(this.upload)] : [])];
    const pullSecrets = [...imagePullSecrets, ...(clusterOf(this.job).libraryPods?.imagePullSecrets ?? [])];
    return {
      metadata,
      spec: {
        ...spec,
        initContainers: [...initContainers, ...stages.slice(0, -1)],
        containers: stages.slice(-1),
        volumes: [...volumes, ...this.volumes],
        imagePullSecrets: unlessEmpty([...new Set(pullSecrets.map(({ name }) => name))].map((name) => ({ name }))),
      },
    };
  }

  private withAccount(template: PodTemplate): PodTemplate {
    const { metadata, spec } = template;
    const { account } = this;
    if (account === undefined || account === spec.serviceAccountName) return template;
    if (spec.automountServiceAccountToken || spec.serviceAccountName !== metadata.labels[Label.JOB]) {
      this.check.fail(
        `The job function needs its own ServiceAccount, the bucket needs "${account}", and a pod has one. Give the bucket \`credentials\`.`,
      );
    }
    const transfers: readonly string[] = Object.values(TransferContainer);
    const names = [...spec.initContainers!, ...spec.containers].map(({ name }) => name);
    const annotations = {
      ...metadata.annotations,
      [SKIP_IDENTITY]: names.filter((name) => !transfers.includes(name)).join(),
    };
    return { metadata: { ...metadata, annotations }, spec: { ...spec, serviceAccountName: account } };
  }
}
