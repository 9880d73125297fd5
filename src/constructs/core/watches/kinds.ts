import { ApiResource } from 'cdk8s-plus-27';
import { DNS_LABEL } from '../../../rules/names';
import { Checker, show } from '../checks/checker';

export interface WatchedKind {
  readonly apiGroup: string;
  readonly resourceType: string;
  readonly clusterScoped: boolean;
}

const CLUSTER_SCOPED = [
  'apiservices.apiregistration.k8s.io',
  'clustertrustbundles.certificates.k8s.io',
  'deviceclasses.resource.k8s.io',
  'resourceslices.resource.k8s.io',
  'ipaddresses.networking.k8s.io',
  'servicecidrs.networking.k8s.io',
  'volumeattributesclasses.storage.k8s.io',
  'certificatesigningrequests.certificates.k8s.io',
  'clusterrolebindings.rbac.authorization.k8s.io',
  'clusterroles.rbac.authorization.k8s.io',
  'csidrivers.storage.k8s.io',
  'csinodes.storage.k8s.io',
  'customresourcedefinitions.apiextensions.k8s.io',
  'flowschemas.flowcontrol.apiserver.k8s.io',
  'gatewayclasses.gateway.networking.k8s.io',
  'ingressclasses.networking.k8s.io',

  'namespaces.',
  'nodes.',
  'persistentvolumes.',
  'priorityclasses.scheduling.k8s.io',
  'prioritylevelconfigurations.flowcontrol.apiserver.k8s.io',
  'runtimeclasses.node.k8s.io',
  'storageclasses.storage.k8s.io',

  'volumeattachments.storage.k8s.io',
];

/** Groups whose kinds have not changed since cdk8s-plus listed them. */
const SETTLED_GROUPS = ['', 'apps', 'autoscaling', 'batch'];

function pluralOf(kind: string): string {
  const singular = kind.toLowerCase();
  if (singular.endsWith('endpoints')) return singular;
  return `${singular.replace(/(s|x|ch|sh)$/, '$1e').replace(/(?<![aeou])y$/, 'ie')}s`;
}

interface GivenKind {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural?: string;
  readonly clusterScoped?: boolean;
}

export function resolveKind(check: Checker, { apiVersion, kind, plural, clusterScoped }: GivenKind): WatchedKind {
  const valid = [
    check.matches(
      'resources.apiVersion',
      apiVersion,
      /^([a-z0-9][-a-z0-9.]*\/)?v\d+((alpha|beta)\d+)?$/,
      'a version such as "v1" or "apps/v1"',
    ),
    check.matches('resources.kind', kind, /^[A-Z][A-Za-z0-9]*$/, 'a kind as manifests spell it, such as "Pod"'),
    plural === undefined || check.matches('resources.plural', plural, DNS_LABEL, 'a name such as "pods"'),
  ];
  if (valid.includes(false)) return { apiGroup: '', resourceType: '', clusterScoped: false };

  const apiGroup = apiVersion.includes('/') ? apiVersion.split('/')[0] : '';
  const resourceType = plural ?? pluralOf(kind);
  const builtIn = Object.values(ApiResource).filter(
    (value): value is ApiResource => typeof value?.resourceType === 'string',
  );
  const inGroup = (name: string): boolean =>
    builtIn.some((known) => known.apiGroup === apiGroup && known.resourceType === name);
  if (!inGroup(resourceType) && inGroup(kind.toLowerCase())) {
    check.fail(`\`resources.kind\` is ${show(kind)}, which is a plural. Write the singular.`);
  } else if (!inGroup(resourceType) && SETTLED_GROUPS.includes(apiGroup)) {
    const group = builtIn.find((known) => known.resourceType === resourceType)?.apiGroup;
    check.fail(
      `${show(apiVersion)} has no kind ${show(kind)}. ${group === undefined ? 'Check its spelling.' : `Its group is "${group}".`}`,
    );
  }
  return {
    apiGroup,
    resourceType,
    clusterScoped:
      clusterScoped ??
      (apiGroup === 'admissionregistration.k8s.io' || CLUSTER_SCOPED.includes(`${resourceType}.${apiGroup}`)),
  };
}
