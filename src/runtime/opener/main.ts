// Waits until one version of a rollout's job has succeeded, and then lets the pods of that version start.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  GATE_MANAGER,
  JOB_VERSION_ANNOTATION,
  OPENER_VARIABLE,
  type OpenerConfig,
  openingPatch,
} from '../../contract/rollout-gate';
import { jsonEnv } from '../shared/environment';
import { exit, fail } from '../shared/exit';
import { callKube, ownNamespace } from '../shared/kube-api';
import { log } from '../shared/log';

interface ApiObject {
  readonly metadata?: { readonly annotations?: Record<string, string> };
  readonly status?: { readonly conditions?: readonly { readonly type: string; readonly status: string }[] };
  readonly data?: Record<string, string>;
}

const POLL_MS = 1000;

async function main(): Promise<void> {
  const config = jsonEnv<OpenerConfig>(OPENER_VARIABLE);
  let said: string | undefined;
  for (; ; await sleep(POLL_MS)) {
    const obstacle = await tryToOpen(config).catch(({ message }: Error) => `the Kubernetes API: ${message}`);
    if (obstacle === undefined) break;
    if (obstacle !== said) log.info('New pods are held back', { job: config.job.name, reason: obstacle });
    said = obstacle;
  }
  log.info('The job has succeeded, so the new pods may start', { job: config.job.name });
  exit(0);
}

/** Resolves with what stands in the way. */
async function tryToOpen({ job, gate, keys }: OpenerConfig): Promise<string | undefined> {
  const run = await callKube<ApiObject>(
    `/apis/batch/v1/namespaces/${job.namespace ?? ownNamespace()}/jobs/${job.name}`,
  );
  const is = (type: string): boolean =>
    run.status?.conditions?.some((it) => it.type === type && it.status === 'True') ?? false;
  if (run.metadata?.annotations?.[JOB_VERSION_ANNOTATION] !== job.version) {
    return 'the Job is of another version. Delete it, and apply the manifests again';
  }
  if (is('Failed')) return 'the Job has failed. Mend it, or delete it and apply the manifests again';
  if (!is('Complete')) return 'the Job has not ended';

  const path = `/api/v1/namespaces/${ownNamespace()}/configmaps/${gate}`;
  const patch = openingPatch((await callKube<ApiObject>(path)).data, keys, new Date());
  if (patch) await callKube(path, { method: 'PATCH', body: patch, manager: GATE_MANAGER });
  return undefined;
}

// PID 1 ignores a signal that it does not handle.
process.on('SIGTERM', () => fail('Received SIGTERM before the job had succeeded'));
main().catch((error) => fail('The opener could not start', error));
