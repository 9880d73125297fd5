import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { SourceUnderTest, Upstream } from './rig';
import { Cluster, Eventing, type KubernetesSourceOptions, Source, Target, Trigger } from '../../../src';
import { RuntimeEnv } from '../../../src/contract/runtime-config';
import { ControlPlane } from '../../api/control-plane/control-plane';
import { manifestsOf } from '../../nats/support/system';

export const CONFIG_MAPS = '/api/v1/namespaces/ns/configmaps';
const RBAC = '/apis/rbac.authorization.k8s.io/v1';

/** A real API server with the namespaces `ns` and `far`. */
export class ApiServer {
  public static async start(): Promise<ApiServer> {
    const server = new ApiServer(await ControlPlane.start());
    for (const name of ['ns', 'far']) await server.call('POST', '/api/v1/namespaces', { metadata: { name } });
    return server;
  }

  public readonly url: URL;
  private readonly token: string;
  private readonly agent: Agent;
  private readonly accountFolder = mkdtempSync(join(tmpdir(), 'cdk8s-fn-account-'));

  private constructor(public readonly plane: ControlPlane) {
    const { clusters, users } = JSON.parse(readFileSync(plane.kubeconfig, 'utf8'));
    const ca = readFileSync(clusters[0].cluster['certificate-authority']);
    this.url = new URL(clusters[0].cluster.server);
    this.token = users[0].user.token;
    this.agent = new Agent({ ca, keepAlive: true, maxSockets: 16 });
    writeFileSync(join(this.accountFolder, 'ca.crt'), ca);
  }

  /** As an administrator. A PUT applies. A body that is text is sent as it is. */
  public async call(method: string, path: string, body?: object | string): Promise<any> {
    const isApply = method === 'PUT';
    const outgoing = request(new URL(isApply ? `${path}?fieldManager=test&force=true` : path, this.url), {
      method: isApply ? 'PATCH' : method,
      headers: {
        authorization: `Bearer ${this.token}`,
        'content-type': `application/${isApply ? 'apply-patch+yaml' : 'json'}`,
      },
      agent: this.agent,
    });
    outgoing.on('error', () => undefined).end(typeof body === 'object' ? JSON.stringify(body) : body);
    const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
    const answer = JSON.parse(await text(response));
    if (response.statusCode! >= 300) throw new Error(answer.message);
    return answer;
  }

  public putConfigMap(name: string, data: object = {}, labels: object = {}): Promise<any> {
    return this.call('PUT', `${CONFIG_MAPS}/${name}`, {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name, labels },
      data,
    });
  }

  /** Applies the account and the roles that the source synthesizes, and has its connector sign in as that account. */
  public async admit(options: KubernetesSourceOptions): Promise<SourceUnderTest> {
    const source = () => Source.kubernetes(options);
    const objects = manifestsOf((chart) => {
      Cluster.configure(chart, { eventing: Eventing.jetStream() });
      new Trigger(chart, 'source', { source: source(), target: Target.fromService('fn') });
    }).filter(({ metadata }) => metadata.name.endsWith('source-watcher'));
    for (const object of objects) {
      const { name, namespace } = object.metadata;
      const place = `${object.kind === 'ServiceAccount' ? '/api/v1' : RBAC}${namespace ? `/namespaces/${namespace}` : ''}`;
      await this.call('PUT', `${place}/${object.kind.toLowerCase()}s/${name}`, object);
    }
    const { status } = await this.call('POST', '/api/v1/namespaces/ns/serviceaccounts/source-watcher/token', {});
    writeFileSync(join(this.accountFolder, 'token'), status.token);
    const { hostname, port } = this.url;
    return {
      source,
      env: {
        KUBERNETES_SERVICE_HOST: hostname,
        KUBERNETES_SERVICE_PORT: port,
        [RuntimeEnv.ACCOUNT_DIR]: this.accountFolder,
      },
    };
  }

  public async stop(): Promise<void> {
    this.agent.destroy();
    await this.plane.stop();
    rmSync(this.accountFolder, { recursive: true, force: true });
  }
}

/** Each record is a ConfigMap, as the server forgets an object's earlier versions when it restarts. */
export async function kubernetesUpstream(server: ApiServer): Promise<Upstream> {
  const labels = { suite: 'records' };
  return {
    ...(await server.admit({ resources: [{ apiVersion: 'v1', kind: 'ConfigMap', labels }] })),
    async send(records) {
      // A listing is sorted by name.
      const names = records.map(({ key, seq }) => `${key}-${String(seq).padStart(6, '0')}`);
      const results = await Promise.allSettled(names.map((name) => server.putConfigMap(name, {}, labels)));
      for (const result of results) if (result.status === 'rejected') throw result.reason;
    },
    recordOf({ body }) {
      const [key, seq] = JSON.parse(body).name.split('-');
      return { key, seq: Number(seq) };
    },
    kill: () => server.plane.killApiServer(),
    start: () => server.plane.startApiServer(),
  };
}
