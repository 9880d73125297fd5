import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Passwords } from '../../contract/passwords';
import { callKube, ownNamespace } from '../shared/kube-api';

interface Secret {
  readonly metadata: { readonly resourceVersion: string };
  readonly data?: Partial<Passwords>;
}

const KEYS = ['password', 'routes'] as const;
/** A new Role takes a moment to apply, and so does the NetworkPolicy of a new pod. */
const PATIENCE_MS = 30_000;

/** Gives the Secret's passwords, and first writes those that it lacks. Of pods that try at once, one wins. */
export async function fillOnce(name: string): Promise<Passwords> {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(250)) {
    try {
      const { data = {} } = await fill(name, await callApi(name));
      const read = (key: keyof Passwords): string => Buffer.from(data[key] ?? '', 'base64').toString();
      return { password: read('password'), routes: read('routes') };
    } catch (error) {
      if (Date.now() < deadline) continue;
      throw new Error(
        `Cannot write the passwords of NATS into the Secret "${name}": ${(error as Error).message}. ` +
          `If this pod may not reach the Kubernetes API, give that Secret the keys "${KEYS.join('" and "')}" yourself.`,
      );
    }
  }
}

async function fill(name: string, secret: Secret): Promise<Secret> {
  const missing = KEYS.filter((key) => !secret.data?.[key]);
  if (missing.length === 0) return secret;
  const stringData = Object.fromEntries(missing.map((key) => [key, randomBytes(24).toString('hex')]));
  // The version makes the write fail if another pod has been first.
  return callApi(name, { metadata: { resourceVersion: secret.metadata.resourceVersion }, stringData });
}

function callApi(name: string, patch?: object): Promise<Secret> {
  const path = `/api/v1/namespaces/${ownNamespace()}/secrets/${name}`;
  return callKube(path, patch && { method: 'PATCH', body: patch, manager: 'cdk8s-fn-passwords' });
}
