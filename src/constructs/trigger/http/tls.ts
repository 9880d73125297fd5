import { Construct } from 'constructs';
import { ProxyChoice } from './choose-proxy';
import { Routing } from './proxy';
import { RouteConfig } from '../../../contract/runtime-config';
import { Checker } from '../../core/checks/checker';
import { clusterOf } from '../../core/cluster';

/** Whether a caller's credential could cross a network in the clear, unless the route itself sees to TLS. */
export function needsTls(scope: Construct, { auth, host = '' }: RouteConfig): boolean {
  return auth !== undefined && !/(^|\.)localhost$/.test(host) && !clusterOf(scope).tlsInFront;
}

/**
 * Whether plain HTTP is sent to HTTPS. Synth cannot see a Gateway's listeners, so a guarded route refuses the plain ones.
 * Behind `tlsInFront` the proxy takes every request for plain HTTP, and a redirect would never end.
 */
export function redirectsToHttps(scope: Construct, route: RouteConfig, hasSecret: boolean): boolean {
  return needsTls(scope, route) || (hasSecret && !clusterOf(scope).tlsInFront);
}

export function checkTls(scope: Construct, { route, tlsSecret }: Routing, { gateway }: ProxyChoice): void {
  if (gateway !== undefined || tlsSecret !== undefined || !needsTls(scope, route)) return;
  new Checker(scope).fail(
    'This route has `auth` and no TLS, so its callers would send their credentials in the clear. Give it a `tlsSecret`. ' +
      'If a load balancer or the cluster already provides HTTPS, say Cluster.configure(scope, { tlsInFront: true }). ' +
      'On a local cluster, use a `host` such as "shop.localhost".',
  );
}
