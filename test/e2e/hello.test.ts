import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { call, eventually, useNamespace } from './cluster';
import { projectWith } from '../support/project';
import { ROOT } from '../support/run';

const { kubectl, cli } = useNamespace('hello');

test('examples/hello is applied, answers, is called by its schedule, is changed and is destroyed', async () => {
  const cwd = projectWith({});
  cpSync(join(ROOT, 'examples/hello'), cwd, { recursive: true });
  const answers = (message: string) =>
    eventually(async () =>
      expect((await call('hello.localhost', '/?name=you')).body).toBe(JSON.stringify({ message })),
    );

  expect(await cli(['apply', '--yes'], { cwd })).toMatchObject({ status: 0 });
  await answers('Hello, you!');
  expect(await cli(['diff'], { cwd })).toMatchObject({ status: 0 });

  const handler = join(cwd, 'functions/hello.ts');
  writeFileSync(handler, readFileSync(handler, 'utf8').replace('Hello,', 'Howdy,'));
  expect(await cli(['diff'], { cwd })).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/-.*Hello, .*\n.*\+.*Howdy, /),
  });
  expect(await cli(['apply', '--yes'], { cwd })).toMatchObject({ status: 0 });
  await answers('Howdy, you!');

  await eventually(
    async () => expect(await kubectl('logs', '-l', 'cdk8s-fn/function=hello', '--tail=-1')).toContain('"name":"clock"'),
    90,
  );

  expect(await cli(['destroy', '--yes'], { cwd })).toMatchObject({ status: 0 });
  expect(await kubectl('get', 'deployments,services,hpa,ingresses,cronjobs,jobs,secrets', '-o', 'name')).toBe('');
}, 240_000);
