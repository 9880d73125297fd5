import { ApiObject } from 'cdk8s';
import type { Container, INetworkPolicyPeer } from 'cdk8s-plus-27';
import { IConstruct } from 'constructs';
import { Checker } from '../core/checks/checker';
import { Diagnostics } from '../core/checks/diagnostics';
import { perApp } from '../core/checks/per-app';

// What network policies need to know about the constructs of cdk8s-plus.

export const NAMESPACE_NAME_LABEL = 'kubernetes.io/metadata.name';

export type Direction = 'Ingress' | 'Egress';

interface KubeSelector {
  readonly matchLabels?: Readonly<Record<string, string>>;
}

/** A peer, as a rule of a NetworkPolicy holds it. Both are read at synth, as a workload can gain containers until then. */
export interface RenderedPeer {
  selectors(home: string | undefined): object[];
  ports(): object[] | undefined;
}

export function isPlusPeer(peer: unknown): peer is INetworkPolicyPeer {
  return typeof (peer as Partial<INetworkPolicyPeer> | undefined)?.toNetworkPolicyPeerConfig === 'function';
}

export function fromPlusPeer(check: Checker, prop: string, peer: INetworkPolicyPeer): RenderedPeer {
  const { ipBlock, podSelector } = peer.toNetworkPolicyPeerConfig();
  const { names, labelSelector: namespaceLabels } = podSelector?.namespaces ?? {};
  // Kubernetes reads a rule with no peers as one for everybody.
  if (names?.length === 0 || (ipBlock === undefined && podSelector === undefined)) {
    check.fail(`\`${prop}\` has ${peer.node.path}, which selects nothing. Give it a namespace, or remove it.`);
  }
  return {
    selectors: (home) => {
      if (podSelector === undefined) return [{ ipBlock: ipBlock && toKube(ipBlock) }];
      const pods = toKube(podSelector.labelSelector);
      const namespaces = namespaceLabels && toKube(namespaceLabels);
      if (names === undefined) return [{ namespaceSelector: namespaces, podSelector: pods }];
      return names.map((name) => ({
        namespaceSelector:
          name === home && namespaces === undefined
            ? undefined
            : { ...namespaces, matchLabels: { ...namespaces?.matchLabels, [NAMESPACE_NAME_LABEL]: name } },
        podSelector: pods,
      }));
    },
    ports: () => {
      const { containers = [] } = peer as { containers?: Container[] };
      const ports = containers.flatMap((container) => container.ports);
      return ports.length > 0 ? ports.map(({ number, protocol = 'TCP' }) => ({ port: number, protocol })) : undefined;
    },
  };
}

/** cdk8s-plus has no public way to read a LabelSelector (its src/pod.ts), and its own NetworkPolicy calls this. */
function toKube(value: object): KubeSelector {
  return (value as { _toKube(): KubeSelector })._toKube();
}

const cache = perApp(() => ({ generation: -1, directions: new Map<string, Direction[]>() }));

/** The directions in which policies of cdk8s-plus restrict exactly these pods. The app is searched once a synth. */
export function restrictedByPlus(scope: IConstruct, namespace: string | undefined, labels: object): Direction[] {
  const known = cache(scope);
  const { generation } = Diagnostics.of(scope);
  if (known.generation !== generation) {
    known.generation = generation;
    known.directions.clear();
    for (const construct of scope.node.root.node.findAll()) {
      if ((construct as { resourceType?: string }).resourceType !== 'networkpolicies') continue;
      const { metadata, spec } = ApiObject.of(construct).toJson();
      const key = JSON.stringify([metadata.namespace, spec.podSelector]);
      // Kubernetes reads a policy with no types as one for Ingress.
      known.directions.set(key, [...(known.directions.get(key) ?? []), ...(spec.policyTypes ?? ['Ingress'])]);
    }
  }
  return known.directions.get(JSON.stringify([namespace, { matchLabels: labels }])) ?? [];
}
