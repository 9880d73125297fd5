import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import ts from 'typescript';
import { ROOT } from '../support/run';
import { NODE } from './support/pod';
import { readSamples, testBatchSamples, testSamples } from './support/samples';

const samples = readSamples('ts');

testSamples(samples, (source) => {
  const code = ts.transpile(source, { module: ts.ModuleKind.ES2022, target: ts.ScriptTarget.ES2022 });
  return { ...NODE, entry: 'index.mjs', code: { 'index.mjs': code } };
});
testBatchSamples('js', (code) => ({ ...NODE, entry: 'index.mjs', code: { 'index.mjs': code } }));

test.each([
  ['the DOM library', { lib: ['lib.es2022.d.ts', 'lib.dom.d.ts'], types: [] }],
  ['@types/node', { lib: ['lib.es2022.d.ts'], types: ['node'] }],
])('the samples compile with only %s, and a misuse does not', (_name, libraries) => {
  const folder = mkdtempSync(join(tmpdir(), 'samples-'));
  const misuse = samples.sweep.replace('event.data.tables', 'event.http.path');
  const files = Object.entries({ ...samples, misuse }).map(([name, source]) => {
    writeFileSync(join(folder, `${name}.ts`), source);
    return join(folder, `${name}.ts`);
  });
  const program = ts.createProgram(files, {
    ...libraries,
    strict: true,
    skipLibCheck: true,
    typeRoots: [join(ROOT, 'node_modules/@types')],
    paths: { 'cdk8s-fn/handler': [join(ROOT, 'src/runtime/shared/handler.ts')] },
  });
  const problems = ts
    .getPreEmitDiagnostics(program)
    .map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, '\n'));
  rmSync(folder, { recursive: true });
  expect(problems).toEqual([expect.stringContaining("Property 'http' does not exist")]);
});
