import { type Answers, form, typed, withType } from './support';

const HTML = withType('text/html; charset=utf-8');
const JSON_TEXT = withType('application/json; charset=utf-8');
const BYTES = Buffer.of(0, 255);

export const NODE_ANSWERS: Answers = {
  openfaas: [
    [
      'JSON, with a status and headers',
      { path: '/a/b?x=1&x=2', body: { a: 1 } },
      {
        status: 201,
        headers: { 'x-made': 'a, b' },
        body: { body: { a: 1 }, method: 'POST', query: { x: ['1', '2'] }, path: '/a/b' },
      },
    ],
    [
      'a nested form',
      form('a[b]=1&c[]=2&c[]=3&d=%C3%A9+f&__proto__[x]=1'),
      { body: { body: { a: { b: '1' }, c: ['2', '3'], d: 'é f' } } },
    ],
    ['no content type means text', typed('', '{"a":1}'), { body: { body: '{"a":1}', type: 'text/plain' } }],
    ['bad JSON', typed('application/json', '{'), { status: 400 }],
    [
      'a returned object is JSON with no JSON type',
      { action: 'value' },
      { status: 200, ...HTML, body: '{"note":"from a file"}' },
    ],
    ['bytes', { action: 'bytes' }, { ...withType('application/octet-stream'), body: BYTES }],
    ['nothing', { action: 'nothing' }, { status: 200, body: undefined }],
    ['the callback', { action: 'callback' }, { status: 200, body: 'called back' }],
    ['fail', { action: 'fail' }, { status: 500, body: 'no good' }],
    ['fail with a status', { action: 'teapot' }, { status: 418, body: 'Error: short and stout' }],
    ['a rejection is a failure, unlike on OpenFaaS', { action: 'reject' }, { status: 500, body: 'Error: rejected' }],
    ['a throw', { action: 'throw' }, { status: 500 }],
  ],
  'openfaas-raw': [['RAW_BODY', typed('application/json', BYTES), { body: { body: '00ff' } }]],
  'openfaas-classic': [
    [
      "the request is in variables, and the answer has the request's type",
      { path: '/a?x=1', headers: { 'content-type': 'application/json', 'x-user-name': 'ann' }, body: '{' },
      {
        status: 200,
        ...withType('application/json'),
        body: { body: '{', method: 'POST', path: '/a', query: 'x=1', user: 'ann', calls: 1 },
      },
    ],
    ['what is printed is the answer', { action: 'print', body: 'é' }, { body: 'printed\nÉ' }],
    ['a promise', { action: 'promise' }, { ...HTML, body: '<html>promised</html>' }],
    [
      'an error is a failure, unlike on OpenFaaS',
      { action: 'error' },
      { status: 500, body: 'exit status 1\nno good\n' },
    ],
    ['an exit code', { action: 'exit' }, { status: 500, body: 'exit status 3\nleaving\n' }],
  ],
  fission: [
    [
      'JSON',
      { path: '/a?x[y]=1', body: { a: 1 } },
      {
        ...JSON_TEXT,
        body: { method: 'POST', url: '/a?x[y]=1', query: { 'x[y]': '1' }, isJson: 'json', body: { a: 1 } },
      },
    ],
    ['a form', form('a=1&a=2'), { body: { isJson: false, body: { a: ['1', '2'] } } }],
    ['text', { body: 'é' }, { body: { body: 'é' } }],
    ['bytes', { body: BYTES }, { body: { body: '00ff' } }],
    [
      'a status and headers',
      { action: 'text' },
      { status: 202, headers: { 'content-type': 'text/csv; charset=utf-8', 'x-count': '2' }, body: 'a,b' },
    ],
    ['a stream', { action: 'stream' }, { status: 200, body: 'ab' }],
    [
      "Express's response, later",
      { action: 'later' },
      { status: 201, headers: { 'set-cookie': ['a=b%20c; Path=/; HttpOnly'] }, body: { late: true } },
    ],
    ['a redirect', { action: 'redirect' }, { status: 301, headers: { location: '/elsewhere' } }],
    ['a bare status', { action: 'status' }, { status: 404, body: 'Not Found' }],
    ['nothing', { action: 'nothing' }, { status: 500, body: 'Internal server error' }],
    ['a throw', { action: 'throw' }, { status: 500, body: 'Internal server error' }],
  ],
  'fission-callback': [['the callback', {}, { status: 200, headers: { 'x-made': 'a' }, body: 'called back' }]],
  kubeless: [
    [
      'JSON, with the event headers and the context',
      { path: '/?a[b]=1', headers: { 'event-id': 'e1', 'event-type': 't' }, body: { a: 1 } },
      {
        headers: { ...JSON_TEXT.headers, 'access-control-allow-origin': '*' },
        body: {
          event: { data: { a: 1 }, 'event-id': 'e1', 'event-type': 't' },
          context: { 'function-name': 'handler', timeout: 30 },
          query: { a: { b: '1' } },
        },
      },
    ],
    ['any other body is text', form('a=1'), { body: { event: { data: 'a=1' } } }],
    ['no body', {}, { body: { event: { data: {} } } }],
    ['bad JSON', typed('application/json', '{'), { status: 500 }],
    ['a string', { action: 'text' }, { status: 200, body: 'hello' }],
    ['a number', { action: 'number' }, { body: '42' }],
    ['nothing', { action: 'nothing' }, { status: 200, body: undefined }],
    [
      'a status set on the response',
      { action: 'response' },
      { status: 404, headers: { 'x-made': 'a' }, body: 'not here' },
    ],
    ['a pipe to the response', { action: 'pipe' }, { body: 'ab' }],
    [
      'a multipart body is left in the stream',
      { action: 'upload', ...typed('multipart/form-data', 'parts') },
      { body: 'parts' },
    ],
    ['a rejection', { action: 'throw' }, { status: 500, body: 'Internal Server Error' }],
    [
      'a preflight',
      { method: 'OPTIONS', headers: { 'access-control-request-method': 'PUT' } },
      { status: 200, headers: { 'access-control-allow-methods': 'PUT' } },
    ],
  ],
  'kubeless-old': [['(req, res)', { body: { name: 'ann' } }, { status: 200, body: 'old ann' }]],
  'js-function': [
    ['a plain request has no cloudevent', {}, { status: 200, body: 'a GET' }],
    [
      'the response takes a status and headers',
      { action: 'response' },
      { status: 201, ...withType('text/csv'), body: 'a GET' },
    ],
    ['a throw', { action: 'throw' }, { status: 500 }],
  ],
  'knative-func': [
    [
      'JSON, after init',
      { path: '/?name=ann', body: { a: 1 } },
      {
        ...JSON_TEXT,
        body: {
          state: 'ready',
          method: 'POST',
          query: { name: 'ann' },
          name: 'ann',
          contentType: 'application/json',
          given: { a: 1 },
        },
      },
    ],
    ['a form', form('a[b]=1'), { body: { given: { a: { b: '1' } } } }],
    ['text', { body: 'é' }, { body: { given: 'é' } }],
    ['bytes', typed('text/csv', BYTES), { body: { given: '00ff' } }],
    ['bad JSON', typed('application/json', '{'), { status: 400 }],
    ['a string', { action: 'text' }, { ...withType('text/plain; charset=utf-8'), body: 'hello' }],
    ['a falsy value', { action: 'nothing' }, { status: 204 }],
    [
      'a status, headers and a body',
      { action: 'structured' },
      { status: 201, headers: { 'content-type': 'text/html', 'x-made': 'a' }, body: '<p>made</p>' },
    ],
    ['a status alone is also the body', { action: 'bodiless' }, { status: 202, body: { statusCode: 202 } }],
    ["an error's code", { action: 'coded' }, { status: 451, body: 'not yours' }],
    ['a code that is no status', { action: 'throw' }, { status: 500 }],
    [
      'a CloudEvent in reply to one',
      {
        headers: { 'ce-specversion': '1.0', 'ce-id': 'e1', 'ce-source': '/s', 'ce-type': 't', 'ce-tenant': 'x' },
        body: { a: 1 },
      },
      {
        status: 200,
        headers: { 'ce-id': Buffer.from('r 1€').toString('latin1'), 'ce-source': '/func', 'ce-type': 'seen' },
        body: { type: 't', data: { a: 1 }, tenant: 'x' },
      },
    ],
  ],
};
