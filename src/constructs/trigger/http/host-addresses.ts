import { Construct } from 'constructs';
import { IngressRule } from './ingress';
import { Checker } from '../../core/checks/checker';
import { isAttached } from '../../core/checks/diagnostics';
import { perApp } from '../../core/checks/per-app';
import { append } from '../../core/events/flow';

const triggersByHost = perApp(() => new Map<string, Construct[]>());

/** One host's routes cannot be on several load balancers, as its DNS name leads to only one of them. */
export function checkOneAddress(scope: Construct, { proxy, path }: IngressRule): void {
  const { controller, annotations, route } = path;
  if (route.host === undefined || !controller.hasOwnAddress?.(annotations)) return;
  const key = `${proxy} ${route.host}`;
  append(triggersByHost(scope), key, scope);
  const check = new Checker(scope);
  // Which triggers share an Ingress is not known before they all exist.
  check.atSynth(() => {
    const first = triggersByHost(scope).get(key)!.find(isAttached)!;
    if (first.node.defaultChild === scope.node.defaultChild) return;
    check.fail(
      `This trigger and ${first.node.path} each get a load balancer, with an address of its own, for the one host ${route.host}. ` +
        'Keep them in one chart, and give Cluster.configure() `sharedIngress: true`.',
    );
  });
}
