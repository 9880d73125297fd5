// Every sample of every page is checked by its language. A sample whose first line names a file is that file.
// Python's are compiled in test/python/runtime/docs.test.ts, and Go's run in test/languages/manual.test.ts.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { folderOf, needsGo, programOf, sampleProject } from './sample-project';
import * as library from '../../src';
import { readEnvFile } from '../../src/cli/dev/env-file';
import { blocksOf, codeBlocks, fileNameOf, isFile, MANUAL, samplesOf } from '../support/markdown';
import { attempt, ROOT } from '../support/run';
import { errorsOf, fn, folderWith } from '../support/synth';

const CHECKED_LANGUAGES = ['ts', 'js', 'python', 'go', 'sh', 'yaml', 'json', 'properties'];
/** These are output, pictures or edits, or are read only by their own tool. Other tests run most of them. */
const OTHER_LANGUAGES = ['text', 'mermaid', 'diff', 'prisma', 'toml'];
/** Packages that only the e2e and package tiers install, and files that their tools write. */
const FOREIGN_MODULES = ['@nestjs/core', 'typeorm', '*/app.module.js', '@prisma/adapter-pg'];

const docExamples = Object.values<any>(JSON.parse(readFileSync(join(ROOT, '.jsii'), 'utf8')).types)
  .flatMap((type) => [type, ...(type.methods ?? []), ...(type.properties ?? [])])
  .flatMap(({ docs }) => (docs?.example ? { page: 'docs/languages.md', code: docs.example as string } : []));
const constructs = [...samplesOf('ts').filter(({ code }) => !isFile(code)), ...docExamples];
const synthesized = constructs.filter((sample) => !needsGo(sample));
const files = [...samplesOf('ts'), ...samplesOf('js')]
  .filter(({ code }) => isFile(code))
  .map(({ page, code }) => `${folderOf(page)}/${fileNameOf(code)}`);
const scripts = samplesOf('js').flatMap(({ code }) => (isFile(code) ? [] : code));
const isModule = (code: string): boolean => /^(import|export) /m.test(code);

const written = {
  'synthesized.ts': programOf(synthesized),
  'go.ts': programOf(constructs.filter(needsGo)),
  'foreign.d.ts': FOREIGN_MODULES.map((name) => `declare module '${name}';`).join('\n'),
  'statements.ts': `
    import { type Chart, Duration } from 'cdk8s';
    import type { Context } from 'cdk8s-fn/handler';
    import { TestApp } from 'cdk8s-fn/testing';
    declare const context: Context, chart: Chart, sku: string, remind: jest.Mock;
    ${scripts.flatMap((code) => (isModule(code) ? [] : `async () => { ${code} };`)).join('\n')}`,
  ...Object.fromEntries(scripts.filter(isModule).map((code, index) => [`module-${index}.mjs`, code])),
};
const cwd = sampleProject({
  ...written,
  'docs/frameworks/generated/prisma/client.d.ts': 'export const PrismaClient: any;',
});

test('every sample has a language that is known here, and starts in the first column', () => {
  const languages = new Set(MANUAL.flatMap((page) => blocksOf(page).map(({ language }) => language)));
  expect([...languages].sort()).toEqual([...CHECKED_LANGUAGES, ...OTHER_LANGUAGES].sort());
  const fences = (page: string): number => readFileSync(join(ROOT, page), 'utf8').split(/```|~~~/).length - 1;
  expect(MANUAL.filter((page) => fences(page) !== 2 * blocksOf(page).length)).toEqual([]);
});

test('the samples in TypeScript and JavaScript compile', async () => {
  const flags = '--noEmit --strict --allowJs --skipLibCheck --module preserve --types node,jest'.split(' ');
  const args = [require.resolve('typescript/bin/tsc'), ...flags, ...Object.keys(written), ...files];
  expect(await attempt(process.execPath, args, { cwd })).toMatchObject({ status: 0, stdout: '' });
}, 120_000);

test('the constructs synthesize with no warning', async () => {
  expect(await attempt(process.execPath, ['--import', 'tsx', 'synthesized.ts'], { cwd })).toEqual({
    status: 0,
    stdout: synthesized.map(({ page }) => `${page}\n`).join(''),
    stderr: '',
  });
}, 120_000);

test.each(files.filter((file) => file.endsWith('/main.ts')))('%s synthesizes with no warning', async (file) => {
  const options = { cwd: join(cwd, file, '..') };
  expect(await attempt(process.execPath, ['--import', 'tsx', 'main.ts'], options)).toMatchObject({
    status: 0,
    stderr: '',
  });
});

test('the sample tests pass', async () => {
  const config = JSON.stringify({ rootDir: cwd, transform: { '\\.ts$': '@swc/jest' } });
  const args = [require.resolve('jest/bin/jest'), '--config', config, '--ci=false', '--runInBand'];
  const { status, stderr } = await attempt(process.execPath, args, { cwd });
  expect([status, stderr]).toEqual([0, expect.stringMatching(/Tests: +\d+ passed/)]);
}, 120_000);

test('the shell can read every script', async () => {
  const input = samplesOf('sh').map(({ code }) => code);
  expect(await attempt('sh', ['-n'], { input: input.join('') })).toMatchObject({ status: 0, stderr: '' });
});

test('every sample of JSON, YAML or an env file can be read', () => {
  for (const { code } of samplesOf('json')) expect(JSON.parse(code)).toEqual(expect.any(Object));
  const documents = samplesOf('yaml').flatMap(({ code }) => parseAllDocuments(code));
  expect(documents.flatMap(({ errors }) => errors)).toEqual([]);
  for (const { code } of samplesOf('properties')) {
    expect(readEnvFile(join(folderWith({ env: code }), 'env')).doubts).toEqual([]);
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
