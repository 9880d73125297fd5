import { toMarkdown } from '../../src/cli/markdown-plan';
import { Change, formatPlan, Plan } from '../../src/runner';

const object = (name: string) => ({ apiVersion: 'v1', kind: 'ConfigMap', namespace: 'shop', name });
const change = (action: Change['action'], name: string, fields: Change['fields']): Change => ({
  action,
  object: object(name),
  fields,
  files: [],
  notes: [],
});
const markdownOf = (changes: Change[], rest: Partial<Plan> = {}) => {
  const summary = { create: 0, update: 0, replace: 0, delete: 0, unchanged: 1 };
  changes.forEach(({ action }) => summary[action]++);
  const release = { name: 'shop', namespace: 'shop' };
  return toMarkdown(
    {
      release,
      context: 'prod',
      server: '',
      hasChanges: changes.length > 0,
      summary,
      changes,
      kept: [],
      refusals: [],
      ...rest,
    },
    formatPlan,
  );
};

test('a plan is a heading, its summary, its refusals and a diff whose marks come first', () => {
  const changes = [
    change('update', 'a', [
      { path: 'data.x', before: '1', after: '2' },
      { path: 'data.y', after: '3' },
    ]),
  ];
  expect(markdownOf(changes, { refusals: [{ option: 'adopt', message: 'It is not ours.' }] }).split('\n\n')).toEqual([
    '### `shop` in `shop` on `prod`',
    'Plan: 1 to update, 1 unchanged.',
    '**An apply would refuse this:**',
    '```text\nIt is not ours.\n```',
    '```diff\n! update ConfigMap shop/a\n!     data.x: "1" -> "2"\n+     data.y: "3"\n```',
  ]);
  expect(markdownOf([])).toBe('### `shop` in `shop` on `prod`\n\nNo changes: 1 object is up to date.');
});

test('no value can close its code marks', () => {
  const markdown = markdownOf([change('update', 'a', [{ path: 'data.x', after: 'a\n````\n@everyone' }])], {
    context: '`x`\n# y',
  });
  expect(markdown).toMatch(/^### `shop` in `shop` on `` `x` # y ``\n[^]*\n`{5}diff\n[^]*@everyone\n`{5}$/);
});

test.each([
  ['create', /\+ create ConfigMap shop\/n999\n```$/],
  ['update', /```\n\n\d+ more lines do not fit/],
] as const)('a large plan to %s fits a comment', (action, ending) => {
  const changes = Array.from({ length: 1000 }, (_, n) =>
    change(action, `n${n}`, [{ path: 'data.x', after: 'x'.repeat(300) }]),
  );
  expect(markdownOf(changes).length).toBeLessThan(65_536);
  expect(markdownOf(changes)).toMatch(ending);
});
