import { Chart, Size } from 'cdk8s';
import * as kplus from 'cdk8s-plus-27';
import { Mount, Scaling } from '../../src';
import { Define, fn, refuses, synth } from '../support/synth';

const mounting =
  (mounts: (chart: Chart) => Record<string, Mount>, scaling?: Scaling): Define =>
  (chart) =>
    fn(chart, 'fn', { mounts: mounts(chart), scaling });
const imported = (chart: Chart) => kplus.PersistentVolumeClaim.fromClaimName(chart, 'claim', 'data');

function byPath(define: Define) {
  const { pod, container } = synth(define);
  return Object.fromEntries(
    container().volumeMounts.map(({ name, mountPath, ...mount }: any) => {
      const { name: _, ...volume } = pod().volumes.find((candidate: any) => candidate.name === name);
      return [mountPath, { ...mount, ...volume }];
    }),
  );
}

test('mounts Secrets, ConfigMaps and scratch space, /tmp included', () => {
  expect(
    byPath(
      mounting((chart) => ({
        '/run/db/': Mount.secret(kplus.Secret.fromSecretName(chart, 's', 'db'), { keys: ['password'] }),
        '/run-db': Mount.configMap(kplus.ConfigMap.fromConfigMapName(chart, 'c', 'settings'), { optional: true }),
        '/tmp': Mount.emptyDir({ inMemory: true, sizeLimit: Size.mebibytes(64) }),
      })),
    ),
  ).toMatchObject({
    '/run/db': { readOnly: true, secret: { secretName: 'db', items: [{ key: 'password', path: 'password' }] } },
    '/run-db': { readOnly: true, configMap: { name: 'settings', optional: true } },
    '/tmp': { emptyDir: { medium: 'Memory', sizeLimit: '64Mi' } },
  });
});

test('mounts one key as a file', () => {
  const mounts = byPath(
    mounting((chart) => ({
      '/etc/ca.pem': Mount.secret(kplus.Secret.fromSecretName(chart, 's', 'tls'), { file: 'ca.crt' }),
    })),
  );
  expect(mounts['/etc/ca.pem']).toEqual({
    readOnly: true,
    subPath: 'ca.crt',
    secret: { secretName: 'tls', items: [{ key: 'ca.crt', path: 'ca.crt' }] },
  });
});

test('a claim is writable by the user, and is one volume however often it is mounted', () => {
  const { pod } = synth(
    mounting((chart) => {
      const claim = imported(chart);
      return {
        '/in': Mount.claim(claim, { subPath: 'in', readOnly: true }),
        '/out': Mount.claim(claim, { subPath: 'out' }),
      };
    }, Scaling.fixed(1)),
  );
  expect(pod().securityContext.fsGroup).toBe(1000);
  expect(pod().volumes.flatMap(({ persistentVolumeClaim }: any) => persistentVolumeClaim ?? [])).toEqual([
    { claimName: 'data' },
  ]);
});

test('one pod with a single-node claim is stopped before its successor starts', () => {
  const { one, warnings } = synth(mounting((chart) => ({ '/data': Mount.claim(imported(chart)) }), Scaling.fixed(1)));
  expect(one('Deployment').spec.strategy).toEqual({ type: 'Recreate' });
  expect(warnings).toEqual([]);
});

describe('several pods on a claim', () => {
  const { READ_WRITE_ONCE, READ_WRITE_MANY, READ_ONLY_MANY } = kplus.PersistentVolumeAccessMode;
  const claiming = (...accessModes: kplus.PersistentVolumeAccessMode[]) =>
    mounting((chart) => ({ '/data': Mount.claim(new kplus.PersistentVolumeClaim(chart, 'claim', { accessModes })) }));
  const ONE_NODE = /Up to 10 pods mount the claim .* would never start.*Scaling.fixed\(1\).*shared: true/;

  refuses({
    'one that a single node mounts': [claiming(READ_WRITE_ONCE), ONE_NODE],
    'one that several nodes may only read': [claiming(READ_WRITE_ONCE, READ_ONLY_MANY), ONE_NODE],
    'an imported one': [mounting((chart) => ({ '/data': Mount.claim(imported(chart)) })), ONE_NODE],
  });

  test.each([
    ['is ReadWriteMany', claiming(READ_WRITE_MANY)],
    ['is said to be shared', mounting((chart) => ({ '/data': Mount.claim(imported(chart), { shared: true }) }))],
  ])('roll out side by side if it %s', (_, define) => {
    expect(synth(define).one('Deployment').spec.strategy.type).toBe('RollingUpdate');
  });
});

refuses({
  'a relative path': [mounting(() => ({ data: Mount.emptyDir() })), /must be absolute/],
  'a path over the code': [
    mounting(() => ({ '/var/cdk8s-fn/code/x': Mount.emptyDir() })),
    /leave .* \/var\/cdk8s-fn alone/,
  ],
  'one path twice': [mounting(() => ({ '/a': Mount.emptyDir(), '/a/': Mount.emptyDir() })), /"\/a" twice/],
  'a ConfigMap for a Secret': [
    mounting((chart) => ({ '/a': Mount.secret(new kplus.ConfigMap(chart, 'c') as any) })),
    /must be one of the secrets/,
  ],
  'a Secret by name': [mounting(() => ({ '/a': Mount.secret('db' as any) })), /Secret.fromSecretName/],
  'a subPath that leaves': [
    mounting((chart) => ({ '/a': Mount.claim(imported(chart), { subPath: 'a/../..', shared: true }) })),
    /relative path with no ".."/,
  ],
});
