import { type Answers, form, typed, withType } from '../../runtime/styles/support';

const HTML = withType('text/html; charset=utf-8');
const BYTES = Buffer.of(0, 255);
const EVENT = {
  headers: { 'ce-specversion': '1.0', 'ce-id': 'e1', 'ce-source': '/s', 'ce-type': 't', 'ce-tenant': 'x' },
  body: { a: 1 },
};
const SEEN = { type: 't', data: { a: 1 }, tenant: 'x' };
const UPLOAD = {
  action: 'upload',
  ...typed(
    'multipart/form-data; boundary=cut',
    Buffer.concat([
      Buffer.from('--cut\r\nContent-Disposition: form-data; name="title"\r\n\r\nA title\r\n--cut\r\n'),
      Buffer.from(
        'Content-Disposition: form-data; name="file"; filename="../a b.png"\r\nContent-Type: image/png\r\n\r\n',
      ),
      Buffer.of(0, 255, 13, 10),
      Buffer.from('\r\n--cut--\r\n'),
    ]),
  ),
};

export const PYTHON_ANSWERS: Answers = {
  openfaas: [
    [
      'a dict is JSON, with a status and headers',
      { path: '/a/b?x=1&x=2', headers: { 'x-user-name': 'ann' }, body: BYTES },
      {
        status: 201,
        headers: { 'content-type': 'application/json', 'x-made': 'a' },
        body: {
          body: '00ff',
          method: 'POST',
          path: '/a/b',
          x: ['1', '2'],
          user: 'ann',
          names: expect.arrayContaining(['X-User-Name']),
          hasHost: true,
        },
      },
    ],
    ['text, from the package `function`', { action: 'text' }, { status: 200, ...HTML, body: 'from a file' }],
    ['any other body goes through str', { action: 'list' }, { ...withType('text/plain'), body: "['a']" }],
    ['bytes', { action: 'bytes' }, { body: BYTES }],
    ['nothing', { action: 'nothing' }, { status: 200, body: undefined }],
    ['a Flask value', { action: 'tuple' }, { status: 410, body: 'gone' }],
    ['an exception', { action: 'raise' }, { status: 500 }],
  ],
  'openfaas-flask': [
    ['text', typed('application/json', '{é'), { status: 201, headers: { 'x-method': 'POST' }, body: "'{é'" }],
  ],
  'openfaas-raw': [['RAW_BODY', { body: BYTES }, { body: "b'\\x00\\xff'" }]],
  'openfaas-classic': [
    [
      "the request is in variables, and the answer has the request's type",
      { path: '/a?x=1', headers: { 'content-type': 'application/json', 'x-user-name': 'ann', proxy: 'a' }, body: '{' },
      { status: 200, body: ['{', 'POST', '/a', 'x=1', 'ann', null] },
    ],
    ['what is printed is the answer', { action: 'print', body: 'é' }, { body: 'printed\ncomplained\nÉ\n' }],
    ['an exit code', { action: 'exit' }, { status: 500, body: 'exit status 1\nleaving\n' }],
  ],
  fission: [
    [
      'JSON',
      { path: '/a%20b?n=2', headers: { cookie: 'a=1; b=2' }, body: { a: 1 } },
      { body: { method: 'POST', path: '/a b', n: 2, json: { a: 1 }, cookies: { a: '1', b: '2' } } },
    ],
    ['a form', { path: '/?n=x', ...form('a=1&a=%C3%A9') }, { body: { n: 0, json: null, form: { a: ['1', 'é'] } } }],
    ['an upload', UPLOAD, { body: ['A title', '../a b.png', 'image/png', '00ff0d0a'] }],
    ['text', { action: 'text', body: 'é' }, { ...HTML, body: 'É' }],
    ['jsonify', { action: 'jsonify' }, { body: '{"a":"Thu, 02 Jan 2020 00:00:00 GMT","b":"\\u00e9"}\n' }],
    [
      'make_response',
      { action: 'made' },
      { status: 201, headers: { 'x-made': 'a', 'set-cookie': ['a=b; Path=/'] }, body: 'made' },
    ],
    [
      'a stream that reads the request',
      { action: 'stream' },
      { ...withType('text/plain; charset=utf-8'), body: 'a GET' },
    ],
    ['bad JSON', { action: 'json', ...typed('application/json', '{') }, { status: 400 }],
    ['a missing parameter', { action: 'required' }, { status: 400 }],
    ['abort', { action: 'abort' }, { status: 403, body: expect.stringContaining('not &lt;yours&gt;') }],
    ['a redirect', { action: 'redirect' }, { status: 302, headers: { location: '/elsewhere' } }],
    ['nothing', { action: 'nothing' }, { status: 500 }],
  ],
  kubeless: [
    [
      'JSON, with the event headers and the context',
      { path: '/?a=1&a=2', headers: { 'event-id': 'e1' }, body: { a: 1 } },
      {
        ...withType('application/json'),
        body: {
          event: { data: "{'a': 1}", 'event-id': "'e1'", 'event-type': 'None' },
          context: { 'function-name': 'handler', timeout: 30 },
          query: ['2', ['1', '2'], ''],
        },
      },
    ],
    ['any other body is bytes', form('a=1'), { body: { event: { data: "b'a=1'" } } }],
    ['bad JSON', typed('application/json', '{'), { status: 400 }],
    ['an upload, under a safe name', UPLOAD, { body: 'A title a-b.png 00ff0d0a' }],
    ['a list of text', { action: 'text' }, { ...withType('text/html; charset=UTF-8'), body: 'hello' }],
    ['nothing', { action: 'nothing' }, { status: 200, body: undefined }],
    ['an HTTPResponse', { action: 'response' }, { status: 201, headers: { 'x-made': 'a' }, body: { made: true } }],
    ['abort', { action: 'abort' }, { status: 403, body: expect.stringContaining('not yours') }],
    ['a number', { action: 'number' }, { status: 500 }],
  ],
  'kubeless-bare': [['no arguments', {}, { body: 'no arguments' }]],
  'kubeless-old': [['the request alone', { body: { a: 1 } }, { body: { a: 1 } }]],
  'knative-func': [
    [
      'ASGI',
      { action: 'echo', path: '/a%20b?x=1', body: BYTES },
      { status: 201, body: ['POST', '/a b', 'x=1', '00ff'] },
    ],
    ['a stream', { action: 'stream' }, { status: 200, body: 'ab' }],
    ['an exception', { action: 'fail' }, { status: 500, body: 'Error: no good' }],
    ['no answer', { action: 'silent' }, { status: 500 }],
    [
      'a structured reply',
      EVENT,
      {
        status: 200,
        ...withType('application/cloudevents+json'),
        body: { specversion: '1.0', id: 're-e1', type: 'seen', data: SEEN },
      },
    ],
    ['a binary reply', { ...EVENT, path: '/?binary' }, { status: 200, headers: { 'ce-id': 're-e1' }, body: SEEN }],
    ['a plain request, where an event is expected', {}, { status: 400 }],
  ],
  parliament: [
    ['a Flask value', { path: '/?n=2' }, { status: 201, body: { share: 0.5 } }],
    ['an exception', { path: '/?n=0' }, { status: 500, body: 'Function raised division by zero' }],
    [
      '@event',
      EVENT,
      {
        status: 200,
        headers: { 'ce-type': 'seen', 'ce-source': '/parliament/function' },
        body: { type: 't', data: { a: 1 } },
      },
    ],
  ],
};
