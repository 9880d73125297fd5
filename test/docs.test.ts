import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as library from '../src';
import { brokenLinks, codeBlocks, filesOf, readmeApp } from './support/markdown';
import { projectWith } from './support/project';
import { RECIPES } from './support/recipes';
import { attempt, EXAMPLES, ROOT, run } from './support/run';
import { errorsOf, fn } from './support/synth';

const PAGES = [
  'README.md',
  'CHANGELOG.md',
  'CONTRIBUTING.md',
  'examples/README.md',
  'examples/shop/README.md',
  ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`),
];
// The samples of handlers.md and runner.md are tested with the runtimes and the runner.
// Those of proxies.md are only type-checked here, and run with the triggers.
const CONSTRUCT_PAGES = [
  'functions',
  'network',
  'credentials',
  'code',
  'images',
  'scaling',
  'scale-to-zero',
  'triggers',
  'buckets',
  'http',
  'events',
  'durable-events',
  'order-and-batches',
  'synth',
  'troubleshooting',
  'clusters',
  'web-apps',
  'auth',
  'tracing',
  'monitoring',
  'rollout-jobs',
  'recording',
  'handler-styles',
  'workflows',
  'languages',
  'from-aws',
];
const DOC_COMMENTS = Object.values<any>(JSON.parse(readFileSync(join(ROOT, '.jsii'), 'utf8')).types)
  .flatMap((type) => [type, ...(type.methods ?? []), ...(type.properties ?? [])])
  .flatMap(({ docs }) => docs ?? []);
const samples = [
  ...CONSTRUCT_PAGES.flatMap((page) => codeBlocks(`docs/${page}.md`, 'ts')).filter(
    (sample) => !sample.startsWith('// functions/'),
  ),
  ...DOC_COMMENTS.flatMap(({ example }) => example ?? []),
];

/** This tier has no Go, so those samples are only type-checked. test/languages/go.test.ts runs the manual's. */
const needsGo = (sample: string) => sample.includes('Runtime.GO');

const PROGRAM = `
  import { ApiObject, App, Chart, Duration, JsonPatch, Size } from 'cdk8s';
  import * as kplus from 'cdk8s-plus-27';
  import { type ISource, ${Object.keys(library).join(', ')} } from 'cdk8s-fn';
  ${samples
    .map(
      (sample) => `${needsGo(sample) ? 'void function ()' : ''} {
        const app = new App();
        Cluster.configure(app, { eventing: Eventing.jetStream() });
        const chart = new Chart(app, 'shop', { namespace: 'shop' });
        const [code, runtime] = [Code.fromInline('exports.handler = () => 1;'), Runtime.NODE_24];
        const [checkout, invoice] = ['checkout', 'invoice'].map((id) => new Function(chart, id, { code, runtime }));
        const orders = Channel.fromName(chart, 'orders', 'orders', { kind: 'InMemoryChannel' }) as Channel;
        ${sample}
        app.synthYaml();
        console.log('synthesized');
      };`,
    )
    .join('\n')}
  ${Object.values(RECIPES)
    .map((recipe) => `(app: App, code: Code, runtime: Runtime) => { ${recipe} };`)
    .join('\n')}`;

const NAMED_FILES = { ...readmeApp(), ...filesOf('docs/tutorial.md'), ...filesOf('docs/workflows.md') };

const cwd = projectWith({
  ...NAMED_FILES,
  'samples.ts': PROGRAM,
  'stages.ts': codeBlocks('docs/ci.md', 'ts')[0],
  'orders.test.ts': codeBlocks('docs/testing.md', 'ts')[0].replace('./chart', join(ROOT, 'examples/orders/chart')),
  'functions/api/app.js': codeBlocks('docs/web-apps.md', 'js')[0],
  'functions/users/index.mjs': codeBlocks('docs/from-aws.md', 'js')[0],
  'functions/rates/rates.jar': 'PK',
  'functions/prices.ts': 'export const handler = () => 1;',
  'functions/resize.ts': 'export { default as handler } from "sharp";',
  'functions/thumbnail/index.ts': 'export { default as handler } from "sharp";',
  'functions/pdf/index.ts': 'export { default as handler } from "pdfkit";',
  'functions/legacy/index.js': 'exports.handler = require("pdfkit");',
  'functions/legacy/package.json': '{ "dependencies": { "pdfkit": "1" } }',
  'functions/thumbnail/node_modules/sharp/index.js': '',
  'functions/thumbnail/node_modules/sharp/binding.gyp': '',
  'functions/package-lock.json': JSON.stringify({
    packages: { 'node_modules/sharp': { version: '1.0.0' }, 'node_modules/pdfkit': { version: '1.0.0' } },
  }),
  'functions/pages/src/render.ts': 'export const render = () => 1;',
});

test('the samples type-check', async () => {
  const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'node16', '--types', 'node,jest'];
  const files = ['samples.ts', 'stages.ts', 'orders.test.ts', ...Object.keys(NAMED_FILES)];
  const result = await attempt(process.execPath, [require.resolve('typescript/bin/tsc'), ...flags, ...files], { cwd });
  expect(result).toMatchObject({ status: 0, stdout: '' });
});

test('the samples synthesize with no warning', async () => {
  expect(samples.length).toBeGreaterThan(CONSTRUCT_PAGES.length);
  expect(await attempt(process.execPath, ['--import', 'tsx', 'samples.ts'], { cwd })).toEqual({
    status: 0,
    stdout: 'synthesized\n'.repeat(samples.filter((sample) => !needsGo(sample)).length),
    stderr: '',
  });
});

test('each @see of a doc comment is a page', () => {
  const pages = DOC_COMMENTS.flatMap(({ see }) => see?.replace(/^ *\/|#.*/g, '') ?? []).filter(
    (see) => !/^https:/.test(see),
  );
  expect(pages.length).toBeGreaterThan(0);
  expect(pages.filter((page) => !PAGES.includes(page))).toEqual([]);
});

test('the stages synthesize to the file that is named', async () => {
  expect(await attempt(process.execPath, ['--import', 'tsx', 'stages.ts'], { cwd })).toMatchObject({
    status: 0,
    stderr: '',
  });
  expect(readFileSync(join(cwd, 'dist/production.k8s.yaml'), 'utf8')).toContain('namespace: shop-production');
});

test('the sample tests pass', async () => {
  const config = JSON.stringify({ rootDir: cwd, transform: { '\\.ts$': '@swc/jest' } });
  const args = [require.resolve('jest/bin/jest'), '--config', config, '--ci=false', '--runInBand'];
  const { status, stderr } = await attempt(process.execPath, args, { cwd });
  expect([status, stderr]).toEqual([0, expect.stringMatching(/Tests: +3 passed/)]);
});

test('every command that is shown has the flags that it is shown with', async () => {
  const blocks = PAGES.flatMap((page) => [...codeBlocks(page, 'sh'), ...codeBlocks(page, 'yaml')]);
  const calls = [
    ...blocks.join('').matchAll(/\bcdk8s-fn ((?:secret|dead-letters|queues|runs) [a-z]+|[a-z]+)([^#|>\n]*)/g),
  ];
  expect(calls.length).toBeGreaterThan(10);
  for (const command of new Set(calls.map(([, name]) => name))) {
    const help = await run(process.execPath, [join(ROOT, 'dist/cli/main.js'), ...command.split(' '), '--help']);
    const shown = calls
      .filter(([, name]) => name === command)
      .flatMap(([, , rest]) => rest.match(/(?<= )--?[a-z][a-z-]*/gi) ?? []);
    expect(help.split(/[\s,]+/)).toEqual(expect.arrayContaining([...command.split(' '), ...shown]));
  }
});

test('the errors shown are the real ones', () => {
  const errors = errorsOf((chart) => {
    const target = fn(chart, 'checkout', { scaling: library.Scaling.autoscaled({ min: 5, max: 2 }) });
    new library.Trigger(chart, 'nightly', { source: library.Source.schedule('0 0 30 2 *'), target });
  });
  const [shown] = codeBlocks('docs/synth.md', 'text');
  expect(shown.replaceAll('[shop/', '[app/').trimEnd().split('\n  ').slice(1)).toEqual(errors);
});

test('every link leads to a file, and to a heading in it', () => {
  expect(brokenLinks(ROOT, PAGES)).toEqual([]);
});

test("the README lists every page, and the examples' README every example", () => {
  const unlisted = (index: string, paths: string[]) =>
    paths.filter((path) => !readFileSync(join(ROOT, index), 'utf8').includes(`](${path}`));
  expect(
    unlisted(
      'README.md',
      PAGES.filter((page) => page.split('/').length === 2),
    ),
  ).toEqual([]);
  expect(unlisted('examples/README.md', EXAMPLES)).toEqual([]);
});
