/** By handler style: the export to call, and code that answers with the path and the headers that it was given. */
export type EchoHandlers = Record<string, [handler: string, code: string]>;

export const NODE_ECHOES: EchoHandlers = {
  '': ['handler', 'exports.handler = ({ http: { path, headers } }) => ({ path, headers });'],
  openfaas: ['default', 'module.exports = async ({ path, headers }) => ({ path, headers });'],
  'openfaas-classic': [
    'default',
    `const headers = Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith('Http_')));
    module.exports = async () => ({ path: headers.Http_Path, headers });`,
  ],
  fission: [
    'default',
    'module.exports = async ({ request: { path, headers } }) => ({ status: 200, body: { path, headers } });',
  ],
  kubeless: [
    'handler',
    `exports.handler = ({ extensions: { request: { path, headers } }, 'event-type': type }, _) =>
      ({ path, headers, type });`,
  ],
  'js-function': ['default', 'module.exports = ({ request: { path, headers } }) => ({ path, headers });'],
  'knative-func': ['default', 'module.exports = ({ headers }) => ({ body: { headers } });'],
  lambda: ['handler', 'exports.handler = async ({ rawPath, headers }) => ({ path: rawPath, headers });'],
  fetch: [
    'default',
    'module.exports = ({ url, headers }) => Response.json({ path: new URL(url).pathname, headers: [...headers] });',
  ],
  'node-http': [
    'default',
    `module.exports = ({ url, headers, rawHeaders, headersDistinct }, response) =>
      response.end(JSON.stringify({ path: url, headers: [headers, rawHeaders, headersDistinct] }));`,
  ],
};

const FLASK_ECHO = 'json.dumps({"path": flask.request.path, "headers": dict(flask.request.headers)})';
const ASGI_ECHO = `
    body = json.dumps({"path": scope["path"], "headers": str(scope["headers"])}).encode()
    await send({"type": "http.response.start", "status": 200, "headers": []})
    await send({"type": "http.response.body", "body": body})`;

export const PYTHON_ECHOES: EchoHandlers = {
  '': ['handler', 'def handler(event, context): return {"path": event.http.path, "headers": event.http.headers}'],
  openfaas: ['handle', `import flask, json\ndef handle(event, context): return {"body": ${FLASK_ECHO}}`],
  'openfaas-flask': ['handle', `import flask, json\ndef handle(body): return ${FLASK_ECHO}`],
  'openfaas-classic': [
    'handle',
    `import json, os
def handle(body):
    return json.dumps({"path": os.environ["Http_Path"], "headers": [item for item in os.environ.items() if item[0].startswith("Http_")]})`,
  ],
  fission: ['main', `import flask, json\ndef main(): return ${FLASK_ECHO}`],
  kubeless: [
    'handler',
    `def handler(event, context):
    request = event["extensions"]["request"]
    return {"path": request.path, "headers": dict(request.headers), "type": event["event-type"]}`,
  ],
  'knative-func': ['handle', `import json\nasync def handle(scope, receive, send):${ASGI_ECHO}`],
  asgi: [
    'app',
    `import json\nasync def app(scope, receive, send):\n    if scope["type"] != "http": return${ASGI_ECHO}`,
  ],
  wsgi: [
    'app',
    `import json
def app(environ, start_response):
    start_response("200 OK", [])
    headers = [item for item in environ.items() if item[0].startswith(("HTTP_", "CONTENT_"))]
    return [json.dumps({"path": environ["PATH_INFO"], "headers": headers}).encode()]`,
  ],
};
