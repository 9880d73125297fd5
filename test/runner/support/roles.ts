import { object } from './objects';

const RBAC = 'rbac.authorization.k8s.io';

/** A Role and its binding that give a user these permissions, each as `VERB RESOURCE`, and no others. */
export function roleFor(user: string, permissions: readonly string[]) {
  const rules = permissions
    .map((permission) => permission.split(' '))
    .map(([verb, resource]) => ({ apiGroups: ['*'], resources: [resource], verbs: [verb] }));
  return [
    object(`${RBAC}/v1`, 'Role', user, { rules }),
    object(`${RBAC}/v1`, 'RoleBinding', user, {
      roleRef: { apiGroup: RBAC, kind: 'Role', name: user },
      subjects: [{ kind: 'User', name: user }],
    }),
  ];
}
