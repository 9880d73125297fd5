import { Lazy } from 'cdk8s';
import { ISecret } from 'cdk8s-plus-27';
import { Controller } from './controllers';
import { RouteConfig } from '../../../contract/runtime-config';
import { StringMap } from '../../core/objects/metadata';
import { TriggerObject } from '../../core/objects/trigger-object';
import { literalPrefix, segmentsOf } from '../../core/routes/route';
import { HttpBackend } from '../../core/target';

/** A route and where it leads. */
export interface Routing {
  readonly route: RouteConfig;
  readonly backends: readonly HttpBackend[];
  /** The backends' namespace, where the proxy's object must be too. */
  readonly namespace: string | undefined;
  readonly tlsSecret?: ISecret;
  readonly controller: Controller;
  /** Those that the user gave, to the trigger or its cluster. */
  readonly annotations: StringMap;
}

/** What a proxy can see of a route. The runtime enforces the rest. */
export interface ProxyMatch {
  readonly path: string;
  readonly exact: boolean;
  /** Any method, when not set. */
  readonly methods?: readonly string[];
}

/** A route as one kind of proxy takes it. */
export interface ProxyRule {
  /** Routes can only get in each other's way on the same proxy. */
  readonly proxy: string;
  /** What to call the proxy in an error. */
  readonly description: string;
  readonly match: ProxyMatch;
  /** Whether the proxy may refuse a second object with the same match, even one that leads to the same place. */
  readonly exclusive: boolean;
  readonly object: TriggerObject;
}

export function matchPath({ path, exact = false }: RouteConfig): ProxyMatch {
  const prefix = literalPrefix(path);
  return { path: `/${prefix.join('/')}`, exact: exact && prefix.length === segmentsOf(path).length };
}

/** Read at synth, as a later route can give an image a sidecar, and so another port. */
export function latestPortOf(backend: HttpBackend): number {
  return Lazy.any({ produce: () => backend.port });
}
