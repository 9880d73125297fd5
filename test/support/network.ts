// Evaluates the `ingress` of NetworkPolicies as Kubernetes defines it. The e2e tier checks them under a real enforcer.

export interface TestPod {
  readonly name: string;
  readonly namespace: string;
  readonly labels: Record<string, string>;
}

const matches = ({ matchLabels = {} }: any, labels: Record<string, string>) =>
  Object.entries(matchLabels).every(([key, value]) => labels[key] === value);

/** The pods of an app's workloads, and a stranger's pod in each of its namespaces and in those that are named. */
export function networkOf(objects: any[], ...otherNamespaces: string[]) {
  const homeOf = ({ metadata }: any): string => metadata.namespace ?? 'default';
  const workloads: TestPod[] = objects.flatMap((object) => {
    const template = (object.spec?.jobTemplate ?? object).spec?.template;
    return template ? { name: object.metadata.name, namespace: homeOf(object), labels: template.metadata.labels } : [];
  });
  const namespaces = new Set([...workloads.map(({ namespace }) => namespace), ...otherNamespaces, 'elsewhere']);
  const strangers = [...namespaces].map((namespace) => ({ name: `stranger in ${namespace}`, namespace, labels: {} }));
  const pod = (name: string) => workloads.find((workload) => workload.name === name)!;

  function admits(to: TestPod, port: number, from: TestPod): boolean {
    const policies = objects.filter(
      (object) =>
        object.kind === 'NetworkPolicy' &&
        homeOf(object) === to.namespace &&
        object.spec.policyTypes.includes('Ingress') &&
        matches(object.spec.podSelector, to.labels),
    );
    const isPeer = ({ namespaceSelector, podSelector, ipBlock }: any) =>
      ipBlock === undefined &&
      matches(podSelector ?? {}, from.labels) &&
      (namespaceSelector
        ? matches(namespaceSelector, { 'kubernetes.io/metadata.name': from.namespace })
        : from.namespace === to.namespace);
    const allows = ({ from: peers, ports }: any) =>
      (!peers?.length || peers.some(isPeer)) && (!ports?.length || ports.some((one: any) => one.port === port));
    return policies.length === 0 || policies.some(({ spec }) => spec.ingress?.some(allows));
  }

  const callersOf = (name: string, port: number) =>
    [...workloads, ...strangers]
      .filter((from) => from.name !== name && admits(pod(name), port, from))
      .map((from) => from.name)
      .sort();
  return { pod, admits, callersOf };
}
