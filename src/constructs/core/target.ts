import { Duration } from 'cdk8s';
import { Construct } from 'constructs';
import { Auth } from './routes/auth';

/**
 * Something that a trigger can call. Implement it to add a target of your own.
 */
export interface ITarget {
  /**
   * Prepares the target for one caller, and returns how that caller can reach it.
   */
  bindTarget(context: TargetContext): TargetConfig;
}

/**
 * How a target is called.
 */
export enum CallType {
  /** An ingress controller or gateway calls it, with requests from outside. It uses `TargetConfig.backends`. */
  HTTP = 'http',
  /** Knative Eventing or a JetStream's dispatcher calls it. Knative uses `TargetConfig.ref`, or else `url`. */
  EVENT = 'event',
  /** A CronJob calls it. It uses `TargetConfig.jobTemplate`, or else `url`. */
  SCHEDULE = 'schedule',
  /** An apply runs it, before or after the rollout. It uses `TargetConfig.jobTemplate`. */
  ROLLOUT = 'rollout',
}

/**
 * Who calls a target, and how.
 */
export interface TargetContext {
  /**
   * The construct that makes the connection.
   */
  readonly scope: Construct;

  /**
   * How the target is called.
   */
  readonly callType: CallType;

  /**
   * The name of the trigger that makes the calls.
   *
   * @default - not known
   */
  readonly triggerName?: string;

  /**
   * The pods that make the calls, for the target's NetworkPolicy.
   *
   * @default - Knative Eventing's pods, or for HTTP the ingress controller's
   */
  readonly sender?: PodSelection;

  /**
   * The route to serve. Set only for HTTP calls.
   *
   * @default - not an HTTP call
   */
  readonly route?: HttpRoute;

  /**
   * The event of a schedule or a rollout, as a CloudEvent in JSON with no `id` or `time`.
   *
   * A JetStream's dispatcher also needs a `jobTemplate` or a `url`, so it sets this to a placeholder.
   *
   * @default - not a scheduled call
   */
  readonly event?: string;
}

/**
 * How a target can be reached. A source reports an error if the field that it needs is not set.
 */
export interface TargetConfig {
  /**
   * The target's name in error messages, such as `function "checkout"`.
   */
  readonly description: string;

  /**
   * An object that Knative can resolve to an address.
   *
   * @default - none
   */
  readonly ref?: ObjectReference;

  /**
   * An absolute address. The text `{namespace}` in it stands for the caller's namespace.
   *
   * @default - none
   */
  readonly url?: string;

  /**
   * The Services that share an HTTP route's traffic.
   *
   * @default - takes no HTTP traffic
   */
  readonly backends?: HttpBackend[];

  /**
   * The `metadata` and `spec` of a Job, for a rollout to run, or a schedule instead of calling `url`.
   *
   * @default - is not a job
   */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- jsii has no other type for a raw manifest
  readonly jobTemplate?: any;

  /**
   * The longest that a call may take.
   *
   * @default - unknown
   */
  readonly timeout?: Duration;
}

/**
 * A reference to a Kubernetes object.
 */
export interface ObjectReference {
  /**
   * The object's group and version, such as `serving.knative.dev/v1`.
   */
  readonly apiVersion: string;

  /**
   * The object's kind.
   */
  readonly kind: string;

  /**
   * The object's name.
   */
  readonly name: string;

  /**
   * The object's namespace.
   *
   * @default - wherever its chart is applied
   */
  readonly namespace?: string;
}

/**
 * A set of pods.
 */
export interface PodSelection {
  /**
   * The pods' namespace.
   *
   * @default - the namespace of the function that the selection is given to
   */
  readonly namespace?: string;

  /**
   * Labels that the pods all have.
   *
   * @default - every pod of the namespace
   */
  readonly labels?: Record<string, string>;
}

/**
 * A Service that takes HTTP traffic.
 */
export interface HttpBackend {
  /**
   * A core Service or a Knative Service.
   */
  readonly service: ObjectReference;

  /**
   * The Service's port.
   */
  readonly port: number;

  /**
   * This backend's share of the traffic, relative to the sum of all weights.
   *
   * @default - the only backend
   */
  readonly weight?: number;

  /**
   * Whether the backend itself enforces the route's methods, parameters and CORS.
   *
   * @default false
   */
  readonly enforcesRoute?: boolean;
}

/**
 * The CORS settings of a route, which let web pages from other origins call it.
 */
export interface CorsOptions {
  /**
   * The allowed origins, such as `https://shop.example.com`. To allow all, give only `*`.
   */
  readonly origins: string[];

  /**
   * The request headers that those pages may send.
   *
   * @default - any
   */
  readonly headers?: string[];

  /**
   * The response headers that those pages may read.
   *
   * @default - only the basic ones
   */
  readonly exposeHeaders?: string[];

  /**
   * Whether requests may carry cookies. Cannot be combined with the origin `*`.
   *
   * @default false
   */
  readonly credentials?: boolean;

  /**
   * How long a browser may cache the answer to a preflight request.
   *
   * @default - the browser decides
   */
  readonly maxAge?: Duration;
}

/**
 * Which requests an HTTP trigger takes.
 */
export interface HttpRoute {
  /**
   * The host name, which may start with `*.`.
   *
   * @default - none: `anyHost` must be set
   */
  readonly host?: string;

  /**
   * The path prefix, matched by whole segments. A segment such as `{id}` is a parameter.
   *
   * @default "/"
   */
  readonly path?: string;

  /**
   * Whether to match only `path` itself, and nothing below it.
   *
   * @default false
   */
  readonly exact?: boolean;

  /**
   * The HTTP methods to accept. GET includes HEAD.
   *
   * @default - all
   */
  readonly methods?: string[];

  /**
   * Lets web pages from other origins call the route.
   *
   * @default - no CORS headers
   */
  readonly cors?: CorsOptions;

  /**
   * Who may call the route. Only a target with a Node or Python runtime can enforce it.
   *
   * @default - anyone
   */
  readonly auth?: Auth;

  /**
   * Whether to treat a request that is a CloudEvent as an event.
   *
   * Anyone who can call the route can then pose as any event source.
   *
   * @default false
   */
  readonly acceptEvents?: boolean;
}
