import { dataOf, standaloneSecrets } from './standalone';
import { findSecretUsers } from './users';
import type { Cluster } from '../../cluster/connect';
import { mapConcurrently } from '../../concurrency';
import type { ListSecretsOptions } from '../options';
import { byName } from '../order';
import { inScope } from '../scope';
import type { SecretSummary } from '../types';

/** The Secrets that belong to no release, without their values. */
export function listSecrets(cluster: Cluster, options: ListSecretsOptions = {}): Promise<SecretSummary[]> {
  return inScope(cluster, { ...options, release: undefined }, async (scope) => {
    const secrets = await mapConcurrently(scope.namespaces, (namespace) => standaloneSecrets(scope, namespace));
    const usersOf = await findSecretUsers(scope);
    return secrets
      .flat()
      .map((secret) => ({
        name: secret.metadata.name,
        namespace: secret.metadata.namespace!,
        keys: Object.keys(dataOf(secret)).sort(),
        usedBy: usersOf(secret.metadata),
      }))
      .sort(byName);
  });
}
