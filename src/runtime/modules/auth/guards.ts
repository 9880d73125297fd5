import { apiKeyGuard } from './api-key';
import { MixedGuards } from './mixed-guards';
import type { SecretSource } from './secret-values';
import { webhookGuard } from './webhook';
import type { AuthConfig, JwtConfig } from '../../../contract/auth';
import type { RouteConfig } from '../../../contract/runtime-config';
import type { Guard, GuardedCode, Guards } from '../../server/guard';
import type { Logger } from '../../shared/handler';

type JwtGuards = (config: JwtConfig, route: RouteConfig) => Guard;

/** What differs between a pod and a test's fake. */
export interface GuardHost extends SecretSource {
  loadJwt(): { jwtGuards(log: Logger, maxConcurrency?: number): JwtGuards };
}

export function guardsFor({ routes = [], style, maxConcurrency }: GuardedCode, host: GuardHost): Guards {
  let jwtGuard: JwtGuards | undefined;
  const guardFor = (config: AuthConfig, route: RouteConfig): Guard => {
    switch (config.kind) {
      case 'jwt':
        return (jwtGuard ??= host.loadJwt().jwtGuards(host.log, maxConcurrency))(config, route);
      case 'api-key':
        return apiKeyGuard(config, host);
      case 'webhook':
        return webhookGuard(config, host);
      default:
        throw new Error('A route has a kind of auth that this runtime does not know. Synthesize the manifests again.');
    }
  };
  const guards = new Map(
    routes.flatMap((route) => (route.auth ? [[route, guardFor(route.auth, route)] as const] : [])),
  );
  const mixed = MixedGuards.isNeededFor(routes) ? new MixedGuards(routes, style) : undefined;
  return {
    of(route) {
      const guard = guards.get(route);
      if (!guard) throw new Error(`The route of ${route.trigger} has no guard.`);
      return guard;
    },
    confirm: (match, routedBy, request) => (mixed ? mixed.confirm(match, routedBy, request) : match),
  };
}
