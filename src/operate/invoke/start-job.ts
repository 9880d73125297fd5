import type { PlannedJob } from './job-manifest';
import type { Api } from '../../kube/client/api';
import { hasStatus, tolerate } from '../../kube/client/api-error';
import { Builtin, addressOf } from '../../kube/client/resources';
import type { LiveObject } from '../../kube/objects/object';
import type { KubeObject } from '../../kube/types';
import { type CreatedJob, eventSecret } from '../../rules/job-event';

/** Creates a Job, and then the Secret with its event. */
export async function startJob(api: Api, { manifest, secret }: PlannedJob): Promise<LiveObject> {
  if (!secret) return createJob(api, manifest);
  const secrets = { resource: Builtin.SECRET, namespace: manifest.metadata.namespace };
  // A missing permission or a full quota shows before there is a Job that would wait for nothing.
  await api.create(secrets, eventSecret(secret.name, secret.event), { dryRun: true });
  // For the same reason, Ctrl-C waits for both.
  const steadfast = api.with({ signal: undefined });
  const job = await createJob(steadfast, manifest);
  try {
    const owned = eventSecret(secret.name, secret.event, job as LiveObject & CreatedJob);
    await steadfast.create(secrets, owned).catch(tolerate(409));
    return job;
  } catch (error) {
    // If this fails too, the Job's deadline ends it.
    await steadfast
      .with({ patienceMs: 0 })
      .delete(addressOf(Builtin.JOB, job), { uid: job.metadata.uid })
      .catch(() => {});
    throw error;
  }
}

function createJob(api: Api, manifest: KubeObject): Promise<LiveObject> {
  const address = addressOf(Builtin.JOB, manifest);
  // A retried request conflicts with its own first try, if only the answer to that was lost.
  return api.create(address, manifest).catch(async (error: unknown) => {
    return (hasStatus(error, 409) && (await api.get(address))) || Promise.reject(error);
  });
}
