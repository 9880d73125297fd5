import { isDeepStrictEqual } from 'node:util';
import { ApiObject, Chart, Lazy } from 'cdk8s';
import { Construct } from 'constructs';
import { ingressClassOf } from './choose-proxy';
import { annotationsOf, IngressPath, renderIngress } from './ingress';
import { Kind } from '../../../contract/kinds';
import { Annotation, Label } from '../../../contract/labels';
import { IngressTopology, TOPOLOGY_VERSION } from '../../../contract/topology';
import { kebabCase } from '../../../rules/names';
import { compareText } from '../../../rules/text';
import { Checker } from '../../core/checks/checker';
import { isAttached } from '../../core/checks/diagnostics';
import { clusterOf } from '../../core/cluster';
import { fitName } from '../../core/objects/names';
import { toJsonText } from '../../core/objects/text';

interface Member extends IngressPath {
  readonly scope: Construct;
}

/** The one Ingress of a chart's triggers. Another class, or a target in another namespace, needs one more. */
export class SharedIngress extends Construct {
  public static add(scope: Construct, path: IngressPath): void {
    const chart = Chart.of(scope);
    const ownClass =
      path.ingressClass === ingressClassOf(clusterOf(chart)) ? undefined : (path.ingressClass ?? 'default');
    // Staging and production may both put one in a namespace that they share.
    const visitor = path.namespace === chart.namespace ? undefined : chart.namespace;
    const id = ['cdk8s-fn-ingress', ownClass, path.namespace].filter(Boolean).join(':');
    const name = fitName(kebabCase([chart.node.path, ownClass, 'ingress', visitor].join('-')));
    const shared =
      (chart.node.tryFindChild(id) as SharedIngress | undefined) ?? new SharedIngress(chart, id, name, path.namespace);
    shared.join({ ...path, scope });
  }

  private readonly joined: Member[] = [];
  private readonly ingress: ApiObject;

  private constructor(chart: Chart, id: string, name: string, namespace: string | undefined) {
    super(chart, id);
    this.ingress = new ApiObject(this, 'Resource', {
      ...Kind.INGRESS,
      metadata: {
        name,
        namespace,
        labels: { [Label.TRIGGER]: name },
        annotations: { [Annotation.TOPOLOGY]: Lazy.any({ produce: () => this.topology() }) },
      },
      spec: Lazy.any({ produce: () => renderIngress(this.distinctPaths()).spec }),
    });
    // Kubernetes refuses an Ingress with no rule.
    new Checker(this).atSynth(() => this.members().length === 0 && chart.node.tryRemoveChild(id));
  }

  private join(member: Member): void {
    const check = new Checker(member.scope);
    const others = this.joined.filter(({ scope }) => isAttached(scope));
    const [first = member] = others;
    // An annotation that guards one route must neither be lost nor spread to the others.
    if (!isDeepStrictEqual(first.annotations, member.annotations) || first.controller !== member.controller) {
      check.fail(
        `This trigger shares its Ingress with the trigger ${first.scope.node.path}, but their \`annotations\` or ` +
          '`ingressController` differ. Say what all need in Cluster.configure(), with `ingressAnnotations`. ' +
          'Or put one trigger in a scope that has `sharedIngress: false`.',
      );
    }
    const rival = others.find(
      ({ route, secretName }) =>
        route.host === member.route.host && secretName && member.secretName && secretName !== member.secretName,
    );
    if (rival !== undefined) {
      check.fail(`The trigger ${rival.scope.node.path} has another \`tlsSecret\` for the same host. Use one for both.`);
    }

    this.joined.push(member);
    member.scope.node.defaultChild = this.ingress;
    for (const [key, value] of Object.entries(annotationsOf([...others, member]))) {
      this.ingress.metadata.addAnnotation(key, value);
    }
  }

  private members(): Member[] {
    return this.joined.filter(({ scope }) => isAttached(scope)).sort(compareMembers);
  }

  /** Routes that differ only in what the runtime enforces are one path to the proxy. */
  private distinctPaths(): Member[] {
    return [...new Map(this.members().map((member) => [JSON.stringify(matchOf(member)), member])).values()];
  }

  private topology(): string {
    const triggers = this.members().map((member) => ({ name: member.route.trigger, ...matchOf(member) }));
    const topology: IngressTopology = { version: TOPOLOGY_VERSION, triggers };
    return toJsonText(topology);
  }
}

function matchOf({ route, match }: Member): Omit<IngressTopology['triggers'][number], 'name'> {
  return { host: route.host, path: match.path, exact: match.exact };
}

/**
 * The most specific host comes first, as an AWS load balancer takes the first rule that matches.
 * An exact path follows the same prefix, as GKE keeps the last of the two.
 */
function compareMembers(a: Member, b: Member): number {
  const hostRank = ({ route: { host } }: Member): number =>
    host === undefined ? 0 : host.startsWith('*') ? host.length : Number.MAX_SAFE_INTEGER;
  return (
    hostRank(b) - hostRank(a) ||
    compareText(a.route.host ?? '', b.route.host ?? '') ||
    compareText(b.match.path, a.match.path) ||
    Number(a.match.exact) - Number(b.match.exact) ||
    compareText(a.route.trigger, b.route.trigger)
  );
}
