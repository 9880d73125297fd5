import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Secret } from 'cdk8s-plus-27';
import { Code, Mount, Runtime, Source, Trigger } from '../../src';
import { startDev } from '../local/dev-process';
import { start } from '../local/support';
import { projectWith } from '../support/project';
import { ROOT } from '../support/run';
import { fn, job } from '../support/synth';

test('examples/sequence runs under dev, through Node and Python', async () => {
  const dev = startDev(join(ROOT, 'examples/sequence'));
  const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{"email":"A@b.EDU"}' };
  expect(await dev.call('/', request)).toMatchObject({ status: 202 });
  await dev.prints(/\[welcome\] welcomed email=a@b.edu score=90/);
});

test('an edited Python handler is reloaded, and a syntax error leaves the last one answering', async () => {
  const handler = (body: string) => `def handler(event, context):\n    ${body}\n`;
  const cwd = projectWith({
    'cdk8s.yaml': 'app: node main.js',
    'main.js': `
      const { App, Chart } = require('cdk8s'), { Code, Function, Runtime } = require('cdk8s-fn'), app = new App();
      new Function(new Chart(app, 'app'), 'py', { code: Code.fromAsset('py'), runtime: Runtime.PYTHON_3_13 });
      app.synth();`,
    'py/handler.py': handler('return "one"'),
  });
  const dev = startDev(cwd);
  expect((await dev.call('/function/py')).text).toBe('one');
  writeFileSync(join(cwd, 'py/handler.py'), handler('return "two"'));
  await dev.prints(/Reloaded py/);
  writeFileSync(join(cwd, 'py/handler.py'), handler('return ('));
  await dev.prints(/File "handler.py", line 2[^]*SyntaxError[^]*The new py cannot start/);
  expect(dev.output()).not.toContain('fn_load.py');
  expect((await dev.call('/function/py')).text).toBe('two');
});

test('Python code finds its mounts at their own paths', async () => {
  const code = Code.fromInline(`
    import os, pathlib, shutil, tempfile
    def handler(event, context):
        with tempfile.TemporaryDirectory(dir="/cdk8s-fn-scratch") as folder:
            copy = pathlib.Path(shutil.copy("/secrets/api/key", folder))
            found = [open("/secrets/api/key").read(), copy.read_text(), os.path.isdir("/secrets/api")]
        return [*found, [path.name for path in pathlib.Path("/secrets/api").iterdir()], os.listdir("/cdk8s-fn-scratch")]`);
  const app = await start(
    (chart) => {
      const secret = Mount.secret(Secret.fromSecretName(chart, 'api', 'api'));
      fn(chart, 'py', {
        code,
        runtime: Runtime.PYTHON_3_13,
        mounts: { '/secrets/api': secret, '/cdk8s-fn-scratch': Mount.emptyDir() },
      });
    },
    { secrets: { key: 'private' } },
  );
  expect((await app.request('/function/py')).body).toEqual(['private', 'private', true, ['key'], []]);
});

test('a Python job gets its event', async () => {
  const app = await start((chart) => {
    const code = Code.fromInline('def handler(event, context):\n    print(event.data["day"])');
    const target = job(chart, 'report', { code, runtime: Runtime.PYTHON_3_13 });
    new Trigger(chart, 'nightly', { source: Source.schedule('@daily', { payload: { day: 'today' } }), target });
  });
  expect(await app.fire('nightly')).toMatchObject({
    deliveries: [{ succeeded: true }],
    logs: [{ message: 'today' }, {}],
  });
});
