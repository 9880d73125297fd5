// The apps that the README and its first links open with, run as those pages say.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Duration } from 'cdk8s';
import { parseAllDocuments } from 'yaml';
import { firstAppOf } from './first-app';
import { start } from '../local/support';
import { codeBlocks, readmeApp } from '../support/markdown';
import { projectWith } from '../support/project';
import { run } from '../support/run';

jest.setTimeout(60_000);

async function readmeObjects(edit: (main: string) => string): Promise<any[]> {
  const files = readmeApp();
  const cwd = projectWith({ ...files, 'main.ts': edit(files['main.ts']) });
  await run(process.execPath, ['--import', 'tsx', 'main.ts'], { cwd });
  return parseAllDocuments(readFileSync(join(cwd, 'dist/shop.k8s.yaml'), 'utf8')).map((document) => document.toJS());
}

async function expectAnInvoice(objects: object[]): Promise<void> {
  const { logs } = await (await start(objects)).request('http://shop.example.com/', { body: { sku: 'tea' } });
  expect(JSON.stringify(logs)).toMatch(/Invoiced.*tea/);
}

test("the README's app needs no add-on, and invoices an order", async () => {
  const objects = await readmeObjects((main) => main);
  expect(
    objects.filter(({ apiVersion }) => !/^(v1|apps|autoscaling|policy|[a-z.]+\.k8s\.io)\b/.test(apiVersion)),
  ).toEqual([]);
  await expectAnInvoice(objects);
});

test("the README's one line makes the same app Knative's", async () => {
  const [before, after] = codeBlocks('README.md', 'diff')[0].match(/(?<=^[-+]).+/gm)!;
  const objects = await readmeObjects((main) => main.replace(before, after));
  const kinds = objects.map(({ apiVersion, kind }) => `${apiVersion} ${kind}`);
  expect(kinds).toEqual(
    expect.arrayContaining(['messaging.knative.dev/v1 Channel', 'messaging.knative.dev/v1 Subscription']),
  );
  expect(objects.map(({ metadata }) => metadata.name).filter((name) => name.includes('events'))).toEqual([]);
  await expectAnInvoice(objects);
});

test('the Lambda of docs/from-aws.md gets the messages of a group in order', async () => {
  const app = await start(firstAppOf('docs/from-aws.md'));
  const { logs } = await app.send(
    'ledger',
    [1, 2].map((data) => ({ type: 'entry', subject: 'ann', data })),
  );
  expect(JSON.stringify(logs)).toMatch(/Booked ann 1.*Booked ann 2/);
});

test('the workflow of docs/workflows.md waits for its approval, and refunds without one', async () => {
  const app = await start(firstAppOf('docs/workflows.md'), { clock: 'manual' });
  const review = app.workflow('review');
  for (const id of ['approved', 'ignored']) await review.start({ id, data: { cents: 450 } });
  await review.signal('approved', 'approval', { by: 'finance' });
  await app.advance(Duration.days(3));
  expect(await review.get('approved')).toMatchObject({ status: 'succeeded', result: { approval: { by: 'finance' } } });
  expect(await review.get('ignored')).toMatchObject({ status: 'failed', steps: { 'undo:charge': 'succeeded' } });
});
