import { Secret } from 'cdk8s-plus-27';
import { Broker, Channel, Function, Source, Target, Trigger } from '../../src';
import { readTopology } from '../../src/topology';
import { DISCARD, fn, IMAGE, job, synth } from '../support/synth';

test('triggers that share an Ingress are each read with their whole route', () => {
  const { objects, all } = synth((chart) => {
    const [target, tlsSecret] = [fn(chart), Secret.fromSecretName(chart, 'tls', 'tls')];
    for (const [id, path, method] of [
      ['read', '/users/{id}', 'GET'],
      ['write', '/users/{id}/name', 'PUT'],
    ]) {
      new Trigger(chart, id, {
        source: Source.http({ host: 'a.example', path, methods: [method], tlsSecret }),
        target,
      });
    }
  });
  expect(all('Ingress')).toHaveLength(1);
  expect(readTopology(objects).triggers).toMatchObject([
    { name: 'read', path: '/users/{id}', methods: ['GET'], hasTls: true, backends: [{ target: { name: 'fn' } }] },
    { name: 'write', path: '/users/{id}/name', methods: ['PUT'], hasTls: true },
  ]);
});

test("an image's route and a split's weights come from the HTTPRoute", () => {
  const { objects } = synth((chart) => {
    const target = Target.split([
      { target: new Function(chart, 'image', IMAGE), weight: 9 },
      { target: Target.fromService('legacy'), weight: 1 },
    ]);
    new Trigger(chart, 'web', {
      source: Source.http({ anyHost: true, methods: ['PUT'], gateway: { name: 'g' } }),
      target,
    });
  });
  expect(readTopology(objects).triggers).toMatchObject([
    {
      host: undefined,
      path: '/',
      methods: ['PUT'],
      backends: [{ weight: 9 }, { target: { name: 'legacy' }, weight: 1 }],
    },
  ]);
});

test('a job is one function however many triggers run it, and a hub that is only referred to is there', () => {
  const { objects } = synth((chart) => {
    const target = job(chart, 'report', { retries: 2 });
    new Trigger(chart, 'nightly', { source: Source.schedule('@daily'), target });
    new Trigger(chart, 'asked', {
      source: Source.broker(Broker.fromName(chart, 'bus', 'bus')),
      target,
      delivery: DISCARD,
    });
    new Channel(chart, 'own');
  });
  expect(readTopology(objects)).toMatchObject({
    functions: [{ kind: 'job', name: 'report', job: { retries: 2 } }],
    hubs: [
      { name: 'own', isDeclared: true },
      { name: 'bus', kind: 'broker', isDeclared: false },
    ],
    triggers: [
      { kind: 'schedule', name: 'nightly' },
      { kind: 'broker', name: 'asked' },
    ],
  });
});

test.each([
  ['{"version":2}', 'was written by a later cdk8s-fn'],
  ['{', 'cdk8s-fn/topology of Deployment "fn" is not JSON'],
])('the annotation %s is refused', (text, message) => {
  const { objects, one } = synth((chart) => fn(chart));
  one('Deployment').metadata.annotations['cdk8s-fn/topology'] = text;
  expect(() => readTopology(objects)).toThrow(message);
});
