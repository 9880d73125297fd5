import type { RouteMatch } from './router';
import type { RouteConfig, RuntimeConfig } from '../../contract/runtime-config';
import type { Caller, HttpRequest } from '../shared/handler';
import { type HeaderList, Refusal } from '../shared/refusal';

/** Why a request is turned down. It never quotes the credential. */
export interface Denial {
  readonly status: 401 | 403 | 503;
  readonly message: string;
  readonly headers: HeaderList;
}

export type Verdict = Caller | Denial;

/** Checks the callers of one route. A signature needs the body. Any other credential is checked before that is read. */
export type Guard =
  | { readonly readsBody: false; check(headers: HttpRequest['headers']): Verdict | Promise<Verdict> }
  | { readonly readsBody: true; check(headers: HttpRequest['headers'], body: Buffer): Verdict };

/** What the `auth` module makes of a function's routes. */
export interface Guards {
  /** Throws for a route with no `auth`. */
  of(route: RouteConfig): Guard;
  /**
   * The route whose guard must judge a request that the router gave `match`. Nothing if the code could take the request
   * for one to a route with another guard.
   */
  confirm(match: RouteMatch, host: string, request: RequestHead): RouteMatch | undefined;
}

export type RequestHead = Pick<HttpRequest, 'method' | 'path' | 'rawQuery' | 'headers'>;
export type GuardedCode = Pick<RuntimeConfig, 'routes' | 'style' | 'maxConcurrency'>;

export interface AuthModule {
  createGuards(code: GuardedCode): Guards;
}

/** As `Guards.confirm`, and throws the refusal. */
export function confirmRoute(guards: Guards, match: RouteMatch, host: string, request: RequestHead): RouteMatch {
  const confirmed = guards.confirm(match, host, request);
  if (confirmed) return confirmed;
  throw new Refusal(
    400,
    'The request could be taken for one to a guarded route. Send its path in plain form, and no header that names another method, path or host.',
  );
}
