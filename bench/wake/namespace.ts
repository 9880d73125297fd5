import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { get } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { App, Chart } from 'cdk8s';

export interface Cluster {
  /** Of each Service. */
  readonly addresses: Readonly<Record<string, string>>;
  kubectl(...args: string[]): string;
  /** Asks the API with no process to start, so that the time is the cluster's alone. `~` stands for the namespace. */
  api<T>(path: string, patch?: object): Promise<T>;
}

/** Applies a chart in a namespace of its own, which lasts as long as the work. */
export async function inNamespace(
  define: (chart: Chart) => void,
  work: (cluster: Cluster) => Promise<void>,
): Promise<void> {
  if (!process.env.E2E_KUBECONFIG) {
    throw new Error("Set E2E_KUBECONFIG, and run this on a node's network. See docs/benchmarks.md.");
  }
  const env = { ...process.env, KUBECONFIG: process.env.E2E_KUBECONFIG };
  const namespace = `bench-wake-${Date.now()}`;
  const kubectl = (...args: string[]): string =>
    execFileSync('kubectl', ['-n', namespace, ...args], { env, encoding: 'utf8', maxBuffer: Infinity });
  const app = new App();
  define(new Chart(app, 'app', { namespace }));
  const proxy = spawn('kubectl', ['proxy', '--port=0'], { env });
  const [port] = /\d+$/.exec(String(await once(proxy.stdout, 'data')).trim())!;
  const api = async <T>(path: string, patch?: object): Promise<T> => {
    const write = patch && {
      method: 'PATCH',
      body: JSON.stringify(patch),
      headers: { 'content-type': 'application/merge-patch+json' },
    };
    const response = await fetch(`http://127.0.0.1:${port}${path.replace('~', `namespaces/${namespace}`)}`, write);
    if (!response.ok) throw new Error(await response.text());
    return response.json() as Promise<T>;
  };
  try {
    const apply = [
      'apply',
      '--yes',
      '--create-namespace',
      '--no-wait',
      '-n',
      namespace,
      '--release',
      'bench',
      '-f',
      '-',
    ];
    execFileSync(process.execPath, [join(__dirname, '../../dist/cli/main.js'), ...apply], {
      env,
      input: app.synthYaml(),
      stdio: 'pipe',
      maxBuffer: Infinity,
    });
    kubectl('wait', 'statefulset/app-waker', '--for=jsonpath={.status.readyReplicas}=1', '--timeout=300s');
    const { items } = await api<{ items: { metadata: { name: string }; spec: { clusterIP: string } }[] }>(
      '/api/v1/~/services',
    );
    const addresses = Object.fromEntries(items.map(({ metadata, spec }) => [metadata.name, spec.clusterIP]));
    await work({ kubectl, api, addresses });
  } finally {
    proxy.kill();
    execFileSync('kubectl', ['delete', 'namespace', namespace, '--wait=false', '--ignore-not-found'], { env });
  }
}

/** Whether one request, on a connection of its own, gets 200. */
export function isAnswered(host: string, signal?: AbortSignal): Promise<boolean> {
  return new Promise((resolve) => {
    get({ host, agent: false, signal }, (response) => resolve(response.resume().statusCode === 200)).on('error', () =>
      resolve(false),
    );
  });
}

export async function until(isMet: () => Promise<boolean>): Promise<void> {
  while (!(await isMet())) await sleep(250);
}
