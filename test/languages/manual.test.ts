import { firstAppOf } from '../docs/first-app';
import { needsGo, programOf, sampleProject } from '../docs/sample-project';
import { start } from '../local/support';
import { fileNameOf, samplesOf } from '../support/markdown';
import { attempt } from '../support/run';

jest.setTimeout(240_000);

test('every sample in Go is run below', () => {
  const names = samplesOf('go').map(({ code }) => fileNameOf(code));
  expect(names).toEqual(['functions/shout/main.go', 'functions/greet/greet.go']);
});

test('the constructs that need Go synthesize with no warning', async () => {
  const samples = samplesOf('ts').filter(needsGo);
  const cwd = sampleProject({ 'go.ts': programOf(samples) });
  expect(await attempt(process.execPath, ['--import', 'tsx', 'go.ts'], { cwd })).toEqual({
    status: 0,
    stdout: samples.map(({ page }) => `${page}\n`).join(''),
    stderr: '',
  });
});

test('the handler of docs/languages.md greets', async () => {
  const app = await start(firstAppOf('docs/languages.md'));
  expect((await app.request('/function/greet?name=Ann')).body).toBe('Hello, Ann!');
});

test("the job of docs/buckets.md processes a bucket's file", async () => {
  const app = await start(firstAppOf('docs/buckets.md'));
  await app.putObject('uploads', 'in/a.txt', 'hello');
  expect(String((await app.objects('uploads'))['out/a.txt'])).toBe('HELLO');
});
