import { Yaml } from 'cdk8s';
import { codeBlocks } from '../../support/markdown';
import { run } from '../../support/run';
import { env, useNamespace } from '../cluster';

const PORT = 9090;
const PACE = 'global: { scrape_interval: 2s, evaluation_interval: 2s }\n';

export interface Sample {
  readonly metric: Record<string, string>;
  readonly value: [number, string];
}

/** A Prometheus with the config of docs/monitoring.md. It has a namespace of its own, so the app's policies apply to it. */
export function usePrometheus() {
  const { namespace, kubectl } = useNamespace('prometheus');
  afterAll(() => kubectl('delete', 'clusterrole,clusterrolebinding', namespace, '--ignore-not-found'));

  const get = async (path: string) =>
    JSON.parse(
      await kubectl('get', '--raw', `/api/v1/namespaces/${namespace}/pods/prometheus:${PORT}/proxy/api/v1/${path}`),
    ).data;

  async function start(files: Record<string, string>): Promise<void> {
    await kubectl('create', 'serviceaccount', 'prometheus');
    await kubectl('create', 'clusterrole', namespace, '--verb=list,watch', '--resource=pods');
    await kubectl(
      'create',
      'clusterrolebinding',
      namespace,
      `--clusterrole=${namespace}`,
      `--serviceaccount=${namespace}:prometheus`,
    );
    const metadata = { name: 'prometheus', namespace };
    const data = { ...files, 'prometheus.yaml': PACE + codeBlocks('docs/monitoring.md', 'yaml')[0] };
    const container = {
      name: 'prometheus',
      image: process.env.E2E_PROMETHEUS_IMAGE ?? 'localhost/prometheus:1',
      command: ['prometheus', '--config.file=/config/prometheus.yaml', '--storage.tsdb.path=/data'],
      // The name of our own port, on a pod that is not ours.
      ports: [{ name: 'http-metrics', containerPort: PORT }],
      readinessProbe: { httpGet: { path: '/-/ready', port: PORT }, periodSeconds: 1 },
      volumeMounts: ['config', 'data'].map((name) => ({ name, mountPath: `/${name}` })),
      securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
    };
    const spec = {
      serviceAccountName: 'prometheus',
      securityContext: { runAsNonRoot: true, runAsUser: 1000, seccompProfile: { type: 'RuntimeDefault' } },
      containers: [container],
      volumes: [
        { name: 'config', configMap: { name: 'prometheus' } },
        { name: 'data', emptyDir: {} },
      ],
    };
    const input = Yaml.stringify(
      { apiVersion: 'v1', kind: 'ConfigMap', metadata, data },
      { apiVersion: 'v1', kind: 'Pod', metadata, spec },
    );
    await run('kubectl', ['create', '-f', '-'], { env, input });
    await kubectl('wait', '--for=condition=Ready', 'pod/prometheus', '--timeout=120s');
  }

  const query = async (expr: string): Promise<Sample[]> =>
    (await get(`query?query=${encodeURIComponent(expr)}`)).result;
  return { start, get, query };
}
