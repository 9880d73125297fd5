import { ApiObject, Chart } from 'cdk8s';
import { Construct } from 'constructs';
import fc from 'fast-check';
import { Channel } from '../../src';
import { fn, refuses, synth } from '../support/synth';

const nameOf = (...ids: string[]) =>
  synth((chart) => {
    const parent = ids.slice(0, -1).reduce<Construct>((scope, id) => new Construct(scope, id), chart);
    fn(parent, ids.at(-1));
  }).one('Deployment').metadata.name;

test.each([
  [['Checkout', 'Api'], 'checkout-api'],
  [['sendEmail'], 'send-email'],
  [['HTTPServer_v2'], 'http-server-v2'],
  [['Café au lait'], 'cafe-au-lait'],
])('%j is named %s', (ids, name) => {
  expect(nameOf(...ids)).toBe(name);
});

test('a derived name is a DNS-1035 label of at most 52 characters, and long ones stay apart', () => {
  fc.assert(
    fc.property(fc.string({ maxLength: 120, size: 'max' }), (tail) => {
      const [first, second] = [nameOf(`a${tail}x`), nameOf(`a${tail}y`)];
      expect(first).toMatch(/^[a-z]([-a-z0-9]{0,50}[a-z0-9])?$/);
      expect(first).not.toBe(second);
    }),
    { seed: 1, numRuns: 50 },
  );
});

test('moving a named function changes no name and no selector', () => {
  const here = synth((chart) => fn(chart, 'a', { name: 'api' }));
  const there = synth((chart) => fn(new Construct(chart, 'group'), 'b', { name: 'api' }));
  expect(there.objects).toEqual(expect.arrayContaining(here.objects));
  expect(here.one('Deployment').spec.selector).toEqual({ matchLabels: { 'cdk8s-fn/function': 'api' } });
});

test('one name may be used in two namespaces, and two charts in one namespace each have a runtime', () => {
  const { all } = synth((chart, app) => {
    fn(chart, 'api');
    fn(new Chart(app, 'other', { namespace: 'other' }), 'api');
    fn(new Chart(app, 'beside', { namespace: 'ns' }), 'worker');
  });
  expect(all('ConfigMap').filter(({ metadata }) => metadata.name.includes('node-runtime'))).toHaveLength(3);
});

refuses({
  'a name in upper case': [
    (chart) => fn(chart, 'fn', { name: 'My_Fn' }),
    /^\[app\/fn\] `name` is "My_Fn", but must be lower-case/,
  ],
  'a name of 53 characters': [(chart) => fn(chart, 'fn', { name: 'a'.repeat(53) }), /53 characters\. Shorten it to 52/],
  'an id that starts with a digit': [(chart) => fn(chart, '3d'), /The id "3d" gives no Kubernetes name.*Set `name`/],
  'a bad namespace, once': [
    (_, app) => {
      const chart = new Chart(app, 'bad', { namespace: 'My Shop' });
      fn(chart, 'a');
      fn(chart, 'b');
    },
    /^\[bad\] `namespace` is "My Shop"/,
  ],
  'one name in two charts of a namespace': [
    (chart, app) => {
      new Channel(chart, 'orders');
      new Channel(new Chart(app, 'second', { namespace: 'ns' }), 'Orders');
    },
    /^\[second\/Orders\/Resource\] The Channel "orders" has the same name and namespace as the one at app\/orders/,
  ],
  'a clash with an object that is not ours': [
    (chart) => {
      new ApiObject(chart, 'raw', { apiVersion: 'v1', kind: 'Service', metadata: { name: 'fn' } });
      fn(chart);
    },
    /The Service "fn" has the same name/,
  ],
});
