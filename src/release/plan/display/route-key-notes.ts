import { Kind, isKind } from '../../../contract/kinds';
import { mapConcurrently, memoize } from '../../../kube/concurrency';
import { keyProblemsOf, readKeyProblems, routeSecretsOf } from '../../../kube/readiness/route-keys';
import type { ReleaseContext } from '../../context';
import { Step, objectOf } from '../change-set';

/** Says, before anything is written, which callers of a guarded route will be refused for a short key. */
export async function routeKeyNotes(
  { api }: ReleaseContext,
  steps: readonly Step[],
): Promise<(readonly [string, string[]])[]> {
  const idOf = ({ desired }: Step, name = desired.address.name): string => `${desired.address.namespace}/${name}`;
  const ownSecrets = new Map(
    steps.filter((step) => isKind(objectOf(step), Kind.SECRET)).map((step) => [idOf(step), step]),
  );
  const problemsOf = memoize(async (id) => {
    const [namespace, name] = id.split('/');
    const own = ownSecrets.get(id);
    return own ? keyProblemsOf(objectOf(own), namespace, name) : readKeyProblems(api, namespace, name);
  });
  // A plan shows only what changes, which may be the Secret and not its users.
  const uses = steps.flatMap((step) =>
    routeSecretsOf(objectOf(step)).flatMap((name) => {
      const id = idOf(step, name);
      const changed = [ownSecrets.get(id), step].find((other) => other && other.action !== 'unchanged');
      return changed ? [{ key: changed.desired.key, id }] : [];
    }),
  );
  const distinct = new Map(uses.map((use) => [`${use.key} ${use.id}`, use]));
  return mapConcurrently([...distinct.values()], async ({ key, id }) => {
    const { short } = await problemsOf(id);
    return [key, short ? [short] : []] as const;
  });
}
