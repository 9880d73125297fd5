import { ApiObject } from 'cdk8s';
import { IConstruct } from 'constructs';
import { GuardedPeer } from '../../../contract/guarded-peers';
import { isKind, Kind } from '../../../contract/kinds';
import { Label } from '../../../contract/labels';
import { METRICS_PORT } from '../../../contract/pod-layout';
import { addTo } from '../../../rules/grouping';
import { ServiceName } from '../../core/address-holders';
import { Diagnostics } from '../../core/checks/diagnostics';
import { perApp } from '../../core/checks/per-app';
import { StringMap } from '../../core/objects/metadata';
import { NAMESPACE_NAME_LABEL } from '../plus-peers';

interface Selector {
  readonly matchLabels?: StringMap;
  readonly matchExpressions?: readonly { key: string; operator: string; values?: readonly string[] }[];
}

interface Port {
  readonly port?: number | string;
  readonly targetPort?: number | string;
  readonly protocol?: string;
}

interface Rule {
  readonly from?: readonly { podSelector?: Selector; namespaceSelector?: Selector; ipBlock?: object }[];
  readonly ports?: readonly Port[];
}

interface Service {
  readonly metadata: ServiceName;
  readonly spec?: { readonly selector?: StringMap; readonly clusterIP?: string; readonly ports?: readonly Port[] };
}

/** Pods that a policy admits to a Service's port. */
interface Admission {
  readonly service: ServiceName;
  readonly port: number;
  readonly pods: Selector;
  /** Not set for the policy's own namespace. */
  readonly namespaces?: Selector;
}

/** What tells which Services a pod uses. */
export interface Client {
  readonly namespace: string | undefined;
  readonly labels: StringMap;
  /** The values of its variables, as far as synth knows them. */
  readonly values: readonly string[];
  /** The functions and dispatchers whose addresses its own code has. */
  readonly held: readonly ServiceName[];
}

/** They mark the objects of functions and dispatchers, whose callers are known by the addresses that they hold. */
const OWN_LABELS = Object.values(Label).filter((label) => label !== Label.JETSTREAM);
const ANY_LABEL = '';

const cache = perApp((): { generation?: number; services?: GuardedServices } => ({}));

/** The Services of an app that a NetworkPolicy guards. The app is searched once a synth. */
export class GuardedServices {
  public static of(scope: IConstruct): GuardedServices {
    const known = cache(scope);
    const { generation } = Diagnostics.of(scope);
    if (known.generation !== generation) Object.assign(known, { generation, services: new GuardedServices(scope) });
    return known.services!;
  }

  private readonly own = new Map<string, ApiObject>();
  /** By one `KEY=VALUE` that the pods must have, so that no pod is compared with every rule. */
  private readonly admissions = new Map<string, Admission[]>();

  private constructor(scope: IConstruct) {
    const [policies, services] = [new Array<ApiObject>(), new Array<ApiObject>()];
    for (const object of scope.node.root.node.findAll().filter(ApiObject.isApiObject)) {
      const isService = isKind(object, Kind.SERVICE);
      if (!isService && !isKind(object, Kind.NETWORK_POLICY)) continue;
      const { name, metadata } = object;
      const isOwn = OWN_LABELS.some((label) => metadata.getLabel(label) !== undefined);
      if (!isOwn) (isService ? services : policies).push(object);
      else if (isService) this.own.set(keyOf({ name, namespace: metadata.namespace }), object);
    }
    const rendered: Service[] = policies.length > 0 ? services.map((service) => service.toJson()) : [];
    for (const { metadata, spec } of policies.map((policy) => policy.toJson())) {
      rendered
        .filter((service) => service.metadata.namespace === metadata.namespace && isBehind(service, spec?.podSelector))
        .forEach((service) => spec?.ingress?.forEach((rule: Rule) => this.addRule(service, rule)));
    }
  }

