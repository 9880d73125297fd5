import { ApiObject, JsonPatch } from 'cdk8s';
import { ApiResource, ClusterRole, ClusterRoleBinding, Role, RoleBinding, ServiceAccount } from 'cdk8s-plus-27';
import { resolveKind, WatchedKind } from './watched-kinds';
import { Kind } from '../../../contract/kinds';
import { Checker } from '../../core/checks/checker';
import { checkOptions } from '../../core/checks/options';
import { bindDestination } from '../../core/destination';
import { checkSelector } from '../../core/objects/metadata';
import { checkNamespace } from '../../core/objects/names';
import { namespaceOf } from '../../core/objects/references';
import { createTriggerObject } from '../../core/objects/trigger-object';
import { ISource, SourceConfig, SourceContext } from '../../core/source';
import { checkHandOver } from '../failures';
import { requireKnative } from '../require-knative';

/**
 * A kind of object to watch.
 */
export interface WatchedResource {
  /**
   * The API group and version, such as `v1` or `apps/v1`.
   */
  readonly apiVersion: string;

  /**
   * The kind, such as `Pod`.
   */
  readonly kind: string;

  /**
   * The labels that an object must have to be watched.
   *
   * @default - every object
   */
  readonly labels?: Record<string, string>;

  /**
   * Whether the kind has no namespace. Watching such a kind needs a ClusterRole.
   *
   * @default - known for Kubernetes' own kinds, and false for others
   */
  readonly clusterScoped?: boolean;
}

/**
 * Options for `Source.kubernetes`.
 */
export interface KubernetesSourceOptions {
  /**
   * The kinds to watch.
   */
  readonly resources: WatchedResource[];

  /**
   * The namespaces to watch.
   *
   * @default - the chart's
   */
  readonly namespaces?: string[];

  /**
   * Whether an event holds the whole object. Otherwise it holds its kind, namespace and name.
   *
   * @default false
   */
  readonly wholeObjects?: boolean;
}

const DESCRIPTION = 'Source.kubernetes';

export class KubernetesSource implements ISource {
  constructor(private readonly options: KubernetesSourceOptions) {}

  public bindSource(context: SourceContext): SourceConfig {
    const { scope, name } = context;
    const check = new Checker(scope);
    requireKnative(scope, DESCRIPTION);
    const options = checkOptions(check, 'KubernetesSourceOptions', this.options);
    const namespace = namespaceOf(scope);
    const resources = check.nonEmpty('resources', options.resources, 'kind');
    const kinds = resources.map(({ apiVersion, kind, clusterScoped }) =>
      resolveKind(check, apiVersion, kind, clusterScoped),
    );
    resources.forEach(({ labels }) => checkSelector(check, 'resources.labels', labels));
    const namespaces =
      options.namespaces && [...new Set(check.nonEmpty('namespaces', options.namespaces, 'namespace'))].sort();
    namespaces?.forEach((watched) => checkNamespace(check, 'namespaces', watched));
    if (namespace === undefined && (namespaces !== undefined || kinds.some(({ clusterScoped }) => clusterScoped))) {
      check.fail(
        "To watch beyond its own namespace, a trigger's ServiceAccount must be named in full. Give the chart a `namespace`.",
      );
    }

    const account = createAccount(context, kinds, namespaces);
    // Knative runs this source's pod in the source's own namespace.
    const pods = { namespace, labels: { 'eventing.knative.dev/sourceName': name } };
    const target = bindDestination({ scope, namespace, pods }, 'target', context.target);
    checkHandOver(context, DESCRIPTION, target, 'Target a channel, and put the function on a trigger of that channel');
    createTriggerObject(context, {
      ...Kind.API_SERVER_SOURCE,
      spec: {
        mode: options.wholeObjects ? 'Resource' : 'Reference',
        serviceAccountName: account.name,
        namespaceSelector: namespaces && {
          matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values: namespaces }],
        },
        resources: resources.map(({ apiVersion, kind, labels }) => ({
          apiVersion,
          kind,
          selector: labels && { matchLabels: { ...labels } },
        })),
        sink: target?.spec,
      },
    });
    return { description: DESCRIPTION, supportsDelivery: true };
  }
}

/** An account that may get, list and watch these kinds in these namespaces, and nothing else. */
function createAccount(
  { scope, name, labels }: SourceContext,
  kinds: readonly WatchedKind[],
  namespaces: readonly string[] | undefined,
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
    role.allowRead(...namespaced);
    new RoleBinding(role, 'Binding', { metadata, role }).addSubjects(account);
  }

  const global = resourcesOf(true);
  if (global.length > 0) {
    const metadata = { name: fullName, labels };
    const role = new ClusterRole(scope, 'ClusterRole', { metadata });
    role.allowRead(...global);
    const binding = new ClusterRoleBinding(role, 'Binding', { metadata, role });
    binding.addSubjects(account);
    // cdk8s puts the chart's namespace on every object.
    [role, binding].forEach((resource) => ApiObject.of(resource).addJsonPatch(JsonPatch.remove('/metadata/namespace')));
  }
  return account;
}
