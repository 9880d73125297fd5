import { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { StringMap } from '../objects/metadata';
import { ObjectReference } from '../target';

/** How long a pod must bear with a proxy. */
export interface ProxyTiming {
  /** How long the proxy goes on sending requests to a pod that is stopping. */
  readonly drainSeconds?: number;
  /** More than the proxy keeps an idle connection. */
  readonly idleSeconds?: number;
  /** Whether it takes too long to learn of a new pod for a waker to come and go. */
  readonly switchesSlowly?: boolean;
}

/** What a proxy must know of a function. An image has only the limits that it was given. */
export interface BackendLimits {
  readonly timeoutSeconds?: number;
  readonly maxBodyBytes?: number;
}

/** A function behind a Service of its own, as an HTTP trigger sees it. */
export interface FunctionBackend extends BackendLimits {
  readonly scope: Construct;
  readonly service: ApiObject;
  readonly labels: StringMap;
  /** Where an image answers health checks. */
  readonly healthPath?: string;
  expectProxy(timing: ProxyTiming): void;
}

/** By the `service` of an `HttpBackend`, which keeps all this out of the public API. */
export const functionBackends = new WeakMap<ObjectReference, FunctionBackend>();
