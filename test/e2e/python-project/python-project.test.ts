import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { projectWith } from '../../support/project';
import { ROOT, run } from '../../support/run';
import { REGISTRY, useNamespace } from '../cluster';

const WHEELS = join(ROOT, '.cache/python-wheels');
const { namespace, cli } = useNamespace('uv');

test('FastAPI runs in a pod with the pydantic and numpy of a uv.lock', async () => {
  if (!existsSync(WHEELS)) throw new Error('The wheels are missing. Run test/e2e/python-project/install.');
  const [version] = /3\.\d+/.exec(await run('/usr/bin/python3', ['--version']))!;
  const cwd = projectWith({
    'cdk8s.yaml': 'app: node main.js',
    'package.json': '{ "name": "uv" }',
    'main.js': `
      const { App, Chart } = require('cdk8s');
      const { Cluster, Code, Function, HandlerStyle, Runtime, Scaling } = require('cdk8s-fn');
      const app = new App();
      Cluster.configure(app, { imageRepository: '${REGISTRY}/${namespace}' });
      new Function(new Chart(app, 'app'), 'stats', {
        code: Code.fromAsset(${JSON.stringify(join(ROOT, 'test/python/packaging/projects/fastapi-uv'))}),
        runtime: Runtime.python({ image: '${REGISTRY}/python:1', version: '${version}' }),
        handlerStyle: HandlerStyle.ASGI,
        scaling: Scaling.fixed(1),
      });
      app.synth();`,
  });
  const options = { cwd, env: { PIP_NO_INDEX: '1', PIP_FIND_LINKS: WHEELS } };

  expect(await cli(['apply', '--yes'], options)).toMatchObject({ status: 0 });
  const answer = await cli(['invoke', 'stats', '-d', '{"owner":"ada@example.org","values":[1,2,6]}'], options);
  expect(answer).toMatchObject({ status: 0 });
  expect(JSON.parse(answer.stdout)).toEqual({ owner: 'ada@example.org', mean: 3, hasPytest: false });
}, 180_000);
