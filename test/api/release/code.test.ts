import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Code } from '../../../src';
import { isListing } from '../../../src/kube/manifests/side-files';
import { filesOf } from '../../../src/release/plan/display/code-changes';
import { formatPlan, Manifest } from '../../../src/runner';
import { synthTo } from '../../images/support/app';
import { configMap } from '../../runner/support/objects';
import { fn, folderWith } from '../../support/synth';
import { box } from '../support/world';

const sourcesOf = (rate: number, comment = 'The rate.') => ({
  'config.json': '{ "base": 1, "dbPassword": "hunter2" }',
  'rate.ts': `// ${comment}\nexport const rate: number = ${rate};\n`,
  'index.ts':
    "import { base } from './config.json';\nimport { rate } from './rate';\nexport const handler = () => base + rate;\n",
});

async function version(rate: number, comment?: string) {
  const folder = folderWith({ 'cdk8s.yaml': '', ...sourcesOf(rate, comment) });
  const code = Code.fromAsset(join(folder, 'index.ts'));
  return (await synthTo({}, (chart) => ['a', 'b'].map((name) => fn(chart, name, { code })))).manifests;
}

const apply = async (manifests: Promise<Manifest[]>) => box.apply([], { manifests: await manifests });
const diff = async (manifests: Promise<Manifest[]>) => box.diff([], { manifests: await manifests });
const textOfConfigMaps = async () =>
  JSON.stringify((await box.list(configMap('any'))).map((live) => [...filesOf(live)]));

const edit = (from: number, to: number) => `Code:
    ~ rate.ts  # in a, b
        @@ -1,2 +1,2 @@
         // The rate.
        -export const rate: number = ${from};
        +export const rate: number = ${to};

`;

test("diff, apply and rollback show the user's file once, and the JSON still has each ConfigMap's files", async () => {
  const { plan: first } = await apply(version(1));
  expect(formatPlan(first)).toMatch(/\n {4}\+ index.ts {2}# in a, b\n/);
  expect(JSON.stringify(first)).not.toContain('hunter2');
  expect(await textOfConfigMaps()).not.toMatch(/hunter2|The rate/);
  expect(formatPlan(first, { brief: true })).not.toContain('index.ts');
  expect(await diff(version(1))).not.toHaveProperty('code');

  const plan = await diff(version(2));
  expect(formatPlan(plan)).toContain(edit(1, 2));
  expect(formatPlan(plan)).not.toContain('bundle.cjs');
  expect(plan.code).toMatchObject([
    { function: 'a', namespace: box.namespace, isNew: false, files: [{ path: 'rate.ts', action: 'update' }] },
    { function: 'b' },
  ]);
  expect(plan.changes.find(({ object }) => object.name.startsWith('a-code-'))!.files).toContainEqual({
    path: 'bundle.cjs',
    action: 'update',
    patch: expect.stringContaining('+var rate = 2;'),
  });

  expect(formatPlan((await apply(version(2))).plan, { brief: true })).toContain(edit(1, 2));
  expect(formatPlan((await box.rollback()).plan, { brief: true })).toContain(edit(2, 1));

  const comment = await diff(version(1, 'The tax.'));
  const changed = comment.changes.filter(({ action }) => action !== 'unchanged');
  expect(changed.map(({ action, object }) => `${action} ${object.name.replace(/-\w+$/, '')}`).sort()).toEqual([
    'create a-sources',
    'create b-sources',
    'delete a-sources',
    'delete b-sources',
  ]);
});

test('the record keeps the text through an apply of bare manifests, and a plan can do without it', async () => {
  const bare = async (rate: number) => (await version(rate)).map(({ object }) => ({ object }));
  await apply(version(1));
  await apply(bare(1).then((manifests) => [...manifests, { object: configMap('more') }]));
  expect(formatPlan(await diff(version(2)))).toContain(edit(1, 2));
  expect(formatPlan(await diff(bare(2)))).toContain('~ rate.ts (lines not shown)  # in a, b');
});

test('listings with text, in the record of an earlier release, are pruned, never printed and never written again', async () => {
  const archive = Object.fromEntries(Object.entries(sourcesOf(1)).map(([path, text]) => [path, { text }]));
  const binaryData = { 'cdk8s-fn-code.json.gz': gzipSync(JSON.stringify(archive)).toString('base64') };
  const earlier = (await version(1)).map(({ object }) => {
    const metadata = { ...object.metadata, name: object.metadata.name.replace(/\w+$/, '0123456789') };
    return isListing(object) ? { ...object, metadata, binaryData } : object;
  });
  await box.apply(earlier);
  expect(await textOfConfigMaps()).toContain('hunter2');

  for (const operate of [() => apply(version(2)), () => box.rollback()]) {
    const { plan } = await operate();
    expect(plan.code![0].files.map(({ path }) => path)).toEqual(['config.json', 'rate.ts']);
    expect(JSON.stringify(plan)).not.toContain('hunter2');
    expect(await textOfConfigMaps()).not.toMatch(/hunter2|The rate/);
  }
  expect(await textOfConfigMaps()).toContain('var rate = 1');
});
