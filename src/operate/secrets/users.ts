import { referencesOf } from '../../kube/pods/references';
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
          (reference) =>
            reference.kind === 'Secret' &&
            reference.name === name &&
            !(reference.role === 'guard' && ignoreGuards) &&
            (key === undefined || (reference.keys?.includes(key) ?? true)),
        ),
      )
      .map((node) => node.name)
      .sort();
}
