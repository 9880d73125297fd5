import { ApiObject, JsonPatch } from 'cdk8s';
import { ApiResource, ClusterRole, ClusterRoleBinding, Role, RoleBinding, ServiceAccount } from 'cdk8s-plus-27';
import { Watch } from './watch';
import { namespaceOf } from '../objects/references';
import { SourceContext } from '../source';

/** An account that has these verbs on what is watched, and nothing else. */
export function createWatcherAccount(
  { scope, name, labels }: SourceContext,
  { resources: kinds, namespaces }: Watch,
  verbs: string[],
): ServiceAccount {
  const home = namespaceOf(scope);
  const account = new ServiceAccount(scope, 'ServiceAccount', {
    metadata: { name: `${name}-watcher`, labels },
    automountToken: true,
  });
  // Outside its own namespace, the name must differ from that of the same trigger deployed elsewhere.
  const fullName = `${home}.${account.name}`;
  const resourcesOf = (clusterScoped: boolean): ApiResource[] =>
    kinds.filter((kind) => kind.clusterScoped === clusterScoped).map((kind) => ApiResource.custom(kind));

  const namespaced = resourcesOf(false);
  for (const namespace of namespaced.length === 0 ? [] : (namespaces ?? [home])) {
    const metadata = { name: namespace === home ? account.name : fullName, namespace, labels };
    const role = new Role(scope, `Role-${namespace ?? ''}`, { metadata });
    role.allow(verbs, ...namespaced);
    new RoleBinding(role, 'Binding', { metadata, role }).addSubjects(account);
  }

  const global = resourcesOf(true);
  if (global.length > 0) {
    const metadata = { name: fullName, labels };
    const role = new ClusterRole(scope, 'ClusterRole', { metadata });
    role.allow(verbs, ...global);
    const binding = new ClusterRoleBinding(role, 'Binding', { metadata, role });
    binding.addSubjects(account);
    // cdk8s puts the chart's namespace on every object.
    [role, binding].forEach((resource) => ApiObject.of(resource).addJsonPatch(JsonPatch.remove('/metadata/namespace')));
  }
  return account;
}
