import * as kplus from 'cdk8s-plus-27';
import { Scaling, Source, Trigger } from '../../../src';
import { deleteSecret, setSecret, status } from '../../../src/runner';
import { configMap, cronJob, deployment, secret } from '../../runner/support/objects';
import { failureOf } from '../../runner/support/sandbox';
import { fn, job, synth } from '../../support/synth';
import { box, proxy } from '../support/world';

const waiting = { wait: true, timeoutMs: 20_000 };
const env = (valueFrom: object) => ({ container: { env: [{ name: 'A', valueFrom }] } });

test('a scheduled job that lacks a Secret or its key fails the apply, and shows in the status', async () => {
  const { namespace } = box;
  const { objects } = synth(
    (chart) => {
      const reference = { secret: kplus.Secret.fromSecretName(chart, 'database', 'database'), key: 'password' };
      const target = job(chart, 'backup', { env: { PASSWORD: kplus.EnvValue.fromSecretValue(reference) } });
      new Trigger(chart, 'nightly', { source: Source.schedule('@daily'), target });
    },
    { namespace },
  );
  const fix = `Run "cdk8s-fn secret set database password -n ${namespace}".`;
  const set = (key: string) => setSecret(box.cluster, { namespace, name: 'database', values: { [key]: 'value' } });

  expect((await failureOf(box.apply(objects, waiting))).message).toContain(
    `CronJob ${namespace}/nightly cannot start a pod, because the Secret "database" does not exist. ${fix}`,
  );
  await set('user');
  expect((await failureOf(box.apply(objects, waiting))).message).toContain(`has no key "password". ${fix}`);
  await set('password');
  await box.apply(objects, waiting);
  expect((await status(box.cluster, { namespace })).ready).toBe(true);

  await deleteSecret(box.cluster, { namespace, name: 'database', key: 'password', force: true });
  const unready = { ready: false, problems: [expect.stringContaining(fix)] };
  expect(await status(box.cluster, { namespace })).toMatchObject({
    ready: false,
    functions: [unready],
    triggers: [unready],
  });
  expect((await failureOf(box.apply(objects, waiting))).message).toContain(fix);
});

test.each<[string, object, RegExp]>([
  ['a whole Secret', { container: { envFrom: [{ secretRef: { name: 'all' } }] } }, /secret set all KEY/],
  ['a ConfigMap', env({ configMapKeyRef: { name: 'settings', key: 'b' } }), /ConfigMap "settings" has no key "b"/],
  [
    'a mounted file',
    { pod: { volumes: [{ name: 'v', secret: { secretName: 'tls', items: [{ key: 'crt', path: 'crt' }] } }] } },
    /secret set tls crt/,
  ],
])('%s counts too', async (_, options, message) => {
  const objects = [configMap('settings', { a: '1' }), cronJob('nightly', options)];
  expect((await failureOf(box.apply(objects, waiting))).message).toMatch(message);
});

test('a Deployment with no pods is checked, and what is optional is not', async () => {
  const idle = (optional: boolean) => {
    const object: any = deployment('idle', env({ secretKeyRef: { name: 'none', key: 'a', optional } }));
    return { ...object, spec: { ...object.spec, replicas: 0 } };
  };
  const applied = box.apply([idle(true)], waiting);
  await box.setStatus(idle(true), { observedGeneration: 1 });
  await applied;
  await box.setStatus(idle(true), { observedGeneration: 9 });
  const failure = await failureOf(box.apply([idle(false)], { ...waiting, rollback: false }));
  expect(failure.message).toMatch(/Deployment \S+ cannot start a pod, because the Secret "none"/);
});

test('a Secret that a job names is not pruned', async () => {
  const nightly = cronJob('nightly', env({ secretKeyRef: { name: 'token', key: 'a' } }));
  await box.apply([secret('token', { a: '1' }), nightly], waiting);
  expect((await failureOf(box.apply([nightly], waiting))).message).toContain('the Secret "token" does not exist');
  expect(await box.get(secret('token', {}))).toBeDefined();
});

test('a status sees in one request that sleeping functions have their code, and which has lost it', async () => {
  const { namespace } = box;
  const { objects } = synth((chart) => ['a', 'b', 'c'].map((id) => fn(chart, id, { scaling: Scaling.fixed(0) })), {
    namespace,
  });
  await box.apply(objects);
  const code = objects.find(({ metadata }) => metadata.name.startsWith('b-code'))!;
  await box.delete(code);

  proxy.exchanges = [];
  const { functions } = await status(proxy.cluster, { namespace });
  const lacking = functions.filter(({ problems }) =>
    problems.join().includes(`"${code.metadata.name}" does not exist`),
  );
  expect(lacking.map(({ name }) => name)).toEqual(['b']);
  expect(proxy.exchanges.flatMap(({ url }) => /configmaps\/([^?]+)/.exec(url)?.[1] ?? [])).toEqual([
    code.metadata.name,
  ]);
});
