import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { importFiles, importPath, matching } from './support';
import { folderWith } from '../support/synth';

const stackOf = (functions: object) => JSON.stringify({ provider: { name: 'openfaas' }, functions });
const STACK = stackOf({ a: { image: 'a:1' } });

test('whatever its functions, topics and Secrets are called, an imported stack synthesizes', async () => {
  const name = fc
    .tuple(
      fc.constantFrom('report', 'Report', 'default', 'x'.repeat(60)),
      fc.constantFrom('', '-http', '-http-2', '-2', '_2', '-schedule', '-channel', '-secret', '-report'),
    )
    .map((parts) => parts.join(''));
  const definition = fc
    .tuple(name, name, fc.constantFrom(undefined, 'a', 'default'))
    .map(([topic, secret, namespace]) => ({
      image: 'a:1',
      namespace,
      secrets: [secret.toLowerCase().replace('_', '-')],
      annotations: { topic: `cron-function,${topic}`, schedule: '0 * * * *' },
    }));
  await fc.assert(
    fc.asyncProperty(fc.dictionary(name, definition, { minKeys: 2, maxKeys: 8 }), async (functions) => {
      const imported = await importFiles({ 'stack.yml': stackOf(functions) });
      const deployments = imported.synth().all('Deployment');
      expect(deployments.filter(({ metadata }) => metadata.labels['cdk8s-fn/function'])).toHaveLength(
        Object.keys(functions).length,
      );
    }),
    { seed: 1, numRuns: 25, examples: [[{ report: { image: 'a:1' }, 'report-http': { image: 'a:1' } } as never]] },
  );
});

test('each file of a folder that might have defined functions, and was passed over, is reported', async () => {
  const folder = folderWith({
    'stack.yml': STACK,
    'broken.yml': 'a:\n  lang: [',
    'huge.json': ' '.repeat(17 * 1024 * 1024),
    'old/serverless.yml': 'service: a\nprovider: { name: openfaas }\nfunctions: { b: {} }',
    'unrelated.yml': 'a: 1',
  });
  symlinkSync(join(folderWith({ 'stack.yml': STACK }), 'stack.yml'), join(folder, 'linked.yml'));
  expect((await importPath(folder)).notes.filter((note) => note.includes('This file was left out'))).toEqual(
    matching(
      /broken.yml.*not valid YAML/,
      /huge.json.*16 MiB/,
      /linked.yml.*no plain file/,
      /serverless.yml.*Serverless/,
    ),
  );
});

test('aliases are counted over all the documents of a file', async () => {
  const levels = [1, 2, 3, 4].map((level) => `x-${level}: &a${level} [${Array(10).fill(`*a${level - 1}`)}]`);
  const document = ['x-0: &a0 [a, a, a, a, a, a, a, a, a]', ...levels].join('\n');
  const text = `${STACK}\n---\n${Array(1000).fill(document).join('\n---\n')}`;
  await expect(importFiles({ 'stack.yml': text })).rejects.toThrow('the aliases here expand too far');
});
