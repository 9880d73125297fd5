import { Yaml } from 'cdk8s';
import fc from 'fast-check';
import { defineRandomApp } from './random-app';
import { createRestrictedNamespace, dryRun, kubectl } from './server';
import { Code } from '../../../src';
import { survivesYaml } from '../../../src/rules/yaml';
import { fn, folderWith, synth } from '../../support/synth';

const namespace = 'random-apps';
const apps = Array.from(
  { length: 12 },
  (_, seed) => synth((chart) => defineRandomApp(chart, seed), { namespace }).objects,
);
beforeAll(async () => {
  await createRestrictedNamespace(namespace);
  // Knative's conversion webhook does not run here. The schema of the version that is sent still applies.
  const patch = JSON.stringify([{ op: 'replace', path: '/spec/conversion', value: { strategy: 'None' } }]);
  await kubectl(['patch', 'crd', 'kafkachannels.messaging.knative.dev', '--type=json', '-p', patch]);
});

test.each(apps.map((_, seed) => seed))('the app of seed %d passes the server and the closed schemas', async (seed) => {
  await expect(dryRun(apps[seed], namespace)).resolves.toBeUndefined();
});

test('between them, the apps have every kind that the library emits', () => {
  expect([...new Set(apps.flat().map(({ kind }) => kind))].sort().join(' ')).toBe(
    'ApiServerSource Broker Channel ClusterRole ClusterRoleBinding ConfigMap CronJob Deployment DomainMapping HTTPRoute ' +
      'HorizontalPodAutoscaler Ingress JobSink KafkaSource NetworkPolicy PingSource PodDisruptionBudget Role RoleBinding ' +
      'ScaledObject Sequence Service ServiceAccount StatefulSet Subscription Trigger',
  );
});

test('any file, and any variable that synth accepts, reaches the server unchanged through YAML', async () => {
  const unit = fc.constantFrom(
    ' ',
    '\t',
    '\n',
    '\n',
    '\r',
    'a',
    '#',
    ': ',
    '- ',
    '---',
    '"',
    "'",
    '\\',
    'é',
    '😀',
    '\x1b',
    '\x85',
    '\u2028',
    '\ufeff',
  );
  const scalars = [
    'y',
    'No',
    'null',
    '~',
    '=',
    '<<',
    '0o17',
    '0x1F',
    '0X1f',
    '0_x0',
    '0b1',
    '017',
    '1_000',
    '1e3',
    '1.',
    '.5',
    '+1',
    '1:30',
    '.inf',
    '2026-01-01',
  ];
  const texts = [...scalars, ...fc.sample(fc.string({ unit, maxLength: 6 }), { seed: 6, numRuns: 1500 })];
  const groups = Array.from({ length: Math.ceil(texts.length / 45) }, (_, index) =>
    texts.slice(index * 45, (index + 1) * 45),
  );
  const named = (group: string[]) => Object.fromEntries(group.map((text, index) => [`T${index}`, text]));
  const { all } = synth(
    (chart) =>
      groups.forEach((group, index) =>
        fn(chart, `f${index}`, {
          code: Code.fromAsset(folderWith({ 'index.js': 'exports.handler = 1;', ...named(group) })),
          env: named(group.filter(survivesYaml)),
        }),
      ),
    { namespace },
  );

  const sent = groups.flatMap((_, index) => [
    all('ConfigMap').find(({ metadata }) => metadata.name.startsWith(`f${index}-code`)),
    all('Deployment')[index],
  ]);
  const { items } = JSON.parse(
    await kubectl(['apply', '--server-side', '--dry-run=server', '-o', 'json', '-f', '-'], Yaml.stringify(...sent)),
  );
  groups.forEach((group, index) => {
    const [{ data, binaryData }, deployment] = items.slice(index * 2);
    expect(
      group.map((_, file) => data[`T${file}`] ?? Buffer.from(binaryData[`T${file}`], 'base64').toString()),
    ).toEqual(group);
    const variables = deployment.spec.template.spec.containers[0].env.filter(({ name }: any) => /^T\d/.test(name));
    expect(variables.map(({ value = '' }: any) => value)).toEqual(group.filter(survivesYaml));
  });
});
