import { MIN_KEY_LENGTH } from '../../contract/auth';
import { Label } from '../../contract/labels';
import { Builtin } from '../../kube/client/resources';
import { RunnerError } from '../../kube/errors';
import { routeSecretsOf, shortKeysOf } from '../../kube/readiness/route-keys';
import type { KubeObject } from '../../kube/types';
import type { NamespacesContext } from '../context';
import { WORKLOADS, listMatching } from '../query';

/** Throws if a value is too short to let anybody in, and the cluster shows that its Secret guards a route. */
export async function refuseShortKeys(context: NamespacesContext, secret: KubeObject): Promise<void> {
  const short = shortKeysOf(secret);
  if (short.length === 0) return;
  const { name, namespace } = secret.metadata;
  const queries = [...WORKLOADS, { kind: Builtin.DEPLOYMENT, labelSelector: Label.DISPATCHER }];
  // The search for the Secret's users has already said what may not be listed.
  const workloads = await listMatching({ ...context, report: () => {} }, queries, '');
  const guarded = workloads.find(
    (workload) => workload.metadata.namespace === namespace && routeSecretsOf(workload).includes(name),
  );
  if (guarded === undefined) return;
  throw new RunnerError(
    'input',
    `The Secret "${name}" guards a route of ${guarded.metadata.name}, where a key under ${MIN_KEY_LENGTH} characters lets nobody in. ` +
      `Give ${short.join(', ')} a longer value, such as one from "openssl rand -hex 32".`,
  );
}
