import { readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';

/** The Kubernetes API, for a pod's small programs. NODE_EXTRA_CA_CERTS must name the account's `ca.crt`. */
export class KubeApi {
  /** @param manager The fields that it writes are this manager's, so no tool that applies the object takes them away. */
  public constructor(
    private readonly accountDir: string,
    private readonly manager: string,
  ) {}

  public get namespace(): string {
    return this.read('namespace');
  }

  /** Reads an object, or with a body patches it. */
  public async call<T>(path: string, patch?: object): Promise<T> {
    const { KUBERNETES_SERVICE_HOST: host = '', KUBERNETES_SERVICE_PORT: port } = process.env;
    const response = await fetch(
      `https://${isIPv6(host) ? `[${host}]` : host}:${port}${path}?fieldManager=${this.manager}`,
      {
        method: patch ? 'PATCH' : 'GET',
        headers: { authorization: `Bearer ${this.read('token')}`, 'content-type': 'application/merge-patch+json' },
        body: patch && JSON.stringify(patch),
        signal: AbortSignal.timeout(5000),
      },
    );
    const answer = (await response.json()) as T & { readonly message?: string };
    if (!response.ok) throw new Error(answer.message);
    return answer;
  }

  private read(file: string): string {
    return readFileSync(`${this.accountDir}/${file}`, 'utf8');
  }
}
