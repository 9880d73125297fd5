import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { PasswordEnv, type Passwords } from '../../contract/passwords';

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
      const { data = {} } = await fill(name, await callApi(name, 'GET'));
      const read = (key: keyof Passwords): string => Buffer.from(data[key] ?? '', 'base64').toString();
      return { password: read('password'), routes: read('routes') };
    } catch (error) {
      if (Date.now() < deadline) continue;
      const { message, cause } = error as Error & { cause?: Error };
      throw new Error(
        `Cannot write the passwords of NATS into the Secret "${name}": ${cause?.message ?? message}. ` +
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
  return callApi(name, 'PATCH', { metadata: { resourceVersion: secret.metadata.resourceVersion }, stringData });
}

async function callApi(name: string, method: string, body?: object): Promise<Secret> {
  const { KUBERNETES_SERVICE_HOST: host = '', KUBERNETES_SERVICE_PORT: port } = process.env;
  const read = (file: string): string => readFileSync(`${process.env[PasswordEnv.ACCOUNT_DIR]}/${file}`, 'utf8');
  // Under a manager of its own, the keys belong to no tool that applies the empty Secret.
  const path = `/api/v1/namespaces/${read('namespace')}/secrets/${name}?fieldManager=cdk8s-fn-passwords`;
  const response = await fetch(`https://${isIPv6(host) ? `[${host}]` : host}:${port}${path}`, {
    method,
    headers: { authorization: `Bearer ${read('token')}`, 'content-type': 'application/merge-patch+json' },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(5000),
  });
  const answer = (await response.json()) as Secret & { readonly message?: string };
  if (!response.ok) throw new Error(answer.message);
  return answer;
}
