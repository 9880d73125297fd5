import { join } from 'node:path';
import { codeBlocks } from '../../support/markdown';
import { projectWith } from '../../support/project';
import { attempt, ROOT } from '../../support/run';
import { KUBECONFIG } from '../support/api-server';

function project(env: Record<string, string> = {}) {
  const cwd = projectWith({
    'package.json': '{"name":"shop"}',
    'cdk8s.yaml': 'app: node --import tsx main.ts',
    'main.ts': codeBlocks('docs/ci.md', 'ts')[0],
    'functions/prices.ts': 'export const handler = () => 1;',
  });
  return (line: string) =>
    attempt(process.execPath, [join(ROOT, 'dist/cli/main.js'), ...line.split(' ')], {
      cwd,
      env: { KUBECONFIG, ...env },
    });
}

test('the commands of docs/ci.md keep staging and production apart', async () => {
  const cli = project();
  const [diff, apply] = codeBlocks('docs/ci.md', 'yaml').map((workflow) =>
    /npx cdk8s-fn ([^>\n]+)/.exec(workflow)![1].trim(),
  );

  for (const stage of ['staging', 'production']) {
    const line = apply.replaceAll('${{ matrix.stage }}', stage);
    expect(await cli(`${line} --create-namespace --no-wait`)).toMatchObject({ status: 0 });
  }
  expect(await cli('destroy -n shop-production --yes --no-wait')).toMatchObject({ status: 0 });
  expect(await cli(diff)).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^### `shop` in `shop-staging` on .*\n\nNo changes: \d+ objects/),
  });
});

test('the commands of docs/ci.md make a preview, and remove it with its namespace', async () => {
  const cli = project({ PREVIEW: 'pr-7' });
  const [apply, destroy] = codeBlocks('docs/ci.md', 'sh')
    .filter((script) => script.includes('$PREVIEW'))
    .map((script) => script.trim().replace('npx cdk8s-fn ', '').replaceAll('$PREVIEW', 'pr-7'));

  expect(await cli(`${apply} --no-wait`)).toMatchObject({ status: 0 });
  const { status, stdout } = await cli(`${destroy} --no-wait -o json`);
  expect(status).toBe(0);
  expect(JSON.parse(stdout).plan.changes).toContainEqual(
    expect.objectContaining({
      action: 'delete',
      object: expect.objectContaining({ kind: 'Namespace', name: 'shop-pr-7' }),
    }),
  );
});
