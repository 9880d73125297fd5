import { Construct } from 'constructs';
import { Controller, CONTROLLERS } from './controllers';
import { isGkeClass } from '../../../rules/ingress-classes';
import { Checker } from '../../core/checks/checker';
import { clusterOf, ClusterSettings } from '../../core/cluster';
import { StringMap } from '../../core/objects/metadata';
import { IngressController } from '../../core/routes/ingress-controller';
import { HttpBackend } from '../../core/target';

type Entrance = Pick<ClusterSettings, 'gateway' | 'ingressClass'>;

export interface ProxyChoice extends Entrance {
  /** Whether the route goes through Knative Serving's own gateway. */
  readonly isServing?: boolean;
  readonly controller: Controller;
  readonly annotations?: StringMap;
}

/** Which proxy serves a trigger: the one that it names, or else its cluster's. */
export function chooseProxy(scope: Construct, own: Entrance, backends: readonly HttpBackend[]): ProxyChoice {
  const check = new Checker(scope);
  const cluster = clusterOf(scope);
  if (backends[0].service.apiVersion.startsWith('serving.knative.dev/')) {
    if (choosesOwn(own)) {
      check.fail(
        "A function under Scaling.knative() is reached through Serving's own gateway. Remove `gateway` and `ingressClass`.",
      );
    }
    return { isServing: true, controller: CONTROLLERS[IngressController.OTHER] };
  }
  if (own.gateway !== undefined && own.ingressClass !== undefined) {
    check.fail('Source.http() has both `gateway` and `ingressClass`. Keep one.');
  }

  const { gateway, ingressClass } = choosesOwn(own) ? own : cluster;
  const { ingressController = IngressController.OTHER, ingressAnnotations: annotations } = cluster;
  const controller = controllerOf(cluster, own);
  if (gateway !== undefined) return { gateway, controller, annotations };
  if (ingressController === IngressController.ENVOY_GATEWAY && ingressClass === undefined) {
    check.fail('Envoy Gateway serves no Ingress. Give Source.http(), or Cluster.configure(), a `gateway`.');
  }
  return { ingressClass: ingressClassOf({ ingressClass, ingressController }), controller, annotations };
}

/** The controller of a trigger whose target is not under Knative Serving. */
export function controllerOf(cluster: ClusterSettings, own: Entrance): Controller {
  const { gateway, ingressClass } = choosesOwn(own) ? own : cluster;
  const { ingressController = IngressController.OTHER } = cluster;
  if (gateway !== undefined) return CONTROLLERS[ingressController];
  // GKE serves its own classes and no other.
  const other = ingressController === IngressController.GKE ? IngressController.OTHER : ingressController;
  return CONTROLLERS[isGkeClass(ingressClassOf({ ingressClass, ingressController })) ? IngressController.GKE : other];
}

function choosesOwn({ gateway, ingressClass }: Entrance): boolean {
  return gateway !== undefined || ingressClass !== undefined;
}

/** GKE's class is always named, as the cluster's default class would otherwise take its Ingresses. */
export function ingressClassOf({ ingressClass, ingressController }: ClusterSettings): string | undefined {
  return ingressClass ?? (ingressController === IngressController.GKE ? 'gce' : undefined);
}
