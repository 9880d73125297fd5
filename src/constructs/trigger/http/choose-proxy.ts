import { Construct } from 'constructs';
import { Controller, CONTROLLERS } from './controllers';
import { Checker } from '../../core/checks/checker';
import { clusterOf, ClusterOptions } from '../../core/cluster';
import { IngressController } from '../../core/routes/ingress-controller';
import { StringMap } from '../../core/objects/metadata';
import { HttpBackend } from '../../core/target';
import { isGkeClass } from '../../../rules/ingress-classes';

type Entrance = Pick<ClusterOptions, 'gateway' | 'ingressClass'>;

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
  const choosesOwn = own.gateway !== undefined || own.ingressClass !== undefined;
  if (backends[0].service.apiVersion.startsWith('serving.knative.dev/')) {
    if (choosesOwn) {
      check.fail(
        "A function under Scaling.knative() is reached through Serving's own gateway. Remove `gateway` and `ingressClass`.",
      );
    }
    return { isServing: true, controller: CONTROLLERS[IngressController.OTHER] };
  }
  if (own.gateway !== undefined && own.ingressClass !== undefined) {
    check.fail('Source.http() has both `gateway` and `ingressClass`. Keep one.');
  }

  const { gateway, ingressClass } = choosesOwn ? own : cluster;
  const { ingressController = IngressController.OTHER, ingressAnnotations: annotations } = cluster;
  if (gateway !== undefined) return { gateway, controller: CONTROLLERS[ingressController], annotations };
  if (ingressController === IngressController.ENVOY_GATEWAY && ingressClass === undefined) {
    check.fail('Envoy Gateway serves no Ingress. Give Source.http(), or Cluster.configure(), a `gateway`.');
  }
  const name = ingressClassOf({ ingressClass, ingressController });
  // GKE serves its own classes and no other.
  const other = ingressController === IngressController.GKE ? IngressController.OTHER : ingressController;
  return { ingressClass: name, controller: CONTROLLERS[isGkeClass(name) ? IngressController.GKE : other], annotations };
}

/** GKE's class is always named, as the cluster's default class would otherwise take its Ingresses. */
export function ingressClassOf({ ingressClass, ingressController }: ClusterOptions): string | undefined {
  return ingressClass ?? (ingressController === IngressController.GKE ? 'gce' : undefined);
}
