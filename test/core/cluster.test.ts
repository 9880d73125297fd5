import { Chart } from 'cdk8s';
import { Cluster, Source, Trigger } from '../../src';
import { fn, refuses, synth } from '../support/synth';

test('an inner scope overrides an outer one option by option, and one proxy replaces the other', () => {
  let url = '';
  const { one } = synth((chart, app) => {
    Cluster.configure(app, {
      domain: 'corp.internal',
      gateway: { name: 'edge' },
      nodeImage: 'example.com/node:22',
    });
    const inner = new Chart(app, 'inner', { namespace: 'inner' });
    Cluster.configure(inner, { ingressClass: 'private' });
    const target = fn(inner, 'b');
    url = target.url;
    new Trigger(chart, 'outer', { source: Source.http({ host: 'a.test' }), target: fn(chart, 'a') });
    new Trigger(inner, 'web', { source: Source.http({ host: 'b.test' }), target });
    new Trigger(inner, 'tick', { source: Source.schedule('@daily'), target });
  });
  expect(url).toBe('http://b.inner.svc.corp.internal');
  expect(one('HTTPRoute').spec.parentRefs[0].name).toBe('edge');
  expect(one('Ingress').spec.ingressClassName).toBe('private');
  expect(one('CronJob').spec.jobTemplate.spec.template.spec.containers[0].image).toBe('example.com/node:22');
});

refuses({
  'options that come too late to count': [
    (chart, app) => {
      new Trigger(chart, 'web', { source: Source.http({ host: 'a.test' }), target: fn(chart) });
      Cluster.configure(app, { ingressClass: 'nginx' });
    },
    /called after constructs were added/,
  ],
  'two proxies': [
    (chart) => Cluster.configure(chart, { ingressClass: 'a', gateway: { name: 'b' } }),
    /both `gateway` and `ingressClass`/,
  ],
  'a bad domain': [(chart) => Cluster.configure(chart, { domain: '.local' }), /`domain` is ".local"/],
});
