import {
  ContainerResources,
  EnvValue,
  ImagePullPolicy,
  INetworkPolicyPeer,
  ISecret,
  IServiceAccount,
} from 'cdk8s-plus-27';
import { Code } from './code';
import { LogLevel } from './log-level';
import { INetworkPeer } from './network-peer';
import { EnvSource } from './pod/env';
import { Mount } from './pod/mount';
import { GpuOptions } from './pod/resources';
import { Runtime } from './runtime';
import { Toleration } from '../core/pods/toleration';

/**
 * The props that `Function` and `JobFunction` share. The `Cluster` option `functionDefaults` sets many of them for all.
 */
export interface CommonFunctionProps {
  /**
   * The code to run, such as `Code.fromAsset('functions/prices.ts')`.
   */
  readonly code: Code;

  /**
   * The language of the code, and the image that it runs on. Code that is not `Code.fromImage` needs one.
   *
   * @default - that of the `Cluster` option `functionDefaults`
   */
  readonly runtime?: Runtime;

  /**
   * The name of the export, or of the Python function, to call.
   *
   * In Node, "default" matches both `export default fn` and `module.exports = fn`.
   *
   * @default - "handler", or what is usual for a `handlerStyle`
   */
  readonly handler?: string;

  /**
   * The name of the function's Kubernetes objects. It must be a DNS-1035 label of at most 52 characters.
   *
   * @default - the construct ids below the chart, in kebab case
   */
  readonly name?: string;

  /**
   * Environment variables, by name.
   *
   * A string is used literally. To read a key of a Secret or ConfigMap, give an `EnvValue`.
   *
   * @default - none
   */
  readonly env?: Record<string, string | EnvValue>;

  /**
   * Secrets and ConfigMaps whose keys all become environment variables.
   *
   * @default - none
   */
  readonly envFrom?: EnvSource[];

  /**
   * The Secrets, ConfigMaps and volumes to mount, by absolute path.
   *
   * @default - only a writable /tmp
   */
  readonly mounts?: Record<string, Mount>;

  /**
   * The lowest level that Node or Python code writes to the log. Recordings are written at every level.
   *
   * @default - every line is written, except that Python's `logging` starts at INFO
   */
  readonly logLevel?: LogLevel;

  /**
   * The CPU, memory and disk of each pod. A value that you leave out keeps its default.
   *
   * @default - requests of 100 millicores and 128 MiB, and a limit of 512 MiB or the memory request if that is more
   */
  readonly resources?: ContainerResources;

  /**
   * The GPUs that each pod gets.
   *
   * @default - none
   */
  readonly gpu?: GpuOptions;

  /**
   * The ServiceAccount to run as.
   *
   * @default - one of its own, with no permissions
   */
  readonly serviceAccount?: IServiceAccount;

  /**
   * Whether pods get a token for the Kubernetes API.
   *
   * @default - only when this app binds a role to the function or its ServiceAccount
   */
  readonly mountServiceAccountToken?: boolean;

  /**
   * The numeric id of the user and group to run as. It must be 1 or more, as root is not allowed.
   *
   * @default - 1000, or whichever a cluster with `assignsUsers` gives it
   */
  readonly user?: number;

  /**
   * Whether the root file system is read-only. /tmp and writable `mounts` stay writable.
   *
   * @default true
   */
  readonly readOnlyRootFilesystem?: boolean;

  /**
   * When the image is pulled.
   *
   * @default - always for the tag `latest`, and otherwise when the node lacks it
   */
  readonly imagePullPolicy?: ImagePullPolicy;

  /**
   * The Secrets with credentials for the image's registry.
   *
   * @default - none
   */
  readonly imagePullSecrets?: ISecret[];

  /**
   * The labels that a node must have to run the pods.
   *
   * @default - any node
   */
  readonly nodeSelector?: Record<string, string>;

  /**
   * The node taints that the pods tolerate.
   *
   * @default - none
   */
  readonly tolerations?: Toleration[];

  /**
   * Labels for all of the function's objects and pods. They are never part of a selector.
   *
   * @default - none
   */
  readonly labels?: Record<string, string>;

  /**
   * Annotations for the function's Deployment, Knative Service or Jobs.
   *
   * @default - none
   */
  readonly annotations?: Record<string, string>;

  /**
   * Annotations for the function's pods.
   *
   * @default - none
   */
  readonly podAnnotations?: Record<string, string>;

  /**
   * Restricts the function's outgoing connections to these peers, with a NetworkPolicy.
   *
   * DNS, and the channels and brokers that it may publish to, are always allowed. An empty list allows nothing else.
   *
   * @default - anything
   */
  readonly allowTo?: (INetworkPeer | INetworkPolicyPeer)[];
}