  public usedBy(client: Client): GuardedPeer[] {
    const peerOf = ({ name, namespace }: ServiceName, port: number): GuardedPeer => ({
      host: namespace === undefined || namespace === client.namespace ? name : `${name}.${namespace}.svc`,
      port,
    });
    const own = client.held.flatMap((name) => {
      const service = this.own.get(keyOf(name));
      return service ? { ...peerOf(name, 80), openPort: openPortOf(service) } : [];
    });
    const others = [ANY_LABEL, ...Object.entries(client.labels).map((pair) => pair.join('='))]
      .flatMap((label) => this.admissions.get(label) ?? [])
      .filter((admission) => admits(admission, client) && isMeantFor(admission, client))
      .map(({ service, port }) => peerOf(service, port));
    return [...own, ...others];
  }

  private addRule(service: Service, rule: Rule): void {
    const port = portFor(service, rule);
    if (port === undefined) return;
    for (const { podSelector: pods = {}, namespaceSelector: namespaces, ipBlock } of rule.from ?? []) {
      const label = Object.entries(pods.matchLabels ?? {})[0]?.join('=') ?? ANY_LABEL;
      if (!ipBlock) addTo(this.admissions, label, { service: service.metadata, port, pods, namespaces });
    }
  }
}

function keyOf({ name, namespace = '' }: ServiceName): string {
  return `${namespace}/${name}`;
}

function openPortOf(service: ApiObject): number | undefined {
  // While its function sleeps, that port refuses, and the waker answers on the others.
  if (service.metadata.getLabel(Label.WOKEN_BY) !== undefined) return undefined;
  return (service.toJson() as Service).spec?.ports?.some(({ port }) => port === METRICS_PORT)
    ? METRICS_PORT
    : undefined;
}

/** Either of the two may name more of the pods' labels than the other. */
function isBehind({ spec }: Service, pods: Selector = {}): boolean {
  if (Object.keys(spec?.selector ?? {}).length === 0) return false;
  return matches(pods, spec!.selector!) || matches({ matchLabels: spec!.selector }, pods.matchLabels ?? {});
}

/** One port that the rule opens is enough to tell whether it is in force. */
function portFor({ spec }: Service, rule: Rule): number | undefined {
  const isTcp = ({ protocol = 'TCP' }: Port): boolean => protocol === 'TCP';
  const offered = spec?.ports?.filter(isTcp) ?? [];
  const opens = ({ port, targetPort = port }: Port): boolean =>
    !rule.ports?.length ||
    rule.ports.filter(isTcp).some(
      // Only the pod knows the number for a name, so a Service's only port is taken to be the one.
      (open) => open.port === targetPort || (offered.length === 1 && typeof open.port !== typeof targetPort),
    );
  const { port, targetPort } = offered.find(opens) ?? {};
  // The name of a headless Service stands for its pods.
  return (spec?.clusterIP === 'None' && typeof targetPort === 'number' ? targetPort : port) as number | undefined;
}

function admits({ service, pods, namespaces }: Admission, { namespace, labels }: Client): boolean {
  if (!matches(pods, labels)) return false;
  if (namespaces === undefined) return service.namespace === namespace;
  // A namespace's other labels are not known here.
  return (namespaces.matchLabels?.[NAMESPACE_NAME_LABEL] ?? namespace) === namespace;
}

/** A rule for whole namespaces does not say who uses the Service. A variable with its name does. */
function isMeantFor({ service, pods }: Admission, { values }: Client): boolean {
  const namesPods =
    Object.keys(pods.matchLabels ?? {}).length > 0 || pods.matchExpressions?.some(({ operator }) => operator === 'In');
  return namesPods || values.some((value) => value.split(/[^-a-z0-9]/).includes(service.name));
}

function matches({ matchLabels = {}, matchExpressions = [] }: Selector, labels: StringMap): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values = [] }) => {
      const isMet = operator.endsWith('In') ? values.includes(labels[key]) : labels[key] !== undefined;
      return isMet !== operator.includes('Not');
    })
  );
}
