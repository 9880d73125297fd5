import { join } from 'node:path';
import fc from 'fast-check';
import { Broker, BrokerClass, Filter, Sequence, Source, Target, Trigger } from '../../src';
import { readTopology, toMermaid } from '../../src/topology';
import { runCli } from '../runner/support/cli';
import { codeBlocks } from '../support/markdown';
import { ROOT } from '../support/run';
import { Define, DISCARD, fn, job, synth } from '../support/synth';

/** Each edge, with labels in place of ids. */
function edgesOf(define: Define) {
  const text = toMermaid(readTopology(synth(define).objects));
  const labels = new Map([...text.matchAll(/^ {2}(n\d+)\W+"(.*)"\W+$/gm)].map(([, id, label]) => [id, label]));
  const edges = text.split('\n').filter((line) => line.includes('->'));
  return edges.map((line) => line.trim().replace(/^n\d+|n\d+$/g, (id) => labels.get(id)!.split('<br>')[0]));
}

test("the diagram in the examples' README is that of orders", async () => {
  const { stdout, code } = await runCli(['graph'], { cwd: join(ROOT, 'examples/orders') });
  expect([code, stdout]).toEqual([0, codeBlocks('examples/README.md', 'mermaid')[0]]);
});

test('manifests with nothing to draw are refused', async () => {
  expect(
    await runCli(['graph', '-f', '-'], { input: '{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a"}}' }),
  ).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('nothing to draw'),
  });
});

test('filters, replies, steps, splits, jobs and dead letters are drawn', () => {
  const edges = edgesOf((chart) => {
    const [end, one] = [fn(chart, 'end'), fn(chart, 'one', { replyType: 'done' })];
    const bus = new Broker(chart, 'bus', { brokerClass: BrokerClass.IN_MEMORY });
    const filter = Filter.all(
      Filter.type('asked'),
      Filter.any(Filter.prefix({ a: 'x' }), Filter.not(Filter.suffix({ b: 'y' }))),
    );
    const deadLetter = Target.fromUrl('https://hooks.example.com/token');
    new Trigger(chart, 'a', { source: Source.broker(bus, { filter }), target: one, delivery: { deadLetter } });
    new Trigger(chart, 'tick', {
      source: Source.ping('0 1 1 1 1'),
      target: new Sequence(chart, 'steps', { steps: [one, end], delivery: DISCARD }),
    });
    new Trigger(chart, 'k', {
      source: Source.kafka({ bootstrapServers: ['k:9092'], topics: ['t'], consumerGroup: 'g' }),
      target: job(chart),
      delivery: DISCARD,
    });
    const split = Target.split([
      { target: one, weight: 3 },
      { target: end, weight: 1 },
    ]);
    new Trigger(chart, 'web', { source: Source.http({ anyHost: true, gateway: { name: 'g' } }), target: split });
  });
  expect(edges).toEqual([
    'HTTP -->|"75#37;"| one',
    'HTTP -->|"25#37;"| end',
    'tick --> steps',
    'bus -->|"type = asked and (a starts with x or not (b ends with y))"| one',
    'one -->|"reply<br>done"| bus',
    'one -.->|"dead letter"| hooks.example.com',
    'Kafka --> job',
    'steps -->|"step 1"| one',
    'one -->|"step 2<br>done"| end',
  ]);
});

test('any text stays inside its label, and reads back as it was', () => {
  const pieces = [
    '"',
    '|',
    '`',
    '<b>',
    '%%{init}%%',
    '#quot;',
    '&',
    '\\',
    '*',
    '_',
    ']',
    ';',
    'fa:fa-user',
    '$$',
    'é',
    '-->',
    '\n',
    'x',
  ];
  const staysText = fc.property(fc.array(fc.constantFrom(...pieces), { minLength: 1 }), (parts) => {
    const spec = { broker: 'b', subscriber: { uri: 'http://a' }, filters: [{ exact: { a: parts.join('') } }] };
    const text = toMermaid(
      readTopology([{ apiVersion: 'eventing.knative.dev/v1', kind: 'Trigger', metadata: { name: 't' }, spec }]),
    );
    const [, label] = /^ {2}n1 -->\|"((?:[\p{L} =(){}-]|#\d+;)*)"\| n2$/u.exec(text.split('\n')[3])!;
    expect(label.replace(/#(\d+);/g, (_, code) => String.fromCodePoint(code))).toBe(
      `a = ${parts.join('').replaceAll('\n', ' ')}`,
    );
  });
  fc.assert(staysText, { seed: 1, numRuns: 200 });
});
