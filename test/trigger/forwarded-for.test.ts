import { Cluster, IngressController, Source, Trigger } from '../../src';
import { fn, synth } from '../support/synth';

test("only a route through GKE's balancer tells the runtime that the last forwarded address is the proxy's", () => {
  const { config } = synth((chart) => {
    Cluster.configure(chart, { ingressController: IngressController.GKE });
    const target = fn(chart);
    new Trigger(chart, 'balancer', { source: Source.http({ host: 'shop.test' }), target });
    new Trigger(chart, 'other', { source: Source.http({ host: 'other.test', ingressClass: 'nginx' }), target });
  });
  const flags = Object.fromEntries(config().routes.map((entry: any) => [entry.trigger, entry.proxyNamesItself]));
  expect(flags).toEqual({ balancer: true, other: undefined });
});
