import { apiKeyGuard } from './api-key';
import { MixedGuards } from './mixed-guards';
import type { SecretSource } from './secret-values';
import { webhookGuard } from './webhook';
import type { AuthConfig, JwtConfig } from '../../../contract/auth';
import type { Guard, GuardedCode, Guards } from '../../server/guard';
import type { Logger } from '../../shared/handler';

/** What differs between a pod and a test's fake. */
export interface GuardHost extends SecretSource {
  loadJwt(): { jwtGuards(log: Logger): (config: JwtConfig) => Guard };
}

export function guardsFor({ routes = [], style }: GuardedCode, host: GuardHost): Guards {
  let jwtGuard: ((config: JwtConfig) => Guard) | undefined;
  const guardFor = (config: AuthConfig): Guard => {
    switch (config.kind) {
      case 'jwt':
        return (jwtGuard ??= host.loadJwt().jwtGuards(host.log))(config);
      case 'api-key':
        return apiKeyGuard(config, host);
      case 'webhook':
        return webhookGuard(config, host);
      default:
        throw new Error('A route has a kind of auth that this runtime does not know. Synthesize the manifests again.');
    }
  };
  const guards = new Map(routes.flatMap((route) => (route.auth ? [[route, guardFor(route.auth)] as const] : [])));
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
