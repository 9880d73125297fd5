import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { BodyPrinter } from '../../src/cli/body-printer';
import { formatStatus } from '../../src/cli/format-status';
import { SecretSources } from '../../src/cli/secret-sources';
import { Terminal } from '../../src/cli/terminal';
import { suggest } from '../../src/rules/suggestions';
import { folderWith } from '../runner/support/cli';

test.each([
  ['chekcout', 'Did you mean "checkout"?'],
  ['Checkout/Api', 'Did you mean "checkout-api"?'],
  ['voice', 'Did you mean "invoice"?'],
  ['api', 'Did you mean "checkout-api"?'],
  ['warehouse', 'There are: checkout, checkout-api, invoice.'],
])('the name %j leads to: %s', (given, hint) => {
  expect(suggest(given, ['invoice', 'checkout-api', 'checkout'])).toBe(hint);
});

describe('an answer', () => {
  function print(isTTY: boolean, ...chunks: Buffer[]) {
    const [stdout, remarks] = [Object.assign(new PassThrough(), { isTTY }), [] as string[]];
    const printer = new BodyPrinter({ info: (remark) => void remarks.push(remark) }, stdout as any);
    chunks.forEach((chunk) => printer.write(chunk));
    printer.end();
    return { printed: (stdout.read() as Buffer | null) ?? Buffer.of(), remarks };
  }
  const BYTES = Buffer.of(0, 0x1b, 0xff, 0x0d, 0x0a);

  test('goes to a pipe byte for byte', () => {
    expect(print(false, BYTES)).toEqual({ printed: BYTES, remarks: [] });
  });

  test('cannot control a terminal, even split within a character', () => {
    const text = Buffer.from('é\x1b[2J');
    expect(String(print(true, text.subarray(0, 1), text.subarray(1)).printed)).toBe('é\\u001b[2J\n');
  });

  test('is not shown on a terminal if it is not text', () => {
    expect(print(true, BYTES, BYTES)).toEqual({ printed: Buffer.of(), remarks: [expect.stringContaining('10 bytes')] });
  });
});

describe('the values of a Secret', () => {
  const read = (...files: string[]) =>
    new SecretSources(undefined, files).read(new Terminal(), new AbortController().signal);
  const folder = folderWith({ 'tls.key': 'line\n', 'a=b': 'odd', big: Buffer.alloc(1024 * 1024 + 1) });

  test('are files as they are, under their own names or given ones', async () => {
    expect(await read(join(folder, 'tls.key'), `other=${join(folder, 'a=b')}`)).toEqual({
      'tls.key': Buffer.from('line\n'),
      other: Buffer.from('odd'),
    });
    await expect(read(join(folder, 'big'))).rejects.toThrow('larger than the 1 MiB');
  });

  test.each<[string | undefined, string[], RegExp]>([
    ['password=sesame', [], /^A value is not taken as an argument(?!.*sesame)/],
    [undefined, [], /Give a key/],
    ['a', ['a=file'], /"a" is given twice/],
    [undefined, ['a=-'], /without --from-file/],
  ])('cannot come from %j and %j', (key, files, message) => {
    expect(() => new SecretSources(key, files)).toThrow(message);
  });
});

test('a status shows restarts once there is one, with what to do', () => {
  const fn = {
    kind: 'function',
    runtime: 'node',
    image: 'node:24',
    namespace: 'shop',
    triggers: [],
    urls: [],
  } as const;
  const well = { ...fn, ready: true, problems: [], replicas: { ready: 1, wanted: 1 } };
  const time = new Date(Date.now() - 3.5 * 3_600_000).toISOString();
  const lastRestart = { pod: 'hog-1', time, reason: 'OOMKilled', exitCode: 137, advice: 'Raise it.' };
  const functions = [
    { ...well, name: 'calm', restarts: 0 },
    { ...well, name: 'hog', restarts: 3, lastRestart },
  ];
  const text = formatStatus({
    ready: true,
    versions: { cdk8sFn: '1', kubernetes: '1' },
    functions,
    hubs: [],
    workflows: [],
    triggers: [],
  });
  expect(text.replace(/ {3,}/g, ' | ').split('\n').slice(0, -2)).toEqual([
    'FUNCTION | READY | PODS | RESTARTS | RUNTIME | IMAGE | RELEASE | ADDRESS',
    'calm | yes | 1/1 | 0 | node | node:24 | - | -',
    'hog | yes | 1/1 | 3 (OOMKilled) | node | node:24 | - | -',
    '',
    'The function hog has restarted 3 times:',
    '  Pod hog-1 ended 3h ago with exit code 137 (OOMKilled).',
    '  Raise it.',
    '  "cdk8s-fn logs hog -n shop --previous" shows its last lines.',
  ]);
});

