import { Duration } from 'cdk8s';
import { ContainerResources, EnvValue, ImagePullPolicy, INetworkPolicyPeer, ISecret } from 'cdk8s-plus-27';
import { Toleration } from '../../core/pods/toleration';
import { LogLevel } from '../log-level';
import { INetworkPeer } from '../network-peer';
import { EnvSource } from '../pod/env';
import { Mount } from '../pod/mount';
import { Spread } from '../pod/placement';
import { Runtime } from '../runtime';
import { Scaling } from '../scaling/scaling';

/**
 * Props for every function, job function and workflow below a scope. Each means what it does in `FunctionProps`.
 *
 * An inner scope overrides an outer one, and a function's own props override both. Maps and `resources` are merged key
 * by key. Anything else, a list too, is replaced whole.
 *
 * @see /docs/functions.md#defaults-of-your-own
 */
export interface FunctionDefaults {
  /**
   * The language of the code, and the image that it runs on. `Code.fromImage` ignores it.
   *
   * @default - each function names its own
   */
  readonly runtime?: Runtime;

  /**
   * The CPU, memory and disk of each pod. Each of the three is overridden as a whole, with its request and its limit.
   *
   * @default - requests of 100 millicores and 128 MiB, and a limit of 512 MiB or the memory request if that is more
   */
  readonly resources?: ContainerResources;

  /**
   * How the number of pods is chosen. Job functions ignore it, and workflows ignore `Scaling.knative`.
   *
   * @default Scaling.autoscaled()
   */
  readonly scaling?: Scaling;

  /**
   * How long a call, or a workflow's step, may take. Job functions ignore it.
   *
   * @default Duration.seconds(30)
   */
  readonly timeout?: Duration;

  /**
   * Environment variables, by name.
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
   * The lowest level that is written to the log. Code that runs without this library's runtime ignores it.
   *
   * @default - every line is written, except that Python's `logging` starts at INFO
   */
  readonly logLevel?: LogLevel;

  /**
   * The numeric id of the user and group to run as.
   *
   * @default - 1000, or whichever a cluster with `assignsUsers` gives it
   */
  readonly user?: number;

  /**
   * When images are pulled.
   *
   * @default - always for the tag `latest`, and otherwise when the node lacks it
   */
  readonly imagePullPolicy?: ImagePullPolicy;

  /**
   * The Secrets with credentials for the images' registry.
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
   * How to spread each function's pods over zones or nodes. Job functions ignore it.
   *
   * @default - as the scheduler sees fit
   */
  readonly spread?: Spread[];

  /**
   * Labels for all of each function's objects and pods.
   *
   * @default - none
   */
  readonly labels?: Record<string, string>;

  /**
   * Annotations for each function's Deployment, Knative Service or Jobs.
   *
   * @default - none
   */
  readonly annotations?: Record<string, string>;

  /**
   * Annotations for each function's pods.
   *
   * @default - none
   */
  readonly podAnnotations?: Record<string, string>;

  /**
   * Restricts each function's outgoing connections to these peers, DNS and its grants.
   *
   * @default - anything
   */
  readonly allowTo?: (INetworkPeer | INetworkPolicyPeer)[];
}
