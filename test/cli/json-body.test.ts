import { assertNotBrokenJson } from '../../src/cli/json-body';

test.each<[string | Buffer, string | undefined, RegExp]>([
  [
    '{\n  "a": "hush",\n}',
    'order.json',
    /order\.json is not valid JSON: Expected double-quoted property name on line 3/,
  ],
  ['{"a": hush}', 'ORDER.JSON', /not valid JSON: Unexpected token 'h'\. Correct it/],
  ['', 'order.json', /it ends too soon/],
  [Buffer.from('{"hush": "Zoë"}', 'latin1'), 'order.json', /order\.json:1: this is not valid UTF-8/],
  ['{a:hush}', undefined, /the body is not valid JSON.* -H "Content-Type: text\/plain"/],
])('%j in %s is refused, and not quoted', (body, file, message) => {
  expect(() => assertNotBrokenJson(Buffer.from(body), file)).toThrow(message);
  expect(() => assertNotBrokenJson(Buffer.from(body), file)).not.toThrow('hush');
});

test.each<[string | Buffer, string | undefined]>([
  [Buffer.from('\uFEFF{"a": 1}\r\n', 'utf16le'), 'order.json'],
  ['{"a": 1}\n{"a": 2}', 'orders.ndjson'],
  ['[INFO] started', undefined],
])('%j in %s passes', (body, file) => {
  expect(() => assertNotBrokenJson(Buffer.from(body), file)).not.toThrow();
});
