import { importFiles } from './support';

const functionWith = (replicas: number) =>
  JSON.stringify({
    apiVersion: 'kubeless.io/v1beta1',
    kind: 'Function',
    metadata: { name: 'fn' },
    spec: {
      runtime: 'nodejs14',
      handler: 'main.handler',
      function: 'exports.handler = () => 1;',
      deployment: {
        spec: {
          replicas,
          template: {
            spec: {
              containers: [{ volumeMounts: [{ name: 'data', mountPath: '/data' }] }],
              volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }],
            },
          },
        },
      },
    },
  });

test.each([
  [3, 1],
  [1, 0],
])('a function of %i pods on an existing claim runs one, with %i reports of that', async (replicas, reports) => {
  const imported = await importFiles({ 'function.yaml': functionWith(replicas) });
  expect(imported.synth().one('Deployment').spec.replicas).toBe(1);
  expect(imported.notes.filter((note) => /"data" may be ReadWriteOnce.*`shared: true`/.test(note))).toHaveLength(
    reports,
  );
});
