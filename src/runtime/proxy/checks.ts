// Knows health checks and scrapes from calls.
import type { IncomingMessage } from 'node:http';
import { isFromChecker } from '../server/checkers';
import { hostName } from '../server/router';

/** A checker addresses the pod itself. A caller names a Service, and a proxy adds `X-Forwarded-For`. */
export function isCheck({ method, headers, socket }: IncomingMessage): boolean {
  if ((method !== 'GET' && method !== 'HEAD') || headers['x-forwarded-for'] !== undefined) return false;
  const own = socket.localAddress?.replace(/^::ffff:/, '');
  // A port-forward arrives on the loopback.
  const isToPod = own !== '127.0.0.1' && [own, `[${own}]`].includes(hostName(headers.host ?? ''));
  return isToPod || isFromChecker(headers);
}
