import { IncomingHttpHeaders, request } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Yaml } from 'cdk8s';
import { attempt, ROOT, run, RunOptions } from '../support/run';
import { Define, synth } from '../support/synth';

export const env = { KUBECONFIG: process.env.E2E_KUBECONFIG, NO_COLOR: '1' };
const CLI = join(ROOT, 'dist/cli/main.js');
const [gatewayNamespace, gatewayName] = (process.env.E2E_GATEWAY ?? 'default/gateway').split('/');
export const GATEWAY = { namespace: gatewayNamespace, name: gatewayName };
/** The nodes pull from it, and it holds the base images node:1 and python:1. */
export const REGISTRY = process.env.E2E_REGISTRY ?? '127.0.0.1:5000';

/** A namespace that enforces `restricted` and lasts as long as the test file. */
export function useNamespace(purpose: string) {
  const namespace = `e2e-${purpose}-${process.pid}`;
  const kubectl = (...args: string[]) => run('kubectl', ['-n', namespace, ...args], { env });
  beforeAll(async () => {
    await kubectl('create', 'namespace', namespace);
    await kubectl('label', 'namespace', namespace, 'pod-security.kubernetes.io/enforce=restricted');
  });
  afterAll(() => kubectl('delete', 'namespace', namespace, '--wait=false'));

  const cli = (args: string[], options?: RunOptions) =>
    attempt(process.execPath, [CLI, ...args, '-n', namespace], { ...options, env: { ...env, ...options?.env } });
  const apply = (define: Define) =>
    run(process.execPath, [CLI, 'apply', '--yes', '--same-project', '--release', purpose, '-f', '-'], {
      env,
      input: Yaml.stringify(...synth(define, { namespace }).objects),
    });
  return { namespace, kubectl, cli, apply };
}

export interface Answer {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
  readonly bytes: Buffer;
}

/** Calls the ingress controller, which `fetch` cannot do under another host name. */
export function call(host: string, path = '/', { method = 'GET', headers = {}, body = '' } = {}): Promise<Answer> {
  return new Promise((resolve, reject) => {
    request(
      `${process.env.E2E_INGRESS_URL ?? 'http://127.0.0.1'}${path}`,
      { method, headers: { host, ...headers } },
      (response) => {
        buffer(response).then(
          (bytes) =>
            resolve({ status: response.statusCode!, headers: response.headers, body: bytes.toString(), bytes }),
          reject,
        );
      },
    )
      .on('error', reject)
      .end(body);
  });
}

export async function eventually<T>(check: () => Promise<T>, seconds = 30): Promise<T> {
  for (const deadline = Date.now() + seconds * 1000; ; await sleep(500)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}
