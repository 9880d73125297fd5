import { join } from 'node:path';
import { resources } from '../importers/fixtures';
import { startDev } from '../local/dev-process';
import { projectWith } from '../support/project';
import { attempt, ROOT } from '../support/run';
import { folderWith } from '../support/synth';

const TEMPLATES = {
  'of-node': [
    'node22',
    'module.exports = async (event, context) => context.status(201).succeed([event.path, event.body.name]);',
  ],
  'of-classic-node': ['node', 'module.exports = (body, done) => done(undefined, `${process.env.Http_Path} ${body}`);'],
  'of-http': [
    'python3-http',
    'def handle(event, context):\n  return {"statusCode": 201, "body": [event.path, event.body]}',
  ],
  'of-flask': ['python3-flask', 'def handle(body):\n  return body.upper(), 202'],
  'of-classic-python': ['python3', 'def handle(body):\n  print("got")\n  return len(body)'],
};
const OPENFAAS = {
  'stack.json': JSON.stringify({
    provider: { name: 'openfaas' },
    functions: Object.fromEntries(Object.entries(TEMPLATES).map(([name, [lang]]) => [name, { lang, handler: name }])),
  }),
  ...Object.fromEntries(
    Object.entries(TEMPLATES).map(([name, [lang, code]]) => [
      `${name}/handler.${lang.startsWith('node') ? 'js' : 'py'}`,
      code,
    ]),
  ),
};

function fission(language: string, code: string): string {
  const name = `fission-${language}`;
  return resources(
    'fission.io/v1',
    ['Environment', name, { runtime: { image: `fission/${language}-env` } }],
    ['Package', name, { deployment: { literal: Buffer.from(code).toString('base64') } }],
    ['Function', name, { environment: { name }, package: { packageref: { name } } }],
    ['HTTPTrigger', name, { relativeurl: `/${name}/{id}`, method: 'POST', createingress: true, functionref: { name } }],
  );
}

function kubeless(runtime: string, code: string): string {
  const name = `kubeless-${runtime}`;
  return resources(
    'kubeless.io/v1beta1',
    ['Function', name, { runtime, handler: 'app.run', function: code }],
    ['HTTPTrigger', name, { 'function-name': name, path: name }],
  );
}

const func = (name: string, runtime: string, file: string, code: string) => ({
  [`${name}/func.yaml`]: `specVersion: 0.36.0\nname: ${name}\nruntime: ${runtime}\n`,
  [`${name}/${file}`]: code,
});
const ASGI = `
class Function:
  async def handle(self, scope, receive, send):
    await send({"type": "http.response.start", "status": 201, "headers": []})
    await send({"type": "http.response.body", "body": (await receive())["body"]})

def new():
  return Function()
`;

const INPUT = {
  ...OPENFAAS,
  'fission-node.yaml': fission(
    'node',
    "module.exports = async ({ request }) => ({ status: 201, body: request.get('X-Fission-Params-Id') + request.body.name });",
  ),
  'fission-python.yaml': fission(
    'python',
    'from flask import request\ndef main():\n  return request.headers["X-Fission-Params-Id"] + request.json["name"], 201',
  ),
  'kubeless-node.yaml': kubeless('nodejs', 'exports.run = (event, context) => [event.data.name, context.timeout];'),
  'kubeless-python.yaml': kubeless(
    'python',
    'def run(event, context):\n  return {event["data"]["name"]: context["function-name"]}',
  ),
  'js.yaml': resources('faas.redhat.com/v1alpha1', [
    'JSFunction',
    'js',
    { func: 'module.exports = (context) => context.request.method;' },
  ]),
  ...func(
    'func-node',
    'node',
    'index.js',
    'module.exports = (context, body) => ({ statusCode: 201, body: body.name });',
  ),
  ...func('func-asgi', 'python', 'function/func.py', ASGI),
  ...func(
    'func-main',
    'python',
    'func.py',
    'from parliament import Context\ndef main(context: Context):\n  return context.request.json["name"], 201',
  ),
};
const BODY = '{"name":"Ada"}';

let dev: ReturnType<typeof startDev>;
beforeAll(async () => {
  const project = projectWith({ 'README.md': '' });
  const args = [join(ROOT, 'dist/cli/main.js'), 'import', folderWith(INPUT), '--out', project];
  expect(await attempt(process.execPath, args)).toMatchObject({ status: 0, stderr: '' });
  dev = startDev(project);
});

test.each([
  ['/function/of-node/a', 201, '["/a","Ada"]'],
  ['/function/of-classic-node/a', 200, `/a ${BODY}`],
  ['/function/of-http/a', 201, `['/a', b'${BODY}']`],
  ['/function/of-flask', 202, '{"NAME":"ADA"}'],
  ['/function/of-classic-python', 200, 'got\n14\n'],
  ['/fission-node/7', 201, '7Ada'],
  ['/fission-python/7', 201, '7Ada'],
  ['/kubeless-nodejs', 200, '["Ada",180]'],
  ['/kubeless-python', 200, '{"Ada": "run"}'],
  ['/function/js', 200, 'POST'],
  ['/function/func-node', 201, 'Ada'],
  ['/function/func-asgi', 201, BODY],
  ['/function/func-main', 201, 'Ada'],
])("under dev, the imported handler at %s gives its platform's answer", async (path, status, text) => {
  const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: BODY };
  expect(await dev.call(path, request)).toEqual({ status, text });
});
