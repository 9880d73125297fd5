// Lock files as uv and Poetry wrote them, with their wheels from PyPI.
import { join } from 'node:path';
import { Cluster, Code, HandlerStyle, Runtime } from '../../../src';
import { start } from '../../local/support';
import { callOnce, shippedFiles } from '../../support/pod-process';
import { fn } from '../../support/synth';

const project = (name: string): string => join(__dirname, 'projects', name);
const runtime = Runtime.PYTHON_3_13;

jest.setTimeout(120_000);

test('FastAPI runs with the pydantic and numpy of a uv.lock, and without its development group', async () => {
  const app = await start((chart) => {
    Cluster.configure(chart, { imageRepository: 'example.com/shop' });
    return fn(chart, 'fn', { code: Code.fromAsset(project('fastapi-uv')), runtime, handlerStyle: HandlerStyle.ASGI });
  });
  const { body } = await app.request('/function/fn', {
    method: 'POST',
    body: { owner: 'ada@example.org', values: [1, 2, 6] },
  });
  expect(body).toEqual({ owner: 'ada@example.org', mean: 3, hasPytest: false });
});

test("a poetry.lock's main group is shipped", async () => {
  const props = { code: Code.fromAsset(project('poetry')), runtime };
  expect(Object.keys(shippedFiles(props)).filter((path) => path.endsWith('/METADATA'))).toEqual(
    ['click-8.1.8', 'redis-5.2.1', 'tabulate-0.9.0'].map((name) => `site-packages/${name}.dist-info/METADATA`),
  );
  // Its markers are judged for 3.11, as this machine may have that.
  const oldest = Runtime.python({ image: 'python:3.11-slim', version: '3.11' });
  expect(JSON.parse((await callOnce({ ...props, runtime: oldest })).body)).toEqual(['red', '5.2.1', '0.9.0']);
});

test('a pylock.toml is shipped, and the project in src/ imports itself by name', async () => {
  const code = Code.fromAsset(project('pylock'), { entry: 'src/report/main.py' });
  expect(await callOnce({ code, runtime })).toMatchObject({ status: 200, body: 'tea  3' });
});