test('a status shows lag, a rate limit that is being hit, and blocked keys as harmless text', () => {
  const queue = { ready: true, problems: [], namespace: 'shop', kind: 'channel', source: 'c', targets: [] } as const;
  const counts = { backlog: 9, delayed: 0, deadLetters: 0 };
  const keys = [
    { key: 'ann\x1b', attempts: 3, reason: 'No\nrate', due: new Date(Date.now() + 3.5 * 3_600_000).toISOString() },
    { key: 'bob', attempts: 1, due: new Date(0).toISOString() },
  ];
  const triggers = [
    { ...queue, ...counts, name: 'book', blocked: { count: 5, keys }, isRateLimited: true },
    { ...queue, ...counts, name: 'read', lag: 7 },
  ];
  const text = formatStatus({
    ready: true,
    versions: { cdk8sFn: '1', kubernetes: '1' },
    functions: [],
    hubs: [],
    workflows: [],
    triggers,
  });
  expect(text.replace(/ {3,}/g, ' | ').split('\n').slice(4, -2)).toEqual([
    'QUEUE | BACKLOG | LAG | OLDEST | DELAYED | DEAD LETTERS | NOTE',
    'book | 9 | - | - | 0 | 0 | 5 blocked keys, at its rate limit',
    'read | 9 | 7 | - | 0 | 0',
    '',
    'These keys of book wait for an event that has failed:',
    '  "ann\\u001b" has failed 3 times, and is tried again in 3h: No rate',
    '  "bob" has failed once, and is due',
    '  And 3 more.',
  ]);
});

test('a status shows namespaces once there are two, shares of a split, and problems as harmless text', () => {
  const well = { ready: true, problems: [], namespace: 'shop' };
  const fn = { kind: 'function', runtime: 'node', image: 'node:24', triggers: [], urls: [] } as const;
  const targets = [3, 1].map((weight, index) => ({ name: `v${index}`, weight }));
  const text = formatStatus({
    ready: false,
    versions: { cdk8sFn: '1.0.0', kubernetes: 'v1.34.0', keda: 'unknown' },
    functions: [
      { ...well, ...fn, name: 'v0', replicas: { ready: 2, wanted: 2 }, autoscaler: { kind: 'hpa', min: 2, max: 9 } },
      { ...fn, kind: 'job', name: 'report', namespace: 'batch', ready: false, problems: ['It said \x1b[2J'] },
    ],
    hubs: [{ ...well, kind: 'channel', name: 'orders' }],
    workflows: [],
    triggers: [{ ...well, kind: 'http', name: 'api', source: 'http://shop.test/', targets }],
  });
  expect(text.replace(/ {3,}/g, ' | ').split('\n')).toEqual([
    'FUNCTION | READY | PODS | RUNTIME | IMAGE | RELEASE | ADDRESS',
    'shop/v0 | yes | 2/2 (hpa 2-9) | node | node:24 | - | -',
    'batch/report | no | job | node | node:24 | - | -',
    '',
    'HUB | READY | KIND | ADDRESS',
    'shop/orders | yes | channel | -',
    '',
    'TRIGGER | READY | KIND | SOURCE | TARGET',
    'shop/api | yes | http | http://shop.test/ | v0 75%, v1 25%',
    '',
    'The job function batch/report is not ready:',
    '  It said \\u001b[2J',
    '',
    'cdk8s-fn 1.0.0, Kubernetes v1.34.0, KEDA unknown. Not installed: Knative Serving, Knative Eventing.',
  ]);
});
