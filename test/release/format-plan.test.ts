import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { Change, Plan, formatPlan } from '../../src/runner';
import { ROOT } from '../runner/support/cli';

function change(action: Change['action'], kind: string, name: string, more: Partial<Change> = {}): Change {
  return {
    action,
    object: { apiVersion: 'v1', kind, namespace: 'shop', name },
    fields: [],
    files: [],
    notes: [],
    ...more,
  };
}

function planOf(changes: Change[], kept: Plan['kept'] = []): Plan {
  const summary = { create: 0, update: 0, replace: 0, delete: 0, unchanged: 0 };
  changes.forEach(({ action }) => summary[action]++);
  return {
    release: { name: 'shop', namespace: 'shop' },
    context: '',
    server: '',
    hasChanges: true,
    summary,
    changes,
    kept,
    refusals: [],
  };
}

test('the plan in the manual is what is printed', () => {
  const patch = [
    '@@ -12,3 +12,3 @@',
    ' export function taxOf(price: Money): number {',
    '-  return price.cents * 0.19;',
    '+  return price.cents * 0.21;',
    ' }',
  ].join('\n');
  const configMaps = ['api-code-7c1e', 'api-sources-90fd'].map((name) => change('create', 'ConfigMap', name));
  const code: Plan['code'] = [
    {
      function: 'api',
      isNew: false,
      files: [{ path: 'lib/money.ts', action: 'update', patch }],
      packages: [{ name: 'zod', action: 'create', after: '4.1.5' }],
      configMaps: configMaps.map(({ object }) => object),
      notes: [],
    },
  ];
  const plan = planOf(
    [
      ...configMaps,
      change('update', 'Secret', 'database', {
        fields: [{ path: 'data.password', before: '(hidden)', after: '(hidden)' }],
      }),
      change('update', 'Deployment', 'api', {
        fields: [
          {
            path: 'spec.template.spec.volumes[name=code].configMap.name',
            before: 'api-code-52ab',
            after: 'api-code-7c1e',
          },
          { path: 'spec.minReadySeconds', before: 30, after: 5, editedBy: 'kubectl-edit' },
        ],
      }),
      change('delete', 'ConfigMap', 'api-sources-3be4'),
      change('delete', 'CronJob', 'nightly'),
      change('unchanged', 'Service', 'api'),
    ],
    [
      {
        object: change('delete', 'ConfigMap', 'api-code-52ab').object,
        reason: 'ReplicaSet shop/api-6d4f may still need it',
      },
    ],
  );
  expect(readFileSync(join(ROOT, 'docs/releases.md'), 'utf8')).toContain(
    `\`\`\`text\n${formatPlan({ ...plan, code })}\n\`\`\``,
  );
});

test('that many objects cannot be validated yet is said once, and any other note beside its object', () => {
  const [inNewNamespace, ofNewKind] = ['its namespace exists', 'its CRD is applied'].map(
    (cure) => `The server cannot validate it until ${cure}.`,
  );
  const plan = planOf([
    ...[...'abcd'].map((name) => change('create', 'Service', name, { notes: [inNewNamespace, 'Mind this.'] })),
    change('create', 'Widget', 'e', { notes: [ofNewKind] }),
  ]);
  expect(formatPlan(plan).split('\n').slice(0, -2)).toEqual([
    ...[...'abcd'].flatMap((name) => [`+ create Service shop/${name}`, '    # Mind this.']),
    '+ create Widget shop/e',
    `    # ${ofNewKind}`,
    '# The server cannot validate 4 of these objects yet. Each waits until its namespace exists.',
  ]);
});

test('text of several lines is shown as a line diff, and a new subtree as YAML', () => {
  const fields = [
    { path: 'data.conf', before: 'a\nb\n', after: 'a\nc\n' },
    { path: 'spec', after: { ports: [80] } },
  ];
  expect(
    formatPlan(planOf([change('update', 'ConfigMap', 'one', { fields })]))
      .split('\n')
      .slice(1, -2)
      .map((line) => line.trim()),
  ).toEqual(['~ data.conf:', '@@ -1,2 +1,2 @@', 'a', '-b', '+c', '+ spec:', '+   ports:', '+     - 80']);
});

test('a change far along a long value is still shown', () => {
  const [before, after] = ['old', 'new'].map((word) => `${'x'.repeat(2000)}${word}${'y'.repeat(2000)}`);
  const text = formatPlan(
    planOf([change('update', 'ConfigMap', 'one', { fields: [{ path: 'data.a', before, after }] })]),
  );
  expect(text).toMatch(/xold.*xnew/s);
  expect(text.length).toBeLessThan(1200);
});

test('a brief plan names new objects without their content', () => {
  const plan = planOf([change('create', 'ConfigMap', 'one', { fields: [{ path: 'data', after: { a: 'b' } }] })]);
  expect(formatPlan(plan, { brief: true })).toBe('+ create ConfigMap shop/one\n\nPlan: 1 to create.');
});

test('no text can control the terminal or pose as a line of the plan', () => {
  const hostile = fc.string({ unit: fc.constantFrom('\x1b', '\x9b', '\r', '\n', '\x07', '\u202e', 'a', '- delete ') });
  fc.assert(
    fc.property(hostile, (text) => {
      const details = {
        notes: [text],
        fields: [
          { path: text, before: text, after: `${text}.` },
          { path: 'a', after: text },
        ],
      };
      const output = formatPlan(
        planOf([
          change('update', 'ConfigMap', text, { ...details, files: [{ path: text, action: 'update', patch: text }] }),
        ]),
      );
      expect(output).not.toMatch(/[\x1b\x9b\r\x07\u202e]|^- delete/m);
    }),
    { seed: 1 },
  );
});
