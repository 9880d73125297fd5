import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { RuntimeEnv } from '../../contract/runtime-config';
import { requiredEnv } from '../shared/environment';

const ACCOUNT_DIR = process.env[RuntimeEnv.ACCOUNT_DIR] ?? '/var/run/secrets/kubernetes.io/serviceaccount';

export interface KubeAccess {
  readonly url: URL;
  readonly headers: Record<string, string>;
  readonly ca: Buffer;
}

/** What a request to the Kubernetes API needs. The kubelet replaces the token from time to time. */
export function kubeAccess(path: string): KubeAccess {
  const host = requiredEnv('KUBERNETES_SERVICE_HOST');
  return {
    url: new URL(path, `https://${isIPv6(host) ? `[${host}]` : host}:${requiredEnv('KUBERNETES_SERVICE_PORT')}`),
    headers: {
      authorization: `Bearer ${readFileSync(`${ACCOUNT_DIR}/token`, 'utf8')}`,
      'content-type': 'application/json',
    },
    ca: readFileSync(`${ACCOUNT_DIR}/ca.crt`),
  };
}

/** The certificates of the cluster's authorities. Nothing outside a cluster. */
export function clusterAuthority(): string | undefined {
  return existsSync(`${ACCOUNT_DIR}/ca.crt`) ? readFileSync(`${ACCOUNT_DIR}/ca.crt`, 'utf8') : undefined;
}
