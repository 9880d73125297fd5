import { startDev } from '../local/dev-process';
import { projectWith } from '../support/project';

test('under dev, Python invokes Node, and the call is shown', async () => {
  const cwd = projectWith({
    'cdk8s.yaml': 'app: node main.js',
    'main.js': `
      const { App, Chart } = require('cdk8s'), { Code, Function, Runtime } = require('cdk8s-fn');
      const app = new App(), chart = new Chart(app, 'app');
      const add = (id, runtime, text) => new Function(chart, id, { code: Code.fromInline(text), runtime });
      add('double', Runtime.NODE_24, 'exports.handler = ({ data }) => 2 * data;').grantInvoke(
        add('caller', Runtime.PYTHON_3_13, 'def handler(event, context): return context.invoke("double", 21)'),
      );
      app.synth();`,
  });
  const dev = startDev(cwd);
  expect((await dev.call('/function/caller')).text).toBe('42');
  await dev.prints(/caller → double .*200/);
});
