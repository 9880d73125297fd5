import { listAt } from '../../kube/objects/object';
import { SecretReference, secretsReadBy } from '../../kube/pods/secret-references';
import type { PodSpec } from '../../topology';
import type { NamespacesContext } from '../context';
import { WORKLOADS, listMatching, topologyOf } from '../query';

/** The names of the functions that refer to a Secret, or that get one key of it. */
export type SecretUsers = (
  secret: { readonly name: string; readonly namespace?: string },
  key?: string,
  options?: { readonly ignoreGuards?: boolean },
) => string[];

export async function findSecretUsers(context: NamespacesContext): Promise<SecretUsers> {
  const { functions } = topologyOf(
    await listMatching(context, WORKLOADS, 'It is not known of all functions which Secrets they use.'),
  );
  return ({ name, namespace }, key, { ignoreGuards = false } = {}) =>
    functions
      .filter((node) => node.namespace === namespace)
      .filter(({ pod }) =>
        referencesOf(pod).some(
          ({ secret, keys, isGuard }) =>
            secret === name && !(isGuard && ignoreGuards) && (key === undefined || (keys?.includes(key) ?? true)),
        ),
      )
      .map((node) => node.name)
      .sort();
}

function referencesOf(pod: PodSpec): SecretReference[] {
  return [...secretsReadBy(pod), ...listAt<{ name: string }>(pod, 'imagePullSecrets').map(({ name }) => ({ secret: name }))];
}
