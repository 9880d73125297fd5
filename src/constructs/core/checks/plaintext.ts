import { Checker } from './checker';
import { isLoopback } from '../../../rules/http';

/** A connection that signs in to a server with no TLS. */
export interface PlainLogin {
  /** Each as `host:port` or as a URL. */
  readonly servers: readonly string[];
  readonly allowPlaintext?: boolean;
  /** The start of a sentence, which names the options at fault. */
  readonly cause: string;
  /** A sentence, less its full stop, that says how to turn TLS on. */
  readonly fix: string;
}

/** Refuses a login that would cross the network unencrypted, unless the user has accepted that. */
export function refusePlainLogin(check: Checker, { servers, allowPlaintext, cause, fix }: PlainLogin): void {
  const hosts = servers.map((server) => String(server).replace(/^\w+:\/\/|:\d+$/g, ''));
  if (allowPlaintext || hosts.every(isLoopback)) return;
  check.fail(
    `${cause}, so the login and the events would cross the network unencrypted. ${fix}. ` +
      'If a service mesh encrypts the connection, set `allowPlaintext: true`.',
  );
}
