import { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { Host, INTERNAL_PORT, METRICS_PORT, PUBLIC_PORT, RuntimePath } from '../../../contract/pod-layout';
import { RuntimeConfig } from '../../../contract/runtime-config';
import { FunctionTopology } from '../../../contract/topology';
import { StringMap } from '../../core/objects/metadata';
import { EnvVar } from '../../core/pods/container';
import { HandlerStyle } from '../handler-style';
import { LambdaOptions } from '../lambda-options';
import { Runtime } from '../runtime';

/** The function that code is bound to, and those of its props that say how to run the code. */
export interface CodeContext {
  readonly scope: Construct;
  readonly name: string;
  readonly labels: StringMap;
  readonly isJob: boolean;
  readonly isWorkflow?: boolean;
  readonly runtime?: Runtime;
  readonly handler?: string;
  readonly style?: HandlerStyle;
  readonly lambda?: LambdaOptions;
}

/** What a program does when it serves calls. */
export interface ServerTraits {
  readonly port: number;
  /** A second port, which keeps requests from outside apart from events. */
  readonly publicPort?: number;
  readonly metricsPort?: number;
  /** A path that a load balancer may check too. */
  readonly healthPath?: string;
  readonly readinessPath?: string;
  readonly livenessPath?: string;
  /** Whether it enforces the function's timeout, limits and routes, and can record its calls. */
  readonly enforcesSettings: boolean;
  /** Whether it goes on taking calls for a while after SIGTERM. */
  readonly drains: boolean;
  /** Whether it can reply with an event when the function has no `replyType`. */
  readonly choosesReplyType: boolean;
  readonly defaultConcurrency?: number;
  /** An image's `runtimeSidecar`. */
  readonly wantsSidecar?: boolean;
}

/** What a function's container runs, and the volumes that this needs. */
export interface Program {
  readonly kind: FunctionTopology['runtime'];
  /** Which of our runtimes the container starts, if any. It need not be in the language of the code. */
  readonly host?: Host;
  readonly container: { readonly image: string; readonly command?: string[]; readonly args?: string[] };
  /** Variables that the command refers to. */
  readonly env?: readonly EnvVar[];
  readonly volumes: readonly object[];
  readonly volumeMounts: readonly object[];
  /** Set when one of our runtimes calls a handler, or runs a program. */
  readonly handler?: Pick<RuntimeConfig, 'entry' | 'handler' | 'style' | 'child' | 'lambda'>;
  /** Whether an init container must bring Node. */
  readonly copiesNode?: boolean;
  readonly server: ServerTraits;
  readonly configMap?: ApiObject;
}

/** The traits of the Node and Python runtimes. */
export const RUNTIME_SERVER: ServerTraits = {
  port: INTERNAL_PORT,
  publicPort: PUBLIC_PORT,
  metricsPort: METRICS_PORT,
  readinessPath: RuntimePath.READY,
  livenessPath: RuntimePath.LIVE,
  enforcesSettings: true,
  drains: true,
  choosesReplyType: false,
};

/** Stands in after an error, so that the other props are still checked. It is never synthesized. */
export const BROKEN: Program = {
  kind: 'node',
  host: 'node',
  container: { image: '' },
  volumes: [],
  volumeMounts: [],
  handler: { entry: '', handler: '' },
  server: RUNTIME_SERVER,
};
