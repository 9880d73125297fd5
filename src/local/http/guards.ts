import type { RouteConfig } from '../../contract/runtime-config';
import { guardsFor } from '../../runtime/modules/auth/guards';
import type { SecretSource } from '../../runtime/modules/auth/secret-values';
import { jwtGuards } from '../../runtime/modules/jwt';
import { confirmRoute, type GuardedCode, type Guards, type RequestHead } from '../../runtime/server/guard';
import type { RouteMatch } from '../../runtime/server/router';
import type { Caller, Logger, LogMethod } from '../../runtime/shared/handler';
import { Refusal } from '../../runtime/shared/refusal';
import type { Reporter } from '../reports';

export type ReadSecret = SecretSource['readSecret'];

/** The runtime's own guards, for routes that this process serves: those of a fake, or of a JetStream's dispatcher. */
export class LocalGuards {
  /** A match must be one of these very objects. */
  public readonly routes: readonly RouteConfig[];

  private readonly guards: Guards;

  constructor(code: GuardedCode, readSecret: ReadSecret, log: Logger) {
    this.routes = code.routes ?? [];
    this.guards = guardsFor(code, { log, readSecret, loadJwt: () => ({ jwtGuards }) });
  }

  /** Throws a refusal, or gives the caller. An open route has none. */
  public async check(match: RouteMatch, host: string, request: RequestHead, body: Buffer): Promise<Caller | undefined> {
    const { route } = confirmRoute(this.guards, match, host, request);
    if (route.auth === undefined) return undefined;
    const verdict = await this.guards.of(route).check(request.headers, body);
    if ('claims' in verdict) return verdict;
    throw new Refusal(verdict.status, verdict.message, verdict.headers);
  }
}

/** Reports its lines as those of the function `name`. */
export function reportingLogger(name: string, report: Reporter): Logger {
  const at =
    (level: string): LogMethod =>
    (message, fields = {}) =>
      report({ type: 'log', function: name, level, message, fields });
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}
